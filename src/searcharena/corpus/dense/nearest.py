"""The rows nearest to a query: by a scan when the corpus is small, and by an HNSW graph when it is large."""

import time
import zlib
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from searcharena.corpus.dense.embedder import Matrix
from searcharena.corpus.dense.progress import tracked
from searcharena.corpus.dense.vectors import Vectors, writing
from searcharena.errors import require

EXACT_UP_TO = 100_000
CHECKPOINT_SECONDS = 120
_DIGITS = 4
_ROWS_PER_STEP = 4096
_QUERIES_PER_SCAN = 64

Ranking = list[tuple[int, float]]


class Nearest(Protocol):
    def top(self, queries: Matrix, k: int) -> list[Ranking]:
        """For each query, the best `k` rows with their cosines."""


def ranked(scored: Iterable[tuple[int, float]]) -> Ranking:
    """Best first, by BM25's rule: a score's last digits are noise, and ties go to the earlier row."""
    return sorted(((row, round(score, _DIGITS)) for row, score in scored), key=lambda p: (-p[1], p[0]))


def _rescored(matrix: Matrix, rows: NDArray[Any], query: Matrix, k: int) -> Ranking:
    """Scored one query at a time, so that neither the batch nor the graph's short floats show."""
    scores = np.einsum("ij,j->i", matrix[rows], query, dtype=np.float64)
    return ranked(zip(rows.tolist(), scores.tolist(), strict=True))[:k]


class Scan:
    def __init__(self, vectors: Vectors) -> None:
        self._matrix = vectors.matrix

    def top(self, queries: Matrix, k: int) -> list[Ranking]:
        found = []
        for at in range(0, len(queries), _QUERIES_PER_SCAN):
            some = queries[at : at + _QUERIES_PER_SCAN]
            for query, scores in zip(some, some @ self._matrix.T, strict=True):
                floor = np.partition(scores, -k)[-k] - 2 * 10**-_DIGITS  # all that may round into a tie
                found.append(_rescored(self._matrix, np.flatnonzero(scores >= floor), query, k))
        return found


class Graph:
    """The file's name holds its row count and checksum, so one rename commits a checkpoint."""

    def __init__(self, vectors: Vectors) -> None:
        self._vectors, self._matrix = vectors, vectors.matrix
        self._index = require("usearch.index", "dense").Index(
            ndim=self._matrix.shape[1],
            metric="cos",
            dtype="f16",
            connectivity=24,
            expansion_add=128,
            enable_key_lookups=False,
        )
        if not (path := self._saved(str(len(self._matrix)))):
            with writing(vectors.folder):
                path = self._saved(str(len(self._matrix))) or self._build()
        self._index.reset()
        self._index.view(str(path))
        self._index.expansion_search = 256

    def top(self, queries: Matrix, k: int) -> list[Ranking]:
        matches = self._index.search(queries, min(2 * k, len(self._matrix)))
        each = [matches] if len(queries) == 1 else [matches[n] for n in range(len(queries))]
        pairs = zip(each, queries, strict=True)
        return [_rescored(self._matrix, found.keys, query, k) for found, query in pairs]

    def _name(self, path: Path, rows: str) -> str:
        checksum = self._vectors.checksum
        with path.open("rb") as file:
            while piece := file.read(1 << 22):
                checksum = zlib.crc32(piece, checksum)
        return f"graph-{rows}-{checksum:08x}.usearch"

    def _saved(self, rows: str) -> Path | None:
        """A sound graph of these vectors. usearch trusts its file, and may crash on a damaged one."""
        paths = self._vectors.folder.glob(f"graph-{rows}-*.usearch")
        return next((p for p in paths if p.name == self._name(p, p.name.split("-")[1])), None)

    def _build(self) -> Path:
        if checkpoint := self._saved("*"):
            self._index.load(str(checkpoint))
        total, saved_at = len(self._matrix), time.monotonic()
        starts = range(len(self._index), total, _ROWS_PER_STEP)
        for start in tracked(starts, f"Linking {total - starts.start:,} vectors for fast search"):
            end = min(start + _ROWS_PER_STEP, total)
            self._index.add(np.arange(start, end), np.array(self._matrix[start:end]))
            if end < total and time.monotonic() - saved_at >= CHECKPOINT_SECONDS:
                self._save()
                saved_at = time.monotonic()
        return self._save()

    def _save(self) -> Path:
        scratch = self._vectors.folder / "graph.part"
        try:
            self._index.save(str(scratch))
            if scratch.stat().st_size != self._index.serialized_length:
                raise OSError("the graph was cut short, as on a full disk")
            path = scratch.replace(scratch.with_name(self._name(scratch, str(len(self._index)))))
        except RuntimeError as error:
            raise OSError(error) from None
        finally:
            scratch.unlink(missing_ok=True)
        for older in set(path.parent.glob("graph-*.usearch")) - {path}:
            older.unlink()
        return path


def local(vectors: Vectors) -> Nearest:
    return Scan(vectors) if len(vectors.matrix) <= EXACT_UP_TO else Graph(vectors)
