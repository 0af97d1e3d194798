"""Runs jobs on a fixed number of threads, taking each job only when a thread is free."""

import queue
import threading
from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

Job = TypeVar("Job")
Result = TypeVar("Result")


def concurrently(work: Callable[[Job], Result], jobs: Iterable[Job], threads: int) -> Iterator[Result]:
    """Results as they come. The threads are daemons, so Ctrl-C or an error needn't wait for a slow server."""
    if threads == 1:
        yield from map(work, jobs)
        return
    inbox: queue.SimpleQueue[tuple[Job] | None] = queue.SimpleQueue()
    outbox: queue.SimpleQueue[tuple[Result] | BaseException] = queue.SimpleQueue()

    def serve() -> None:
        while job := inbox.get():
            try:
                outbox.put((work(job[0]),))
            except BaseException as error:
                outbox.put(error)

    def collect() -> Result:
        if isinstance(result := outbox.get(), BaseException):
            raise result
        return result[0]

    started = 0
    try:
        for job in jobs:
            if started < threads:
                threading.Thread(target=serve, daemon=True).start()
                started += 1
                inbox.put((job,))
            else:
                result = collect()
                inbox.put((job,))
                yield result
        for _ in range(started):
            yield collect()
    finally:
        for _ in range(started):
            inbox.put(None)
