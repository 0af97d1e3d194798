"""The arguments that every environment over a corpus takes."""

from typing import Literal

from pydantic import Field

from searcharena.grading.config import GraderConfig
from searcharena.tasks.mixes import MixConfig


class CorpusEnvConfig(MixConfig, GraderConfig):
    system_prompt: str | None = Field(None, description="Replaces the built-in system prompt.")
    tokenizer: str | None = Field(
        None,
        description="Counts the context in this tokenizer's tokens: a hub id, a `tokenizer.json` or its "
        "folder.",
    )
    training_step: int | None = Field(
        None, ge=0, description="The step at which the schedules stand, or from which a trainer counts on."
    )
    use_difficulty_schedule: bool = Field(
        False, description="Draw easy tasks first and hard ones later. Every level keeps a small share."
    )
    difficulty_schedule_steps: int = Field(
        10000, ge=1, description="Training steps over which draws move from easy to hard."
    )


class OwnCorpusEnvConfig(CorpusEnvConfig):
    reward: Literal["strict", "outcome"] = Field("strict", description="Which reward is paid.")
