"""The arguments that say how the rows of a task file are read."""

from typing import Literal

from pydantic import Field, field_validator

from searcharena.core.config import Config
from searcharena.tasks.cells import names_in, tolerance_in

AnswerKind = Literal["aliases", "set", "ordered", "yes_no", "text"]


class QuestionConfig(Config):
    question_column: str | None = Field(
        None, description="The column of the question, in a layout that isn't known. `a.b` is `b` within `a`."
    )
    answer_column: str | None = Field(None, description="The column of the accepted answers.")
    answer_kind: AnswerKind | None = Field(
        None,
        description="What a label means where its row doesn't say: any one of its items, all of them, all in "
        "order, a yes or no, or one piece of text.",
    )
    tolerance: float | str | None = Field(
        None,
        description="How far a figure may be from its label where its row doesn't say: an amount such as "
        "`0.5`, a share such as `1%`, or `rounding`. It doesn't apply to years.",
    )
    group_columns: str | list[str] | None = Field(
        None, description="The columns that results are broken down by, in place of those that are found."
    )

    @field_validator("tolerance")
    @classmethod
    def _is_a_tolerance(cls, value: float | str | None) -> float | str | None:
        if value is not None and tolerance_in(value) is None:
            raise ValueError('Give an amount such as 0.5, a share such as "1%", or "rounding".')
        return value

    @property
    def groups(self) -> list[str] | None:
        given = self.group_columns
        return names_in(given.split(",") if isinstance(given, str) else given) if given is not None else None


class ColumnConfig(QuestionConfig):
    source_column: str | None = Field(
        None, description='The column that names the documents with the evidence, or "" to read none.'
    )
    page_column: str | None = Field(
        None, description='The column of the evidence\'s pages, counted from 1, or "" to read none.'
    )
    quote_column: str | None = Field(None, description='The column that quotes the evidence, or "" for none.')
    qrels: str | None = Field(
        None, description="A TREC or BEIR qrels file that gives each task's gold documents, by the task's id."
    )
    min_relevance: float | None = Field(
        None,
        gt=0,
        description="The lowest grade in qrels that is needed. Lower grades above 0 are then neutral. By "
        "default every grade above 0 is needed.",
    )

    def named_columns(self) -> dict[str, str]:
        """Each column that the user has named, with the argument that names it."""
        arguments = (name for name in ColumnConfig.model_fields if name.endswith("_column"))
        named = {getattr(self, name): name for name in arguments if getattr(self, name)}
        return named | dict.fromkeys(self.groups or (), "group_columns")
