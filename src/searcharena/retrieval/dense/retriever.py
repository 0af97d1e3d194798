"""Dense search: embeds the queries of concurrent threads together, and finds their nearest rows."""

import itertools
import time
from collections.abc import Collection
from functools import lru_cache

from searcharena.core.errors import Fault, require
from searcharena.core.text import encodable
from searcharena.corpus.scopes import Scope
from searcharena.corpus.store import Store
from searcharena.documents.document import Hit
from searcharena.retrieval.config import RetrieverConfig
from searcharena.retrieval.dense import nearest
from searcharena.retrieval.dense.batching import Batcher
from searcharena.retrieval.dense.embedder import Embedder, Matrix, same_model
from searcharena.retrieval.dense.models import LocalEncoder
from searcharena.retrieval.dense.nearest import Nearest
from searcharena.retrieval.dense.vectors import Vectors, key_of
from searcharena.retrieval.retriever import CACHED_QUERIES, Ranking, depth_for, first_new

RECHECK_SECONDS = 60


def _embedder(config: RetrieverConfig) -> Embedder:
    name, prefixes = config.embedding_model, (config.embedding_query_prefix, config.embedding_document_prefix)
    if not config.embedding_base_url:
        return Embedder(name, LocalEncoder(name), *prefixes)
    from searcharena.retrieval.dense.endpoint import Endpoint

    return Embedder(name, Endpoint(name, config.embedding_base_url, config.embedding_key_var), *prefixes)


class Dense:
    def __init__(self, store: Store, config: RetrieverConfig) -> None:
        # What can be refused is refused before the long work of embedding.
        chroma = None
        if config.chroma:
            from searcharena.retrieval.dense.chroma import Chroma

            chroma = Chroma(config, store.hit, store.num_chunks)
        elif store.num_chunks > nearest.EXACT_UP_TO:
            require("usearch", "dense")
        self._embedder = _embedder(config)
        self._probe = self._embedder.probe()

        def vectors() -> Vectors:
            return Vectors(store, self._embedder, self._probe)

        if chroma:
            chroma.fill(key_of(store, self._embedder), self._embedder, lambda: vectors().matrix)
        self._nearest: Nearest = chroma or nearest.local(vectors())
        self._trusted_until = time.monotonic() + RECHECK_SECONDS
        self._store, self._ranking = store, lru_cache(CACHED_QUERIES)(Batcher(self._top_of_each))

    def search(
        self, query: str, k: int, *, exclude: Collection[str] = (), within: Scope | None = None
    ) -> list[Hit]:
        ranking = self.top(query, depth_for(k + len(exclude), self._store.num_chunks), within)
        return first_new(itertools.starmap(self._store.hit, ranking), k, exclude)

    def top(self, query: str, k: int, within: Scope | None = None) -> Ranking:
        return self._ranking((encodable(query).strip(), (k, within)))

    def _top_of_each(self, asked: list[tuple[str, tuple[int, Scope | None]]]) -> list[Ranking]:
        vectors = self._embed([query for query, _ in asked])
        found: dict[int, Ranking] = {}
        # A graph finds more the deeper it looks, and no query's hits may depend on another's k.
        for k, within in {wanted for _, wanted in asked}:
            places = [at for at, (_, wanted) in enumerate(asked) if wanted == (k, within)]
            found.update(zip(places, self._nearest.top(vectors[places], k, within), strict=True))
        return [found[at] for at in range(len(asked))]

    def _embed(self, queries: list[str]) -> Matrix:
        """A server may come back with another model, so it is checked after a failure, and now and then."""
        trusted_until, self._trusted_until = self._trusted_until, 0.0
        vectors = self._embedder.queries(queries)
        changed = vectors.shape[1:] != self._probe.shape
        if time.monotonic() >= trusted_until:
            changed |= not same_model(self._probe, self._embedder.probe())
            trusted_until = time.monotonic() + RECHECK_SECONDS
        if changed:
            raise Fault(f"{self._embedder.name!r} is no longer the model that embedded the corpus.")
        self._trusted_until = trusted_until
        return vectors
