"""Any retriever's best hits, put in order again by a cross-encoder."""

from collections.abc import Collection
from functools import lru_cache

from searcharena.core.text import encodable
from searcharena.corpus.scopes import Scope
from searcharena.documents.document import Hit
from searcharena.retrieval.dense.batching import Batcher
from searcharena.retrieval.dense.embedder import passage
from searcharena.retrieval.dense.models import Reranker
from searcharena.retrieval.dense.nearest import ranked
from searcharena.retrieval.retriever import CACHED_QUERIES, Ranking, Retriever


class Reranked:
    def __init__(self, first_stage: Retriever, reranker: Reranker, candidates: int) -> None:
        self._first_stage, self._reranker, self._candidates = first_stage, reranker, candidates
        self._order = lru_cache(CACHED_QUERIES)(Batcher(self._order_each))

    def search(
        self, query: str, k: int, *, exclude: Collection[str] = (), within: Scope | None = None
    ) -> list[Hit]:
        hits = self._first_stage.search(query, max(k, self._candidates), exclude=exclude, within=within)
        if not hits:
            return []
        order = self._order((encodable(query).strip(), tuple(map(passage, hits))))
        return [hits[at]._replace(score=score) for at, score in order[:k]]

    def _order_each(self, asked: list[tuple[str, tuple[str, ...]]]) -> list[Ranking]:
        """For each query, the positions of its passages, best first. Ties keep the first stage's order."""
        scores = iter(self._reranker([(query, text) for query, texts in asked for text in texts]))
        return [ranked((at, next(scores)) for at in range(len(texts))) for _, texts in asked]
