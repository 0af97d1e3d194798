"""GAIA: `file_name` is a file that comes with the question, and no evidence."""

from searcharena.files.rows import Row
from searcharena.tasks.cells import texts_in
from searcharena.tasks.columns import QUESTION
from searcharena.tasks.draft import Draft
from searcharena.tasks.row_reader import RowReader

NAME = "GAIA"


def fits(row: Row) -> bool:
    has_own_columns = row.has("annotator_metadata") or all(map(row.has, ("task_id", "level", "file_name")))
    return has_own_columns and row.has("final_answer") and row.has(*QUESTION)


def read(row: Row, reader: RowReader) -> list[Draft]:
    answers = texts_in(row.get("final_answer"))
    draft = reader.draft(row, [], answers=answers, difficulty="", expects_evidence=False)
    draft.tags.update(("level", level) for level in texts_in(row.get("level")))
    draft.tags["attachment"] = "yes" if row.get("file_name") else "no"
    return [draft]
