"""BM25 over chunks, by tantivy. Queries are built from terms, so no text is ever query syntax."""

from pathlib import Path

import tantivy
from tantivy import Occur, Query

from searcharena.corpus import words

# Scores are sums of floats, whose last digits depend on the order of adding.
_DIGITS = 4


def _open(folder: Path) -> tantivy.Index:
    schema = tantivy.SchemaBuilder()
    schema.add_text_field("text", tokenizer_name="words", index_option="freq")
    schema.add_integer_field("row", fast=True)
    index = tantivy.Index(schema.build(), str(folder / "bm25"))
    index.register_tokenizer("words", words.analyzer())
    index.config_reader("manual")
    return index


class Bm25Writer:
    def __init__(self, folder: Path) -> None:
        (folder / "bm25").mkdir()
        self._writer = _open(folder).writer(heap_size=400_000_000, num_threads=1)

    def add(self, row: int, text: str) -> None:
        document = tantivy.Document()
        document.add_text("text", words.fold(text))
        document.add_integer("row", row)
        self._writer.add_document(document)

    def close(self) -> None:
        self._writer.commit()
        self._writer.wait_merging_threads()


class Bm25:
    def __init__(self, folder: Path) -> None:
        index = _open(folder)
        self._schema, self._searcher = index.schema, index.searcher()

    def top(self, query: str, k: int) -> list[tuple[int, float]]:
        """The best `k` rows with their scores. Ties go to the earlier row."""
        terms = words.terms(query)
        any_term = Query.boolean_query(
            [(Occur.Should, Query.term_query(self._schema, "text", term, "freq")) for term in terms]
        )
        limit = k + 4
        while True:
            hits = self._searcher.search(any_term, limit, count=False).hits
            if len(hits) < limit or round(hits[-1][0], _DIGITS) < round(hits[k - 1][0], _DIGITS):
                break
            limit *= 8  # a tie runs past the end, and its earliest rows may lie there
        rows = self._searcher.fast_field_values("row", [address for _, address in hits])
        ranked = sorted((-round(hit[0], _DIGITS), int(row or 0)) for hit, row in zip(hits, rows, strict=True))
        return [(row, -score) for score, row in ranked[:k]]
