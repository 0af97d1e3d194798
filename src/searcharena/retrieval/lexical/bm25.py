"""BM25 over chunks, by tantivy. Queries are built from terms, so no text is ever query syntax."""

import itertools
import os
import tempfile
from collections.abc import Collection
from functools import lru_cache, partial
from pathlib import Path

import tantivy
from tantivy import FieldType, Occur, Query

from searcharena.common.query_cache import remembered
from searcharena.corpus.manifest import SEARCH_FOLDER
from searcharena.corpus.scopes import Scope, rows_in
from searcharena.corpus.store import Store
from searcharena.documents.document import Hit
from searcharena.retrieval.lexical import ties
from searcharena.retrieval.lexical.queries import QueryReader, Weights
from searcharena.retrieval.retriever import Ranking, first_new

CACHED_TERMS = 1 << 14
_MOST_RANGES = 64  # each takes a bit for every row of the index
_SCANNED_A_LOOKUP = 32  # looking a row up costs as much as passing over this many


def open_index(folder: Path) -> tantivy.Index:
    schema = tantivy.SchemaBuilder()
    schema.add_text_field("text", tokenizer_name="whitespace", index_option="freq")
    schema.add_integer_field("row", indexed=True, fast=True)
    index = tantivy.Index(schema.build(), str(folder))
    index.config_reader("manual")
    return index


def _open_to_read(folder: Path) -> tantivy.Index:
    """tantivy takes a lock file even to read, so a read-only folder is opened through links."""
    if all(os.access(path, os.W_OK) for path in [folder, *folder.glob(".*.lock")]):
        return open_index(folder)
    # A thread of tantivy's may make the lock file again while a folder is being removed.
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as links:
        for file in folder.resolve().glob("[!.]*"):
            Path(links, file.name).symlink_to(file)
        return open_index(Path(links))


class Bm25:
    def __init__(self, store: Store) -> None:
        index = _open_to_read(store.path / SEARCH_FOLDER / "bm25")
        self._hit, self._schema, self._searcher = store.hit, index.schema, index.searcher()
        self.chunks_with = lru_cache(CACHED_TERMS)(partial(self._searcher.doc_freq, "text"))
        """How many chunks hold a term."""
        self._weights = QueryReader(self.chunks_with).weights
        self._cached = remembered(self._rank)

    def search(
        self, query: str, k: int, *, exclude: Collection[str] = (), within: Scope | None = None
    ) -> list[Hit]:
        return first_new(itertools.starmap(self._hit, self.top(query, k + len(exclude), within)), k, exclude)

    def top(self, query: str, k: int, within: Scope | None = None) -> Ranking:
        """The best `k` rows with their scores. Ties go to the earlier row."""
        return list(self._cached((self._weights(query), within), k))

    def _rank(self, request: tuple[Weights, Scope | None], k: int) -> Ranking:
        weights, within = request
        clauses = []
        for term, weight in weights:
            clause = Query.term_query(self._schema, "text", term, "freq")
            clauses.append((Occur.Should, clause if weight == 1 else Query.boost_query(clause, weight)))
        return ties.top(partial(self._search, Query.boolean_query(clauses)), k, within)

    def _search(self, query: Query, limit: int, scope: Scope | None) -> Ranking:
        if scope:
            inside = Query.const_score_query(self._rows_query(scope), 0.0)
            query = Query.boolean_query([(Occur.Must, inside), (Occur.Must, query)])
        hits = self._searcher.search(query, limit, count=False).hits
        rows = self._searcher.fast_field_values("row", [address for _, address in hits])
        return [(int(row or 0), score) for row, (score, _) in zip(rows, hits, strict=True)]

    def _rows_query(self, scope: Scope) -> Query:
        if len(scope) > _MOST_RANGES:
            return Query.term_set_query(self._schema, "row", rows_in(scope).tolist())
        ranges = []
        for rows in scope:
            is_short = len(rows) * _SCANNED_A_LOOKUP < self._searcher.num_docs
            bounds = (FieldType.Integer, rows[0], rows[-1])
            ranges.append(
                (Occur.Should, Query.range_query(self._schema, "row", *bounds, use_inverted_index=is_short))
            )
        return Query.boolean_query(ranges)
