"""Reads the questions of `bfcl-v4-web-search`: hub rows, plain rows, or the leaderboard's own two files."""

import ast
import json
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from searcharena.common.references import InMemory
from searcharena.core.errors import UsageError
from searcharena.core.steps import text_of
from searcharena.core.task import Task
from searcharena.core.text import encodable
from searcharena.documents.tables import as_id
from searcharena.files.rows import Row, hub_rows, is_hub, load_hub, read_rows, rows_in_memory
from searcharena.tasks.cells import written_list
from searcharena.tasks.reading import files_of_split

QUESTION = ("prompt", "messages", "question", "query", "problem")
ANSWER = (
    "answer",
    "answers",
    "ground_truth",
    "gold_answer",
    "golden_answers",
    "true_answer",
    "expected_answer",
)
SUBANSWERS = ("subanswers", "sub_answers")

_ANSWER_FOLDER = "possible_answer"


def read_questions(source: str, split: str) -> list[Task]:
    tasks: dict[str, Task] = {}
    for number, row in enumerate(_rows(source, split)):
        task = _task(row, f"row-{number}")
        if tasks.setdefault(task.id, task) != task:
            raise row.error(f"the id {task.id!r} is taken by an earlier, different task.")
    if not tasks:
        raise UsageError(f"{source} has no questions.")
    return list(tasks.values())


def _rows(source: str, split: str) -> Iterator[Row]:
    if isinstance(source, InMemory):
        yield from rows_in_memory(source.value, "tasks")
        return
    path = Path(source).expanduser()
    if is_hub(source):
        yield from hub_rows(load_hub(source, split), source)
        return
    if (path / _ANSWER_FOLDER).is_dir():
        files = sorted(path.glob("*web_search*.json*"))
    else:
        files = files_of_split(path, split, "hf_split") if path.is_dir() else [path]
    for file in files:
        rows, answers = read_rows(file, QUESTION + ANSWER), file.parent / _ANSWER_FOLDER / file.name
        yield from _joined(rows, answers) if answers.is_file() else rows


def _joined(questions: Iterable[Row], answer_file: Path) -> Iterator[Row]:
    answers = {str(row.get("id")): row.data for row in read_rows(answer_file)}
    for row in questions:
        if (name := str(row.get("id"))) not in answers:
            raise row.error(f"{answer_file} has no answer for the id {name!r}.")
        yield Row({**row.data, **answers[name]}, row.where)


def _task(row: Row, name: str) -> Task:
    info = _decoded(row.get("info"))
    if isinstance(info, dict):  # where verifiers' data sets keep their labels
        row = Row({**info, **{key: v for key, v in row.data.items() if v is not None}}, row.where)
    if not (question := _question(_decoded(row.get(*QUESTION)))):
        raise row.error(f"found no question in {list(row.data)[:12]}. Give prompt, messages or question.")
    answers = _texts(row.get(*ANSWER), row) + _texts(row.get("answer_aliases"), row)
    if not answers:
        raise row.error(f"found no answer in {list(row.data)[:12]}. Give answer, as a text or a list.")
    hops = row.get(*SUBANSWERS)
    if hops is None and isinstance(steps := row.get("source"), list):
        hops = [step for step in steps if isinstance(step, dict)]
    if isinstance(hops := _decoded(hops), str):
        hops = re.split(r"[|;\n]", hops)
    subanswers, task_id, level = _texts(hops, row), row.get("id", "_id"), row.get("difficulty", "level")
    return Task(
        id=name if task_id is None else as_id(task_id),
        question=question,
        answers=tuple(answers),
        difficulty=level.strip().lower() if isinstance(level, str) else "",
        tags={"subanswers": str(len(subanswers))} if subanswers else {},
        labels={"subanswers": subanswers},
    )


def _question(value: Any) -> str:
    """Text as it is, or the first user message of a chat or of a list of turns."""
    if isinstance(value, list):
        return next(filter(None, map(_question, value)), "")
    if isinstance(value, dict):
        return text_of(value).strip() if str(value.get("role")).lower() == "user" else ""
    return encodable(value).strip() if isinstance(value, str) else ""


def _texts(value: Any, row: Row) -> list[str]:
    value = _decoded(value)
    items = value if isinstance(value, list) else [value]
    items = [item.get("answer", item) if isinstance(item, dict) else item for item in items]
    if any(isinstance(item, dict | list) for item in items):
        raise row.error(f"expected a text or a list of texts, found {str(value)[:60]}.")
    return [text for item in items if item is not None and (text := encodable(as_id(item)))]


def _decoded(value: Any) -> Any:
    """A cell may hold a list or an object as JSON, Python or NumPy writes it."""
    if isinstance(value, str) and value.lstrip().startswith(("[", "{")):
        for decode in (json.loads, _literal):
            try:
                return decode(value.strip())
            except (ValueError, SyntaxError, TypeError, RecursionError):
                continue
    return value


def _literal(text: str) -> Any:
    return written_list(text) if text.startswith("[") else ast.literal_eval(text)
