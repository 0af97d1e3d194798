"""The arguments of `context-1`."""

from typing import Literal, Self

from pydantic import Field, model_validator

from searcharena.contexts.choose import ContextConfig
from searcharena.envs.context_1.reader import ReaderConfig
from searcharena.envs.shared.config import CorpusEnvConfig
from searcharena.grading.cost import CostConfig, check_cost_applies
from searcharena.grading.rewards import RewardConfig
from searcharena.tasks.bootstrap import BootstrapConfig

TURNS = 24
TURNS_FOR_A_FURTHER_QUESTION = 12


class Context1Config(CorpusEnvConfig, RewardConfig, BootstrapConfig, ContextConfig, ReaderConfig, CostConfig):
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
    max_turns: int | None = Field(
        None,
        ge=1,
        description=f"The most assistant messages in an episode. The default is {TURNS}, and "
        f"{TURNS_FOR_A_FURTHER_QUESTION} more for each further question of a bundle.",
    )
    bundle: int = Field(1, ge=1, le=1000, description="Ask so many questions in each episode.")
    evidence: Literal["retained", "submitted"] = Field(
        "retained",
        description="Which chunks `f_beta` judges: those that the agent chose to keep, by pruning or "
        "curating, or those cited. Under a policy that offers no such choice, it is those cited.",
    )
    answer_found_weight: float = Field(
        1.0, ge=0, description="The weight of `answer_found` in the default reward."
    )
    exact_match_weight: float = Field(
        0.1, ge=0, description="What a right answer with its evidence adds to the default reward."
    )

    @model_validator(mode="after")
    def _turns_grow_with_the_bundle(self) -> Self:
        if self.max_turns is None:  # the config is frozen, and a run must store the number
            vars(self)["max_turns"] = TURNS + TURNS_FOR_A_FURTHER_QUESTION * (self.bundle - 1)
        return self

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
        check_cost_applies(self.cost_weight, self.reward, "exact_match_weight", self.exact_match_weight)
        return self
