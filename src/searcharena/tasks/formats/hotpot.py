"""HotpotQA and 2Wiki: a fact is the supporting sentences of one paragraph."""

from collections.abc import Mapping
from typing import Any

from searcharena.files.rows import Row
from searcharena.tasks.columns import QUESTION
from searcharena.tasks.draft import Draft, Label, Need
from searcharena.tasks.row_reader import RowReader

NAME = "HotpotQA"


def fits(row: Row) -> bool:
    return row.has("supporting_facts") and row.has(*QUESTION)


def read(row: Row, reader: RowReader) -> list[Draft]:
    paragraphs = dict(_pairs(row.get("context"), "title", "sentences", "content"))
    ids = {
        title: reader.pool.add_paragraph(title, " ".join(filter(None, map(str.strip, sentences))))
        for title, sentences in paragraphs.items()
    }
    supporting: dict[str, list[int]] = {}
    for title, index in _pairs(row.get("supporting_facts"), "title", "sent_id"):
        supporting.setdefault(title, []).append(int(index))
    needs = []
    for title, indexes in supporting.items():
        sentences = paragraphs.get(title, [])
        quotes = [sentences[i] for i in indexes] if all(0 <= i < len(sentences) for i in indexes) else []
        needs.append(Need([Label(ids.get(title), tuple(filter(str.strip, quotes)), title)]))
    return [reader.draft(row, needs)]


def _pairs(value: Any, first: str, *second: str) -> list[Any]:
    """Lists of pairs, or the hub's columns."""
    if isinstance(value, Mapping):
        column: list[Any] = next((value[name] for name in second if value.get(name)), [])
        return list(zip(value[first], column, strict=True))
    pairs = value or []
    return [(p[first], next(p[n] for n in second if n in p)) if isinstance(p, Mapping) else p for p in pairs]
