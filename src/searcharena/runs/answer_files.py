"""A file of answers that were made elsewhere, with a row for each attempt at a question."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from searcharena.core.errors import UsageError
from searcharena.core.outputs import Output
from searcharena.core.text import encodable
from searcharena.documents.tables import as_id
from searcharena.files.rows import Row, read_rows
from searcharena.files.sheets import NoHeader
from searcharena.runs import outputs
from searcharena.runs.outputs import OutputColumns, first_column, read_output
from searcharena.tasks import columns

_LABELS = (*columns.EXPECTED, *columns.ALSO_RIGHT, *columns.LAST_RESORT[:4])
_KNOWN = (*columns.QUESTION, *columns.ID, *outputs.ANSWER, *outputs.SOURCES, *outputs.CONTEXTS)

log = logging.getLogger(__name__)


class AnswerRow(NamedTuple):
    where: str
    task_id: str
    question: str
    output: Output


@dataclass
class AnswerFile:
    has_answers: bool = True
    has_evidence: bool = True
    """Whether it has a column for that. An agent that cites nothing must not get an easier reward."""
    rows: list[AnswerRow] = field(default_factory=list)
    unreadable: list[dict[str, str]] = field(default_factory=list)
    """`where` each such row is, the `reason`, and the `detail`."""

    def skip(self, where: str, problem: str) -> None:
        self.unreadable.append({"where": where, "reason": "the row is malformed", "detail": problem})


def read_answers(
    path: Path, named: Mapping[str, str], question_column: str | None, encoding: str | None
) -> AnswerFile:
    """`named` has the fields of OutputColumns that the user has given."""
    if not path.is_file():
        raise UsageError(f"There is no file {str(path)!r}.")
    found = AnswerFile()
    questions = (question_column, *columns.QUESTION) if question_column else columns.QUESTION
    known = (*_KNOWN, *questions, *filter(None, named.values()))
    try:
        rows = list(read_rows(path, known, encoding, on_bad_row=found.skip))
    except NoHeader as error:
        raise UsageError(
            f"{path} needs a column `question` or `id`, and has only {error.found[:30]}."
        ) from None
    if not rows:
        problem = "{where}: {detail}".format(**found.unreadable[0]) if found.unreadable else "It is empty"
        raise UsageError(f"{path} has no row of answers. {problem}.")
    names = list(dict.fromkeys(str(name) for row in rows for name in row.data if name))
    question, task_id = first_column(names, questions), first_column(names, columns.ID)
    if not (question or task_id):
        raise UsageError(f"{path} needs a column `question` or `id`, and has only {names[:30]}.")
    chosen = _output_columns(path, names, named)
    found.has_answers, found.has_evidence = bool(chosen.answer), bool(chosen.sources or chosen.contexts)
    used: set[str] = set()
    for row in rows:
        row = row._replace(used=used)
        try:
            output = read_output(row, chosen)
        except (TypeError, ValueError) as error:
            found.skip(row.where, str(error))
        else:
            found.rows.append(AnswerRow(row.where, _text(row, task_id), _text(row, question), output))
    ignored = [name for name in names if name not in used and name not in chosen]
    parts = ", ".join(f"{part} in {name!r}" for part, name in chosen._asdict().items() if name)
    log.info("Read %s, with the %s. Ignored: %s.", path, parts, ", ".join(ignored) or "nothing")
    return found


def _text(row: Row, column: str) -> str:
    value = columns.value_of(row, column)
    return "" if value is None else encodable(as_id(value))


def _output_columns(path: Path, names: Sequence[str], named: Mapping[str, str]) -> OutputColumns:
    for part, name in named.items():
        if name and not (columns.has_column(names, name) or first_column(names, [name])):
            raise UsageError(f"--{part}-column is {name!r}, and {path} has only {names[:30]}.")
    chosen = OutputColumns.among(names)._replace(**named)
    if not (chosen.answer or chosen.sources or chosen.contexts):
        raise UsageError(f"{path} has no answers among {names[:30]}. Name their column with --answer-column.")
    if not (chosen.answer or "answer" in named):
        log.warning("NO ANSWERS were found in %s. If it has some, pass --answer-column.", path)

    # People add their agent's answers to a copy of the sheet. Its own sources would then earn full marks.
    others = [name for name in names if name != chosen.answer]
    if label := first_column(others, (*_LABELS, "answer")):
        for part, own in (("sources", outputs.OWN_SOURCES), ("contexts", outputs.OWN_CONTEXTS)):
            name = getattr(chosen, part)
            if name and part not in named and not first_column([name], own):
                raise UsageError(
                    f"{path} has labels too, in {label!r}, so {name!r} may be a label as well. If it is what "
                    f"your agent gave, pass --{part}-column {name!r}. If not, pass --{part}-column ''."
                )
        chosen = chosen._replace(pages="")
    return chosen if chosen.sources else chosen._replace(pages="")
