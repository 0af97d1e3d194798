"""The rules for answers that were made elsewhere. Nothing is played here, so there are no tools."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Literal, Self

from pydantic import Field, model_validator

from searcharena.core.episode import Episode, Score
from searcharena.core.legend import Legend
from searcharena.core.steps import Fate, seen
from searcharena.core.tools import Tool
from searcharena.envs.shared import handed_in
from searcharena.envs.shared.config import CorpusEnvConfig
from searcharena.envs.shared.corpus_env import CorpusEnv
from searcharena.grading.evidence import weigh

_OF_THE_ANSWER: tuple[str, ...] = ("exact_match", "matched", "answer_f1", "squad_em", "squad_f1")
_OF_THE_EVIDENCE = ("recall", "precision", "strict_reward")
_MEANINGS = {
    "recall": "The share of the needed facts that the sources, or else the contexts, establish.",
    "precision": "The share of the sources, or else of the contexts, that carry a needed fact.",
    "trajectory_recall": "The share of the needed facts in the contexts, where sources are given too.",
}


class ElsewhereConfig(CorpusEnvConfig):
    reward: Literal["strict", "evidence", "outcome"] = Field("outcome", description="Which reward is paid.")
    has_answers: bool = Field(True, description="Whether the rows have a column of answers.")
    has_evidence: bool = Field(True, description="Whether any row has sources or contexts.")
    has_both: bool = Field(False, description="Whether any row has sources and contexts.")

    @model_validator(mode="after")
    def _the_rows_have_what_is_paid(self) -> Self:
        if self.reward != "outcome" and not self.has_evidence:
            raise ValueError(f"reward={self.reward!r} pays for evidence, and no row has sources or contexts.")
        if self.reward != "evidence" and not self.has_answers:
            raise ValueError(f"reward={self.reward!r} pays for answers, and the rows have none.")
        return self


class Elsewhere(CorpusEnv):
    name = "elsewhere"
    config: ElsewhereConfig
    config_type = ElsewhereConfig
    weighs_tasks_alike = True

    @property
    def max_turns(self) -> int:
        return 1

    def make_tools(self) -> Sequence[Tool]:
        return ()

    def score(self, episode: Episode) -> Score:
        config, score = self.config, super().score(episode)
        names = _OF_THE_ANSWER if config.has_answers else ()
        names += _OF_THE_EVIDENCE if config.has_evidence else ()
        metrics = {name: score.metrics[name] for name in names if name in score.metrics}
        if episode.task.facts and config.has_both:
            retrieved = episode.ending.data.get(handed_in.RETRIEVED, ()) if episode.ending else ()
            contexts = [passage for name, passage in seen(episode.steps).items() if name in retrieved]
            metrics["trajectory_recall"] = weigh(episode.task.facts, contexts).recall
        return replace(score, metrics=metrics)

    def solved(self, episode: Episode, score: Score) -> bool:
        return super().solved(episode, super().score(episode))

    def is_right(self, episode: Episode, score: Score) -> bool:
        """Rows with no answers are judged by their evidence alone."""
        return super().is_right(episode, score) if self.config.has_answers else True

    @property
    def legend(self) -> Legend:
        legend = super().legend
        return replace(legend, meanings={**legend.meanings, **_MEANINGS})

    @property
    def metric_ranges(self) -> Mapping[str, tuple[float, float | None]]:
        return {}

    @property
    def stages(self) -> tuple[Fate, ...]:
        return (Fate.NEVER_RETRIEVED, Fate.NOT_READ, Fate.NOT_CITED, Fate.ANSWERED_WRONGLY, Fate.RIGHT)

    def diagnose(self, episode: Episode, solved: bool) -> list[Fate]:
        return super().diagnose(episode, solved) if self.config.has_evidence else []
