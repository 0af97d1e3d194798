"""Opens the retriever that the arguments name. Heavy ones are imported only when they are chosen."""

from contextlib import suppress
from pathlib import Path

from searcharena.common.references import resolve_function
from searcharena.core.errors import UsageError
from searcharena.corpus.manifest import read_manifest
from searcharena.corpus.store import Store
from searcharena.retrieval.config import RetrieverConfig, is_address
from searcharena.retrieval.external import External
from searcharena.retrieval.lexical import maxscore
from searcharena.retrieval.lexical.bm25 import Bm25
from searcharena.retrieval.retriever import Retriever


def open_retriever(config: RetrieverConfig, store: Store | None) -> Retriever:
    """Only a user's own retriever can do without a store."""
    if not config.reranker:
        return _first_stage(config, store)
    from searcharena.retrieval.dense.models import Reranker
    from searcharena.retrieval.reranking import Reranked

    reranker = Reranker(config.reranker)  # first, so that a wrong name is refused before the long embedding
    return Reranked(_first_stage(config, store), reranker, config.rerank_candidates)


def _first_stage(config: RetrieverConfig, store: Store | None) -> Retriever:
    if is_address(config.retriever):
        from searcharena.retrieval.service import Service

        return External(Service(config.retriever, config.retriever_key_var), config.retriever, store)
    if config.has_own_retriever:
        return External(resolve_function(config.retriever, "retriever"), config.retriever, store)
    assert store is not None
    if config.retriever == "bm25":
        return _bm25(store)
    if config.retriever == "maxscore":
        from searcharena.retrieval.lexical.maxscore.retriever import MaxScore

        return MaxScore(store)
    from searcharena.retrieval.dense.retriever import Dense
    from searcharena.retrieval.hybrid import Hybrid

    dense = Dense(store, config)
    return dense if config.retriever == "dense" else Hybrid(store, _bm25(store), dense)


def _bm25(store: Store) -> Bm25:
    """The faster of two engines that give the same hits."""
    if maxscore.is_chosen(store.num_chunks):
        from searcharena.retrieval.lexical.maxscore.postings import has_postings

        if has_postings(store):
            with suppress(ImportError, UsageError):  # numba lags behind numpy, and may fail to load
                from searcharena.retrieval.lexical.maxscore.retriever import MaxScore

                return MaxScore(store)
    return Bm25(store)


def add_missing_postings(index: Path) -> None:
    """For a large index that was built before numba was installed."""
    if maxscore.suits(read_manifest(index)["chunks"]):
        from searcharena.retrieval.lexical.maxscore.postings import open_postings

        with suppress(UsageError):  # the folder is read-only, say, and nobody has asked for them
            open_postings(Store(index))
