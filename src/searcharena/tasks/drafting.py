"""Turns the rows of task files into drafts. A row that can't be one is skipped and named."""

import hashlib
import logging
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from searcharena.core.errors import UsageError
from searcharena.core.text import encodable
from searcharena.files.rows import Row
from searcharena.tasks.columns import QUESTION, group_name, has_column, hints
from searcharena.tasks.config import ColumnConfig
from searcharena.tasks.conventions import respell
from searcharena.tasks.draft import Draft, Skip
from searcharena.tasks.encrypted import decrypted
from searcharena.tasks.formats import format_of, plain, squad
from searcharena.tasks.formats.beir import Qrels
from searcharena.tasks.names import folded
from searcharena.tasks.row_reader import RowReader
from searcharena.tasks.task_file import TaskFile

FORMAT = 1
"""The newest `format` that a task file of ours may state."""
HOW_TO_MAP = (
    "Name its columns with question_column, answer_column and source_column, as in "
    """-a '{"question_column": "...", "answer_column": "..."}'."""
)

_MAX_GROUPS = 20
_MAX_GROUP_CHARS = 40
_MALFORMED = (AttributeError, LookupError, StopIteration, TypeError, ValueError)

log = logging.getLogger(__name__)


def add_drafts(
    found: TaskFile,
    files: Iterable[Iterable[Row]],
    config: ColumnConfig,
    qrels: Qrels | None,
    wants_evidence: bool,
) -> None:
    """Columns are reported once for all the files."""
    columns: dict[str, bool] = {}  # whether each has a value in some row
    used: set[str] = set()
    lacks_answers = False
    for rows in files:
        rows = (_as_query(row) if qrels else row for row in _unwrapped(rows, found))
        drafts = _drafts(found, rows, RowReader(found.pool, config, wants_evidence), columns, used)
        if qrels:
            for draft in drafts:
                qrels.label(draft)
        # A task with no answer takes any answer as right, so a blank cell must not make one.
        needs_answers = not wants_evidence or any(draft.has_answer for draft in drafts)
        for draft in drafts:
            may_lack_answer = not needs_answers and (draft.has_evidence or not draft.placeholder)
            if draft.has_answer or may_lack_answer or (draft.stored and wants_evidence):
                found.drafts.append(draft)
                lacks_answers |= not draft.has_answer
            elif draft.placeholder:
                found.skip(draft.where, Skip("the answer is a placeholder", f"has {draft.placeholder!r}"))
            else:
                found.skip(draft.where, Skip("the answer is blank"))
    _give_ids(found.drafts)
    if columns:
        _check_columns(found, list(columns), config, qrels is not None)
        ignored = ", ".join(column or "(unnamed)" for column in columns if column not in used)
        log.info(
            "Read %s as %s. Used: %s. Ignored: %s.",
            *(found.source, " and ".join(sorted(found.layouts))),
            *(", ".join(column for column in columns if column in used), ignored or "nothing"),
        )
        if wants_evidence and found.layouts == {plain.NAME}:
            for hint in hints(
                [c for c, is_filled in columns.items() if is_filled and c not in used], sorted(used)
            ):
                log.warning("%s: a column was ignored. %s", found.source, hint)
    if lacks_answers:
        warn_of_no_answers(found.source)


def warn_of_no_answers(source: str) -> None:
    log.warning(
        "NO ANSWERS were found in %s, so only evidence is judged and any answer passes. "
        "If it has answers, name their column with answer_column.",
        source,
    )


def _check_columns(found: TaskFile, columns: list[str], config: ColumnConfig, has_qrels: bool) -> None:
    if not found.layouts:
        where = found.skipped[0]["where"]
        raise UsageError(f"{where}: not a task: its fields are {columns[:12]}. {HOW_TO_MAP}")
    for column, argument in config.named_columns().items():
        if not has_column(columns, column):
            raise UsageError(f"{argument} is {column!r}, and {found.source} has only {columns[:30]}.")
    if found.drafts and not has_qrels and not any(d.has_answer or d.has_evidence for d in found.drafts):
        raise UsageError(f"{found.source} has no answers or sources among {columns[:30]}. {HOW_TO_MAP}")


def _drafts(
    found: TaskFile, rows: Iterable[Row], reader: RowReader, columns: dict[str, bool], used: set[str]
) -> list[Draft]:
    drafts: list[Draft] = []
    plain_rows: list[tuple[Draft, Row]] = []
    for row in rows:
        for key, value in row.data.items():
            if key or value:
                columns[str(key)] = columns.get(str(key)) or value not in (None, "")
        row = row._replace(used=used)
        try:
            if not (layout := format_of(row, reader.config)):
                raise Skip("it has no question", f"has only {list(row.data)[:12]}")
            found.layouts.add(layout.NAME)
            drafts += layout.read(decrypted(row), reader)
        except Skip as skip:
            found.skip(row.where, skip)
        except _MALFORMED as error:
            found.skip_bad_row(row.where, f"{type(error).__name__}: {str(error)[:200]}")
        else:
            if layout is plain:
                plain_rows.append((drafts[-1], row))
    respell([draft for draft, _ in plain_rows])
    in_sheet = [(draft, row) for draft, row in plain_rows if not row.is_typed]
    if in_sheet and reader.config.groups is None:
        _add_categories(in_sheet, [column for column in columns if column and column not in used], used)
    _unify_groups(draft for draft, _ in in_sheet)
    return drafts


def _give_ids(drafts: Iterable[Draft]) -> None:
    """An id that comes from the question stays the same when rows are added or sorted."""
    uses: Counter[str] = Counter()
    for draft in drafts:
        if not draft.id:
            name = "q-" + hashlib.sha256(encodable(folded(draft.question)).encode()).hexdigest()[:10]
            uses[name] += 1
            draft.id = name if uses[name] == 1 else f"{name}-{uses[name]}"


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
    """Qrels go by a query's own id, and a file of queries may call the question `text`."""
    renamed = {"id": row.get("query_id", "qid"), "question": None if row.has(*QUESTION) else row.get("text")}
    return row._replace(data={**row.data, **{key: v for key, v in renamed.items() if v is not None}})


def _unwrapped(rows: Iterable[Row], found: TaskFile) -> Iterator[Row]:
    """A file may be one object that holds the rows."""
    for row in rows:
        if isinstance(version := row.data.get("format"), int) and version > FORMAT and row.has("tasks"):
            raise row.error("this task file is of a newer format. Upgrade searcharena.")
        key = row.column("tasks") if row.has(*QUESTION) else row.column("tasks", "examples")
        if key and isinstance(items := row.data[key], list):
            for number, item in enumerate(items):
                if isinstance(item, dict):
                    yield Row(item, f"{row.where}, {key}[{number}]")
                else:
                    found.skip_bad_row(f"{row.where}, {key}[{number}]", "expected a JSON object")
        elif row.has(*QUESTION):
            yield row
        elif not (row.has("ticker") and f"{row.get('ticker')}.json" in row.where):
            # The exception is context-1-data-gen's file for a company that it indexed and didn't explore.
            try:
                yield from squad.rows_in(row)
            except _MALFORMED as error:
                found.skip_bad_row(row.where, f"{type(error).__name__}: {str(error)[:200]}")
