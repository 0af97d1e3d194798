"""The arguments of `search-r1`."""

from typing import Literal, Self

from pydantic import Field, model_validator

from searcharena.envs.shared.config import CorpusEnvConfig
from searcharena.grading.cost import CostConfig


class SearchR1Config(CorpusEnvConfig, CostConfig):
    reward: Literal["outcome"] = Field("outcome", description="A right answer earns 1, and any other 0.")
    system_prompt: str | None = Field(
        None, description="Replaces the instructions, which stand before the question in one user message."
    )
    use_row_prompt: bool = Field(
        False, description="Send each row's own `prompt` as it stands, as Search-R1's checkpoints saw it."
    )
    max_turns: int = Field(
        3,
        ge=1,
        description="The most turns in an episode. The last can only answer, so 3 allows two searches.",
    )
    top_k: int = Field(3, ge=1, le=100, description="The passages that a search gives.")
    max_result_tokens: int = Field(
        500, ge=1, description="Where a result is cut off. Without a tokenizer, a token is a word."
    )

    @model_validator(mode="after")
    def _agree(self) -> Self:
        if self.corpus and not (self.tasks or self.sources):
            raise ValueError("A corpus needs its tasks. Pass tasks too.")
        if self.use_row_prompt and self.system_prompt:
            raise ValueError("Give either use_row_prompt or system_prompt, not both.")
        return self
