"""Notices a question sheet among the documents. A search that finds its answers makes every score a lie."""

import re
from collections.abc import Iterator

from searcharena.corpus.sources.folders import File
from searcharena.documents.document import Omission

_TASK_FILE = re.compile(r"(?i)(questions?|tasks?|queries|qa|train|test|dev|eval)\b")
_LABEL_COLUMNS = ("gold", "evidence", "expected", "ground truth", "ground_truth")
_HEADER_LINES = 20


def check_for_answer_key(file: File, table: str) -> Iterator[Omission]:
    """Raises ValueError for a table that surely is one, and warns of one that may be an FAQ."""
    for line in table.lower().split("\n", _HEADER_LINES)[:_HEADER_LINES]:
        columns = line.split(" | ")
        if len(columns) < 2 or {"question", "query"}.isdisjoint(columns):
            continue
        has_labels = any(column.startswith(_LABEL_COLUMNS) for column in columns)
        has_answers = any("answer" in column for column in columns)
        if has_labels or (has_answers and _TASK_FILE.search(file.path.name.replace("_", " "))):
            raise ValueError("it looks like a file of tasks, whose answers a search must not find")
        if has_answers:
            yield Omission(file.name, "it has questions with answers. If they are your tasks, move it out")
        return
