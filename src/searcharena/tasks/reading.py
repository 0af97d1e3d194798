"""Reads tasks from a file, a folder or the hub. The format of each row is recognised by its shape."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from searcharena.core.errors import UsageError
from searcharena.core.task import Task
from searcharena.corpus.sources import corpus_file
from searcharena.documents.tables import as_id
from searcharena.files.rows import (
    ROW_SUFFIXES,
    Row,
    hub_rows,
    is_hub,
    load_hub,
    numbered_lines,
    read_rows,
    rows_in_memory,
    suffix_of,
)
from searcharena.files.sheets import EXCEL_SUFFIXES, NoHeader
from searcharena.tasks.columns import ANSWER, QUESTION, ColumnConfig, Reading, group_name, has_column
from searcharena.tasks.draft import Draft, Skip
from searcharena.tasks.formats import beir, format_of, plain, squad
from searcharena.tasks.names import folded
from searcharena.tasks.task_file import TaskFile

FORMAT = 1
"""The newest `format` that a task file of ours may state."""

_SPLITS = ("train", "validation", "dev", "test")
_HOW_TO_MAP = (
    "Name its columns with question_column, answer_column and source_column, as in "
    """-a '{"question_column": "...", "answer_column": "..."}'."""
)
_MAX_GROUPS = 20
_MAX_GROUP_CHARS = 40

log = logging.getLogger(__name__)


def read_tasks(
    source: str, split: str = "train", config: str | None = None, columns: ColumnConfig | None = None
) -> TaskFile:
    found, columns = TaskFile(source), columns or ColumnConfig.parse({})
    if is_hub(source):
        if config in (None, "queries", "default") and (qrels := beir.hub_qrels(source)):
            found.drafts, found.has_hub_corpus = beir.read_hub_beir(source, qrels, split), True
            _warn_of_no_answers(source)
        else:
            _add_all(found, [(hub_rows(load_hub(source, split, config), source), split)], columns)
        return found
    path = Path(source).expanduser()
    folder = path if path.is_dir() else path.parent
    found.companion = corpus_file(folder)
    if beir.is_beir(folder) and (path.is_dir() or path.name == "queries.jsonl") and not columns.qrels:
        found.drafts = beir.read_beir(folder, split)
        _warn_of_no_answers(source)
        return found
    files = files_of_split(path, split) if path.is_dir() else [path]
    if split != "train" and not any(file.name.lower().startswith(split) for file in files):
        log.warning("%s has no splits, so the split %r is all of its tasks.", source, split)
    if path.is_dir() and (sheets := [p.name for p in path.iterdir() if suffix_of(p) in EXCEL_SUFFIXES]):
        log.warning(
            "Spreadsheets in a folder of tasks are not read: %s. Pass one by name.", ", ".join(sheets)
        )
    rows = (
        (_rows_of(file, columns), file.name.split(".")[0] if file == path else file.stem) for file in files
    )
    _add_all(found, rows, columns)
    return found


def tasks_in_memory(items: Any, columns: ColumnConfig) -> TaskFile:
    found = TaskFile("the list of tasks")
    found.ready = [item for item in items if isinstance(item, Task)] if isinstance(items, list) else []
    if not found.ready or len(found.ready) < len(items):
        found.ready = []
        _add_all(found, [(rows_in_memory(items, "tasks"), "task")], columns)
    for task in found.ready:
        if isinstance(task.answers, str):  # each of its letters would be a right answer
            raise UsageError(f"The answers of the task {task.id!r} must be a tuple of texts, not one text.")
    return found


def task_files(folder: Path) -> list[Path]:
    """The top-level files of a folder that may hold tasks."""
    others = ("errors.json", getattr(corpus_file(folder), "name", None))
    files = (p for p in sorted(folder.iterdir()) if p.is_file() and suffix_of(p) in ROW_SUFFIXES)
    return [path for path in files if path.name not in others and not path.name.startswith(".")]


def files_of_split(folder: Path, split: str, argument: str = "task_dataset_split") -> list[Path]:
    """All the task files, unless they are named after splits."""
    files = task_files(folder)
    names = {path: path.name.lower().split(".")[0] for path in files}
    if split in names.values():
        return [path for path in files if names[path] == split]
    if splits := [name for name in _SPLITS if name in names.values()]:
        raise UsageError(f"{folder} has no split {split!r}. Set {argument} to one of {splits}.")
    return files


def _rows_of(path: Path, columns: ColumnConfig) -> Iterator[Row]:
    try:
        yield from read_rows(path, (*QUESTION, *ANSWER, *plain.GOLD, *plain.SOURCE, *columns.named_columns()))
    except NoHeader as error:
        rows = [] if suffix_of(path) in EXCEL_SUFFIXES else _headless_rows(path, bool(columns.qrels))
        if not rows:
            problem = f"its columns {error.found[:12]} are of no known layout. {_HOW_TO_MAP}"
            raise UsageError(f"{path}: {problem if error.found else 'the file is empty.'}") from None
        yield from rows


def _headless_rows(path: Path, has_qrels: bool) -> list[Row]:
    """Two fields a line: a query's id and text, to go with qrels, or DPR's question and list of answers."""
    rows: list[Row] = []
    names = ("id", "question") if has_qrels else ("question", "answers")
    for line, where in numbered_lines(path):
        first, tab, second = line.partition("\t")
        if not tab or not (has_qrels or second.lstrip('"').startswith("[")):
            if not rows:
                return []
            raise UsageError(f"{where}: expected the {names[0]}, a tab and the {names[1]}.")
        rows.append(Row(dict(zip(names, map(_unquoted, (first, second)), strict=True)), where))
    return rows


def _unquoted(field: str) -> str:
    """Undoes CSV's quoting, in which every quote within a field is doubled."""
    inside = field[1:-1]
    is_quoted = len(field) > 1 and field[0] == field[-1] == '"' and '"' not in inside.replace('""', "")
    return inside.replace('""', '"') if is_quoted else field


