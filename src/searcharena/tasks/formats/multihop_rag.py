"""MultiHop-RAG: a fact is a quoted sentence of an article. A null query is unanswerable."""

from searcharena.files.rows import Row
from searcharena.tasks.columns import QUESTION
from searcharena.tasks.draft import Draft, Label, Need
from searcharena.tasks.row_reader import RowReader

NAME = "MultiHop-RAG"


def fits(row: Row) -> bool:
    return row.has("evidence_list") and row.has(*QUESTION)


def read(row: Row, reader: RowReader) -> list[Draft]:
    needs = []
    reader.pool.has_only_quotes = True
    for item in row.get("evidence_list") or ():
        title, fact, url = item["title"], item["fact"], item.get("url") or ""
        doc_id = reader.pool.add_paragraph(title, fact, url)
        needs.append(Need([Label(doc_id, (fact,), title, url)]))
    labels = {"unanswerable": True} if row.get("question_type") == "null_query" else {}
    return [reader.draft(row, needs, labels=labels, expects_evidence=False, is_open_domain=True)]
