"""BM25 over chunks, by tantivy. Queries are built from terms, so no text is ever query syntax."""

import itertools
import json
import os
import shutil
import tempfile
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import lru_cache, partial
from pathlib import Path

import tantivy
from tantivy import Occur, Query

from searcharena.common.query_cache import remembered
from searcharena.corpus.store import Store
from searcharena.documents.document import Hit
from searcharena.retrieval.lexical import names, words
from searcharena.retrieval.lexical.queries import QueryReader, Weights, plain_weights
from searcharena.retrieval.retriever import Ranking, first_new

_LANES = 2
_LANE_ROWS = 8192  # fewer than a writer queues, so that one lane works while the other is fed
_SOLO_TURNS = 16  # a corpus that builds in seconds gets one segment, which is faster to search
_LANE_BYTES = 350_000_000
_CACHED_TERMS = 1 << 14
# Scores are sums of 32-bit floats, whose last digits depend on the order of adding.
_TIED = 1 - 2e-6


def _open(folder: Path) -> tantivy.Index:
    schema = tantivy.SchemaBuilder()
    schema.add_text_field("text", tokenizer_name="words", index_option="freq")
    schema.add_integer_field("row", fast=True)
    index = tantivy.Index(schema.build(), str(folder))
    index.register_tokenizer("words", words.analyzer())
    index.config_reader("manual")
    return index


def _open_to_read(folder: Path) -> tantivy.Index:
    """tantivy takes a lock file even to read, so a read-only folder is opened through links."""
    if all(os.access(path, os.W_OK) for path in [folder, *folder.glob(".*.lock")]):
        return _open(folder)
    # A thread of tantivy's may make the lock file again while a folder is being removed.
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as links:
        for file in folder.resolve().glob("[!.]*"):
            Path(links, file.name).symlink_to(file)
        return _open(Path(links))


@contextmanager
def _disk_errors() -> Iterator[None]:
    try:
        yield
    except ValueError as error:  # tantivy's one type of error
        raise OSError(f"{error}. Is the disk full?") from None


class Bm25Writer:
    """Deals rows to one-thread writers by their numbers, and joins their segments at the end.

    tantivy's own threads take whichever row comes next, so no two builds would be alike.
    """

    def __init__(self, folder: Path) -> None:
        self._folder = folder / "bm25"
        self._lanes: list[tantivy.IndexWriter] = []

    def add(self, first_row: int, texts: Sequence[str]) -> None:
        with _disk_errors():
            for row, text in enumerate(texts, first_row):
                lane = max(row // _LANE_ROWS - _SOLO_TURNS, 0) % _LANES
                if lane == len(self._lanes):
                    (self._folder / str(lane)).mkdir(parents=True)
                    self._lanes.append(_open(self._folder / str(lane)).writer(_LANE_BYTES, num_threads=1))
                document = tantivy.Document()
                document.add_text("text", names.indexed_text(text))
                document.add_integer("row", row)
                self._lanes[lane].add_document(document)

    def finish(self) -> None:
        segments: list[object] = []
        while self._lanes:
            with _disk_errors():
                self._lanes[-1].commit()
                self._lanes.pop().wait_merging_threads()
            lane = self._folder / str(len(self._lanes))
            meta = json.loads((lane / "meta.json").read_bytes())
            segments[:0] = meta["segments"]
            for file in lane.glob("[0-9a-f]*"):
                file.replace(self._folder / file.name)
            shutil.rmtree(lane, ignore_errors=True)
            (self._folder / "meta.json").write_text(json.dumps({**meta, "segments": segments}))

    def close(self) -> None:
        """Ends the threads of a failed build, which would go on writing while its folder is removed."""
        while self._lanes:
            with suppress(ValueError):
                self._lanes.pop().wait_merging_threads()


class Bm25:
    def __init__(self, store: Store) -> None:
        index = _open_to_read(store.path / "bm25")
        self._hit, self._schema, self._searcher = store.hit, index.schema, index.searcher()
        self.chunks_with = lru_cache(_CACHED_TERMS)(partial(self._searcher.doc_freq, "text"))
        """How many chunks hold a term."""
        self._weights = plain_weights if store.format == 1 else QueryReader(self.chunks_with).weights
        self._cached = remembered(self._rank)

    def search(self, query: str, k: int, *, exclude: Collection[str] = ()) -> list[Hit]:
        return first_new(itertools.starmap(self._hit, self.top(query, k + len(exclude))), k, exclude)

    def top(self, query: str, k: int) -> Ranking:
        """The best `k` rows with their scores. Ties go to the earlier row."""
        return list(self._cached(self._weights(query), k))

    def _rank(self, weights: Weights, k: int) -> Ranking:
        clauses = []
        for term, weight in weights:
            clause = Query.term_query(self._schema, "text", term, "freq")
            clauses.append((Occur.Should, clause if weight == 1 else Query.boost_query(clause, weight)))
        query = Query.boolean_query(clauses)
        limit = k + 4
        while True:
            hits = self._searcher.search(query, limit, count=False).hits
            scores = _leading([score for score, _ in hits], k)
            if len(scores) < limit:
                break
            limit *= 16  # a tie runs past the end, and its earliest rows may lie there
        rows = self._searcher.fast_field_values("row", [address for _, address in hits[: len(scores)]])
        ranked = sorted(zip([-score for score in scores], rows, strict=True))
        return [(int(row or 0), round(-score, 4)) for score, row in ranked[:k]]


def _leading(scores: list[float], k: int) -> list[float]:
    """The first `k` of falling scores and those tied with the last, with ties made exactly equal."""
    for at in range(1, len(scores)):
        if scores[at] >= scores[at - 1] * _TIED:
            scores[at] = scores[at - 1]
        elif at >= k:
            return scores[:at]
    return scores
