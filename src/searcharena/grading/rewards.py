"""The rewards of the two corpus environments, as functions of a task and a log."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import groupby
from typing import Literal

from pydantic import Field

from searcharena.core.config import Config
from searcharena.core.episode import Episode
from searcharena.core.steps import CUT_SHORT, Passage, Step, hold, seen
from searcharena.core.task import Task
from searcharena.grading.answer_kinds import is_earned, is_right
from searcharena.grading.answers import answer_f1
from searcharena.grading.evidence import Evidence, carries, weigh
from searcharena.grading.squad import squad_em, squad_f1

STRICT_EVIDENCE_WEIGHT = 0.4
PRUNE_TOOLS = ("prune_chunks", "prune")
EVIDENCE_METRICS = frozenset(
    {"f_beta", "recall", "precision", "trajectory_recall", "answer_found", "prune_accuracy", "beta"}
)
"""What a task without evidence labels doesn't have."""


class RewardConfig(Config):
    reward: Literal["default", "strict", "evidence", "outcome"] = Field(
        "default",
        description="Which reward is paid. Train with `strict`, which the weights and beta don't change. "
        "`evidence` is `strict` without the answer. "
        "`outcome` pays 1 for a right answer, and is what a task without evidence labels gets.",
    )
    beta: float = Field(
        4.0, gt=0, le=1000, description="How many times more `f_beta` cares for recall than for precision."
    )
    f_beta_weight: float = Field(0.7, ge=0, description="The weight of `f_beta` in the default reward.")
    trajectory_reward_weight: float = Field(
        0.3, ge=0, description="The weight of `trajectory_recall` in the default reward."
    )
    use_beta_schedule: bool = Field(False, description="Move beta with the training step.")
    beta_schedule_start: float = Field(4.0, gt=0, le=1000, description="Beta at the start of the schedule.")
    beta_schedule_end: float = Field(2.0, gt=0, le=1000, description="Beta at the end of the schedule.")
    beta_schedule_warmup_steps: int = Field(
        1000, ge=0, description="Training steps before beta starts to move."
    )
    beta_schedule_decay_steps: int = Field(10000, ge=1, description="Training steps over which beta moves.")

    def beta_at(self, training_step: int | None) -> float:
        if not self.use_beta_schedule:
            return self.beta
        progress = ((training_step or 0) - self.beta_schedule_warmup_steps) / self.beta_schedule_decay_steps
        fall = self.beta_schedule_start - self.beta_schedule_end
        return self.beta_schedule_start - fall * min(max(progress, 0.0), 1.0)


def cited(episode: Episode) -> list[Passage]:
    listed = seen(episode.steps)
    return [listed[chunk_id] for chunk_id in episode.ending.cited] if episode.ending else []


def answer_metrics(episode: Episode, answer: str) -> dict[str, float]:
    """`exact_match` is what the reward pays for: a logged verdict, or else the matcher's."""
    accepted, verdict = episode.task.answers, episode.ending.verdict if episode.ending else None
    matched = is_right(episode.task, answer)
    metrics = {
        "exact_match": float((bool(verdict.right) if verdict else matched) and is_earned(episode)),
        "answer_f1": answer_f1(answer, accepted),
        "squad_em": float(bool(answer) and squad_em(answer, accepted)),
        "squad_f1": squad_f1(answer, accepted),
    }
    if episode.env.config.judge or episode.env.config.grader:
        metrics["matched"] = float(matched)
    return metrics


def measure(
    episode: Episode,
    beta: float,
    *,
    judged: Iterable[Passage],
    support: Iterable[Passage],
    share: float = 1.0,
) -> dict[str, float]:
    """`f_beta` is of `judged`, and `answer_found` of `support`. A bundled question has a `share` of junk."""
    task, steps = episode.task, episode.steps
    answer = episode.ending.answer if episode.ending else None
    evidence = weigh(task.facts, judged, task.neutral)
    evidence = replace(evidence, junk=evidence.junk * share)
    turns_charged = episode.env.max_turns if episode.stop in CUT_SHORT else episode.turns
    return {
        "f_beta": evidence.f_beta(beta),
        "recall": evidence.recall,
        "precision": evidence.precision,
        "trajectory_recall": weigh(task.facts, episode.shown().values()).recall,
        "answer_found": float(answer_found(task, weigh(task.facts, support))),
        **answer_metrics(episode, answer or ""),
        "prune_accuracy": prune_accuracy(task, steps),
        "prune_penalty": prune_penalty(steps),
        "turn_penalty": turn_penalty(turns_charged, episode.env.max_turns),
        "turns": float(episode.turns),
        "mistakes": float(sum(step.error for step in steps)),
        "beta": beta,
    }


def answer_found(task: Task, evidence: Evidence) -> bool:
    bearing = [
        found for fact, found in zip(task.facts, evidence.established, strict=True) if fact.bears_answer
    ]
    return any(bearing) if bearing else evidence.complete


def strict_terms(
    task: Task, citations: Iterable[Passage], correct: bool, invented: int = 0, share: float = 1.0
) -> dict[str, float]:
    """The F1 of the citations, counted in facts, of which 60% waits for a right and fully cited answer.

    Counting facts, not the chunks that carry them, means that padding can't dilute junk. There is no
    turn penalty, because the turn that fetched a needed fact would then lower the reward. `invented` is
    the number of cited ids that were never shown, each of which is junk.
    """
    evidence = weigh(task.facts, citations, task.neutral)
    found = sum(evidence.established)
    f1 = 2 * found / (found + len(task.facts) + (evidence.junk + invented) * share) if found else 0.0
    solved = evidence.complete and (correct or not task.answers)
    return {"evidence": STRICT_EVIDENCE_WEIGHT * f1, "answer": (1 - STRICT_EVIDENCE_WEIGHT) * f1 * solved}


def prune_penalty(steps: Sequence[Step]) -> float:
    runs = (len(list(run)) for tool, run in groupby(step.tool for step in steps) if tool in PRUNE_TOOLS)
    return min(sum(max(length - 3, 0) for length in runs), 5) / 10


def turn_penalty(turns: int, max_turns: int) -> float:
    return max(turns / max_turns - 0.5, 0.0)


def prune_accuracy(task: Task, steps: Sequence[Step]) -> float:
    """The share of pruned chunks that carried no fact, or only one that the remaining chunks establish."""
    shown, right, total = seen(steps), 0, 0
    context: dict[str, Passage] = {}
    for step in steps:
        hold(context, step)
        if step.pruned and step.tool in PRUNE_TOOLS:
            kept = weigh(task.facts, context.values()).established
            lacking = [
                p for fact, found in zip(task.facts, kept, strict=True) if not found for p in fact.places
            ]
            right += sum(not any(carries(shown[c], place) for place in lacking) for c in step.pruned)
            total += len(step.pruned)
    return right / total if total else 1.0
