"""Writes the BM25 index and, for a large corpus, `maxscore`'s postings, from one analysis of the chunks."""

import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import pyarrow as pa
import tantivy

from searcharena.core.errors import UsageError
from searcharena.retrieval.lexical import maxscore
from searcharena.retrieval.lexical.analysis import Analysis
from searcharena.retrieval.lexical.bm25 import open_index
from searcharena.retrieval.lexical.maxscore.postings import write_postings

_SEGMENT_BYTES = 300_000_000
_TERMS = pa.schema([("terms", pa.large_string())])


class Bm25Writer:
    def __init__(self, folder: Path) -> None:
        self._folder, self._analysis, self._rows = folder, Analysis(), 0
        (folder / "bm25").mkdir()
        with _disk_errors():
            # Several threads would take whichever row comes next, and no two builds would be alike.
            self._index = open_index(folder / "bm25").writer(_SEGMENT_BYTES, num_threads=1)
        # Only the end shows whether the corpus is large, so its terms are kept until then.
        self._kept = tempfile.TemporaryFile(dir=folder)  # noqa: SIM115 (`close` closes it)
        self._keeping = pa.ipc.new_stream(self._kept, _TERMS) if maxscore.is_installed() else None

    def add(self, first_row: int, texts: Sequence[str]) -> None:
        terms = self._analysis.terms_of(texts)
        self._rows += len(texts)
        if self._keeping:
            self._keeping.write_batch(pa.RecordBatch.from_arrays([terms], schema=_TERMS))
        with _disk_errors():
            for row, text in enumerate(terms.to_pylist(), first_row):
                document = tantivy.Document()
                document.add_text("text", text)
                document.add_integer("row", row)
                self._index.add_document(document)

    def finish(self) -> None:
        del self._analysis  # to make room for the last segment's writing
        with _disk_errors():
            self._index.commit()
            self._index.wait_merging_threads()
        if self._keeping and self._rows >= maxscore.LARGE_CORPUS_CHUNKS:
            self._keeping.close()
            self._kept.seek(0)
            with suppress(UsageError):  # the chunks are too long for them, and nobody has asked for them
                write_postings(self._folder, (batch["terms"] for batch in pa.ipc.open_stream(self._kept)))

    def close(self) -> None:
        """Ends the threads of a failed build, which would go on writing while its folder is removed."""
        with suppress(ValueError, RuntimeError):
            self._index.wait_merging_threads()
        with suppress(OSError):
            self._kept.close()


@contextmanager
def _disk_errors() -> Iterator[None]:
    try:
        yield
    except ValueError as error:  # tantivy's one type of error
        raise OSError(f"{error}. Is the disk full?") from None
