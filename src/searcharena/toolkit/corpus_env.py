"""What the environments over a corpus share: tasks over a corpus, a choice of reward, and the curriculum."""

import random
from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import Any, NamedTuple, Self

from pydantic import Field

from searcharena.env import Curriculum, Env
from searcharena.episode import Episode, Score
from searcharena.errors import UsageError
from searcharena.grading.citations import for_strict
from searcharena.grading.evidence import weigh
from searcharena.grading.rewards import RewardConfig, cited, strict_terms
from searcharena.legend import Legend
from searcharena.retrieval.choose import open_retriever
from searcharena.retrieval.corpus import Corpus
from searcharena.retrieval.retriever import Retriever
from searcharena.steps import Fate, Step, held, seen
from searcharena.task import DIFFICULTIES, Task, fingerprint, with_difficulty
from searcharena.tasks.sources import SourceConfig, load_sources
from searcharena.toolkit.budget import Counter, token_counter
from searcharena.toolkit.graded import GradedEnv, GraderConfig
from searcharena.toolkit.legends import corpus_legend


class CorpusEnvConfig(SourceConfig, RewardConfig, GraderConfig):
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


class Sources(NamedTuple):
    tasks: list[Task]
    corpus: Corpus | None
    """None where the user's own retriever takes its place."""


