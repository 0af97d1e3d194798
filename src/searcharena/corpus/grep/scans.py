"""Runs a pattern over texts, within an allowance of work.

A large pattern may be hundreds of times slower than a small one. So small pieces of it are scanned for first,
and the whole reads only the texts that have them all.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from searcharena.core.errors import UsageError
from searcharena.corpus.grep.cost import LONGEST_RUN, SMALL, Cost, size
from searcharena.corpus.grep.patterns import Atom, Group, Node, Repeat, grouped, trimmed, written

_BYTES_A_TEXT = 40  # an empty text takes as long as this many bytes
_WORK_AT_ONCE = 20_000_000


class OutOfWork(Exception):
    pass


class Texts(NamedTuple):
    """Texts in the corpus's order, each with the row of its chunk."""

    rows: NDArray[np.int64]
    array: pa.Array

    @property
    def lengths(self) -> NDArray[np.int64]:
        """In bytes."""
        buffer, first = self.array.buffers()[1], self.array.offset
        offsets: NDArray[np.int64] = np.frombuffer(buffer, np.int64, len(self.rows) + 1, 8 * first)
        return offsets[1:] - offsets[:-1]

    def take(self, places: NDArray[np.int64]) -> Self:
        if len(places) == len(self.rows) and (np.diff(places) > 0).all():
            return self
        numbers = pa.Array.from_buffers(pa.int64(), len(places), [None, pa.py_buffer(places)])
        return type(self)(self.rows[places], self.array.take(numbers))

    def slices(self, most_bytes: float) -> Iterator[Self]:
        """A text that is longer than `most_bytes` is a slice by itself."""
        before, begin = np.append(0, np.cumsum(self.lengths + _BYTES_A_TEXT)), 0
        while begin < len(self.rows):
            end = max(int(before.searchsorted(before[begin] + most_bytes, "right")) - 1, begin + 1)
            yield type(self)(self.rows[begin:end], self.array[begin:end])
            begin = end


class _Scan:
    """A pattern, with what it costs and, if it is large, the pieces that each of its alternatives needs."""

    def __init__(self, tree: Group) -> None:
        self.pattern, self.cost = written(tree), Cost(tree)
        alternatives = () if self.cost.is_small else tree.alternatives
        self.pieces = [[_Scan(piece) for piece in _pieces(sequence)] for sequence in alternatives]


def _pieces(sequence: Sequence[Node]) -> list[Group]:
    """Parts that every match of `sequence` holds, the longest first. Each is small, or else a group."""
    pieces: list[list[Node]] = [[]]
    for part in sequence:
        if isinstance(part, Repeat) and (size(part) > SMALL or part.least == part.most):
            copies = [part.part] * min(part.least, SMALL)
            is_whole = len(copies) == part.most
        else:
            copies, is_whole = [part], True
        for copy in copies:
            if size(grouped([[*pieces[-1], copy]])) > SMALL:
                pieces.append([])
            pieces[-1].append(copy)
        if not is_whole:
            pieces.append([])
    runs: list[list[Node]] = [[run] for run in map(_long_run, sequence) if run]
    longest_first = sorted(filter(None, pieces), key=len, reverse=True)
    return list(dict.fromkeys(grouped([piece]) for piece in [*runs, *longest_first]))


def _long_run(part: Node) -> Repeat | None:
    match part:
        case Repeat(Atom(unicode_classes=0) as atom, least) if least > SMALL:
            return Repeat(atom, min(least, LONGEST_RUN), min(least, LONGEST_RUN))
    return None


class Scanner:
    def __init__(self, tree: Group, work: int) -> None:
        self._whole, self._work_left = _Scan(trimmed(tree)), work
        self.reached = 0
        """Every match before this row has been given."""

    def matching_rows(self, titles: Texts, chunks: Texts) -> Iterator[int]:
        """The rows whose title or text matches. Raises OutOfWork."""
        self.reached = int(chunks.rows[0])
        in_titles, in_chunks = self._sift(self._whole, titles), self._sift(self._whole, chunks)
        if self._whole.cost.is_small:
            yield from sorted({*titles.rows[in_titles].tolist(), *chunks.rows[in_chunks].tolist()})
            return
        rows, arrays = zip(titles.take(in_titles), chunks.take(in_chunks), strict=True)
        both = Texts(np.concatenate(rows), pa.concat_arrays(arrays))
        both, cost, last = both.take(np.argsort(both.rows)), self._whole.cost, -1
        for some in both.slices(max(_WORK_AT_ONCE, 4 * cost.to_start) / cost.a_byte):
            self.reached = max(int(some.rows[0]), last + 1)
            for row in some.rows[self._run(self._whole, some)].tolist():
                if row > last:
                    last = row
                    yield row

    def _sift(self, scan: _Scan, texts: Texts) -> NDArray[np.int64]:
        """The places of the texts that match a small pattern, or that have the pieces of a large one."""
        if scan.cost.is_small:
            return self._run(scan, texts)
        passed = np.zeros(len(texts.rows), bool)
        for pieces in scan.pieces:
            left = Texts(np.arange(len(passed)), texts.array)
            for piece in pieces:
                left = left.take(self._sift(piece, left))
            passed[left.rows] = True
        return np.flatnonzero(passed)

    def _run(self, scan: _Scan, texts: Texts) -> NDArray[np.int64]:
        if not len(texts.rows):
            return np.zeros(0, np.int64)
        self._work_left -= scan.cost.of(int((texts.lengths + _BYTES_A_TEXT).sum()))
        if self._work_left < 0:
            raise OutOfWork
        bits = np.frombuffer(matching(texts.array, scan.pattern).buffers()[1], np.uint8)
        return np.flatnonzero(np.unpackbits(bits, count=len(texts.rows), bitorder="little"))


def matching(texts: pa.Array, pattern: str) -> pa.BooleanArray:
    import pyarrow.compute as pc

    try:
        return pc.match_substring_regex(texts, pattern)
    except pa.ArrowInvalid as error:
        raise UsageError(
            f"{str(error)[:200]}. Patterns are RE2: a literal + * ? ( or [ needs a backslash, counts go up "
            r"to 1000, and there is no look-around, back-reference, \u or \Z."
        ) from None
