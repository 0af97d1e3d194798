"""Regex search over chunks. RE2 takes linear time, so no pattern can hang an episode.

Each chunk has a signature: a bit set for the hash of every four bytes of its case-folded text. Only a
chunk that has the bits of a pattern's required literals can match, and RE2 reads only those. Signatures
are stored a batch at a time and bit by bit, so that one bit of a whole batch lies together.
"""

from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from searcharena.corpus.cache import remembered
from searcharena.corpus.literals import Needs, required
from searcharena.corpus.store import Store
from searcharena.errors import UsageError

_FILE = "signatures.bin"
_HASH_BITS = 11
_BITS = 1 << _HASH_BITS
_ROWS_AT_ONCE = 128  # their signatures fit the processor's cache

Bits = NDArray[np.uint8]


def _hashes(folded: bytes) -> NDArray[np.uint32]:
    grams: NDArray[np.uint32] = np.ndarray((max(len(folded) - 3, 0),), "<u4", folded, strides=(1,))
    return (grams * np.uint32(0x9E3779B1)) >> np.uint32(32 - _HASH_BITS)


def write_signatures(folder: Path, batch: Sequence[str]) -> None:
    pieces = []
    for first in range(0, len(batch), _ROWS_AT_ONCE):
        texts = [text.casefold().encode() for text in batch[first : first + _ROWS_AT_ONCE]]
        hashes = _hashes(b"".join(texts))
        starts = np.repeat(np.arange(len(texts)) * _BITS, list(map(len, texts)))
        table = np.zeros((-(-len(texts) // 8), 8, _BITS), np.uint8)
        table.reshape(-1)[starts[: len(hashes)] + hashes] = 1
        pieces.append(np.bitwise_or.reduce(table << np.arange(8, dtype=np.uint8)[:, None], axis=1))
    with (folder / _FILE).open("ab") as file:
        file.write(np.concatenate(pieces).T.tobytes())


def _sieve(needs: Needs) -> Callable[[Bits], Bits]:
    """A function from a batch's signatures to a bit for each chunk that may meet `needs`."""
    alternatives = []
    for sequence in needs:
        texts = (item.casefold().encode() for item in sequence if isinstance(item, str))
        wanted = np.array(sorted({bit for text in texts for bit in _hashes(text).tolist()}), np.intp)
        alternatives.append((wanted, [_sieve(item) for item in sequence if not isinstance(item, str)]))

    def sift(signatures: Bits) -> Bits:
        passed = np.zeros(signatures.shape[1], np.uint8)
        for wanted, groups in alternatives:
            bits = np.bitwise_and.reduce(signatures[wanted])
            for group in groups:
                bits &= group(signatures)
            passed |= bits
        return passed

    return sift


class Grep:
    def __init__(self, folder: Path, store: Store) -> None:
        self._store, self._signatures = store, np.asarray(np.memmap(folder / _FILE, np.uint8, "r"))
        self.first = remembered(lambda pattern, k: tuple(islice(self.rows(pattern), k)))
        """The first `k` matching rows."""

    def rows(self, pattern: str) -> Iterator[int]:
        """Matching rows, in corpus order."""
        _matches(next(self._store.column("text"))[1].slice(0, 1), pattern)  # refuses a bad pattern
        sift = _sieve(required(pattern))
        for first, texts in self._store.column("text"):
            begin, width = first // 8 * _BITS, -(-len(texts) // 8)
            passed = sift(self._signatures[begin : begin + width * _BITS].reshape(_BITS, width))
            places = np.flatnonzero(np.unpackbits(passed, count=len(texts), bitorder="little"))
            if len(places) > len(texts) // 2:  # copying them out would cost more than it saves
                yield from (first + at for at in _matches(texts, pattern))
            elif len(places):
                mask = pa.Array.from_buffers(pa.bool_(), len(texts), [None, pa.py_buffer(passed)])
                yield from (first + int(places[at]) for at in _matches(texts.filter(mask), pattern))


def _matches(texts: pa.Array, pattern: str) -> Any:
    import pyarrow.compute as pc

    try:
        return pc.indices_nonzero(pc.match_substring_regex(texts, pattern)).to_pylist()
    except pa.ArrowInvalid as error:
        raise UsageError(
            f"{str(error)[:200]}. Patterns are RE2: there is no look-around or back-reference, "
            "and a literal bracket needs a backslash."
        ) from None