class CorpusEnv(GradedEnv):
    config: CorpusEnvConfig
    limit_argument = "max_examples"
    split_argument = "task_dataset_split"
    count_without_tokenizer: Callable[[str], int]

    @abstractmethod
    def task_source(self) -> str: ...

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

    @cached_property
    def _sources(self) -> Sources:
        return Sources(*load_sources(self.task_source(), self.config))

    def over(self, corpus: Corpus | None, tasks: Sequence[Task] = ()) -> Self:
        """Use a corpus that is already open, and tasks that are in memory or none, in place of loading."""
        self._sources = Sources(list(tasks), corpus)
        return self

    def prepare(self) -> None:
        _ = self.count
        super().prepare()
        _ = self.retriever

    @property
    def tasks(self) -> Sequence[Task]:
        return self._sources.tasks

    @property
    def has_corpus(self) -> bool:
        return not self.config.has_own_retriever or self._sources.corpus is not None

    @property
    def corpus(self) -> Corpus:
        if self._sources.corpus is None:
            raise UsageError("This environment has a retriever and no corpus. Pass corpus too.")
        return self._sources.corpus

    @cached_property
    def retriever(self) -> Retriever:
        return self._sources.corpus or open_retriever(self.config, None)

    @cached_property
    def count(self) -> Counter:
        return token_counter(name) if (name := self.config.tokenizer) else self.count_without_tokenizer

    @cached_property
    def fingerprints(self) -> dict[str, str]:
        corpus = {"corpus": self.corpus.fingerprint} if self.has_corpus else {}
        return {"tasks": fingerprint(self.tasks), **corpus}

    @property
    def waits_on_io(self) -> bool:
        config = self.config
        return bool(config.has_own_retriever or config.embedding_base_url or config.chroma or self.grader)

    def for_workers(self) -> tuple[Path | None, Callable[[Path | None], Env]]:
        """Workers get the index, and need neither the source files nor the tokenizer's."""
        if (chroma := self.config.chroma) and chroma != "cloud" and "://" not in chroma:
            raise UsageError("Ray workers can't share a Chroma folder. Give chroma a server's address.")
        config = self.config.model_copy(
            update={"corpus": None, "tasks": self.config.tasks and str(self.config.tasks)}
        )
        corpus = self._sources.corpus
        make = partial(_over_index, type(self), config, corpus.retrieval if corpus else {}, self.count)
        return corpus.path if corpus else None, make

    def __getstate__(self) -> dict[str, Any]:
        """A copy keeps the loaded tasks, and opens the same index."""
        loaded = {"_sources": self._sources} if "_sources" in vars(self) else {}
        return {**super().__getstate__(), **loaded}

    @property
    def curriculum(self) -> Curriculum:
        config = self.config
        changes = config.use_beta_schedule or config.use_difficulty_schedule
        return Curriculum(config.training_step, changes, config.use_difficulty_schedule)

    @cached_property
    def _levels(self) -> dict[str, list[Task]]:
        """Tasks by difficulty, easiest first."""
        names = dict.fromkeys(task.difficulty for task in self.tasks)
        order = [*(name for name in DIFFICULTIES if name in names), *sorted(names.keys() - DIFFICULTIES)]
        return {name: with_difficulty(self.tasks, [name]) for name in order}

    def sample(self, seed: int, *, training_step: int | None = None, difficulty: str | None = None) -> Task:
        """The task for a seed. On the difficulty schedule, draws move from easy to hard with the step."""
        draw = random.Random(f"task {seed}")
        if difficulty:
            return draw.choice(self._levels.get(difficulty) or with_difficulty(self.tasks, difficulty))
        if not self.config.use_difficulty_schedule:
            return draw.choice(self.tasks)
        step = self.config.training_step if training_step is None else training_step
        levels = list(self._levels.values())
        focus = min((step or 0) / self.config.difficulty_schedule_steps, 1.0) * (len(levels) - 1)
        # Every level keeps a small share, so that nothing is forgotten.
        weights = [max(1 - abs(level - focus), 0.1) for level in range(len(levels))]
        return draw.choice(draw.choices(levels, weights)[0])

    def solved(self, episode: Episode, score: Score) -> bool:
        if episode.task.answers:
            return super().solved(episode, score)
        return weigh(episode.task.facts, cited(episode)).complete

    def is_perfect(self, score: Score) -> bool:
        return score.metrics["strict_reward"] >= 1 - 1e-9

    def rewards(self, score: Score) -> dict[str, float]:
        return {"default": score.metrics["default_reward"], "strict": score.metrics["strict_reward"]}

    @property
    def reward_range(self) -> tuple[float, float]:
        return 0.0, self._most_by_default if self.config.reward == "default" else 1.0

    @property
    def metric_ranges(self) -> Mapping[str, tuple[float, float | None]]:
        counts = dict.fromkeys(("turns", "mistakes", "beta"), (0, None))
        penalties = dict.fromkeys(("prune_penalty", "turn_penalty"), (0, 0.5))
        return {**counts, **penalties, "default_reward": (0, self._most_by_default)}

    @property
    def _most_by_default(self) -> float:
        evidence = self.config.f_beta_weight + self.config.trajectory_reward_weight
        return round(evidence + sum(self.answer_weights.values()), 9)

    @property
    def legend(self) -> Legend:
        return corpus_legend(self.config, self.answer_weights)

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

    def quotes(self, task: Task) -> list[str]:
        quotes = []
        for place in (fact.places[0] for fact in task.facts):
            if not (document := self.has_corpus and self.corpus.document(place.doc_id)):
                quotes.append(place.doc_id)
                continue
            text = " … ".join(document.text[start:end] for start, end in place.spans) or document.text
            text = ": ".join(filter(None, [document.title, " ".join(text[:2000].split())]))
            quotes.append(text if len(text) <= 400 else text[:399] + "…")
        return quotes

    def score_from(
        self, episode: Episode, metrics: dict[str, float], answer_terms: dict[str, float]
    ) -> Score:
        """The score under the chosen reward. Both are metrics. Environments differ in `answer_terms`."""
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
        if self.config.reward == "strict":
            return Score(metrics["strict_reward"], metrics, strict)
        return Score(metrics["default_reward"], metrics, terms)


def _over_index(
    kind: type[CorpusEnv],
    config: CorpusEnvConfig,
    retrieval: Mapping[str, Any],
    count: Counter,
    folder: Path | None,
) -> Env:
    env = kind(config).over(Corpus(folder, retrieval) if folder else None)
    env.count = count
    return env
