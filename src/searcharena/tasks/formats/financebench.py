"""FinanceBench: a fact is a quote from a filing, or its page if our text of the PDF lacks the quote."""

from searcharena.documents.tables import as_id
from searcharena.files.rows import Row
from searcharena.tasks.cells import texts_in, written_list
from searcharena.tasks.columns import Reading
from searcharena.tasks.draft import Draft, Label, Need

NAME = "FinanceBench"


def fits(row: Row) -> bool:
    return row.has("financebench_id") and isinstance(written_list(row.data.get("evidence")), list)


def read(row: Row, reading: Reading) -> list[Draft]:
    needs, filing = [], row.get("doc_name")
    for item in written_list(row.get("evidence")):
        name = item.get("doc_name") or item.get("evidence_doc_name") or filing
        page = int(item["evidence_page_num"]) + 1  # the file counts from 0
        label = Label(name, (item["evidence_text"],), pages=range(page, page + 1), is_typed_in=True)
        needs.append(Need([label]))
    answers = texts_in(row.get("answer"))
    return [reading.draft(row, needs, id=as_id(row.get("financebench_id")), answers=answers)]
