"""Writes the BM25 index and, for a large corpus, `maxscore`'s postings, from one analysis of the chunks."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import pyarrow as pa
import tantivy

from searcharena.core.errors import UsageError
from searcharena.corpus.chunk_file import text_array
from searcharena.retrieval.lexical import maxscore
from searcharena.retrieval.lexical.analysis import Analysis
from searcharena.retrieval.lexical.arrow_memory import release_memory
from searcharena.retrieval.lexical.bm25 import open_index
from searcharena.retrieval.lexical.maxscore.postings import write_postings
from searcharena.retrieval.lexical.term_file import TermFile, digests_of, earlier_terms

_SEGMENT_BYTES = 170_000_000


class Bm25Writer:
    def __init__(self, folder: Path, earlier: Path | None, expects_updates: bool) -> None:
        self._folder, self._expects_updates, self._rows = folder, expects_updates, 0
        self._analysis, self._earlier = Analysis(), earlier_terms(earlier if expects_updates else None)
        # Only the end shows whether the corpus is large enough for the postings.
        self._term_file = TermFile(folder) if expects_updates or maxscore.is_installed() else None
        (folder / "bm25").mkdir()
        with _disk_errors():
            # Several threads would take whichever row comes next, and no two builds would be alike.
            self._index = open_index(folder / "bm25").writer(_SEGMENT_BYTES, num_threads=1)

    def add(self, first_row: int, texts: Sequence[str]) -> None:
        digests = digests_of(texts) if self._expects_updates else [0] * len(texts)
        terms = self._terms_of(texts, digests)
        self._rows += len(texts)
        if self._term_file:
            self._term_file.add(digests, terms)
        with _disk_errors():
            for row, text in enumerate(terms.to_pylist(), first_row):
                document = tantivy.Document()
                document.add_text("text", text)
                document.add_integer("row", row)
                self._index.add_document(document)

    def _terms_of(self, texts: Sequence[str], digests: Sequence[int]) -> pa.Array:
        if not self._earlier:
            return self._analysis.terms_of(texts)
        known = self._earlier.find(digests)
        changed = [text for text, terms in zip(texts, known, strict=True) if terms is None]
        new = iter(self._analysis.terms_of(changed).to_pylist() if changed else ())
        return text_array([next(new) if terms is None else terms for terms in known])

    def finish(self) -> None:
        del self._analysis  # to make room for writing the last segment
        release_memory()
        with _disk_errors():
            self._index.commit()
            self._index.wait_merging_threads()
        release_memory()
        if not self._term_file:
            return
        self._term_file.finish()
        if maxscore.suits(self._rows):
            with suppress(UsageError):  # the chunks are too long for them, and nobody has asked for them
                write_postings(self._folder, self._term_file.terms())
        if not self._expects_updates:
            self._term_file.path.unlink()

    def close(self) -> None:
        """Ends the threads of a failed build, which would go on writing while its folder is removed."""
        with suppress(ValueError, RuntimeError):
            self._index.wait_merging_threads()


@contextmanager
def _disk_errors() -> Iterator[None]:
    try:
        yield
    except ValueError as error:  # tantivy's one type of error
        raise OSError(f"{error}. Is the disk full?") from None
