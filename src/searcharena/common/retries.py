"""Trying a request again after a failure that may pass, for every client in the package."""

import random
import re
import time
from collections.abc import Awaitable, Callable, Mapping
from email.utils import parsedate_to_datetime
from typing import Any, NoReturn, TypeVar

from tenacity import AsyncRetrying, RetryCallState, Retrying, retry_if_exception_type

from searcharena.core.errors import Fault, Mistake, QueryRefused

FIRST_PAUSE_SECONDS = 0.5
MAX_PAUSE_SECONDS = 8
MAX_REQUESTED_PAUSE_SECONDS = 120
"""A server that asks for a longer pause than this is not waited for."""

Result = TypeVar("Result")


class Transient(Fault):
    """A failure that another try may not meet. `pause` is how long the server asked us to wait, if it did."""

    def __init__(self, problem: str, pause: float = 0) -> None:
        super().__init__(problem)
        self.pause = pause


class TimedOut(Transient):
    """A server took the request, and gave no whole answer in time."""


def with_retries(request: Callable[[], Result], retries: int) -> Result:
    """What `request` gives. Raises Fault if it still raises Transient after `retries` further tries."""
    return Retrying(**_policy(retries))(request)


async def with_retries_async(request: Callable[[], Awaitable[Result]], retries: int) -> Result:
    return await AsyncRetrying(**_policy(retries))(request)


def blaming_the_query(search: Callable[[], Result], neutral: Callable[[str], object]) -> Result:
    """What `search` gives. If it keeps failing while `neutral` passes, the model's query was the cause.

    That raises QueryRefused. As a fault, it would let a policy choose to be left out of the mean.
    """
    try:
        return search()
    except QueryRefused:
        raise
    except Fault as fault:
        try:
            neutral(f"history {random.randrange(10**6)}")  # new each time, or a cache might answer it
        except (Fault, Mistake):
            raise fault from None
    try:  # the service may have recovered just now
        return search()
    except Fault as again:
        failure = again
    try:  # or it may have gone down again
        neutral(f"history {random.randrange(10**6)}")
    except (Fault, Mistake):
        raise failure from None
    raise QueryRefused(str(failure))


def is_transient(status: int) -> bool:
    return status in (408, 409, 429) or status >= 500


def retry_after(headers: Mapping[str, str]) -> float:
    """The seconds that a Retry-After header asks for, or 0."""
    value = headers.get("retry-after", "").strip()
    if re.fullmatch(r"\d+(\.\d+)?", value):
        return float(value)
    try:
        return max(parsedate_to_datetime(value).timestamp() - time.time(), 0.0)
    except (ValueError, OverflowError):
        return 0.0


def _policy(retries: int) -> dict[str, Any]:
    def is_last(state: RetryCallState) -> bool:
        return state.attempt_number > retries or _failure(state).pause > MAX_REQUESTED_PAUSE_SECONDS

    return {
        "retry": retry_if_exception_type(Transient),
        "stop": is_last,
        "wait": _pause,
        "retry_error_callback": _give_up,
    }


def _pause(state: RetryCallState) -> float:
    doubled = FIRST_PAUSE_SECONDS * 2.0 ** min(state.attempt_number - 1, 16)
    return _failure(state).pause or min(doubled, MAX_PAUSE_SECONDS) * random.uniform(0.75, 1)


def _give_up(state: RetryCallState) -> NoReturn:
    raise Fault(f"{_failure(state)} (tried {state.attempt_number}x)") from None


def _failure(state: RetryCallState) -> Transient:
    failure = state.outcome.exception() if state.outcome else None
    assert isinstance(failure, Transient)
    return failure
