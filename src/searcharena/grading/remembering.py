"""One score reads the same answer and labels many times, and a task's rollouts share its labels."""

from collections.abc import Callable
from functools import lru_cache, wraps
from typing import Concatenate, ParamSpec, TypeVar

MAX_CHARS = 200
_MAX_ENTRIES = 4096

Rest = ParamSpec("Rest")
Reading = TypeVar("Reading")


def remembered_if_short(
    read: Callable[Concatenate[str, Rest], Reading],
) -> Callable[Concatenate[str, Rest], Reading]:
    """Keeps what `read` gives where its first argument is short. Nobody may change what it gives."""
    cached: Callable[..., Reading] = lru_cache(_MAX_ENTRIES)(read)

    @wraps(read)
    def read_once(text: str, /, *args: Rest.args, **kwargs: Rest.kwargs) -> Reading:
        return (cached if len(text) <= MAX_CHARS else read)(text, *args, **kwargs)

    return read_once
