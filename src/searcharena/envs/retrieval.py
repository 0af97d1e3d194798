"""What `context-1` and `search-rl` share: tasks over a corpus, a choice of reward, and the curriculum."""

import random
from abc import abstractmethod
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Self

from pydantic import Field

from searcharena.corpus.corpus import Corpus
from searcharena.envs.budget import Counter, token_counter
from searcharena.envs.evidence import judge
from searcharena.envs.rewards import RewardConfig, cited, strict_terms
from searcharena.envs.sources import SourceConfig, fingerprint, load_sources, with_difficulty
from searcharena.episode import Env, Episode, Score
from searcharena.steps import Fate, held, seen
from searcharena.task import DIFFICULTIES, Task


class RetrievalConfig(SourceConfig, RewardConfig):
    system_prompt: str | None = None
    tokenizer: str | None = None
    training_step: int | None = Field(None, ge=0)
    use_difficulty_schedule: bool = False
    difficulty_schedule_steps: int = Field(10000, ge=1)


class RetrievalEnv(Env):
    config: RetrievalConfig
    limit_argument = "max_examples"
    split_argument = "task_dataset_split"
    count_without_tokenizer: Callable[[str], int]

    @abstractmethod
    def task_source(self) -> str: ...

    @property
    @abstractmethod
    def budget(self) -> int:
        """The size of the context, in the units of `count`."""

    @cached_property
    def _loaded(self) -> tuple[list[Task], Corpus, Counter]:
        count = self._counter()
        return *load_sources(self.task_source(), self.config), count

    def _counter(self) -> Counter:
        return token_counter(name) if (name := self.config.tokenizer) else self.count_without_tokenizer

    def over(self, corpus: Corpus, tasks: Sequence[Task] = (), count: Counter | None = None) -> Self:
        """Use a corpus that is already open, and tasks that are in memory or none, in place of loading."""
        self._loaded = list(tasks), corpus, count or self._counter()
        return self

    @property
    def tasks(self) -> Sequence[Task]:
        return self._loaded[0]

    @property
    def corpus(self) -> Corpus:
        return self._loaded[1]

    @property
    def count(self) -> Counter:
        return self._loaded[2]

    @cached_property
    def fingerprints(self) -> dict[str, str]:
        return {"tasks": fingerprint(self.tasks), "corpus": self.corpus.fingerprint}

    @cached_property
    def _levels(self) -> dict[str, list[Task]]:
        """Tasks by difficulty, easiest first."""
        names = dict.fromkeys(task.difficulty for task in self.tasks)
        order = [*(name for name in DIFFICULTIES if name in names), *sorted(names.keys() - DIFFICULTIES)]
        return {name: with_difficulty(self.tasks, [name]) for name in order}

    def start(self, task: Task, *, training_step: int | None = None) -> Episode:
        step = self.config.training_step if training_step is None else training_step
        return super().start(task, training_step=step)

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
        return judge(episode.task.facts, cited(episode)).complete

    def diagnose(self, episode: Episode, solved: bool) -> list[Fate]:
        facts, steps = episode.task.facts, episode.steps
        read = {passage.chunk_id: passage for step in steps for passage in step.passages if passage.held}
        documents = {passage.doc_id for passage in seen(steps).values()}
        reached = {
            Fate.RIGHT if solved or not episode.task.answers else Fate.ANSWERED_WRONGLY: (
                judge(facts, cited(episode)).established
            ),
            Fate.NOT_CITED: judge(facts, held(steps).values()).established,
            Fate.PRUNED: judge(facts, read.values()).established,
            Fate.NOT_READ: tuple(any(place.doc_id in documents for place in fact.places) for fact in facts),
        }
        return [next((f for f in reached if reached[f][n]), Fate.NEVER_RETRIEVED) for n in range(len(facts))]

    def quotes(self, task: Task) -> list[str]:
        quotes = []
        for place in (fact.places[0] for fact in task.facts):
            document = self.corpus.document(place.doc_id)
            assert document is not None
            text = " … ".join(document.text[start:end] for start, end in place.spans) or document.text
            text = ": ".join(filter(None, [document.title, " ".join(text[:2000].split())]))
            quotes.append(text if len(text) <= 400 else text[:399] + "…")
        return quotes

    def settle(self, episode: Episode, metrics: dict[str, float], answer_terms: dict[str, float]) -> Score:
        """The score under the chosen reward. Both are metrics. Environments differ in `answer_terms`."""
        terms = {
            "f_beta": self.config.f_beta_weight * metrics["f_beta"],
            "trajectory_recall": self.config.trajectory_reward_weight * metrics["trajectory_recall"],
            **answer_terms,
            "prune_penalty": 0.0 - metrics["prune_penalty"],
            "turn_penalty": 0.0 - metrics["turn_penalty"],
        }
        strict = strict_terms(episode.task, cited(episode), bool(metrics["exact_match"]))
        metrics["default_reward"] = max(sum(terms.values()), 0.0)
        metrics["strict_reward"] = sum(strict.values())
        if self.config.reward == "strict":
            return Score(metrics["strict_reward"], metrics, strict)
        return Score(metrics["default_reward"], metrics, terms)
