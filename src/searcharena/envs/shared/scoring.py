"""The choice of reward in an environment over a corpus, and the diagnosis of its episodes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from searcharena.core.episode import Episode, Score
from searcharena.core.errors import UsageError
from searcharena.core.steps import Fate, held, seen
from searcharena.core.task import Task
from searcharena.grading.citations import for_strict
from searcharena.grading.evidence import weigh
from searcharena.grading.rewards import EVIDENCE_METRICS, RewardConfig, cited, strict_terms


@dataclass(frozen=True)
class Scoring:
    config: RewardConfig
    answer_weights: Mapping[str, float] = field(default_factory=dict)
    """The most that each of the answer's terms can add to the default reward."""
    cost_weight: float = 0.0

    @property
    def pays_outcome(self) -> bool:
        """Whether only the answer earns reward, even on a task that has evidence labels."""
        return self.config.reward == "outcome"

    @property
    def most(self) -> float:
        return self._most_by_default if self.config.reward == "default" else 1.0

    @property
    def _most_by_default(self) -> float:
        evidence = self.config.f_beta_weight + self.config.trajectory_reward_weight
        return round(evidence + sum(self.answer_weights.values()), 9)

    @property
    def metric_ranges(self) -> Mapping[str, tuple[float, float | None]]:
        counts = dict.fromkeys(("turns", "mistakes", "beta", "tokens"), (0, None))
        penalties = dict.fromkeys(("prune_penalty", "turn_penalty"), (0, 0.5))
        return {**counts, **penalties, "default_reward": (0, self._most_by_default)}

    def paid_on(self, tasks: Sequence[Task]) -> "Scoring":
        """Tasks that all lack evidence labels are paid for their outcome, whichever reward was chosen."""
        if tasks and not any(task.facts for task in tasks):
            return replace(self, config=self.config.model_copy(update={"reward": "outcome"}))
        return self

    def check_labels(self, task: Task) -> None:
        """Refuses a task that lacks what the chosen reward pays for."""
        if self.pays_outcome and not task.answers:
            raise UsageError(
                f"reward='outcome' pays for a right answer, and the task {task.id!r} has none. "
                "Name the answers with answer_column, or use a reward that pays for evidence."
            )
        if self.config.reward == "strict" and not task.facts:
            raise UsageError(
                f"reward='strict' pays for cited evidence, and the task {task.id!r} has no evidence labels "
                "for this corpus. Use reward='outcome', or give each task its sources."
            )
        if self.cost_weight and self.config.reward == "default" and not task.answers:
            raise UsageError(
                f"With the default reward, cost_weight charges right answers, and the task {task.id!r} has "
                "none. Use reward='strict', under which citing every fact solves it."
            )

    def rewards(self, score: Score) -> dict[str, float]:
        if "strict_reward" not in score.metrics:
            return {"outcome": score.reward}
        earned = {"default": score.metrics["default_reward"], "strict": score.metrics["strict_reward"]}
        return {**earned, "outcome": score.reward} if self.pays_outcome else earned

    def score(
        self,
        episode: Episode,
        metrics: dict[str, float],
        answer_terms: dict[str, float],
        names: Sequence[str],
    ) -> Score:
        """The score under the chosen reward. `names` are the cited ids, as the model wrote them."""
        self.check_labels(episode.task)
        outcome = {"answer": metrics["exact_match"]}
        if not episode.task.facts:
            known = {name: value for name, value in metrics.items() if name not in EVIDENCE_METRICS}
            return Score(metrics["exact_match"], known, outcome)
        terms = {
            "f_beta": self.config.f_beta_weight * metrics["f_beta"],
            "trajectory_recall": self.config.trajectory_reward_weight * metrics["trajectory_recall"],
            **answer_terms,
            "prune_penalty": 0.0 - metrics["prune_penalty"],
            "turn_penalty": 0.0 - metrics["turn_penalty"],
        }
        passages, invented = for_strict(names, cited(episode), episode.task.facts, episode.steps)
        strict = strict_terms(episode.task, passages, bool(metrics["exact_match"]), invented)
        metrics["default_reward"] = max(sum(terms.values()), 0.0)
        metrics["strict_reward"] = sum(strict.values())
        if self.pays_outcome:
            return Score(metrics["exact_match"], metrics, outcome)
        if self.config.reward == "strict":
            return Score(metrics["strict_reward"], metrics, strict)
        return Score(metrics["default_reward"], metrics, terms)


def fates(episode: Episode, solved: bool) -> list[Fate]:
    """How far each needed fact got."""
    facts, steps = episode.task.facts, episode.steps
    read = {passage.chunk_id: passage for step in steps for passage in step.passages if passage.held}
    documents = {passage.doc_id for passage in seen(steps).values()}
    reached = {
        Fate.RIGHT if solved or not episode.task.answers else Fate.ANSWERED_WRONGLY: (
            weigh(facts, cited(episode)).established
        ),
        Fate.NOT_CITED: weigh(facts, held(steps).values()).established,
        Fate.PRUNED: weigh(facts, read.values()).established,
        Fate.NOT_READ: tuple(any(place.doc_id in documents for place in fact.places) for fact in facts),
    }
    return [next((f for f in reached if reached[f][n]), Fate.NEVER_RETRIEVED) for n in range(len(facts))]
