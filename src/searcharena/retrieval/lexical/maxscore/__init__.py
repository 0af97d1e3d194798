"""BM25 for large corpora: the default retriever's hits, from postings of its own."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from importlib.util import find_spec

LARGE_CORPUS_CHUNKS = 200_000

_is_worth_loading = ContextVar("is_worth_loading", default=True)


def is_installed() -> bool:
    return find_spec("numba") is not None


def suits(chunks: int) -> bool:
    """Whether an index of this size gets the postings unasked."""
    return chunks >= LARGE_CORPUS_CHUNKS and is_installed()


def is_chosen(chunks: int) -> bool:
    """Whether `bm25` searches the postings, where an index of this size has them."""
    return _is_worth_loading.get() and suits(chunks)


@contextmanager
def for_one_query() -> Iterator[None]:
    """`bm25` does without numba in the block, since loading it takes as long as a thousand queries."""
    token = _is_worth_loading.set(False)
    try:
        yield
    finally:
        _is_worth_loading.reset(token)
