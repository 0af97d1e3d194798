"""A retriever gives hits for a query. BM25, embeddings, a service and a user's function are all peers."""

import itertools
from collections.abc import Collection, Iterable
from typing import TYPE_CHECKING, Protocol

from searcharena.documents.document import Hit

if TYPE_CHECKING:  # the server's client imports this module, and must not need numpy
    from searcharena.corpus.scopes import Scope

MAX_QUERY_CHARS = 10_000
DEPTH = 100
"""Dense and hybrid search rank a multiple of this many rows, so small changes of k don't reorder the hits."""
CACHED_QUERIES = 1024
"""The rollouts of a group repeat each other's queries."""

Ranking = list[tuple[int, float]]
"""Rows of a store with their scores, best first."""


class Retriever(Protocol):
    def search(
        self, query: str, k: int, *, exclude: Collection[str] = (), within: "Scope | None" = None
    ) -> list[Hit]:
        """At most `k` chunks of a scope, best first, leaving out the chunk ids in `exclude`."""


def first_new(hits: Iterable[Hit], k: int, exclude: Collection[str]) -> list[Hit]:
    return list(itertools.islice((hit for hit in hits if hit.chunk_id not in exclude), k))


def depth_for(wanted: int, rows: int) -> int:
    return min(-(-wanted // DEPTH) * DEPTH, rows)
