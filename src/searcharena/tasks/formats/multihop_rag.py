"""MultiHop-RAG: a fact is a quoted sentence of an article. A null query has an answer and no facts."""

from searcharena.files.rows import Row
from searcharena.tasks.columns import QUESTION, Reading
from searcharena.tasks.draft import Draft, Label, Need

NAME = "MultiHop-RAG"


def fits(row: Row) -> bool:
    return row.has("evidence_list") and row.has(*QUESTION)


def read(row: Row, reading: Reading) -> list[Draft]:
    needs = []
    reading.pool.has_only_quotes = True
    for item in row.get("evidence_list") or ():
        title, fact, url = item["title"], item["fact"], item.get("url") or ""
        doc_id = reading.pool.add_paragraph(title, fact, url)
        needs.append(Need([Label(doc_id, (fact,), title, url)]))
    return [reading.draft(row, needs, expects_evidence=False, is_open_domain=True)]
