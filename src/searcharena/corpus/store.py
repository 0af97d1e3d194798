"""The chunks on disk: an Arrow file that every process maps, and a sorted table from document to row."""

import hashlib
from array import array
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa

from searcharena.corpus.chunking import chunk_id
from searcharena.corpus.document import Document, Hit
from searcharena.task import Span

BATCH_ROWS = 4096

_SCHEMA = pa.schema(
    [(name, pa.string()) for name in ("doc_id", "title", "url", "text")]
    + [(name, pa.uint32()) for name in ("start", "part", "parts")]
)


def _hash(doc_id: str) -> int:
    digest = hashlib.blake2b(doc_id.encode(errors="replace"), digest_size=8).digest()
    return int.from_bytes(digest, "little", signed=True)


class StoreWriter:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._file = pa.ipc.new_file(str(folder / "chunks.arrow"), _SCHEMA)
        self._pending: list[tuple[str, str, str, str, int, int, int]] = []
        self._hashes, self._first_rows = array("q"), array("q")
        self.rows = 0

    def add(self, document: Document, spans: Sequence[Span]) -> None:
        self._hashes.append(_hash(document.id))
        self._first_rows.append(self.rows)
        self.rows += len(spans)
        for part, (start, end) in enumerate(spans):
            text = document.text[start:end]
            self._pending.append((document.id, document.title, document.url, text, start, part, len(spans)))
            if len(self._pending) == BATCH_ROWS:
                self._flush()

    def close(self) -> None:
        self._flush()
        self._file.close()
        table = np.array([self._hashes, self._first_rows], dtype="<i8")
        np.save(self._folder / "documents.npy", np.ascontiguousarray(table[:, np.argsort(table[0])]))

    def _flush(self) -> None:
        if self._pending:
            self._file.write(pa.record_batch(list(zip(*self._pending, strict=True)), schema=_SCHEMA))
            self._pending.clear()


class Store:
    def __init__(self, folder: Path) -> None:
        file = pa.ipc.open_file(pa.memory_map(str(folder / "chunks.arrow")))
        self._batches = [file.get_batch(n) for n in range(file.num_record_batches)]
        self._columns = [batch.columns for batch in self._batches]
        self._hashes, self._first_rows = np.asarray(np.load(folder / "documents.npy", mmap_mode="r"))

    def hit(self, row: int, score: float = 0.0) -> Hit:
        batch, at = divmod(row, BATCH_ROWS)
        doc_id, title, url, text, start, part, parts = (column[at].as_py() for column in self._columns[batch])
        end = start + len(text)
        return Hit(chunk_id(doc_id, part), doc_id, text, score, title, url, start, end, part, parts)

    def rows_of(self, doc_id: str) -> range:
        """A document's rows, which are none if it is unknown."""
        wanted = _hash(doc_id)
        at = int(self._hashes.searchsorted(wanted))
        while at < len(self._hashes) and self._hashes[at] == wanted:
            first = int(self._first_rows[at])
            if (hit := self.hit(first)).doc_id == doc_id:
                return range(first, first + hit.parts)
            at += 1
        return range(0)

    def column(self, name: str) -> Iterator[tuple[int, pa.Array]]:
        """A column in pieces, each with its first row."""
        return ((n * BATCH_ROWS, batch[name]) for n, batch in enumerate(self._batches))
