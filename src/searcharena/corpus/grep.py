"""Regex search over chunks. RE2 takes linear time, so no pattern can hang an episode.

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

from searcharena.corpus.cache import remembered
from searcharena.corpus.chunk_file import BATCH_ROWS, ChunkFile
from searcharena.corpus.literals import Needs, required
from searcharena.errors import UsageError

_FILE = "signatures.bin"
_HASH_BITS = 12
_BITS = 1 << _HASH_BITS
_SIGNED_AT_ONCE = 64  # their signatures fit the processor's cache
_READ_AT_ONCE = 1024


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


class Grep:
    def __init__(self, folder: Path, chunks: ChunkFile) -> None:
        self._texts = pa.chunked_array([texts for _, texts in chunks.column("text")])
        signatures = np.asarray(np.memmap(folder / _FILE, np.uint8, "r"))
        self._signatures = signatures.reshape(self._texts.num_chunks, _BITS, -1).transpose(1, 0, 2)
        self.first = remembered(lambda pattern, k: tuple(islice(self.rows(pattern), k)))
        """The first `k` matching rows."""

    def rows(self, pattern: str) -> Iterator[int]:
        """Matching rows, in corpus order."""
        _matches(self._texts.chunk(0)[:1], pattern)  # refuses a bad pattern
        passed, begin, waiting = self._sift(required(pattern)), 0, 0
        for end, count in enumerate(np.bitwise_count(passed).sum(axis=1).tolist(), 1):
            waiting += count
            if waiting >= _READ_AT_ONCE or (waiting and end == len(passed)):
                yield from self._confirm(pattern, begin * BATCH_ROWS, passed[begin:end].reshape(-1))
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

    def _confirm(self, pattern: str, first: int, passed: NDArray[np.uint8]) -> list[int]:
        texts = self._texts.slice(first, 8 * len(passed))
        rows = first + np.flatnonzero(np.unpackbits(passed, count=len(texts), bitorder="little").view(bool))
        if len(rows) < len(texts):
            texts = texts.filter(pa.Array.from_buffers(pa.bool_(), len(texts), [None, pa.py_buffer(passed)]))
        # Arrow compiles the pattern again for each piece of a column.
        whole = texts.chunk(0) if texts.num_chunks == 1 else texts.combine_chunks()
        return [int(rows[at]) for at in _matches(whole, pattern)] if len(rows) else []


def _matches(texts: pa.Array, pattern: str) -> list[int]:
    import pyarrow.compute as pc

    try:
        return list(pc.indices_nonzero(pc.match_substring_regex(texts, pattern)).to_pylist())
    except pa.ArrowInvalid as error:
        raise UsageError(
            f"{str(error)[:200]}. Patterns are RE2: there is no look-around or back-reference, "
            "and a literal bracket needs a backslash."
        ) from None