def _add_all(found: TaskFile, files: Iterable[tuple[Iterable[Row], str]], config: ColumnConfig) -> None:
    """Each file comes with the name from which ids are made. Columns are reported once for them all."""
    columns: dict[str, None] = {}
    used: set[str] = set()
    relevant = beir.read_qrels(Path(config.qrels).expanduser()) if config.qrels else None
    lacks_answers = False
    for rows, name in files:
        drafts = _drafts(found, rows, name, Reading(found.pool, config), columns, used)
        if relevant is not None:
            for draft in drafts:
                draft.needs, draft.cell, draft.expects_evidence = relevant.get(draft.id, []), None, True
        # A task with no answer takes any answer as right, so a blank cell must not make one.
        if any(draft.has_answer for draft in drafts):
            for draft in drafts:
                if not draft.has_answer:
                    found.skip(draft.where, Skip("the answer is blank"))
            drafts = [draft for draft in drafts if draft.has_answer]
        elif drafts:
            lacks_answers = True
        found.drafts += drafts
    if not columns:
        return
    for column, argument in config.named_columns().items():
        if not has_column(list(columns), column):
            raise UsageError(f"{argument} is {column!r}, and {found.source} has only {list(columns)[:30]}.")
    if relevant is not None and not any(draft.needs for draft in found.drafts):
        raise UsageError(
            f"{config.qrels} labels no task of {found.source}. Its ids are {list(relevant)[:3]}…"
        )
    if found.drafts and not any(draft.has_answer or draft.has_evidence for draft in found.drafts):
        raise UsageError(
            f"{found.source} has no answers or sources among {list(columns)[:30]}. {_HOW_TO_MAP}"
        )
    ignored = ", ".join(column or "(unnamed)" for column in columns if column not in used)
    log.info(
        "Read %s as %s. Used: %s. Ignored: %s.",
        *(found.source, " and ".join(sorted(found.layouts))),
        *(", ".join(column for column in columns if column in used), ignored or "nothing"),
    )
    if lacks_answers:
        _warn_of_no_answers(found.source)


