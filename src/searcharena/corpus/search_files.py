"""Writes what an index makes from its chunks. A build and a migration both come this way."""

import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from pathlib import Path
from typing import Protocol, TypeAlias

from searcharena.corpus.chunk_file import BATCH_ROWS, Chunk
from searcharena.corpus.file_table import FileTableWriter
from searcharena.corpus.grep.signatures import write_signatures
from searcharena.corpus.manifest import SEARCH_FOLDER

_INDEXED_AT_ONCE = 1024
_NOTE_EVERY_ROWS = 25 * BATCH_ROWS

log = logging.getLogger(__name__)


class SearchIndexWriter(Protocol):
    """Builds a retriever's own files in the folder that it was opened on."""

    def add(self, first_row: int, texts: Sequence[str]) -> None: ...

    def finish(self) -> None: ...

    def close(self) -> None: ...


OpenWriter: TypeAlias = Callable[[Path, Path | None, bool], SearchIndexWriter]
"""Takes the folder, an earlier index to build on, and whether to keep what makes the next update faster."""


def write_search_files(
    index: Path, batches: Iterator[Sequence[Chunk]], open_writer: OpenWriter, earlier: Path | None = None
) -> None:
    """Every batch but the last has BATCH_ROWS chunks, and need last only until the next is read.

    Of no chunks, nothing is written.
    """
    if not (batch := next(batches, ())):
        return
    folder, rows = index / SEARCH_FOLDER, 0
    folder.mkdir()
    files = FileTableWriter(folder)
    with closing(open_writer(folder, earlier, bool(batch[0].file))) as search_index:
        while batch:
            for at in range(0, len(batch), _INDEXED_AT_ONCE):
                texts = [f"{chunk.title}\n{chunk.text}" for chunk in batch[at : at + _INDEXED_AT_ONCE]]
                search_index.add(rows + at, texts)
            write_signatures(folder, rows, batch)
            files.add(rows, batch)
            rows += len(batch)
            if rows % _NOTE_EVERY_ROWS == 0:
                log.info("Indexed %s chunks so far.", f"{rows:,}")
            batch = next(batches, ())
        files.finish()
        search_index.finish()
