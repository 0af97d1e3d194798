"""A run as a CSV file with a row an episode, for people who read results in a spreadsheet."""

import csv
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from searcharena.core.steps import Step, seen
from searcharena.core.task import Task
from searcharena.core.text import encodable
from searcharena.runs.records import Record

MAX_CELL_CHARS = 32_000
"""Excel breaks the row at a cell of more than 32,767 characters."""

_STARTS_A_FORMULA = re.compile(r"\s*[-=+@＝＋－＠]|[\t\r]")
_BECOMES_A_VALUE = re.compile(
    r"(?i)0\d+|\d{12,}|[\d.]+e[-+]?\d+|\d*\.\d*0|\d+([-/:]\d+)+|true|false"
    r"|(\d+[-/ ]?)?(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*(?(2)|[-/ ]?\d)[-/, \d]*"
)
"""Text that a spreadsheet would show changed: 007 as 7, 1/2 or "9 April" as a date, 1E5 as 100000."""


def row_of(task: Task, record: Record) -> dict[str, Any]:
    steps = [Step.from_json(step) for step in record["steps"]]
    shown = seen(steps)
    row = {
        "task_id": task.id,
        "rollout": record["rollout"],
        "question": task.question,
        "accepted_answers": " | ".join(task.answers),
        "answer": record["answer"],
        "solved": None if record["solved"] is None else int(record["solved"]),
        "reward": record["reward"],
        "stop": record["stop"],
        "fault": record["fault"],
        "gold_sources": _listed(place.doc_id for fact in task.facts for place in fact.places),
        "cited_sources": _listed(
            shown[name].doc_id if name in shown else name for step in steps for name in step.cited
        ),
        "diagnosis": " | ".join(record["diagnosis"]),
    }
    taken = {*row, *record["metrics"]}
    groups = {f"group_{name}" if name in taken else name: group for name, group in record["groups"].items()}
    return {**row, **groups, **{name: value for name, value in record["metrics"].items() if name not in row}}


def write(path: Path, rows: Iterator[dict[str, Any]]) -> None:
    """A metric that an episode lacks is an empty cell. The byte order mark makes Excel read UTF-8."""
    cells = [{as_text(name): _cell(value) for name, value in row.items()} for row in rows]
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        header = list(dict.fromkeys(name for row in cells for name in row))
        # Quoted, so that a spreadsheet that splits at semicolons can't start a formula within a text.
        writer = csv.DictWriter(file, header, quoting=csv.QUOTE_NONNUMERIC)
        writer.writeheader()
        writer.writerows(cells)


def loses_no_column(old: Path, new: Path) -> bool:
    """Whether `old` is an export to which no one has added a column, such as one of their own reviews."""
    before, after = (_first_line(path) for path in (old, new))
    return before.startswith('"task_id","rollout"') and set(before.split(",")) <= set(after.split(","))


def _first_line(path: Path) -> str:
    with path.open(encoding="utf-8-sig") as file:
        return file.readline(1_000_000).rstrip()


def as_text(text: str) -> str:
    """An apostrophe goes before whatever a spreadsheet would run or convert."""
    text = encodable(text).replace("\0", "")
    if len(text) > MAX_CELL_CHARS:
        text = text[:MAX_CELL_CHARS] + "…"
    is_risky = _STARTS_A_FORMULA.match(text) or (len(text) < 400 and _BECOMES_A_VALUE.fullmatch(text.strip()))
    return f"'{text}" if is_risky else text


def _cell(value: Any) -> Any:
    return as_text(value) if isinstance(value, str) else value


def _listed(names: Iterable[str]) -> str:
    return " | ".join(dict.fromkeys(names))
