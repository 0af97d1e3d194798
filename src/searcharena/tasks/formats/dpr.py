"""DPR's retriever files: any one of the positive passages establishes the answer."""

from collections.abc import Mapping
from typing import Any

from searcharena.documents.tables import as_id
from searcharena.files.rows import Row
from searcharena.tasks.columns import QUESTION
from searcharena.tasks.draft import Draft, Label, Need
from searcharena.tasks.row_reader import RowReader

NAME = "DPR"


def fits(row: Row) -> bool:
    return row.has("positive_ctxs") and row.has(*QUESTION)


def read(row: Row, reader: RowReader) -> list[Draft]:
    labels = [_pooled(passage, reader) for passage in row.get("positive_ctxs") or ()]
    for passage in [*(row.get("negative_ctxs") or ()), *(row.get("hard_negative_ctxs") or ())]:
        _pooled(passage, reader)
    needs = [Need(labels)] if labels else []
    return [reader.draft(row, needs, is_open_domain=True, expects_evidence=False)]


def _pooled(passage: Mapping[str, Any], reader: RowReader) -> Label:
    """Copies of Wikipedia number their passages differently, so an id counts only with its text."""
    title, text = passage.get("title") or "", passage["text"]
    if (given := passage.get("passage_id", passage.get("psg_id"))) is None:
        doc_id = reader.pool.add_paragraph(title, text)
    else:
        reader.pool.add(doc_id := as_id(given), text, title)
    return Label(doc_id, (text,), title, is_passage=True)
