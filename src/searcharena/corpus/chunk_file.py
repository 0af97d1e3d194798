"""The chunks on disk: an Arrow file that every process maps, and a sorted table from document to row."""

import hashlib
import json
from array import array
from collections.abc import Iterator, Sequence
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from searcharena.corpus.chunking import chunk_id
from searcharena.documents.document import Hit, Page

BATCH_ROWS = 4096


class Chunk(NamedTuple):
    doc_id: str
    title: str
    url: str
    text: str
    start: int
    part: int
    parts: int
    page: str
    pages: Sequence[Page]
    """The whole document's, in its first chunk. Format 1 has neither of these two columns."""
    file: str
    """No column: the table of files has it."""


_TYPES = [pa.large_string()] * 4 + [pa.int64()] * 3 + [pa.large_string()] * 2
_SCHEMA = pa.schema(zip(Chunk._fields[:-1], _TYPES, strict=True))


def _hash(doc_id: str) -> int:
    digest = hashlib.blake2b(doc_id.encode(errors="replace"), digest_size=8).digest()
    return int.from_bytes(digest, "little", signed=True)


def text_array(texts: Sequence[str]) -> pa.Array:
    """What `pa.array` gives, without its import of pandas, which takes longer than a small build."""
    encoded = [text.encode() for text in texts]
    offsets = pa.py_buffer(array("q", accumulate(map(len, encoded), initial=0)))
    return pa.LargeStringArray.from_buffers(len(texts), offsets, pa.py_buffer(b"".join(encoded)))


def number_array(numbers: Sequence[int] | NDArray[np.int64]) -> pa.Array:
    return pa.Array.from_buffers(pa.int64(), len(numbers), [None, pa.py_buffer(np.array(numbers, np.int64))])


def numbers_of(column: pa.Array) -> NDArray[np.int64]:
    return np.frombuffer(column.buffers()[1], np.int64, len(column), 8 * column.offset)


class ChunkFileWriter:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._file = pa.ipc.new_file(str(folder / "chunks.arrow"), _SCHEMA)
        self._hashes, self._first_rows = array("q"), array("q")
        self.rows = 0

    def add(self, batch: Sequence[Chunk]) -> None:
        """Every batch but the last has BATCH_ROWS chunks."""
        for row, chunk in enumerate(batch, self.rows):
            if chunk.part == 0:
                self._hashes.append(_hash(chunk.doc_id))
                self._first_rows.append(row)
        self.rows += len(batch)
        fields = list(zip(*batch, strict=True))
        pages = [json.dumps(chunk.pages) if chunk.pages else "" for chunk in batch]
        columns = [*map(text_array, fields[:4]), *map(number_array, fields[4:7])]
        columns += [text_array(fields[7]), text_array(pages)]
        self._file.write(pa.RecordBatch.from_arrays(columns, schema=_SCHEMA))

    def finish(self) -> None:
        self._file.close()
        table = np.array([self._hashes, self._first_rows], dtype="<i8")
        np.save(self._folder / "documents.npy", np.ascontiguousarray(table[:, np.argsort(table[0])]))


class ChunkFile:
    def __init__(self, folder: Path) -> None:
        file = pa.ipc.open_file(pa.memory_map(str(folder / "chunks.arrow")))
        self._batches = [file.get_batch(n) for n in range(file.num_record_batches)]
        self.rows: int = sum(map(len, self._batches))
        self._has_pages = "page" in file.schema.names
        self._views: list[list[memoryview] | None] = [None] * len(self._batches)
        self._hashes, self._first_rows = np.asarray(np.load(folder / "documents.npy", mmap_mode="r"))

    def hit(self, row: int, score: float = 0.0, file: str = "") -> Hit:
        batch, at = divmod(row, BATCH_ROWS)
        views = self._views[batch] or self._view(batch)
        id_at, ids, title_at, titles, url_at, urls, text_at, texts, starts, part, parts = views[:11]
        doc_id = str(ids[id_at[at] : id_at[at + 1]], "utf-8")
        title = str(titles[title_at[at] : title_at[at + 1]], "utf-8")
        url = str(urls[url_at[at] : url_at[at + 1]], "utf-8")
        text = str(texts[text_at[at] : text_at[at + 1]], "utf-8")
        start, end = starts[at], starts[at] + len(text)
        page = ""
        if self._has_pages:
            page_at, labels = views[11:13]
            page = str(labels[page_at[at] : page_at[at + 1]], "utf-8")
        name = chunk_id(doc_id, part[at])
        return Hit(name, doc_id, text, score, title, url, start, end, part[at], parts[at], page, file)

    def pages_of(self, doc_id: str) -> tuple[Page, ...]:
        rows = self.rows_of(doc_id)
        if not (rows and self._has_pages):
            return ()
        batch, at = divmod(rows[0], BATCH_ROWS)
        stored = self._batches[batch]["pages"][at].as_py()
        return tuple(Page(label, start) for label, start in json.loads(stored or "[]"))

    def _view(self, batch: int) -> list[memoryview]:
        """Offsets and bytes of each text column, then the numbers. Arrow's own scalars cost far more."""
        views = self._views[batch] = [
            memoryview(buffer) if n else memoryview(buffer).cast("q")
            for column in self._batches[batch].columns
            for n, buffer in enumerate(column.buffers()[1:])
        ]
        return views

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
