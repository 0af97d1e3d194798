"""The arguments of `context-1`."""

from typing import Literal, Self

from pydantic import Field, model_validator

from searcharena.envs.shared.corpus_env import CorpusEnvConfig
from searcharena.envs.shared.handles import HandleConfig
from searcharena.grading.cost import CostConfig, check_cost_applies
from searcharena.grading.rewards import RewardConfig
from searcharena.tasks.bootstrap import BootstrapConfig


class Context1Config(CorpusEnvConfig, RewardConfig, BootstrapConfig, HandleConfig, CostConfig):
    max_examples: int = Field(
        100, ge=-1, description="Take the first so many tasks, or -1 for all. `-n` sets it."
    )
    token_budget_chars: int = Field(
        12000, ge=1, description="The size of the context in characters, where no tokenizer is named."
    )
    token_budget: int = Field(
        32768, ge=1, description="The size of the context in tokens, where a tokenizer is named."
    )
    max_search_results: int = Field(
        8, ge=1, description="The default and the cap of `k`, in searches and greps."
    )
    max_read_chars: int = Field(2400, ge=1, description="How much of a document one read gives.")
    max_turns: int = Field(24, ge=1, description="The most assistant messages in an episode.")
    evidence: Literal["retained", "submitted"] = Field(
        "retained", description="Which chunks `f_beta` judges: those held at the end, or those cited."
    )
    answer_found_weight: float = Field(
        1.0, ge=0, description="The weight of `answer_found` in the default reward."
    )
    exact_match_weight: float = Field(
        0.1, ge=0, description="What a right answer with its evidence adds to the default reward."
    )

    @model_validator(mode="after")
    def _one_budget(self) -> Self:
        idle = "token_budget_chars" if self.tokenizer else "token_budget"
        if getattr(self, idle) != type(self).model_fields[idle].default:
            raise ValueError(
                f"{idle} would have no effect. The budget is token_budget with a tokenizer, "
                "and token_budget_chars without one."
            )
        return self

    @model_validator(mode="after")
    def _cost_applies(self) -> Self:
        check_cost_applies(self, "exact_match_weight")
        return self
