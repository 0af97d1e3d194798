"""MuSiQue, and HippoRAG's files of the same shape: a fact is a supporting paragraph."""

from searcharena.files.rows import Row
from searcharena.tasks.columns import QUESTION
from searcharena.tasks.draft import Draft, Label, Need, Skip
from searcharena.tasks.row_reader import RowReader

NAME = "MuSiQue"


def fits(row: Row) -> bool:
    return row.is_typed and row.has("paragraphs") and row.has(*QUESTION)


def read(row: Row, reader: RowReader) -> list[Draft]:
    needs = []
    for paragraph in row.get("paragraphs"):
        text = paragraph["paragraph_text" if "paragraph_text" in paragraph else "text"]
        doc_id = reader.pool.add_paragraph(paragraph["title"], text)
        if paragraph.get("is_supporting"):
            needs.append(Need([Label(doc_id, title=paragraph["title"])]))
    if row.get("answerable") is False:
        raise Skip("marked as unanswerable")
    return [reader.draft(row, needs)]
