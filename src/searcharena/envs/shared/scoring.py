"""The choice of reward in an environment over a corpus, and the diagnosis of its episodes."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from statistics import fmean

from searcharena.core.context import READING_COSTS
from searcharena.core.episode import Episode, Score
from searcharena.core.errors import UsageError
from searcharena.core.steps import Fate, Passage
from searcharena.core.task import Task
from searcharena.grading.citations import invented
from searcharena.grading.cost import with_cost
from searcharena.grading.evidence import weigh
from searcharena.grading.rewards import EVIDENCE_METRICS, RewardConfig, cited, strict_terms
from searcharena.tasks.bundles import question_episodes


@dataclass(frozen=True)
class Scoring:
    config: RewardConfig
    answer_weights: Mapping[str, float] = field(default_factory=dict)
    """The most that each of the answer's terms can add to the default reward."""
    cost_weight: float = 0.0
    """It takes from the last of those terms."""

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
        counts = dict.fromkeys(("turns", "mistakes", "beta", "tokens", *READING_COSTS), (0, None))
        penalties = dict.fromkeys(("prune_penalty", "turn_penalty"), (0, 0.5))
        return {**counts, **penalties, "default_reward": (0, self._most_by_default)}

    def paid_on(self, tasks: Sequence[Task]) -> "Scoring":
        """Tasks that all lack evidence labels are paid for their outcome, whichever reward was chosen."""
        if tasks and not any(task.facts for task in tasks):
            return replace(self, config=self.config.model_copy(update={"reward": "outcome"}))
        return self

    def check_labels(self, tasks: Sequence[Task]) -> None:
        """Refuses tasks that lack what the chosen reward pays for."""
        unanswered = next((task.id for task in tasks if not task.answers), None)
        if self.pays_outcome and unanswered:
            raise UsageError(
                f"reward='outcome' pays for a right answer, and the task {unanswered!r} has none. "
                "Name the answers with answer_column, or use a reward that pays for evidence."
            )
        if self.config.reward in ("strict", "evidence") and tasks and not any(task.facts for task in tasks):
            raise UsageError(
                f"reward={self.config.reward!r} pays for cited evidence, and the task {tasks[0].id!r} has no "
                "evidence labels for this corpus, nor has any other. Use reward='outcome', or give "
                "each task its sources."
            )
        if self.cost_weight and self.config.reward == "default" and unanswered:
            raise UsageError(
                f"With the default reward, cost_weight charges right answers, and the task {unanswered!r} "
                "has none. Use reward='strict', under which citing every fact solves it."
            )

    def rewards(self, score: Score) -> dict[str, float]:
        """What each reward would pay, with any cost."""
        names = [name for name in ("default", "strict") if f"{name}_reward" in score.metrics]
        earned = {name: score.metrics[f"{name}_reward"] for name in names}
        return {**earned, self.config.reward if earned else "outcome": score.reward}

    def score(
        self,
        episode: Episode,
        metrics: dict[str, float],
        answer_terms: dict[str, float],
        names: Sequence[str],
        share: float = 1.0,
    ) -> Score:
        """The score under the chosen reward. `names` are the cited ids, as the model wrote them.

        A question of a bundle is charged its `share` of the junk and of the tokens.
        """
        right = metrics["exact_match"]

        def charged(terms: dict[str, float], answer_term: str = "answer") -> Score:
            earned = Score(max(sum(terms.values()), 0.0), {}, terms)
            return with_cost(episode, earned, self.cost_weight, answer_term, share)

        scores = {"outcome": charged({"answer": right})}
        if not episode.task.facts:
            known = {name: value for name, value in metrics.items() if name not in EVIDENCE_METRICS}
            return replace(scores["outcome"], metrics=known | scores["outcome"].metrics)
        never_shown = invented(names, episode.shown())
        scores["strict"] = charged(
            strict_terms(episode.task, cited(episode), bool(right), never_shown, share)
        )
        # As for a task that has no answer: the same F1, in full once every fact is cited.
        terms = strict_terms(episode.task, cited(episode), True, never_shown, share)
        scores["evidence"] = charged({"evidence": terms["evidence"], "complete": terms["answer"]}, "complete")
        if answer_terms:
            terms = {
                "f_beta": self.config.f_beta_weight * metrics["f_beta"],
                "trajectory_recall": self.config.trajectory_reward_weight * metrics["trajectory_recall"],
                **answer_terms,
                "prune_penalty": 0.0 - metrics["prune_penalty"],
                "turn_penalty": 0.0 - metrics["turn_penalty"],
            }
            scores["default"] = charged(terms, list(answer_terms)[-1])
        others = {f"{name}_reward": scores[name].reward for name in ("default", "strict") if name in scores}
        chosen = scores[self.config.reward]
        return replace(chosen, metrics=metrics | others | chosen.metrics)

    def solved(self, episode: Episode, score: Score) -> bool:
        """A right answer, with all its evidence where the reward pays for that."""
        if score.parts:
            return all(map(self.solved, question_episodes(episode), score.parts))
        task, metrics = episode.task, score.metrics
        if self.config.reward == "evidence" and task.facts:
            return weigh(task.facts, cited(episode)).complete
        if task.answers and metrics["exact_match"] < 1:
            return False
        if self.pays_outcome or not task.facts:
            return True
        if self.config.reward == "strict":
            return weigh(task.facts, cited(episode)).complete
        return metrics["recall"] == metrics["answer_found"] == 1


def mean_of(parts: Sequence[Score]) -> Score:
    """A bundle's score. A metric is the mean over the questions that have it."""
    metrics = dict.fromkeys(name for part in parts for name in part.metrics)
    terms = dict.fromkeys(name for part in parts for name in part.terms)
    return Score(
        fmean(part.reward for part in parts),
        {name: fmean(part.metrics[name] for part in parts if name in part.metrics) for name in metrics},
        {name: fmean(part.terms.get(name, 0.0) for part in parts) for name in terms},
        tuple(parts),
    )


def fates(episode: Episode, right: bool, citable: Iterable[Passage]) -> list[Fate]:
    """How far each needed fact got."""
    facts, steps = episode.task.facts, episode.steps
    shown = episode.shown()
    read = {p.chunk_id: p for step in steps for p in step.passages if p.held and p.chunk_id in shown}
    documents = {passage.doc_id for passage in shown.values()}
    reached = {
        Fate.RIGHT if right or not episode.task.answers else Fate.ANSWERED_WRONGLY: (
            weigh(facts, cited(episode)).established
        ),
        Fate.NOT_CITED: weigh(facts, citable).established,
        Fate.PRUNED: weigh(facts, read.values()).established,
        Fate.NOT_READ: tuple(any(place.doc_id in documents for place in fact.places) for fact in facts),
    }
    return [next((f for f in reached if reached[f][n]), Fate.NEVER_RETRIEVED) for n in range(len(facts))]
