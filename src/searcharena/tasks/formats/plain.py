"""Plain rows and a person's sheet: a question, answers, and sources that pages or quotes may narrow."""

import unicodedata
from collections.abc import Mapping, Sequence
from typing import Any

from searcharena.corpus.chunking import split_chunk_id
from searcharena.files.rows import Row
from searcharena.tasks import columns
from searcharena.tasks.cells import answers_in, is_placeholder, names_in, pages_in, written_list
from searcharena.tasks.columns import numbered_values, peek, value_of
from searcharena.tasks.draft import Cell, Draft, Label
from searcharena.tasks.row_reader import RowReader

NAME = "plain rows"


def fits(row: Row) -> bool:
    return row.has(*columns.QUESTION)


def read(row: Row, reader: RowReader) -> list[Draft]:
    return [draft(row, reader)]


def draft(row: Row, reader: RowReader, question: str | None = None, guess_kind: bool = True) -> Draft:
    has_gold = reader.config.source_column is None and row.has(*columns.GOLD)
    evidence = _evidence(row, reader, has_gold) if reader.wants_evidence else {}
    found = reader.draft(
        row, [], question=question, guess_kind=guess_kind, expects_evidence=has_gold, **evidence
    )
    if not (row.is_typed or has_gold):
        found.question, found.answers = _as_typed(found.question), list(map(_as_typed, found.answers))
    return found


def _as_typed(text: str) -> str:
    """Text that is pasted into a sheet brings no-break spaces, and accents apart from their letters."""
    return unicodedata.normalize("NFC", text).replace("\xa0", " ")


def _evidence(row: Row, reader: RowReader, has_gold: bool) -> dict[str, Any]:
    config = reader.config
    names = _gold(row) if has_gold else _typed(_listed(row, config.source_column, columns.SOURCE))
    quotes = _filled(answers_in(value_of(row, config.quote_column, _usual_quotes(row))))
    pages = (
        pages_in(_listed(row, config.page_column, columns.page_columns(row))) if names or not has_gold else []
    )
    excluded = _listed(row, None, columns.EXCLUDED)
    return {
        "cell": Cell(list(dict.fromkeys(names)), pages, quotes, not row.is_typed)
        if names or pages or quotes
        else None,
        "neutral": _typed(_listed(row, None, columns.NEUTRAL)),
        "labels": {"excluded": excluded} if excluded else {},
    }


def _usual_quotes(row: Row) -> list[str]:
    """Elsewhere than in a sheet, "evidence" has many shapes. "references" are quotes only as spans."""
    spans = written_list(peek(row, "references"))
    has_spans = isinstance(spans, list) and all(isinstance(s, Mapping) and "content" in s for s in spans)
    return [*columns.QUOTE, *([] if row.is_typed else ["evidence"]), *(["references"] if has_spans else [])]


def _gold(row: Row) -> list[Label]:
    if ids := names_in(row.get(*columns.GOLD_IDS)):
        return [Label(doc_id) for doc_id in ids]
    if titles := names_in(row.get("gold_titles")):
        return [Label(title, title=title) for title in titles]
    # Another chunker numbered these, so only the document carries over.
    return [Label((split_chunk_id(name) or (name,))[0]) for name in names_in(row.get("gold_chunk_ids"))]


def _typed(names: Sequence[str]) -> list[Label]:
    return [Label(name, title=name, url=name, is_typed_in=True) for name in names]


def _listed(row: Row, given: str | None, usual: Sequence[str]) -> list[str]:
    values = [value_of(row, given, usual), *(numbered_values(row, usual) if given is None else ())]
    return _filled([name for value in values for name in names_in(value)])


def _filled(texts: list[str]) -> list[str]:
    return [text for text in texts if not is_placeholder(text) and text.lower() not in ("none", "na")]
