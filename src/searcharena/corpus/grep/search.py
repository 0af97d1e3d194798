"""Regex search over chunks and titles, by RE2, with a limit on the work of one call."""

from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from searcharena.common.query_cache import remembered
from searcharena.core.errors import UsageError
from searcharena.corpus.chunk_file import BATCH_ROWS, ChunkFile, numbers_of, text_array
from searcharena.corpus.grep.cost import work_to_compile
from searcharena.corpus.grep.literals import required
from searcharena.corpus.grep.patterns import Group, parse
from searcharena.corpus.grep.scans import OutOfWork, Scanner, Texts, matching
from searcharena.corpus.grep.signatures import Signatures
from searcharena.corpus.scopes import Scope, membership
from searcharena.documents.document import Hit

MAX_WORK = 1_400_000_000

_FEWEST_AT_ONCE = 1024
_MOST_BYTES_AT_ONCE = 5_000_000
_CHEAPER = "Shorten it, make its counts smaller, or add a rarer word of four letters or more."


class Matches(list[Hit]):
    """The chunks that grep found."""

    next_start: int | None = None
    """The `start` with which the same grep goes on. None if no more match."""
    advice = ""
    """Empty, unless the call reached its limit on work. It then says so, and how to do better."""


class _Found(NamedTuple):
    rows: tuple[int, ...]
    stopped_at: int | None
    """The row at which the work ran out, if it did."""


class Grep:
    def __init__(self, folder: Path, chunks: ChunkFile, hit: Callable[[int, float], Hit]) -> None:
        self._hit, self._rows = hit, chunks.rows
        names = ("text", "title", "part")
        columns = [pa.chunked_array([batch for _, batch in chunks.column(name)]) for name in names]
        self._columns = pa.Table.from_arrays(columns, names)
        self._signatures = Signatures(folder, columns[0].num_chunks)
        self._cached = remembered(self._find)

    def search(self, pattern: str, k: int, scope: Scope) -> Matches:
        """The first `k` matching chunks of a scope, in corpus order."""
        rows, stopped_at = self._cached((pattern, scope), k + 1)
        matches = Matches(self._hit(row, 1.0) for row in rows[:k])
        matches.next_start = rows[k] if len(rows) > k else stopped_at
        if stopped_at is not None:
            matches.advice = (
                f"The pattern takes too much work, so only the first {stopped_at:,} of {self._rows:,} "
                f"chunks were searched. {_CHEAPER}"
            )
        return matches

    def _find(self, request: tuple[str, Scope], k: int) -> _Found:
        pattern, scope = request
        matching(text_array([""]), pattern)  # refuses a bad pattern
        tree = parse(pattern)
        scanner = Scanner(tree, MAX_WORK - work_to_compile(tree))
        rows = (row for texts in self._candidates(tree, scope) for row in scanner.matching_rows(*texts))
        found: list[int] = []
        try:
            for row in islice(rows, k):
                found.append(row)
        except OutOfWork:
            if not found and scanner.reached == scope[0].start:  # going on would stop here again
                raise UsageError(f"The pattern takes too much work. {_CHEAPER}") from None
            return _Found(tuple(found), scanner.reached)
        return _Found(tuple(found), None)

    def _candidates(self, tree: Group, scope: Scope) -> Iterator[tuple[Texts, Texts]]:
        """The titles and texts of the chunks whose signatures pass, in lots that are worth a call of RE2."""
        passed, is_inside = self._signatures.passing(required(tree)), membership(scope)
        counts, begin, waiting = np.bitwise_count(passed).sum(axis=1).tolist(), 0, 0
        for end, count in enumerate(counts, 1):
            waiting += count
            if waiting < _FEWEST_AT_ONCE and end < len(counts):
                continue
            lot = range(begin * BATCH_ROWS, min(end * BATCH_ROWS, self._rows))
            bits = np.unpackbits(passed[begin:end].reshape(-1), count=len(lot), bitorder="little")
            rows = lot.start + np.flatnonzero(bits.view(bool))
            begin, waiting = end, 0
            if len(rows := rows[is_inside(rows)]):
                yield from self._texts_of(lot, rows)

    def _texts_of(self, lot: range, rows: NDArray[np.int64]) -> Iterator[tuple[Texts, Texts]]:
        bits = np.zeros(len(lot), bool)
        bits[rows - lot.start] = True
        packed = pa.py_buffer(np.packbits(bits, bitorder="little"))
        columns = self._columns.slice(lot.start, len(lot))
        if len(rows) < len(lot):
            columns = columns.filter(pa.Array.from_buffers(pa.bool_(), len(lot), [None, packed]))
        texts, titles, parts = (column.chunk(0) for column in columns.combine_chunks().columns)
        # A title goes with its document's first chunk alone, so that a document is listed for it once.
        all_titles = Texts(rows, titles)
        has_title = (all_titles.lengths > 0) & (numbers_of(parts) == 0)
        for chunks in Texts(rows, texts).slices(_MOST_BYTES_AT_ONCE):
            is_among = (chunks.rows[0] <= rows) & (rows <= chunks.rows[-1])
            yield all_titles.take(np.flatnonzero(has_title & is_among)), chunks
