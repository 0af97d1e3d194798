"""Reads the columns that most layouts share, and holds what a format needs besides the row."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from searcharena.documents.tables import as_id
from searcharena.files.rows import Row
from searcharena.tasks import columns
from searcharena.tasks.answer_key import read_answer_key
from searcharena.tasks.cells import names_in, texts_in
from searcharena.tasks.columns import group_name, peek, value_of
from searcharena.tasks.config import ColumnConfig
from searcharena.tasks.draft import Draft, Need, Pool, Skip


@dataclass
class RowReader:
    pool: Pool
    config: ColumnConfig
    wants_evidence: bool = True
    earlier: list[Row] = field(default_factory=list)
    """Rows that a format has kept, because later ones build on them."""

    def draft(
        self,
        row: Row,
        needs: Sequence[Need],
        *,
        question: Any = None,
        answers: Sequence[str] | None = None,
        guess_kind: bool = False,
        **known: Any,
    ) -> Draft:
        """The keywords are what the format has read in its own way. `known` are fields of the draft.

        `guess_kind` is for rows whose layout doesn't say what a label with several items means.
        """
        question = _checked(question or value_of(row, self.config.question_column, columns.QUESTION))
        key = read_answer_key(row, question, self.config, answers, guess_kind)
        level, tags = row.get("difficulty", "level"), self._tags(row)
        labels = {**known.pop("labels", {}), **key.labels}
        if subanswers := names_in(row.get(*columns.SUBANSWERS)):
            labels["subanswers"], tags["subanswers"] = subanswers, str(len(subanswers))
        fields = {
            "id": "" if (task_id := row.get(*columns.ID)) is None else as_id(task_id),
            "difficulty": level.strip().lower() if isinstance(level, str) else "",
            **known,
        }
        return Draft(
            question=question,
            answers=key.answers,
            needs=needs,
            where=row.where,
            labels=labels,
            tags=tags,
            placeholder=key.placeholder,
            doubt=key.doubt,
            **fields,
        )

    def _tags(self, row: Row) -> dict[str, str]:
        given = self.config.groups
        values = {name: value_of(row, name) for name in given or ()}
        if given is None:
            values = {name: row.get(name) for name in columns.GROUPS if isinstance(peek(row, name), str)}
        return {group_name(name): ", ".join(texts) for name, v in values.items() if (texts := texts_in(v))}


def _checked(question: Any) -> str:
    if question is None or question != question or not str(question).strip():
        raise Skip("the question is empty")
    if not isinstance(question, str):
        raise TypeError(f"the question must be text, not {type(question).__name__}")
    if question.strip(" :").lower() in ("total", "totals", "subtotal", "grand total"):
        raise Skip("it is a row of totals")
    return question
