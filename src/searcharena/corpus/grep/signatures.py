"""Each chunk has a signature: a bit set for the hash of every four bytes of its case-folded text.

Only a chunk that has the bits of a pattern's required literals can match. Signatures are stored a batch at a
time and bit by bit, so that one bit of a whole batch lies together.
"""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from searcharena.corpus.chunk_file import BATCH_ROWS, Chunk
from searcharena.corpus.grep.literals import Needs
from searcharena.corpus.grep.patterns import OTHER_SPACES

_FILE = "signatures.bin"
_HASH_BITS = 12
_BITS = 1 << _HASH_BITS
_SIGNED_AT_ONCE = 64  # their signatures fit the processor's cache


def _folded(text: str) -> bytes:
    if not text.isascii():
        for space in OTHER_SPACES:  # several times as fast as a regex
            text = text.replace(space, " ")
    return text.casefold().encode()


def _hashes(folded: bytes) -> NDArray[np.uint32]:
    grams: NDArray[np.uint32] = np.ndarray((max(len(folded) - 3, 0),), "<u4", folded, strides=(1,))
    return (grams * np.uint32(0x9E3779B1)) >> np.uint32(32 - _HASH_BITS)


def write_signatures(folder: Path, first_row: int, batch: Sequence[Chunk]) -> None:
    """A document's title counts as part of its first chunk."""
    # A last batch is as wide as the others, unless it is the only one.
    signatures = np.zeros((_BITS, -(-(BATCH_ROWS if first_row else len(batch)) // 8)), np.uint8)
    for first in range(0, len(batch), _SIGNED_AT_ONCE):
        chunks = batch[first : first + _SIGNED_AT_ONCE]
        texts = [_folded(chunk.text if chunk.part else f"{chunk.title}\n{chunk.text}") for chunk in chunks]
        hashes = _hashes(b"".join(texts))
        starts = np.repeat(np.arange(len(texts)) * _BITS, list(map(len, texts)))
        table = np.zeros((-(-len(texts) // 8), 8, _BITS), np.uint8)
        table.reshape(-1)[starts[: len(hashes)] + hashes] = 1
        table *= 1 << np.arange(8, dtype=np.uint8)[:, None]
        signatures[:, first // 8 : first // 8 + len(table)] = np.bitwise_or.reduce(table, axis=1).T
    with (folder / _FILE).open("ab") as file:
        file.write(signatures.data)


class Signatures:
    def __init__(self, folder: Path, batches: int) -> None:
        stored = np.asarray(np.memmap(folder / _FILE, np.uint8, "r"))
        self._by_bit = stored.reshape(batches, _BITS, -1).transpose(1, 0, 2)

    def passing(self, needs: Needs) -> NDArray[np.uint8]:
        """For each batch, a bit for each chunk that may meet `needs`."""
        passed = np.zeros(self._by_bit.shape[1:], np.uint8)
        for sequence in needs:
            bits = np.full_like(passed, 255)
            for item in sequence:
                if isinstance(item, str):
                    for bit in set(_hashes(_folded(item)).tolist()):
                        bits &= self._by_bit[bit]
                else:
                    bits &= self.passing(item)
            passed |= bits
        return passed
