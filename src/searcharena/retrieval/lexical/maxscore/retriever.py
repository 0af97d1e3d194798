import math
from functools import lru_cache, partial
from itertools import pairwise

import numpy as np

from searcharena.corpus.scopes import Scope
from searcharena.corpus.store import Store
from searcharena.retrieval.lexical import ties
from searcharena.retrieval.lexical.bm25 import CACHED_TERMS, Bm25
from searcharena.retrieval.lexical.maxscore.kernel import LAST_ROW, Array, best_rows
from searcharena.retrieval.lexical.maxscore.postings import open_postings, term_hash
from searcharena.retrieval.lexical.queries import Weights
from searcharena.retrieval.retriever import Ranking

_MOST_POINTS = 1 << 29  # times the greatest weight, 2.2, this fits 31 bits
_FEWEST_POINTS = 1 << 22
_CLEARLY_TIED, _CLEARLY_BELOW = ties.TIED**0.25, ties.TIED**2


class _TooClose(Exception):
    """Rounding may decide between two rows."""


class MaxScore(Bm25):
    """Gives the hits of `Bm25`. It leaves to it a scope, and the rare query that rounding may decide."""

    def __init__(self, store: Store) -> None:
        super().__init__(store)
        self._postings, self._num_chunks = open_postings(store), store.num_chunks
        self._term = lru_cache(CACHED_TERMS)(self._hash_and_rarity)
        self._rank(((("compile", 1.0),), None), 1)  # now, rather than inside the first episode

    def _rank(self, request: tuple[Weights, Scope | None], k: int) -> Ranking:
        weights, within = request
        if within or not weights:
            return super()._rank(request, k)
        hashes, rarities = zip(*(self._term(term) for term, _ in weights), strict=True)
        factors = [weight * rarity for (_, weight), rarity in zip(weights, rarities, strict=True)]
        scale = _MOST_POINTS / (sum(factors) or 1)
        points = np.array([factor * scale for factor in factors], np.float32)
        try:
            return ties.top(partial(self._best, np.array(hashes, np.int64), points, scale), k, None)
        except _TooClose:
            return super()._rank(request, k)

    def _best(
        self, hashes: Array, points: Array, scale: float, limit: int, first_rows: Scope | None
    ) -> Ranking:
        end_row = first_rows[0].stop if first_rows else self._num_chunks
        entries = sorted(best_rows(hashes, points, limit, end_row, *self._postings).tolist(), reverse=True)
        scores = [entry >> 32 for entry in entries]
        if any(_CLEARLY_TIED > lower / higher > _CLEARLY_BELOW for higher, lower in pairwise(scores)):
            raise _TooClose
        if scores and scores[-1] < _FEWEST_POINTS and not first_rows:
            raise _TooClose
        return [(LAST_ROW - (entry & LAST_ROW), (entry >> 32) / scale) for entry in entries]

    def _hash_and_rarity(self, term: str) -> tuple[int, float]:
        """The rarity is the inverse document frequency, rounded as tantivy rounds it."""
        count = self.chunks_with(term)
        return term_hash(term), math.log(np.float32(1 + (self._num_chunks - count + 0.5) / (count + 0.5)))
