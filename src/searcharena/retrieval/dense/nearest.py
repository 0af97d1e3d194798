"""The rows nearest to a query: by a scan when the corpus is small, and by HNSW graphs when it is large."""

import math
import os
import zlib
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from searcharena.core.errors import require
from searcharena.corpus.scopes import Scope, rows_in
from searcharena.retrieval.dense.embedder import Matrix
from searcharena.retrieval.dense.progress import tracked
from searcharena.retrieval.dense.vectors import Vectors, writing
from searcharena.retrieval.retriever import Ranking

EXACT_UP_TO = 100_000
SHARD_ROWS = 250_000
_MAX_SHARDS = 32
_MAX_BUILDERS = 8
_DIGITS = 4
_ROWS_PER_STEP = 4096
_QUERIES_PER_SCAN = 64


class Nearest(Protocol):
    def top(self, queries: Matrix, k: int, within: Scope | None = None) -> list[Ranking]:
        """For each query, the best `k` rows of a scope, with their cosines."""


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

    def top(self, queries: Matrix, k: int, within: Scope | None = None) -> list[Ranking]:
        scope = within or (range(len(self._matrix)),)
        rows, found = rows_in(scope), []
        k = min(k, len(rows))
        for at in range(0, len(queries), _QUERIES_PER_SCAN):
            some = queries[at : at + _QUERIES_PER_SCAN]
            cosines = np.hstack([some @ self._matrix[part.start : part.stop].T for part in scope])
            for query, scores in zip(some, cosines, strict=True):
                floor = np.partition(scores, -k)[-k] - 2 * 10**-_DIGITS  # all that may round into a tie
                found.append(_rescored(self._matrix, rows[scores >= floor], query, k))
        return found


class Graphs:
    """A graph for each shard of rows. A shard's file is named by its checksum, so a rename commits it.

    Threads build different shards. Sharing one graph, they would now and then leave rows out of reach,
    and no two builds would be alike.
    """

    def __init__(self, vectors: Vectors) -> None:
        self._vectors, self._matrix = vectors, vectors.matrix
        total = len(self._matrix)
        size = math.ceil(total / min(math.ceil(total / SHARD_ROWS), _MAX_SHARDS))
        shards = [range(start, min(start + size, total)) for start in range(0, total, size)]
        paths = {shard: self._saved(shard) for shard in shards}
        if not all(paths.values()):
            with writing(vectors.folder):
                paths = {shard: path or self._saved(shard) for shard, path in paths.items()}
                paths.update(self._build([shard for shard in shards if not paths[shard]]))
        self._graphs = [self._new() for _ in shards]
        for graph, path in zip(self._graphs, paths.values(), strict=True):
            graph.view(str(path))
            graph.expansion_search = 256

    def top(self, queries: Matrix, k: int, within: Scope | None = None) -> list[Ranking]:
        if within:  # a graph can't be told where to look
            return Scan(self._vectors).top(queries, k, within)
        found = [graph.search(queries, min(2 * k, len(graph))) for graph in self._graphs]
        rankings = []
        for n, query in enumerate(queries):
            matches = found if len(queries) == 1 else [batch[n] for batch in found]
            nearest = np.concatenate([match.distances for match in matches]).argsort(kind="stable")[: 2 * k]
            rows = np.concatenate([match.keys for match in matches])[nearest]
            rankings.append(_rescored(self._matrix, rows, query, k))
        return rankings

    def _new(self) -> Any:
        shape = {"ndim": self._matrix.shape[1], "connectivity": 24, "expansion_add": 128}
        usearch = require("usearch.index", "dense")
        return usearch.Index(metric="cos", dtype="f16", enable_key_lookups=False, **shape)

    def _name(self, shard: range, path: Path) -> str:
        checksum = self._vectors.checksum
        with path.open("rb") as file:
            while piece := file.read(1 << 22):
                checksum = zlib.crc32(piece, checksum)
        return f"graph-{shard.start}-{shard.stop}-{checksum:08x}.usearch"

    def _files(self, shard: range) -> list[Path]:
        return list(self._vectors.folder.glob(f"graph-{shard.start}-{shard.stop}-*.usearch"))

    def _saved(self, shard: range) -> Path | None:
        """A sound graph of these very vectors. usearch trusts its file, and may crash on a damaged one."""
        return next((path for path in self._files(shard) if path.name == self._name(shard, path)), None)

    def _build(self, shards: list[range]) -> dict[range, Path]:
        workers = min(os.cpu_count() or 1, _MAX_BUILDERS)
        paths: dict[range, Path] = {}
        for at in range(0, len(shards), workers):
            graphs = {shard: self._new() for shard in shards[at : at + workers]}
            label = f"Linking {sum(map(len, graphs)):,} vectors for fast search"
            with ThreadPoolExecutor(workers) as pool:
                for offset in tracked(range(0, max(map(len, graphs)), _ROWS_PER_STEP), label):
                    steps = [shard[offset : offset + _ROWS_PER_STEP] for shard in graphs]
                    list(pool.map(self._add, graphs.values(), steps))
            paths |= {shard: self._save(shard, graph) for shard, graph in graphs.items()}
        return paths

    def _add(self, graph: Any, rows: range) -> None:
        if rows:
            graph.add(np.array(rows), np.array(self._matrix[rows.start : rows.stop]), threads=1)

    def _save(self, shard: range, graph: Any) -> Path:
        for damaged in self._files(shard):
            damaged.unlink()
        scratch = self._vectors.folder / "graph.part"
        try:
            graph.save(str(scratch))
            if scratch.stat().st_size != graph.serialized_length:
                raise OSError("the graph was cut short, as on a full disk")
            return scratch.replace(scratch.with_name(self._name(shard, scratch)))
        except RuntimeError as error:
            raise OSError(error) from None
        finally:
            scratch.unlink(missing_ok=True)


def local(vectors: Vectors) -> Nearest:
    return Scan(vectors) if len(vectors.matrix) <= EXACT_UP_TO else Graphs(vectors)
