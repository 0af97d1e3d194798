"""The columns that most layouts share, under their usual names or those that the user gives."""

import re
import string
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from pydantic import Field

from searcharena.core.config import Config
from searcharena.documents.tables import as_id
from searcharena.files.rows import Row
from searcharena.files.sheets import column_key
from searcharena.tasks.cells import answers_in, names_in, texts_in
from searcharena.tasks.draft import Draft, Need, Pool, Skip

QUESTION = (
    *("question", "query", "problem", "user_input", "prompt", "questions"),
    *("question_text", "test_question", "user_question", "user_query", "q"),
)
_EXPECTED = ("expected_answer", "expected_answers", "correct_answer", "expected_response", "expected_output")
_ALSO_RIGHT = (
    *("answers", "gold_answer", "golden_answers", "gold_answers", "golden_answer", "ground_truth"),
    *("ground_truths", "ground_truth_answer", "true_answer", "reference_answer", "accepted_answers"),
)
_LAST_RESORT = ("reference", "expected", "ideal_answer", "ideal", "target", "truth", "a")
ANSWER = ("answer", *_ALSO_RIGHT, *_EXPECTED, *_LAST_RESORT)
_ALIASES = ("answer_aliases", "aliases", "alternative_answers")
_ID = ("id", "_id", "task_id")
_GROUPS = (
    *("data_source", "category", "subcategory", "question_category", "question_type", "type", "topic"),
    *("group", "department", "reasoning_types", "answer_type"),
)


class ColumnConfig(Config):
    question_column: str | None = Field(
        None, description="The column of the question, in a layout that isn't known. `a.b` is `b` within `a`."
    )
    answer_column: str | None = Field(None, description="The column of the accepted answers.")
    source_column: str | None = Field(
        None, description='The column that names the documents with the evidence, or "" to read none.'
    )
    page_column: str | None = Field(
        None, description='The column of the evidence\'s pages, counted from 1, or "" to read none.'
    )
    quote_column: str | None = Field(None, description='The column that quotes the evidence, or "" for none.')
    group_columns: str | list[str] | None = Field(
        None, description="The columns that results are broken down by, in place of those that are found."
    )
    qrels: str | None = Field(
        None, description="A TREC or BEIR qrels file that gives each task's gold documents, by the task's id."
    )

    @property
    def groups(self) -> list[str] | None:
        given = self.group_columns
        return names_in(given.split(",") if isinstance(given, str) else given) if given is not None else None

    def named_columns(self) -> dict[str, str]:
        """Each column that the user has named, with the argument that names it."""
        arguments = (name for name in ColumnConfig.model_fields if name.endswith("_column"))
        named = {getattr(self, name): name for name in arguments if getattr(self, name)}
        return named | dict.fromkeys(self.groups or (), "group_columns")


@dataclass
class Reading:
    """What a format needs besides the row."""

    pool: Pool = field(default_factory=Pool)
    config: ColumnConfig = field(default_factory=lambda: ColumnConfig.parse({}))
    name: str = ""
    """The id for a row that has none."""
    earlier: list[Row] = field(default_factory=list)
    """Rows that a format has kept, because later ones build on them."""

    def draft(self, row: Row, needs: Sequence[Need], **known: Any) -> Draft:
        """`known` are fields of the draft that the format has read in its own way."""
        question = known.pop("question", None) or value_of(row, self.config.question_column, QUESTION)
        if question is None or question != question or not str(question).strip():
            raise Skip("the question is empty")
        if not isinstance(question, str):
            raise row.error(f"the question must be text, not {type(question).__name__}.")
        if question.strip(" :").lower() in ("total", "totals", "subtotal", "grand total"):
            raise Skip("it is a row of totals")
        level, task_id = row.get("difficulty", "level"), row.get(*_ID)
        if self.config.answer_column:
            known["answers"] = answers_in(value_of(row, self.config.answer_column), bars=not row.is_typed)
        fields = {
            "id": as_id(self.name if task_id is None else task_id),
            "answers": known["answers"] if "answers" in known else _answers(row),
            "difficulty": level.strip().lower() if isinstance(level, str) else "",
            "tags": self._tags(row),
            **known,
        }
        return Draft(question=question, needs=needs, where=row.where, **fields)

    def _tags(self, row: Row) -> dict[str, str]:
        given = self.config.groups
        values = {name: value_of(row, name) for name in given or ()}
        if given is None:
            values = {name: row.get(name) for name in _GROUPS if isinstance(_peek(row, name), str)}
        return {group_name(name): ", ".join(texts) for name, v in values.items() if (texts := texts_in(v))}


def value_of(row: Row, given: str | None, usual: Sequence[str] = ()) -> Any:
    """The value in the column that the user has named, or else in one of the `usual` ones."""
    if given is None:
        return row.get(*usual)
    if row.has(given) or "." not in given:
        return row.get(given) if given else None
    outer, *inner = given.split(".")
    value = row.get(outer)
    for key in inner:
        value = value.get(key) if isinstance(value, Mapping) else None
    return value


def numbered_values(row: Row, names: Sequence[str]) -> list[Any]:
    """The values of a sheet's columns such as "Source 1" and "Source 2"."""
    if row.is_typed:
        return []
    stems = ((key, column_key(key).rstrip(string.digits)) for key in row.data if key[-1:].isdigit())
    return [row.get(key) for key, stem in stems if stem in map(column_key, names)]


def group_name(column: str) -> str:
    return re.sub(r"[\s-]+", "_", column.strip().lower())


def _peek(row: Row, name: str) -> Any:
    return row.data[key] if (key := row.column(name)) else None


def _answers(row: Row) -> list[str]:
    """Those of every answer column. Beside "Expected answer", though, "Answer" is what some system said."""
    columns = [*_ALSO_RIGHT, *_EXPECTED] if row.has(*_EXPECTED) else ["answer", *_ALSO_RIGHT]
    values = [row.get(name) for name in columns if row.has(name)] or [row.get(*_LAST_RESORT)]
    values += numbered_values(row, columns)
    answers = [answer for value in values for answer in answers_in(value, bars=not row.is_typed)]
    return answers + names_in(row.get(*_ALIASES))


def has_column(columns: Sequence[str], name: str) -> bool:
    keys = set(map(column_key, columns))
    return column_key(name) in keys or column_key(name.partition(".")[0]) in keys
