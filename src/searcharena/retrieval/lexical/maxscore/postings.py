"""The postings on disk, in a `maxscore` folder of the index. They are flat arrays, which every process maps.

Rows are cut into segments of at most 65,536. Each segment is built on its own, so a build's memory doesn't
grow with the corpus. A segment lists its terms in the order of their hashes, and a term's rows in order.
"""

import hashlib
import itertools
import logging
import shutil
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from filelock import FileLock
from numpy.typing import NDArray

from searcharena.core.errors import UsageError
from searcharena.corpus.chunk_file import numbers_of
from searcharena.corpus.manifest import SEARCH_FOLDER, DamagedIndex, read_manifest, write_manifest
from searcharena.corpus.store import Store
from searcharena.retrieval.lexical.analysis import Analysis
from searcharena.retrieval.lexical.arrow_memory import release_memory, system_memory

SEGMENT_ROWS = 1 << 16
_MOST_POSTINGS = 12_000_000  # ends a segment of very long chunks early
_ANALYZED_AT_ONCE = 1024
_CODES = 1 << 16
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
    """Of each posting. A code stands for a term's count together with its chunk's length."""
    weights: NDArray[np.float32]
    """BM25's weight for each code, before the inverse document frequency."""


_TYPES = dict(zip(Postings._fields, ["<i8", "<i8", "<i8", "<i8", "<f4", "<u2", "<u2", "<f4"], strict=True))


def term_hash(term: str) -> int:
    return int.from_bytes(hashlib.blake2b(term.encode(), digest_size=8).digest(), "little", signed=True)


def has_postings(store: Store) -> bool:
    """Whether the store has sound postings, made together with or after its BM25 index."""
    folder = store.path / SEARCH_FOLDER
    try:
        return bool(read_manifest(folder / "maxscore")["bm25"] == _identity(folder))
    except DamagedIndex:
        return False


def open_postings(store: Store) -> Postings:
    """The store's postings, which are built if they are missing or damaged."""
    folder = store.path / SEARCH_FOLDER
    if not has_postings(store):
        try:
            with FileLock(folder / ".maxscore.lock"):
                if not has_postings(store):  # another process may have built them meanwhile
                    log.info("Adding maxscore's postings to the index, once.")
                    write_postings(folder, _terms_of(store))
        except OSError as error:
            raise UsageError(f"Can't write the postings in {folder}: {error}") from None
    return Postings(*(_mapped(folder / "maxscore", name) for name in Postings._fields))


def _identity(folder: Path) -> str:
    """tantivy names its segments at random, so no two builds have the same."""
    return hashlib.sha256((folder / "bm25/meta.json").read_bytes()).hexdigest()[:24]


def _terms_of(store: Store) -> Iterator[pa.Array]:
    analysis, hits = Analysis(), map(store.hit, range(store.num_chunks))
    while texts := [f"{hit.title}\n{hit.text}" for hit in itertools.islice(hits, _ANALYZED_AT_ONCE)]:
        yield analysis.terms_of(texts)


def _mapped(folder: Path, name: str) -> NDArray[Any]:
    path = folder / name
    if not path.stat().st_size:  # a corpus with no words, and an empty file can't be mapped
        return np.frombuffer(b"", _TYPES[name])
    return np.asarray(np.memmap(path, _TYPES[name], "r"))


@system_memory()
def write_postings(folder: Path, batches: Iterable[pa.Array]) -> None:
    """`folder` has the BM25 index, and `batches` the terms of its chunks, as `Analysis` gives them."""
    identity, place, scratch = _identity(folder), folder / "maxscore", folder / ".maxscore.building"
    for old in (place, scratch):
        shutil.rmtree(old, ignore_errors=True)
    scratch.mkdir()
    try:
        _write_weights(scratch, _write_segments(scratch, batches))
        write_manifest(scratch, {"bm25": identity})
        scratch.replace(place)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
    release_memory()


class _Codes:
    """Numbers the pairs of a count and a length that occur, since few of those that could occur do."""

    def __init__(self) -> None:
        self._numbers: dict[int, int] = {}
        self.rows = self.words = 0

    def of(self, counts: NDArray[Any], rows: NDArray[Any], lengths: NDArray[Any]) -> NDArray[np.uint16]:
        self.rows += len(lengths)
        self.words += int(lengths.sum())
        pairs = counts << 8 | (_LENGTHS.searchsorted(lengths, "right") - 1)[rows]
        present = np.unique(pairs)
        numbers = [self._numbers.setdefault(pair, len(self._numbers)) for pair in present.tolist()]
        if len(self._numbers) > _CODES:
            raise UsageError("The chunks are too long for maxscore. Lower chunk_size_chars.")
        codes: NDArray[np.uint16] = np.array(numbers, np.uint16)[present.searchsorted(pairs)]
        return codes

    def weights(self) -> NDArray[np.float32]:
        counts, lengths = np.divmod(np.fromiter(self._numbers, np.int64), 256)
        damping = _K1 * (1 - _B + _B * _LENGTHS[lengths] / (self.words / self.rows or 1))
        weights: NDArray[np.float32] = ((_K1 + 1) * counts / (counts + damping)).astype("<f4")
        return weights


