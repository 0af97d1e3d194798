"""The index on which an earlier release began a run."""

from searcharena.corpus.stored import index_with_fingerprint
from searcharena.retrieval.config import RetrieverConfig
from searcharena.retrieval.corpus import Corpus


def cached_corpus(fingerprint: str, config: RetrieverConfig) -> Corpus | None:
    folder = index_with_fingerprint(fingerprint)
    return Corpus(folder, config.retrieval()) if folder else None
