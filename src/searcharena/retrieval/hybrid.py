"""BM25 and embeddings, fused by reciprocal rank."""

import itertools
from collections.abc import Collection
from functools import lru_cache

from searcharena.corpus.scopes import Scope
from searcharena.corpus.store import Store
from searcharena.documents.document import Hit
from searcharena.retrieval.dense.retriever import Dense
from searcharena.retrieval.fusion import fuse
from searcharena.retrieval.lexical.bm25 import Bm25
from searcharena.retrieval.retriever import CACHED_QUERIES, Ranking, depth_for, first_new


class Hybrid:
    def __init__(self, store: Store, bm25: Bm25, dense: Dense) -> None:
        self._store, self._parts = store, (bm25, dense)
        self._ranking = lru_cache(CACHED_QUERIES)(self._fuse)

    def search(
        self, query: str, k: int, *, exclude: Collection[str] = (), within: Scope | None = None
    ) -> list[Hit]:
        ranking = self._ranking(query, depth_for(k + len(exclude), self._store.num_chunks), within)
        return first_new(itertools.starmap(self._store.hit, ranking), k, exclude)

    def _fuse(self, query: str, depth: int, within: Scope | None) -> Ranking:
        fused = fuse([row for row, _ in part.top(query, depth, within)] for part in self._parts)
        return sorted(fused, key=lambda pair: (-pair[1], pair[0]))
