"""The postings on disk, in the `maxscore` folder of an index. They are flat arrays, which every process maps.

Rows are cut into segments of at most 65,536. Each segment is built on its own, so a build's memory doesn't
grow with the corpus. A segment lists its terms in the order of their hashes, and a term's rows in order.
"""

import itertools
import logging
import shutil
from contextlib import ExitStack
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from filelock import FileLock
from numpy.typing import NDArray

from searcharena.core.errors import UsageError
from searcharena.corpus.manifest import DamagedIndex, read_manifest, write_manifest
from searcharena.corpus.store import Store
from searcharena.retrieval.lexical.maxscore.terms import Chunks

SEGMENT_ROWS = 1 << 16
_K1, _B = 1.2, 0.75

# tantivy keeps a chunk's length in one byte: exactly up to 40, and to four binary digits beyond.
_LENGTHS = np.array([*range(32), *(24 + (digits << shift) for shift in range(28) for digits in range(8, 16))])

log = logging.getLogger(__name__)


class Postings(NamedTuple):
    first_rows: NDArray[np.int64]
    """Of each segment."""
    term_ends: NDArray[np.int64]
    """Where each segment's terms end, after a leading 0."""
    hashes: NDArray[np.int64]
    """Of each term in each segment."""
    posting_ends: NDArray[np.int64]
    """Where each such term's postings end, after a leading 0."""
    peaks: NDArray[np.float32]
    """The greatest weight among them."""
    rows: NDArray[np.uint16]
    """Of each posting, counted from its segment's first."""
    codes: NDArray[np.uint16]
    """Of each posting: the term's count in the high byte, and the chunk's length in the low one."""
    weights: NDArray[np.float32]
    """BM25's weight for each code, before the inverse document frequency."""


_TYPES = dict(zip(Postings._fields, ["<i8", "<i8", "<i8", "<i8", "<f4", "<u2", "<u2", "<f4"], strict=True))


def open_postings(store: Store) -> Postings:
    """The store's postings, which are built if they are missing or damaged."""
    folder = store.path / "maxscore"
    if not _is_sound(folder, store):
        try:
            with FileLock(store.path / ".maxscore.lock"):
                if not _is_sound(folder, store):  # another process may have built them meanwhile
                    _build(folder, store)
        except OSError as error:
            raise UsageError(f"Can't write the postings in {folder}: {error}") from None
    return Postings(*(_mapped(folder, name) for name in Postings._fields))


def _is_sound(folder: Path, store: Store) -> bool:
    try:
        manifest = read_manifest(folder)
    except DamagedIndex:
        return False
    return bool(manifest["corpus"] == [store.fingerprint, store.format])


def _mapped(folder: Path, name: str) -> NDArray[Any]:
    path = folder / name
    if not path.stat().st_size:  # a corpus with no words, and an empty file can't be mapped
        return np.frombuffer(b"", _TYPES[name])
    return np.asarray(np.memmap(path, _TYPES[name], "r"))


def _build(folder: Path, store: Store) -> None:
    scratch = folder.with_name(".maxscore.building")
    for old in (folder, scratch):
        shutil.rmtree(old, ignore_errors=True)
    scratch.mkdir()
    try:
        total_words = _write_segments(scratch, store)
        _write_weights(scratch, total_words / store.num_chunks)
        write_manifest(scratch, {"corpus": [store.fingerprint, store.format]})
        scratch.replace(folder)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def _write_segments(folder: Path, store: Store) -> int:
    """Writes all but the weights and their peaks, and gives the number of words."""
    chunks = Chunks(store)
    with ExitStack() as stack:
        files = {name: stack.enter_context((folder / name).open("wb")) for name in _TYPES}

        def append(**columns: Any) -> None:
            for name, values in columns.items():
                files[name].write(np.asarray(values, _TYPES[name]).data)

        append(term_ends=[0], posting_ends=[0])
        first_row = terms = postings = total_words = 0
        while first_row < store.num_chunks:
            hashes, term_numbers, lengths = chunks.read(SEGMENT_ROWS)
            ends, rows, codes = _invert(len(hashes), term_numbers, lengths)
            terms += len(hashes)
            append(first_rows=[first_row], term_ends=[terms], hashes=hashes)
            append(posting_ends=postings + ends, rows=rows, codes=codes)
            first_row += len(lengths)
            postings += len(rows)
            total_words += len(term_numbers)
            if first_row % (4 * SEGMENT_ROWS) == 0:
                log.info("Wrote the postings of %s chunks so far.", f"{first_row:,}")
    return total_words


def _invert(terms: int, term_numbers: NDArray[Any], lengths: NDArray[Any]) -> tuple[NDArray[Any], ...]:
    """Where each term's postings end, and their rows and codes."""
    keys = term_numbers.astype(np.int64) << 16
    keys |= np.repeat(np.arange(len(lengths), dtype=np.uint16), lengths)
    keys, counts = np.unique(keys, return_counts=True)
    rows = keys.astype(np.uint16)
    length_codes = (_LENGTHS.searchsorted(lengths, "right") - 1).astype(np.uint16)
    codes = np.minimum(counts, 255).astype(np.uint16) << 8 | length_codes[rows]
    return keys.searchsorted(np.arange(1, terms + 1) << 16), rows, codes


def _write_weights(folder: Path, mean_length: float) -> None:
    counts = np.arange(256)[:, None]
    damping = _K1 * (1 - _B + _B * _LENGTHS / (mean_length or 1))
    weights = ((_K1 + 1) * counts / (counts + damping)).astype("<f4").reshape(-1)
    weights.tofile(folder / "weights")
    posting_ends = _mapped(folder, "posting_ends")
    with (folder / "codes").open("rb") as codes, (folder / "peaks").open("wb") as peaks:
        for first, last in itertools.pairwise(_mapped(folder, "term_ends")):
            ends = posting_ends[first : last + 1] - posting_ends[first]
            segment = np.fromfile(codes, _TYPES["codes"], ends[-1])
            peaks.write(np.maximum.reduceat(weights[segment], ends[:-1]).data)
