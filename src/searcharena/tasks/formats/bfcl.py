"""BFCL's web search, and verifiers' data sets: the question may be a chat, and the labels under `info`."""

import ast
import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from searcharena.core.steps import text_of
from searcharena.files.rows import OnBadRow, Row, read_rows
from searcharena.tasks.cells import written_list
from searcharena.tasks.columns import QUESTION, SUBANSWERS, peek
from searcharena.tasks.draft import Draft
from searcharena.tasks.formats import plain
from searcharena.tasks.row_reader import RowReader

NAME = "BFCL"
ANSWER_FOLDER = "possible_answer"
"""The leaderboard keeps a file's answers in this folder beside it, under the same name."""

_ASKED = (*QUESTION, "messages")


def with_answers(questions: Iterable[Row], answer_file: Path, on_bad_row: OnBadRow) -> Iterator[Row]:
    answers = {str(row.get("id")): row.data for row in read_rows(answer_file, on_bad_row=on_bad_row)}
    return (Row({**row.data, **answers.get(str(row.get("id")), {})}, row.where) for row in questions)


def fits(row: Row) -> bool:
    is_chat = isinstance(_decoded(peek(row, *_ASKED)), list)
    has_info = isinstance(_decoded(peek(row, "info")), dict)
    return is_chat or (row.has(*_ASKED) and (has_info or row.has(*SUBANSWERS)))


def read(row: Row, reader: RowReader) -> list[Draft]:
    info = _decoded(row.get("info"))
    data = {
        **(info if isinstance(info, dict) else {}),
        **{k: v for k, v in row.data.items() if v is not None},
    }
    row = row._replace(data=data)
    steps = _decoded(peek(row, *SUBANSWERS, "source"))
    if isinstance(steps, list) and steps and all(isinstance(step, dict) for step in steps):
        column = row.column(*SUBANSWERS, "source") or ""
        row.get(column)
        data.update({column: None, "subanswers": [step.get("answer") for step in steps]})
    question = _question(_decoded(row.get(*_ASKED)))
    return [plain.draft(row, reader, question=question or " ", guess_kind=False)]


def _question(value: Any) -> str:
    """Text as it is, or the first user message of a chat or of a list of turns."""
    if isinstance(value, list):
        return next(filter(None, map(_question, value)), "")
    if isinstance(value, dict):
        return text_of(value).strip() if str(value.get("role")).lower() == "user" else ""
    return value.strip() if isinstance(value, str) else ""


def _decoded(value: Any) -> Any:
    """A cell may hold a list or an object as JSON or Python writes it."""
    if not (isinstance(value, str) and value.lstrip().startswith("{")):
        return written_list(value)
    for decode in (json.loads, ast.literal_eval):
        try:
            return decode(value.strip())
        except (ValueError, SyntaxError, TypeError, RecursionError):
            continue
    return value
