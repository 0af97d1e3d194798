"""A store's chunks as numbered terms. Each distinct word is analyzed once, however often it is written."""

import hashlib
import itertools
from array import array
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from searcharena.corpus.chunk_file import text_array
from searcharena.corpus.store import Store
from searcharena.retrieval.lexical import names, words

_MOST_CHARS = 70_000_000  # ends a segment of very long chunks early
_SPLIT_AT_ONCE = 128
_CACHED_WORDS = 1 << 19


def term_hash(term: str) -> int:
    return int.from_bytes(hashlib.blake2b(term.encode(), digest_size=8).digest(), "little", signed=True)


class Chunks:
    def __init__(self, store: Store) -> None:
        self._has_names = store.format > 1
        self._hits = map(store.hit, range(store.num_chunks))
        self._hashes_of = lru_cache(_CACHED_WORDS)(self._analyze)

    def read(self, most: int) -> tuple[NDArray[Any], NDArray[Any], NDArray[Any]]:
        """The next chunks: their terms' sorted hashes, their text as places in those, and their lengths."""
        distinct, written, chunk_ends = self._words(most)
        pa.default_memory_pool().release_unused()

        analyzed = list(map(self._hashes_of, distinct))
        hashes, places = np.unique(np.frombuffer(b"".join(analyzed), np.int64), return_inverse=True)
        counts = np.fromiter(map(len, analyzed), np.int32) // 8
        firsts = counts.cumsum(dtype=np.int32) - counts

        # A word gives any number of terms. Each written word is replaced by its run of `places`.
        counts, firsts = counts[written], firsts[written]
        before = np.append(np.int32(0), counts.cumsum(dtype=np.int32))
        at = np.repeat(firsts - before[:-1], counts) + np.arange(before[-1], dtype=np.int32)
        return hashes, places.astype(np.int32)[at], np.diff(before[chunk_ends])

    def _words(self, most: int) -> tuple[list[str], NDArray[Any], NDArray[Any]]:
        """The distinct words, the text as their numbers, and where each chunk ends, after a leading 0."""
        pieces, lengths = [], [0]
        texts = self._texts(most)
        while batch := list(itertools.islice(texts, _SPLIT_AT_ONCE)):
            split = pc.utf8_split_whitespace(text_array(batch))
            pieces.append(split.flatten())
            lengths += split.value_lengths().to_pylist()
        encoded = pa.chunked_array(pieces).dictionary_encode().combine_chunks()
        return encoded.dictionary.to_pylist(), np.array(encoded.indices.to_numpy()), np.cumsum(lengths)

    def _texts(self, most: int) -> Iterator[str]:
        size = 0
        for hit in itertools.islice(self._hits, most):
            text = f"{hit.title}\n{hit.text}"
            text = names.with_phrases(text) if self._has_names else words.fold(text)
            yield text
            size += len(text)
            if size >= _MOST_CHARS:
                return

    def _analyze(self, word: str) -> bytes:
        """The hashes of a word's terms, packed."""
        text = names.with_further_terms(word) if self._has_names else word
        return array("q", map(term_hash, words.analyzer().analyze(text))).tobytes()
