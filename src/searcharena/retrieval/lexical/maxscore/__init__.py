"""BM25 for large corpora: the default retriever's hits, from postings of its own."""

from importlib.util import find_spec

LARGE_CORPUS_CHUNKS = 200_000
"""From this size on, an index gets the postings where numba is installed, and `bm25` searches them."""


def is_installed() -> bool:
    return find_spec("numba") is not None
