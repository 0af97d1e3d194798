"""A corpus searched by embeddings, or by BM25 and embeddings fused, with an optional reranker."""

import itertools
from collections.abc import Collection, Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any

from searcharena.corpus.corpus import MAX_QUERY_CHARS, Corpus
from searcharena.corpus.dense.batching import Batcher
from searcharena.corpus.dense.config import RetrieverConfig
from searcharena.corpus.dense.embedder import passage
from searcharena.corpus.dense.models import Reranker
from searcharena.corpus.dense.nearest import Ranking, ranked
from searcharena.corpus.dense.search import Dense
from searcharena.corpus.document import Hit
from searcharena.corpus.fusion import fuse
from searcharena.tools import clean

DEPTH = 100
"""Each retriever ranks a multiple of this many rows, so that small changes of k don't reorder the hits."""
CACHED_QUERIES = 1024


def open_hybrid(folder: Path, retrieval: Mapping[str, Any]) -> Corpus:
    config = RetrieverConfig.parse(retrieval)
    return HybridCorpus(folder, config) if config.retrieval() else Corpus(folder)


class HybridCorpus(Corpus):
    def __init__(self, folder: Path, config: RetrieverConfig) -> None:
        super().__init__(folder)
        self._config = config
        self._reranker = Reranker(config.reranker) if config.reranker else None
        self._dense = Dense(self, self._store.hit, config) if config.retriever != "bm25" else None
        # The rollouts of a group repeat each other's queries.
        self._ranking = lru_cache(CACHED_QUERIES)(self._rank)
        self._reranking = lru_cache(CACHED_QUERIES)(Batcher(self._rerank))

    def search(self, query: str, k: int = 10, *, exclude: Collection[str] = ()) -> list[Hit]:
        k = self._checked("query", query, MAX_QUERY_CHARS, k)
        if not (k and (query := clean(query).strip())):
            return []
        wanted = max(k, self._config.rerank_candidates) if self._reranker else k
        depth = min(-(-(wanted + len(exclude)) // DEPTH) * DEPTH, self.num_chunks)
        hits = ((row, self._store.hit(row, score)) for row, score in self._ranking(query, depth))
        kept = dict(itertools.islice(((row, h) for row, h in hits if h.chunk_id not in exclude), wanted))
        if not (self._reranker and kept):
            return list(kept.values())
        return [kept[row]._replace(score=score) for row, score in self._reranking((query, tuple(kept)))[:k]]

    def _rank(self, query: str, depth: int) -> Ranking:
        if not self._dense:
            return self._bm25.top(query, depth)
        by_meaning = self._dense.top(query, depth)
        if self._config.retriever == "dense":
            return by_meaning
        fused = fuse([row for row, _ in ranking] for ranking in (self._bm25.top(query, depth), by_meaning))
        return sorted(fused, key=lambda pair: (-pair[1], pair[0]))

    def _rerank(self, asked: list[tuple[str, tuple[int, ...]]]) -> list[Ranking]:
        assert self._reranker
        pairs = [(query, passage(self._store.hit(row))) for query, rows in asked for row in rows]
        scores = iter(self._reranker(pairs))
        return [ranked((row, next(scores)) for row in rows) for _, rows in asked]