def _drafts(
    found: TaskFile,
    rows: Iterable[Row],
    name: str,
    reading: Reading,
    columns: dict[str, None],
    used: set[str],
) -> list[Draft]:
    drafts: list[Draft] = []
    in_sheet: list[tuple[Draft, Row]] = []
    for number, row in enumerate((row for outer in rows for row in _unwrap(outer)), 1):
        columns.update((str(key), None) for key, value in row.data.items() if key or value)
        row, reading.name = row._replace(used=used), f"{name}-{number}"
        if reading.config.qrels:
            row = _as_query(row)
        if not (layout := format_of(row, reading.config)):
            raise row.error(f"not a task: its fields are {list(row.data)[:12]}. {_HOW_TO_MAP}")
        found.layouts.add(layout.NAME)
        try:
            with _blaming(row):
                drafts += layout.read(row, reading)
        except Skip as skip:
            found.skip(row.where, skip)
            continue
        if layout is plain and not row.is_typed:
            in_sheet.append((drafts[-1], row))
    if in_sheet and reading.config.groups is None:
        _add_categories(in_sheet, [column for column in columns if column and column not in used], used)
    _unify_groups(draft for draft, _ in in_sheet)
    return drafts


def _add_categories(in_sheet: Sequence[tuple[Draft, Row]], spare: Sequence[str], used: set[str]) -> None:
    """Whatever its name, a column of a few short words that repeat is a category."""
    for column in spare:
        cells = [cell for _, row in in_sheet if (cell := row.data.get(column))]
        values = set(cells)
        are_words = all(len(value) <= _MAX_GROUP_CHARS and any(map(str.isalpha, value)) for value in values)
        if are_words and 1 < len(values) <= min(_MAX_GROUPS, len(cells) * 2 / 3):
            used.add(column)
            for draft, row in in_sheet:
                if row.data.get(column):
                    draft.tags[group_name(column)] = row.data[column]


def _unify_groups(drafts: Iterable[Draft]) -> None:
    """People type one category as "HR", "hr" and "HR.". The first spelling stands for all."""
    first: dict[tuple[str, str], str] = {}
    for draft in drafts:
        for name, group in draft.tags.items():
            draft.tags[name] = first.setdefault((name, folded(group).rstrip(".")), group)


def _as_query(row: Row) -> Row:
    """The names that files of queries have for a task's id and question."""
    query_id, text = row.get("query_id", "qid"), None if row.has(*QUESTION) else row.get("text")
    renamed = {"id": None if query_id is None else as_id(query_id), "question": text}
    return row._replace(data={**row.data, **{key: value for key, value in renamed.items() if value}})


def _unwrap(row: Row) -> list[Row]:
    if isinstance(version := row.data.get("format"), int) and version > FORMAT and row.has("tasks"):
        raise row.error("this task file is of a newer format. Upgrade searcharena.")
    if row.has("tasks") or row.has(*QUESTION):
        return row.under("tasks")
    if row.has("ticker") and f"{row.get('ticker')}.json" in row.where:
        return []  # context-1-data-gen's file for a company that it indexed and didn't explore
    with _blaming(row):
        return squad.rows_in(row)


@contextmanager
def _blaming(row: Row) -> Iterator[None]:
    try:
        yield
    except UsageError:
        raise
    except (AttributeError, LookupError, StopIteration, TypeError, ValueError) as error:
        raise row.error(f"this task is malformed ({type(error).__name__}: {error}).") from None


def _warn_of_no_answers(source: str) -> None:
    log.warning(
        "NO ANSWERS were found in %s, so only evidence is judged and any answer passes. "
        "If it has answers, name their column with answer_column.",
        source,
    )
