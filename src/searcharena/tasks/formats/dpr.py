"""DPR's retriever files: any one of the positive passages establishes the answer."""

from collections.abc import Mapping
from typing import Any

from searcharena.documents.tables import as_id
from searcharena.files.rows import Row
from searcharena.tasks.columns import QUESTION, Reading
from searcharena.tasks.draft import Draft, Label, Need

NAME = "DPR"


def fits(row: Row) -> bool:
    return row.has("positive_ctxs") and row.has(*QUESTION)


def read(row: Row, reading: Reading) -> list[Draft]:
    labels = [_pooled(passage, reading) for passage in row.get("positive_ctxs") or ()]
    for passage in [*(row.get("negative_ctxs") or ()), *(row.get("hard_negative_ctxs") or ())]:
        _pooled(passage, reading)
    needs = [Need(labels)] if labels else []
    return [reading.draft(row, needs, is_open_domain=True, expects_evidence=False)]


def _pooled(passage: Mapping[str, Any], reading: Reading) -> Label:
    """Copies of Wikipedia number their passages differently, so an id counts only with its text."""
    title, text = passage.get("title") or "", passage["text"]
    if (given := passage.get("passage_id", passage.get("psg_id"))) is None:
        doc_id = reading.pool.add_paragraph(title, text)
    else:
        reading.pool.add(doc_id := as_id(given), text, title)
    return Label(doc_id, (text,), title, is_passage=True)