class _Batch(NamedTuple):
    """The postings of some chunks, in no order."""

    chunks: int
    distinct: pa.Array
    terms: NDArray[np.int32]
    """Of each posting, as a place in `distinct`."""
    rows: NDArray[np.uint16]
    codes: NDArray[np.uint16]


def _counted(texts: pa.Array, codes: _Codes) -> _Batch:
    split = pc.ascii_split_whitespace(texts)
    numbered = split.values.dictionary_encode()
    numbers, rows = numbers_of(numbered.indices.cast(pa.int64())), numbers_of(split.value_parent_indices())
    is_term = numbers_of(pc.binary_length(split.values)) > 0  # a space at either end gives an empty one
    numbers, rows = numbers[is_term], rows[is_term]
    lengths = np.bincount(rows, minlength=len(texts))
    keys, counts = np.unique(numbers << 16 | rows, return_counts=True)
    terms, places = (keys >> 16).astype(np.int32), keys.astype(np.uint16)
    return _Batch(len(texts), numbered.dictionary, terms, places, codes.of(counts, places, lengths))


def _segments(batches: Iterable[pa.Array], codes: _Codes) -> Iterator[list[_Batch]]:
    segment: list[_Batch] = []
    for texts in batches:
        is_full = sum(batch.chunks for batch in segment) + len(texts) > SEGMENT_ROWS
        if is_full or sum(len(batch.rows) for batch in segment) > _MOST_POSTINGS:
            yield segment
            segment = []
        segment.append(_counted(texts, codes))
    yield segment


def _hashed(segment: list[_Batch]) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """The terms' sorted hashes, and the place among them of each batch's distinct terms, in turn."""
    numbered = pa.concat_arrays([batch.distinct for batch in segment]).dictionary_encode()
    of_each_term = np.fromiter(map(term_hash, numbered.dictionary.to_pylist()), np.int64)
    hashes, places = np.unique(of_each_term, return_inverse=True)
    return hashes, places[numbers_of(numbered.indices.cast(pa.int64()))]


def _inverted(segment: list[_Batch]) -> tuple[NDArray[Any], ...]:
    """The terms' sorted hashes, where each one's postings end, and their rows and codes."""
    hashes, places = _hashed(segment)
    release_memory()
    postings = np.empty(sum(len(batch.rows) for batch in segment), np.int64)
    at = first_row = 0
    for batch in segment:
        terms, rows = places[batch.terms], first_row + batch.rows.astype(np.int64)
        postings[at : at + len(rows)] = terms << 32 | rows << 16 | batch.codes
        places = places[len(batch.distinct) :]
        at, first_row = at + len(rows), first_row + batch.chunks
    segment.clear()  # to make room for the result
    release_memory()
    postings.sort()
    ends = postings.searchsorted(np.arange(1, len(hashes) + 1) << 32)
    is_used = np.diff(ends, prepend=0) > 0
    codes = postings.astype(np.uint16)
    postings >>= 16
    return hashes[is_used], ends[is_used], postings.astype(np.uint16), codes


def _write_segments(folder: Path, batches: Iterable[pa.Array]) -> NDArray[np.float32]:
    """Writes all but the weights, which it gives, and their peaks."""
    numbering = _Codes()
    with ExitStack() as stack:
        files = {name: stack.enter_context((folder / name).open("wb")) for name in _TYPES}

        def append(**columns: Any) -> None:
            for name, values in columns.items():
                files[name].write(np.asarray(values, _TYPES[name]).data)

        append(term_ends=[0], posting_ends=[0])
        first_row = terms = postings = 0
        for segment in _segments(batches, numbering):
            chunks = sum(batch.chunks for batch in segment)
            hashes, ends, rows, codes = _inverted(segment)
            terms += len(hashes)
            append(first_rows=[first_row], term_ends=[terms], hashes=hashes)
            append(posting_ends=postings + ends, rows=rows, codes=codes)
            first_row += chunks
            postings += len(rows)
            del rows, codes
            if first_row % (4 * SEGMENT_ROWS) == 0:
                log.info("Wrote the postings of %s chunks so far.", f"{first_row:,}")
    return numbering.weights()


def _write_weights(folder: Path, weights: NDArray[np.float32]) -> None:
    weights.tofile(folder / "weights")
    posting_ends = _mapped(folder, "posting_ends")
    with (folder / "codes").open("rb") as codes, (folder / "peaks").open("wb") as peaks:
        for first, last in itertools.pairwise(_mapped(folder, "term_ends")):
            ends = posting_ends[first : last + 1] - posting_ends[first]
            segment = np.fromfile(codes, _TYPES["codes"], ends[-1])
            peaks.write(np.maximum.reduceat(weights[segment], ends[:-1]).data)
