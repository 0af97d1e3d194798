"""What the environments that take citations share: a choice of reward, and the diagnosis."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence

from searcharena.env import Curriculum
from searcharena.episode import Episode, Score
from searcharena.errors import UsageError
from searcharena.grading.citations import for_strict
from searcharena.grading.evidence import weigh
from searcharena.grading.rewards import EVIDENCE_METRICS, RewardConfig, cited, strict_terms
from searcharena.legend import Legend
from searcharena.steps import Fate, Step, held, seen
from searcharena.task import Task
from searcharena.toolkit.legends import corpus_legend
from searcharena.toolkit.retrieval_env import RetrievalEnv, RetrievalEnvConfig


class CorpusEnvConfig(RetrievalEnvConfig, RewardConfig):
    """The arguments that `context-1` and `search-rl` share."""


class CorpusEnv(RetrievalEnv):
    config: CorpusEnvConfig

    @property
    @abstractmethod
    def budget(self) -> int:
        """The size of the context, in the units of `count`."""

    @property
    @abstractmethod
    def answer_weights(self) -> Mapping[str, float]:
        """The most that each of the answer's terms can add to the default reward."""

    @abstractmethod
    def cited_ids(self, ending: Step) -> Sequence[str]:
        """The ids that the model cited, as it wrote them."""

    @property
    def curriculum(self) -> Curriculum:
        curriculum = super().curriculum
        return curriculum._replace(changes_with_step=True) if self.config.use_beta_schedule else curriculum

    @property
    def pays_outcome(self) -> bool:
        return self.config.reward == "outcome"

    def check_labels(self, task: Task) -> None:
        super().check_labels(task)
        if self.config.reward == "strict" and not task.facts:
            raise UsageError(
                f"reward='strict' pays for cited evidence, and the task {task.id!r} has no evidence labels "
                "for this corpus. Use reward='outcome', or give each task its sources."
            )
        if getattr(self.config, "cost_weight", 0) and self.config.reward == "default" and not task.answers:
            raise UsageError(
                f"With the default reward, cost_weight charges right answers, and the task {task.id!r} has "
                "none. Use reward='strict', under which citing every fact solves it."
            )

    def solved(self, episode: Episode, score: Score) -> bool:
        if episode.task.answers:
            return super().solved(episode, score)
        return weigh(episode.task.facts, cited(episode)).complete

    def is_perfect(self, score: Score) -> bool:
        return score.metrics.get("strict_reward", score.metrics["exact_match"]) >= 1 - 1e-9

    def rewards(self, score: Score) -> dict[str, float]:
        if "strict_reward" not in score.metrics:
            return {"outcome": score.reward}
        earned = {"default": score.metrics["default_reward"], "strict": score.metrics["strict_reward"]}
        return {**earned, "outcome": score.reward} if self.pays_outcome else earned

    @property
    def reward_range(self) -> tuple[float, float]:
        pays_default = self.config.reward == "default" and not self.lacks_evidence
        return 0.0, self._most_by_default if pays_default else 1.0

    @property
    def metric_ranges(self) -> Mapping[str, tuple[float, float | None]]:
        counts = dict.fromkeys(("turns", "mistakes", "beta", "tokens"), (0, None))
        penalties = dict.fromkeys(("prune_penalty", "turn_penalty"), (0, 0.5))
        return {**counts, **penalties, "default_reward": (0, self._most_by_default)}

    @property
    def _most_by_default(self) -> float:
        evidence = self.config.f_beta_weight + self.config.trajectory_reward_weight
        return round(evidence + sum(self.answer_weights.values()), 9)

    @property
    def legend(self) -> Legend:
        config = self.config.model_copy(update={"reward": "outcome"}) if self.lacks_evidence else self.config
        return corpus_legend(config, self.answer_weights)

    @property
    def stages(self) -> tuple[Fate, ...]:
        return tuple(Fate)

    def diagnose(self, episode: Episode, solved: bool) -> list[Fate]:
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

    def score_from(
        self, episode: Episode, metrics: dict[str, float], answer_terms: dict[str, float]
    ) -> Score:
        """The score under the chosen reward. Environments differ in `answer_terms`."""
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
        names = self.cited_ids(episode.ending) if episode.ending else []
        passages, invented = for_strict(names, cited(episode), episode.task.facts, episode.steps)
        strict = strict_terms(episode.task, passages, bool(metrics["exact_match"]), invented)
        metrics["default_reward"] = max(sum(terms.values()), 0.0)
        metrics["strict_reward"] = sum(strict.values())
        if self.pays_outcome:
            return Score(metrics["exact_match"], metrics, outcome)
        if self.config.reward == "strict":
            return Score(metrics["strict_reward"], metrics, strict)
        return Score(metrics["default_reward"], metrics, terms)
