import math

import numpy as np

from searcharena.corpus.store import Store
from searcharena.retrieval.lexical.bm25 import Bm25
from searcharena.retrieval.lexical.maxscore.kernel import LAST_ROW, best_rows
from searcharena.retrieval.lexical.maxscore.postings import open_postings
from searcharena.retrieval.lexical.maxscore.terms import term_hash
from searcharena.retrieval.lexical.queries import Weights
from searcharena.retrieval.retriever import Ranking

_MOST_POINTS = 1 << 29  # times the greatest weight, 2.2, this fits 31 bits


class MaxScore(Bm25):
    """Reads a query as `Bm25` does, and only ranks in another way."""

    def __init__(self, store: Store) -> None:
        super().__init__(store)
        self._postings, self._num_chunks = open_postings(store), store.num_chunks
        self._rank((("compile", 1.0),), 1)  # now, rather than inside the first episode

    def _rank(self, weights: Weights, k: int) -> Ranking:
        if not weights or not k:
            return []
        hashes = np.array([term_hash(term) for term, _ in weights], np.int64)
        factors = [weight * self._rarity(term) for term, weight in weights]
        scale = _MOST_POINTS / sum(factors)
        points = np.array([factor * scale for factor in factors], np.float32)
        entries = sorted(best_rows(hashes, points, k, *self._postings).tolist(), reverse=True)
        return [(LAST_ROW - (entry & LAST_ROW), round((entry >> 32) / scale, 4)) for entry in entries]

    def _rarity(self, term: str) -> float:
        """The inverse document frequency, as tantivy and Lucene have it."""
        count = self.chunks_with(term)
        return math.log(1 + (self._num_chunks - count + 0.5) / (count + 0.5))
