"""Regex search over chunks, by RE2, with a limit on the work of one call.

Each chunk has a signature: a bit set for the hash of every four bytes of its case-folded text. Only a
chunk that has the bits of a pattern's required literals can match, and RE2 reads only those. Signatures
are stored a batch at a time and bit by bit, so that one bit of a whole batch lies together.
"""

from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from searcharena.common.query_cache import remembered
from searcharena.corpus.chunk_file import BATCH_ROWS, ChunkFile, text_array
from searcharena.corpus.grep.literals import Needs, required
from searcharena.corpus.grep.patterns import parse
from searcharena.corpus.grep.scans import (
    WORK_A_CHUNK,
    Re2Scan,
    Scan,
    bytes_before,
    matching,
    plan,
    work_to_compile,
)
from searcharena.documents.document import Hit

_FILE = "signatures.bin"
_HASH_BITS = 12
_BITS = 1 << _HASH_BITS
_SIGNED_AT_ONCE = 64  # their signatures fit the processor's cache
_READ_AT_ONCE = 1024

# A call may do the work of two plain scans of the corpus, within these bounds.
MIN_WORK = 200_000_000
MAX_WORK = 2_000_000_000


def _hashes(folded: bytes) -> NDArray[np.uint32]:
    grams: NDArray[np.uint32] = np.ndarray((max(len(folded) - 3, 0),), "<u4", folded, strides=(1,))
    return (grams * np.uint32(0x9E3779B1)) >> np.uint32(32 - _HASH_BITS)


