"""FinanceBench: a fact is a quote from a filing, or its page if our text of the PDF lacks the quote.

Its figures are rounded, and `justification` has the inputs that they are worked out from.
"""

from searcharena.documents.tables import as_id
from searcharena.files.rows import Row
from searcharena.tasks.cells import texts_in, written_list
from searcharena.tasks.draft import Draft, Label, Need
from searcharena.tasks.row_reader import RowReader

NAME = "FinanceBench"


def fits(row: Row) -> bool:
    return row.has("financebench_id") and isinstance(written_list(row.data.get("evidence")), list)


def read(row: Row, reader: RowReader) -> list[Draft]:
    needs, filing = [], row.get("doc_name")
    for item in written_list(row.get("evidence")):
        name = item.get("doc_name") or item.get("evidence_doc_name") or filing
        page = int(item["evidence_page_num"]) + 1  # the file counts from 0
        label = Label(name, (item["evidence_text"],), pages=range(page, page + 1), is_typed_in=True)
        needs.append(Need([label]))
    task_id, answers = as_id(row.get("financebench_id")), texts_in(row.get("answer"))
    working = " ".join(texts_in(row.get("justification")))
    labels = {"tolerance": {"rounding": True}} if reader.config.tolerance is None else {}
    return [reader.draft(row, needs, id=task_id, answers=answers, labels=labels, working=working)]
