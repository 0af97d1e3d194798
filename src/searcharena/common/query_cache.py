"""A bounded cache for queries, which the rollouts of one task often repeat."""

from collections.abc import Callable, Hashable
from functools import lru_cache
from typing import TypeVar

MAX_ENTRIES = 2048
MAX_K = 256

Query = TypeVar("Query", bound=Hashable)
Result = TypeVar("Result")


def remembered(find: Callable[[Query, int], Result]) -> Callable[[Query, int], Result]:
    """`find(query, k)`, keeping its latest results. Long ones are left out, which bounds the memory."""
    cached = lru_cache(MAX_ENTRIES)(find)
    return lambda query, k: cached(query, k) if k <= MAX_K else find(query, k)
