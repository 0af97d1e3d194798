"""Chunks as the terms that an index stores. Each distinct word is analyzed once, however often it is written.

Indexes store these terms, so a change to what comes out here needs a new index format.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import pyarrow as pa
import pyarrow.compute as pc

from searcharena.corpus.chunk_file import text_array
from searcharena.retrieval.lexical import names, words

_KEPT_WORDS = 1 << 18


@contextmanager
def system_memory() -> Iterator[None]:
    """Gives back what the block frees. Arrow's own allocator would keep it from the rest of the build."""
    pool = pa.default_memory_pool()
    pa.set_memory_pool(pa.system_memory_pool())
    try:
        yield
    finally:
        pa.default_memory_pool().release_unused()  # it acts on the default pool, whichever is asked
        pa.set_memory_pool(pool)


class Analysis:
    """Keeps the terms of the first words that it meets, among which are the common ones."""

    def __init__(self) -> None:
        self._words, self._terms = text_array([]), text_array([])

    @system_memory()
    def terms_of(self, texts: Sequence[str]) -> pa.Array:
        """Each text's terms, with spaces between them."""
        written = pc.ascii_split_whitespace(text_array([names.with_phrases(text) for text in texts]))
        numbered = written.values.dictionary_encode()
        terms = self._terms_of_words(numbered.dictionary).take(numbered.indices)
        return pc.binary_join(pa.ListArray.from_arrays(written.offsets, terms), text_array([" "])[0])

    def _terms_of_words(self, distinct: pa.Array) -> pa.Array:
        is_needed = pc.is_in(self._words, distinct)  # this way round, only the few words need a hash table
        known, known_terms = self._words.filter(is_needed), self._terms.filter(is_needed)
        new, analyze = distinct.filter(pc.invert(pc.is_in(distinct, known))), words.analyzer().analyze
        new_terms = text_array(
            [" ".join(analyze(names.with_further_terms(word))) for word in new.to_pylist()]
        )
        if len(self._words) < _KEPT_WORDS:
            self._words = pa.concat_arrays([self._words, new])
            self._terms = pa.concat_arrays([self._terms, new_terms])
        places = pc.index_in(distinct, pa.concat_arrays([known, new]))
        return pa.concat_arrays([known_terms, new_terms]).take(places)
