"""CRAG: each row brings the web pages that a search found, and labels none of them."""

from searcharena.documents.webpages import html_text
from searcharena.files.rows import Row
from searcharena.tasks.columns import QUESTION
from searcharena.tasks.draft import Draft
from searcharena.tasks.row_reader import RowReader

NAME = "CRAG"


def fits(row: Row) -> bool:
    pages = row.data.get("search_results")
    has_pages = isinstance(pages, list) and all(isinstance(p, dict) and "page_url" in p for p in pages)
    return has_pages and row.has(*QUESTION)


def read(row: Row, reader: RowReader) -> list[Draft]:
    for page in row.get("search_results") if reader.wants_evidence else ():
        if page["page_url"] not in reader.pool.documents:
            text = html_text(page.get("page_result") or "") or html_text(page.get("page_snippet") or "")
            reader.pool.add(page["page_url"], text, page.get("page_name") or "")
    return [reader.draft(row, [], expects_evidence=False)]
