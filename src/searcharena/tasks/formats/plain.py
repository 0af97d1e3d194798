"""Plain rows and a person's sheet: a question, answers, and sources that pages or quotes may narrow."""

from collections.abc import Sequence

from searcharena.corpus.chunking import split_chunk_id
from searcharena.documents.tables import as_id
from searcharena.files.rows import Row
from searcharena.tasks.cells import answers_in, names_in, pages_in
from searcharena.tasks.columns import QUESTION, Reading, numbered_values, value_of
from searcharena.tasks.draft import Cell, Draft, Label, Skip

NAME = "plain rows"

GOLD = ("gold_doc_ids", "document_ids", "gold_titles", "gold_chunk_ids")
SOURCE = (
    *("source_file", "source_files", "source_document", "source_documents", "source_doc", "source_docs"),
    *("source_filename", "expected_source", "expected_sources", "reference_document", "file_name", "file"),
    *("files", "file_path", "document_name", "doc_name", "document", "documents", "doc", "doc_id", "doc_ids"),
    *("document_id", "source", "sources"),
)
_PAGE = ("page", "pages", "page_number", "page_numbers", "page_no", "source_page", "evidence_page", "slide")
_QUOTE = ("quote", "quotes", "source_quote", "supporting_quote", "evidence_quote", "evidence_text", "excerpt")
_NOTHING = ("-", "–", "—", "n/a", "na", "none")


def fits(row: Row) -> bool:
    return row.has(*QUESTION)


def read(row: Row, reading: Reading) -> list[Draft]:
    config = reading.config
    has_gold = config.source_column is None and row.has(*GOLD)
    if has_gold:
        names = _gold(row)
    else:
        written = _listed(row, config.source_column, SOURCE)
        names = [Label(name, title=name, url=name, is_typed_in=True) for name in written]

    usual_quotes = _QUOTE if row.is_typed else (*_QUOTE, "evidence")
    quotes = _filled(answers_in(value_of(row, config.quote_column, usual_quotes)))
    page_cell = _listed(row, config.page_column, _PAGE)
    pages = pages_in(page_cell) if names or not has_gold else []
    if pages is None:
        raise Skip("the page is not a number", f"has the page {', '.join(page_cell)!r}")
    cell = Cell(list(dict.fromkeys(names)), pages, quotes) if names or pages or quotes else None
    draft = reading.draft(row, [], cell=cell, expects_evidence=has_gold)
    if not (row.is_typed or has_gold):  # text that is pasted into a sheet brings no-break spaces
        draft.question = draft.question.replace("\xa0", " ")
        draft.answers = [answer.replace("\xa0", " ") for answer in draft.answers]
    return [draft]


def _gold(row: Row) -> list[Label]:
    if ids := names_in(row.get("gold_doc_ids", "document_ids")):
        return [Label(as_id(doc_id)) for doc_id in ids]
    if titles := names_in(row.get("gold_titles")):
        return [Label(title, title=title) for title in titles]
    # Another chunker numbered these, so only the document carries over.
    return [Label((split_chunk_id(name) or (name,))[0]) for name in names_in(row.get("gold_chunk_ids"))]


def _listed(row: Row, given: str | None, usual: Sequence[str]) -> list[str]:
    values = [value_of(row, given, usual), *(numbered_values(row, usual) if given is None else ())]
    return _filled([name for value in values for name in names_in(value)])


def _filled(texts: list[str]) -> list[str]:
    return [text for text in texts if text.lower() not in _NOTHING]
