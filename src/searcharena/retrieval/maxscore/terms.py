"""A store's chunks as numbered terms. Each distinct word is analyzed once, however often it is written."""

import hashlib
import itertools
from array import array
from functools import lru_cache
from typing import Any

import numpy as np
import pyarrow.compute as pc
from numpy.typing import NDArray

from searcharena.corpus import names, words
from searcharena.corpus.chunk_file import text_array
from searcharena.corpus.store import Store

_MOST_CHARS = 70_000_000  # ends a segment of very long chunks early
_CACHED_WORDS = 1 << 20


def term_hash(term: str) -> int:
    return int.from_bytes(hashlib.blake2b(term.encode(), digest_size=8).digest(), "little", signed=True)


class Chunks:
    def __init__(self, store: Store) -> None:
        self._has_names = store.format > 1
        self._hits = map(store.hit, range(store.num_chunks))
        self._hashes_of = lru_cache(_CACHED_WORDS)(self._analyze)

    def read(self, most: int) -> tuple[NDArray[Any], NDArray[Any], NDArray[Any]]:
        """The next chunks: their terms' sorted hashes, their text as places in those, and their lengths."""
        split = pc.utf8_split_whitespace(text_array(self._texts(most)))
        encoded = split.flatten().dictionary_encode()
        written, chunk_ends = encoded.indices.to_numpy(), split.offsets.to_numpy()

        analyzed = list(map(self._hashes_of, encoded.dictionary.to_pylist()))
        hashes, places = np.unique(np.frombuffer(b"".join(analyzed), np.int64), return_inverse=True)
        counts = np.fromiter(map(len, analyzed), np.int32) // 8
        firsts = counts.cumsum(dtype=np.int32) - counts

        # A word gives any number of terms. Each written word is replaced by its run of `places`.
        counts, firsts = counts[written], firsts[written]
        before = np.append(np.int32(0), counts.cumsum(dtype=np.int32))
        at = np.repeat(firsts - before[:-1], counts) + np.arange(before[-1], dtype=np.int32)
        return hashes, places.astype(np.int32)[at], np.diff(before[chunk_ends])

    def _texts(self, most: int) -> list[str]:
        texts, size = [], 0
        for hit in itertools.islice(self._hits, most):
            text = f"{hit.title}\n{hit.text}"
            texts.append(names.with_phrases(text) if self._has_names else words.fold(text))
            size += len(texts[-1])
            if size > _MOST_CHARS:
                break
        return texts

    def _analyze(self, word: str) -> bytes:
        """The hashes of a word's terms, packed."""
        text = names.with_further_terms(word) if self._has_names else word
        return array("q", map(term_hash, words.analyzer().analyze(text))).tobytes()
