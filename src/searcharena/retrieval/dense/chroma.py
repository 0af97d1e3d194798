"""Vectors in a Chroma collection: embedded, on a server, or in Chroma Cloud. Texts stay in the index."""

import threading
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, wait
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import numpy as np

from searcharena.common.keys import quoted, read_key, without_secrets
from searcharena.core.errors import Fault, UsageError, require
from searcharena.corpus.scopes import Scope
from searcharena.documents.document import Hit
from searcharena.retrieval.config import RetrieverConfig
from searcharena.retrieval.dense.embedder import Embedder, Matrix, passage, same_model
from searcharena.retrieval.dense.nearest import ranked
from searcharena.retrieval.dense.progress import tracked
from searcharena.retrieval.dense.vectors import writing
from searcharena.retrieval.retriever import Ranking

FORMAT = 1
TIMEOUT_SECONDS = 60
CLOUD_RECORDS = 300
"""Chroma Cloud's limit on the records of one write, and on the results of one query."""

_QUERIES_PER_REQUEST = 16
_SPOT_CHECKS = 8
_HNSW = {"space": "cosine", "max_neighbors": 32, "ef_construction": 200, "ef_search": 400}


class Chroma:
    """Connects when made. `fill` makes it ready to search."""

    def __init__(self, config: RetrieverConfig, hit: Callable[[int], Hit], rows: int) -> None:
        chromadb = require("chromadb", "chroma")
        self._config, self._hit, self._rows = config, hit, rows
        where = config.chroma or ""
        self._cloud = where == "cloud"
        self._folder = None if self._cloud or "://" in where else Path(where).expanduser().resolve()
        self._name = "Chroma Cloud" if self._cloud else f"Chroma at {without_secrets(where)}"
        key_var = config.chroma_key_var or ("CHROMA_API_KEY" if self._cloud else None)
        self._key = read_key(key_var, "chroma_key_var") if key_var else ""
        settings = chromadb.Settings(anonymized_telemetry=False)
        try:
            if self._folder:
                with writing(self._folder):
                    self._client = self._call(chromadb.PersistentClient, self._folder, settings=settings)
            elif self._cloud:
                self._client = self._call(chromadb.CloudClient, api_key=self._key, settings=settings)
            else:
                headers = {"Authorization": f"Bearer {self._key}", "X-Chroma-Token": self._key}
                options = {"headers": headers if self._key else None, "settings": settings}
                self._client = self._call(chromadb.HttpClient, where.rstrip("/"), **options)
        except Fault as fault:
            raise UsageError(f"Can't open the store that chroma names. {fault}") from None

    def fill(self, key: str, embedder: Embedder, matrix: Callable[[], Matrix]) -> None:
        """Open the collection and add what it lacks. `matrix` is called only then."""
        name = self._config.collection_name or f"searcharena-{key}"
        mark = {"searcharena_format": FORMAT, "searcharena_key": key}
        with writing(self._folder) if self._folder else nullcontext():
            try:
                options = {"configuration": {"hnsw": _HNSW}, "metadata": mark, "embedding_function": None}
                self._collection = self._call(self._client.get_or_create_collection, name, **options)
            except Fault as fault:
                raise UsageError(f"Can't open the collection {name!r} (collection_name). {fault}") from None
            if problem := self._mismatch(key, embedder):
                raise UsageError(
                    f"The collection {name!r} in {self._name} {problem}. It was left as it is. Choose "
                    "another collection_name, or delete the collection."
                )
            if self._call(self._collection.count) != self._rows:
                self._upload(matrix())
                if (count := self._call(self._collection.count)) > self._rows:
                    raise UsageError(
                        f"The collection {name!r} in {self._name} has {count:,} records for {self._rows:,} "
                        "chunks. Choose another collection_name, or delete the collection."
                    )

    def top(self, queries: Matrix, k: int, within: Scope | None = None) -> list[Ranking]:
        wanted = min(k + 16, sum(map(len, within)) if within else self._rows)  # a tie may run past the end
        if within:
            found = [self._in_scope(query, wanted, within) for query in queries]
        else:
            found = self._anywhere(queries, wanted)
        # A graph may leave a few rows out of reach, but not most of them.
        if any(2 * len(ranking) < wanted for ranking in found):
            raise Fault(f"{self._name} has lost records since it was opened.")
        return [ranked(ranking)[:k] for ranking in found]

    def _anywhere(self, queries: Matrix, wanted: int) -> list[Ranking]:
        page = CLOUD_RECORDS if self._cloud else wanted
        found: list[Ranking] = []
        for at in range(0, len(queries), _QUERIES_PER_REQUEST):
            found += self._query(queries[at : at + _QUERIES_PER_REQUEST], min(wanted, page))
        for query, ranking in zip(queries, found, strict=True):
            if len(ranking) == page < wanted:
                ranking[:] = self._in_scope(query, wanted, _halves(range(self._rows)))
        return found

    def _in_scope(self, query: Matrix, wanted: int, scope: Scope) -> Ranking:
        """Each request keeps to Chroma Cloud's limits: a page of results, and 8 predicates.

        So a range whose best rows may not fit a page is asked for again in halves, and the rows of short
        ranges are listed.
        """
        scores: dict[int, float] = {}
        page = min(wanted, CLOUD_RECORDS)
        listed = [row for rows in scope if len(rows) < CLOUD_RECORDS for row in rows]
        for at in range(0, len(listed), CLOUD_RECORDS):
            where: dict[str, Any] = {"row": {"$in": listed[at : at + CLOUD_RECORDS]}}
            scores.update(self._query(query[None], page, where)[0])
        waiting = deque(rows for rows in scope if len(rows) >= CLOUD_RECORDS)
        while waiting:
            rows = waiting.popleft()
            where = {"$and": [{"row": {"$gte": rows.start}}, {"row": {"$lt": rows.stop}}]}
            ranking = self._query(query[None], page, where)[0]
            scores.update(ranking)
            if len(ranking) == page < len(rows):
                worst = ranking[-1][1]
                if sum(score >= worst for score in scores.values()) < wanted:
                    waiting += _halves(rows)
        return list(scores.items())

    def _query(self, queries: Matrix, k: int, where: Any = None) -> list[Ranking]:
        reply = self._call(self._collection.query, queries, n_results=k, where=where, include=["distances"])
        if not all(name.isdecimal() and int(name) < self._rows for ids in reply["ids"] for name in ids):
            raise Fault(f"{self._name} returned a record that is no chunk of this corpus.")
        return [
            [(int(name), 1 - distance) for name, distance in zip(ids, distances, strict=True)]
            for ids, distances in zip(reply["ids"], reply["distances"], strict=True)
        ]

    def _mismatch(self, key: str, embedder: Embedder) -> str | None:
        mark = self._collection.metadata or {}
        if "searcharena_format" not in mark:
            return "was made by another program, from other chunks"
        if mark["searcharena_format"] > FORMAT:
            return "is of a newer format, which needs a newer searcharena"
        if mark.get("searcharena_key") != key:
            return "holds another corpus, other chunks of it, or vectors from another model"
        spots = {str(row) for row in np.linspace(0, self._rows - 1, _SPOT_CHECKS, dtype=int)}
        held = self._call(self._collection.get, sorted(spots), include=["embeddings"])
        if held["ids"]:
            fresh = embedder.documents([passage(self._hit(int(name))) for name in held["ids"]])
            if not all(map(same_model, fresh, held["embeddings"])):
                return f"has damaged vectors, or those of another model than today's {embedder.name!r}"
        return None

    def _upload(self, matrix: Matrix) -> None:
        for start in tracked(range(0, self._rows, CLOUD_RECORDS), f"Storing vectors in {self._name}"):
            ids = [str(row) for row in range(start, min(start + CLOUD_RECORDS, self._rows))]
            held = set(self._call(self._collection.get, ids, include=[])["ids"])
            if rows := [int(name) for name in ids if name not in held]:
                labels = [{"row": row, "chunk_id": self._hit(row).chunk_id} for row in rows]
                self._call(self._collection.upsert, list(map(str, rows)), matrix[rows], metadatas=labels)

    def _call(self, function: Callable[..., Any], *args: Any, **options: Any) -> Any:
        """In a thread that can be left behind, since Chroma's client has no timeout."""
        outcome: Future[Any] = Future()

        def run() -> None:
            try:
                outcome.set_result(function(*args, **options))
            except BaseException as error:  # the client raises bare Exceptions, and Rust's panics
                words = (
                    quoted(str(error), self._key, address=self._config.chroma or "") or type(error).__name__
                )
                outcome.set_exception(Fault(f"{self._name} failed: {words}"))

        threading.Thread(target=run, daemon=True).start()
        # An embedded store can't go down, and may take long to load.
        if not wait([outcome], None if self._folder else TIMEOUT_SECONDS).done:
            raise Fault(f"{self._name} gave no answer in {TIMEOUT_SECONDS:g} s.")
        return outcome.result()


def _halves(rows: range) -> Scope:
    return rows[: len(rows) // 2], rows[len(rows) // 2 :]
