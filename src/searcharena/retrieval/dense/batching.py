"""Joins the calls of concurrent threads into batches."""

import threading
from collections.abc import Callable, Hashable, Sequence
from concurrent.futures import Future
from typing import Generic, TypeVar

Item = TypeVar("Item", bound=Hashable)
Result = TypeVar("Result")


class Batcher(Generic[Item, Result]):
    """What arrives while one batch runs makes up the next, so a lone caller never waits for company.

    One of the callers runs each batch. Equal items are run once, and a failure reaches the whole batch.
    """

    def __init__(self, run: Callable[[list[Item]], Sequence[Result]]) -> None:
        self._run = run
        self._changed = threading.Condition()
        self._waiting: dict[Item, Future[Result]] = {}
        self._busy = False

    def __call__(self, item: Item) -> Result:
        with self._changed:
            mine = self._waiting.setdefault(item, Future())
            self._changed.wait_for(lambda: mine.done() or not self._busy)
            if mine.done():
                return mine.result()
            batch, self._waiting, self._busy = self._waiting, {}, True
        try:
            for future, result in list(zip(batch.values(), self._run(list(batch)), strict=True)):
                future.set_result(result)
        except BaseException as error:
            for future in batch.values():
                if not future.done():
                    future.set_exception(error)
        finally:
            with self._changed:
                self._busy = False
                self._changed.notify_all()
        return mine.result()