def write_signatures(folder: Path, first_row: int, batch: Sequence[str]) -> None:
    # A last batch is as wide as the others, unless it is the only one.
    signatures = np.zeros((-(-(BATCH_ROWS if first_row else len(batch)) // 8), _BITS), np.uint8)
    for first in range(0, len(batch), _SIGNED_AT_ONCE):
        texts = [text.casefold().encode() for text in batch[first : first + _SIGNED_AT_ONCE]]
        hashes = _hashes(b"".join(texts))
        starts = np.repeat(np.arange(len(texts)) * _BITS, list(map(len, texts)))
        table = np.zeros((-(-len(texts) // 8), 8, _BITS), np.uint8)
        table.reshape(-1)[starts[: len(hashes)] + hashes] = 1
        table *= 1 << np.arange(8, dtype=np.uint8)[:, None]
        signatures[first // 8 :][: len(table)] = np.bitwise_or.reduce(table, axis=1)
    with (folder / _FILE).open("ab") as file:
        file.write(signatures.T.tobytes())


class Matches(list[Hit]):
    """The chunks that grep found."""

    advice = ""
    """Empty, unless the call reached its limit on work. It then says so, and how to do better."""


class _OutOfWork(Exception):
    def __init__(self, row: int) -> None:
        self.row = row
        """Every match before this row has been given."""


class _Allowance:
    def __init__(self, work: int) -> None:
        self._left = work
        self._row = 0

    def spend(self, work: int) -> None:
        self._left -= work
        if self._left < 0:
            raise _OutOfWork(self._row)

    def matching(self, scans: list[Scan], rows: NDArray[np.intp], texts: pa.Array) -> Iterator[int]:
        """Those of `rows` whose `texts` pass all the scans.

        They are read in pieces, between which a call can end at its k-th match, or be interrupted.
        """
        scan, *later = scans
        before = bytes_before(texts)
        begin = 0
        while begin < len(rows):
            end = max(int(before.searchsorted(before[begin] + scan.bytes_at_once, "right")) - 1, begin + 1)
            self._row = int(rows[begin])
            passed = begin + scan.run(texts[begin:end], self.spend)
            if later and len(passed):
                numbers = pa.Array.from_buffers(pa.int64(), len(passed), [None, pa.py_buffer(passed)])
                yield from self.matching(later, rows[passed], texts.take(numbers))
            else:
                yield from rows[passed].tolist()
            begin = end


class Grep:
    def __init__(self, folder: Path, chunks: ChunkFile) -> None:
        self._hit = chunks.hit
        self._texts = pa.chunked_array([texts for _, texts in chunks.column("text")])
        self._bytes = sum(texts.buffers()[2].size for texts in self._texts.chunks)
        signatures = np.asarray(np.memmap(folder / _FILE, np.uint8, "r"))
        self._signatures = signatures.reshape(self._texts.num_chunks, _BITS, -1).transpose(1, 0, 2)
        self._cached = remembered(self._first)

    def search(self, pattern: str, k: int) -> Matches:
        """The first `k` matching chunks, in corpus order."""
        rows, stopped_at = self._cached(pattern, k)
        matches = Matches(self._hit(row, 1.0) for row in rows)
        if stopped_at is not None:
            matches.advice = (
                f"The pattern takes too much work, so only the first {stopped_at:,} of {len(self._texts):,} "
                "chunks were searched. Shorten it, make its counts smaller, or add a rarer word of four "
                "letters or more."
            )
        return matches

    def _first(self, pattern: str, k: int) -> tuple[tuple[int, ...], int | None]:
        """Matching rows, and the row at which the work ran out, if it did."""
        found: list[int] = []
        try:
            for row in islice(self._rows(pattern), k):
                found.append(row)
        except _OutOfWork as stop:
            return tuple(found), stop.row
        return tuple(found), None

    def _rows(self, pattern: str) -> Iterator[int]:
        matching(text_array([""]), pattern)  # refuses a bad pattern
        tree = parse(pattern)
        passed = self._sift(required(tree))
        counts = np.bitwise_count(passed).sum(axis=1).tolist()
        plain_scan = self._bytes + WORK_A_CHUNK * len(self._texts)
        allowance = _Allowance(min(max(2 * plain_scan, MIN_WORK), MAX_WORK) - work_to_compile(tree))
        if sum(counts) < _READ_AT_ONCE:
            rows, texts = self._gather(0, passed)
            scans = plan(tree, int(bytes_before(texts)[-1]), allowance.spend)
            yield from allowance.matching(scans, rows, texts)
            return
        scans = plan(tree, plain_scan, allowance.spend)
        # Fewer, larger calls where a call costs much to start.
        work_to_start = scans[0].work_to_start if isinstance(scans[0], Re2Scan) else 0
        enough = max(_READ_AT_ONCE, min(work_to_start // 100, 8 * BATCH_ROWS))
        begin, waiting = 0, 0
        for end, count in enumerate(counts, 1):
            waiting += count
            if waiting >= enough or (waiting and end == len(passed)):
                yield from allowance.matching(scans, *self._gather(begin * BATCH_ROWS, passed[begin:end]))
                begin, waiting = end, 0

    def _sift(self, needs: Needs) -> NDArray[np.uint8]:
        """For each batch, a bit for each chunk that may meet `needs`."""
        passed = np.zeros(self._signatures.shape[1:], np.uint8)
        for sequence in needs:
            bits = np.full_like(passed, 255)
            for item in sequence:
                if isinstance(item, str):
                    for bit in set(_hashes(item.casefold().encode()).tolist()):
                        bits &= self._signatures[bit]
                else:
                    bits &= self._sift(item)
            passed |= bits
        return passed

    def _gather(self, first: int, passed: NDArray[np.uint8]) -> tuple[NDArray[np.intp], pa.Array]:
        """The rows from `first` on whose bits are set, and their texts."""
        bits = passed.reshape(-1)
        texts = self._texts.slice(first, 8 * len(bits))
        rows = first + np.flatnonzero(np.unpackbits(bits, count=len(texts), bitorder="little").view(bool))
        if len(rows) < len(texts):
            texts = texts.filter(pa.Array.from_buffers(pa.bool_(), len(texts), [None, pa.py_buffer(bits)]))
        if not len(rows):
            return rows, text_array([])
        return rows, texts.chunk(0) if texts.num_chunks == 1 else texts.combine_chunks()
