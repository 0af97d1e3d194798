"""Which file each row came from. Only the index of a folder of files has this table."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa

from searcharena.corpus.chunk_file import Chunk, number_array, numbers_of, text_array
from searcharena.corpus.manifest import SEARCH_FOLDER

_FILE = "files.arrow"


class FileRows(NamedTuple):
    """Neighbouring documents of one file. The threads of a mailbox may lie in several places."""

    path: str
    rows: range
    documents: int


def is_index_of_files(index: Path) -> bool:
    """Without opening it. An earlier format has no table, and `readings.zip` marks a folder there."""
    return (index / SEARCH_FOLDER / _FILE).exists() or (index / "readings.zip").exists()


class FileTableWriter:
    def __init__(self, folder: Path) -> None:
        self._path = folder / _FILE
        self._files: list[str] = []
        self._first_rows: list[int] = []
        self._documents: list[int] = []

    def add(self, first_row: int, batch: Sequence[Chunk]) -> None:
        for row, chunk in enumerate(batch, first_row):
            if not self._files or self._files[-1] != chunk.file:
                self._files.append(chunk.file)
                self._first_rows.append(row)
                self._documents.append(0)
            self._documents[-1] += chunk.part == 0

    def finish(self) -> None:
        if any(self._files):
            columns = [text_array(self._files), number_array(self._first_rows), number_array(self._documents)]
            table = pa.RecordBatch.from_arrays(columns, ["file", "first_row", "documents"])
            with pa.ipc.new_file(str(self._path), table.schema) as file:
                file.write(table)


class FileTable:
    """Empty where the corpus is no folder of files."""

    def __init__(self, folder: Path, rows: int) -> None:
        self._rows, self._columns = rows, [text_array([]), number_array([]), number_array([])]
        if (folder / _FILE).exists():
            self._columns = pa.ipc.open_file(pa.memory_map(str(folder / _FILE))).get_batch(0).columns
        self._first_rows = numbers_of(self._columns[1])

    def __len__(self) -> int:
        return len(self._first_rows)

    def __iter__(self) -> Iterator[FileRows]:
        paths, first_rows, documents = (column.to_pylist() for column in self._columns)
        rows = map(range, first_rows, [*first_rows[1:], self._rows])
        return map(FileRows, paths, rows, documents)

    def file_of(self, row: int) -> str:
        return str(self._columns[0][int(self._first_rows.searchsorted(row, "right")) - 1].as_py())
