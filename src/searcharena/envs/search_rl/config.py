"""The arguments of `search-rl`."""

from typing import Self

from pydantic import Field, model_validator

from searcharena.contexts.handles import HandleConfig
from searcharena.envs.shared.config import CorpusEnvConfig
from searcharena.grading.cost import CostConfig, check_cost_applies
from searcharena.grading.rewards import RewardConfig


class SearchEnvConfig(CorpusEnvConfig, RewardConfig, HandleConfig, CostConfig):
    max_steps: int = Field(20, ge=1, description="The most calls in an episode.")
    max_context_tokens: int = Field(
        32768, ge=1, description="The size of the context. Without a tokenizer, a token is four characters."
    )
    answer_reward_weight: float = Field(
        1.0, ge=0, description="What a right answer with its evidence adds to the default reward."
    )
    soft_budget_threshold: float = Field(
        0.75, gt=0, le=1, description="From this share of the context, observations warn."
    )
    hard_budget_threshold: float = Field(
        0.95, gt=0, le=1, description="From this share of the context, only prune and answer work."
    )
    snippet_length: int = Field(200, ge=0, description="The length of a snippet, in characters.")
    deduplicate_searches: bool = Field(
        True, description="Leave out of a search the chunks that an earlier one listed."
    )

    @model_validator(mode="after")
    def _corpus_has_tasks(self) -> Self:
        if self.corpus and not (self.tasks or self.sources):
            raise ValueError("A corpus needs its tasks. Pass tasks too.")
        return self

    @model_validator(mode="after")
    def _cost_applies(self) -> Self:
        check_cost_applies(self.cost_weight, self.reward, "answer_reward_weight", self.answer_reward_weight)
        return self
