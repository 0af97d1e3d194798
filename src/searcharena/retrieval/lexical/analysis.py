"""Chunks as the terms that an index stores. Each distinct word is analyzed once, however often it is written.

Indexes store these terms, so a change to what comes out here needs a new index format.

Here a word or a term includes the spaces after it, so splitting and joining only move offsets.
"""

import string
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from searcharena.corpus.chunk_file import number_array, numbers_of, text_array
from searcharena.retrieval.lexical import names, words
from searcharena.retrieval.lexical.arrow_memory import system_memory

_KEPT_WORDS = 1 << 18
_WORDS_A_PIECE = 1 << 13


class Analysis:
    """Keeps the terms of the first words that it meets, among which are the common ones."""

    def __init__(self) -> None:
        self._words = self._terms = pa.chunked_array([text_array([])])

    @system_memory()
    def terms_of(self, texts: Sequence[str]) -> pa.Array:
        """Each text's terms, with spaces between them."""
        written = text_array([f"{names.with_phrases(text)} " for text in texts])
        word_offsets = _word_offsets(written)
        numbered = _cut_at(word_offsets, written).dictionary_encode()
        terms = self._terms_of_words(numbered.dictionary).take(numbered.indices)
        first_words = word_offsets.searchsorted(_offsets_of(written))
        return _cut_at(_offsets_of(terms)[first_words], terms)

    def _terms_of_words(self, distinct: pa.Array) -> pa.Array:
        known, known_terms = self._look_up(distinct)
        new = np.delete(np.arange(len(distinct)), known)
        new_words = distinct.take(number_array(new))
        new_terms = text_array([_analyzed(word) for word in new_words.to_pylist()])
        if len(self._words) < _KEPT_WORDS:
            self._words, self._terms = _extended(self._words, new_words), _extended(self._terms, new_terms)
        order = np.empty(len(distinct), np.int64)  # where each word is among the known and then the new
        order[np.concatenate([known, new])] = np.arange(len(distinct))
        return pa.concat_arrays([*known_terms.chunks, new_terms]).take(number_array(order))

    def _look_up(self, distinct: pa.Array) -> tuple[NDArray[np.int64], pa.ChunkedArray]:
        """The places in `distinct` of the words that are kept, and their terms."""
        places = pc.index_in(self._words, distinct)  # this way round, only the few words need a hash table
        is_needed = places.is_valid()
        pieces = places.filter(is_needed).cast(pa.int64()).chunks
        return numbers_of(pa.concat_arrays([number_array([]), *pieces])), self._terms.filter(is_needed)


def _analyzed(word_and_spaces: str) -> str:
    word = word_and_spaces.rstrip(string.whitespace)
    return " ".join(words.analyzer().analyze(names.with_further_terms(word))) + " "


def _extended(texts: pa.ChunkedArray, more: pa.Array) -> pa.ChunkedArray:
    """In pieces, since ever longer copies would leave holes in the memory."""
    *full, last = texts.chunks
    ending = [last, more] if len(last) >= _WORDS_A_PIECE else [pa.concat_arrays([last, more])]
    return pa.chunked_array([*full, *ending])


def _word_offsets(texts: pa.Array) -> NDArray[np.int64]:
    """Where each word begins in the texts' bytes, between their start and their end."""
    signs = np.frombuffer(texts.buffers()[2], np.uint8)
    is_space = (signs == ord(" ")) | ((signs >= ord("\t")) & (signs <= ord("\r")))
    return np.concatenate([[0], np.flatnonzero(is_space[:-1] & ~is_space[1:]) + 1, [len(signs)]])


def _offsets_of(texts: pa.Array) -> NDArray[np.int64]:
    """Where each text begins in their bytes, and the last ends. `texts` is no slice of a larger array."""
    return np.frombuffer(texts.buffers()[1], np.int64, len(texts) + 1)


def _cut_at(offsets: NDArray[np.int64], texts: pa.Array) -> pa.Array:
    """The bytes of `texts`, cut at other places."""
    return pa.LargeStringArray.from_buffers(len(offsets) - 1, pa.py_buffer(offsets), texts.buffers()[2])
