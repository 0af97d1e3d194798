"""The arguments of `graphwalks`."""

import re
import sys
from typing import Any, Literal

from pydantic import Field, field_validator

from searcharena.core.config import Config

HUB_ID = "openai/graphwalks"

_FILTER = re.compile(r"(>=|<=|==|>|<) *([0-9]{1,15})|([0-9]{1,15}) *- *([0-9]{1,15})")


class GraphWalksConfig(Config):
    tasks: str = Field(HUB_ID, description="A hub id, a local copy, a file of rows, or `builtin:graphwalks`.")
    split: str = Field("train", description="The split of the data set.")
    scoring: Literal["exact", "f1"] = Field("exact", description="Which metric is the reward.")
    prompt_chars_filter: str | None = Field(
        None,
        description="Keep prompts of these lengths: `>N`, `<N`, `>=N`, `<=N`, `==N`, or the inclusive "
        "range `A-B`.",
    )
    problem_type: Literal["parents", "bfs"] | None = Field(
        None, description="Keep only problems of this type."
    )
    shuffle: bool = Field(False, description="Shuffle the tasks.")
    seed: int | None = Field(
        None, description="Seeds the shuffle. None is 0, so that every process gets the same order."
    )
    num_examples: int = Field(
        -1,
        ge=-1,
        description="Take so many tasks after the filters and the shuffle, or -1 for all. `-n` sets it.",
    )

    @field_validator("scoring", "problem_type", mode="before")
    @classmethod
    def _any_case(cls, value: Any) -> Any:
        return value.strip().lower() if isinstance(value, str) else value

    @field_validator("prompt_chars_filter", mode="before")
    @classmethod
    def _readable(cls, value: Any) -> Any:
        if value is not None:
            lengths(str(value))
        return value


def lengths(text: str) -> range:
    """The lengths that a `prompt_chars_filter` lets through."""
    if not (found := _FILTER.fullmatch(text.strip())):
        raise ValueError(f"can't read {text[:60]!r}. Write >N, <N, >=N, <=N, ==N or A-B, in plain digits.")
    if found[3]:
        if int(found[3]) > int(found[4]):
            raise ValueError(f"the range {text!r} runs backwards.")
        return range(int(found[3]), int(found[4]) + 1)
    n, top = int(found[2]), sys.maxsize
    bounds = {">": (n + 1, top), ">=": (n, top), "<": (0, n), "<=": (0, n + 1), "==": (n, n + 1)}
    return range(*bounds[found[1]])
