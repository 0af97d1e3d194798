"""An environment over a corpus or a retriever. Its sources, its grader and its scoring are members."""

import logging
import random
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import Any, ClassVar, Literal, Self

from pydantic import Field

from searcharena.common.retries import blaming_the_query
from searcharena.contexts.handles import FULL_IDS
from searcharena.core.config import Config
from searcharena.core.env import Curriculum, Env
from searcharena.core.episode import Episode, Score
from searcharena.core.errors import UsageError
from searcharena.core.legend import Legend
from searcharena.core.steps import Fate, Step, Stop, Verdict, held
from searcharena.core.task import Task, fingerprint, with_difficulty
from searcharena.corpus.scopes import Scope
from searcharena.documents.document import Hit
from searcharena.envs.shared.budget import Counter, show, token_counter
from searcharena.envs.shared.cached import cached_corpus
from searcharena.envs.shared.curriculum import by_difficulty, draw_on_schedule
from searcharena.envs.shared.legends import corpus_legend
from searcharena.envs.shared.quotes import quote
from searcharena.envs.shared.scoring import Scoring, fates
from searcharena.grading.citations import resolve
from searcharena.grading.config import AnswerGrading, GraderConfig
from searcharena.grading.rewards import RewardConfig, cited, measure
from searcharena.retrieval.choose import open_retriever
from searcharena.retrieval.corpus import Corpus
from searcharena.retrieval.retriever import Retriever
from searcharena.tasks.bundles import is_bundle, questions_of, split_answers
from searcharena.tasks.sources import SourceConfig, Sources, load_sources

log = logging.getLogger(__name__)


class CorpusEnvConfig(SourceConfig, GraderConfig):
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


class OwnCorpusEnvConfig(CorpusEnvConfig):
    reward: Literal["strict", "outcome"] = Field("strict", description="Which reward is paid.")


class CorpusEnv(Env):
    """A subclass must give `max_turns` and `make_tools`. Unless it gives `score`, it pays `strict`."""

    config: CorpusEnvConfig
    config_type: ClassVar[type[Config]] = OwnCorpusEnvConfig
    reward_arguments = frozenset({"reward"})
    limit_argument = "max_examples"
    split_argument = "task_dataset_split"
    count_without_tokenizer: Callable[[str], int] = staticmethod(len)

    @property
    def bundle(self) -> int:
        """How many questions make one task."""
        return 1

    # What a user's tools are built from.

    def show(self, episode: Episode, hits: Sequence[Hit]) -> Step:
        """The result that shows some chunks. They are held from then on, and can be cited."""
        costed = [(hit, self.count(hit.text)) for hit in hits]
        return show(costed, held(episode.steps), "" if hits else "Nothing was found.")

    def submit(self, episode: Episode, answer: str, ids: Sequence[str]) -> Step:
        """The step that ends an episode with an answer, and cites chunks or documents that were shown."""
        chunks, _ = resolve(ids, episode.shown())
        return Step(
            "Submitted.", stop=Stop.SUBMITTED, answer=answer, cited=chunks, data={FULL_IDS: list(ids)}
        )

    def score(self, episode: Episode) -> Score:
        citations = cited(episode)
        metrics = measure(episode, 1.0, judged=citations, support=citations)
        names = episode.ending.data.get(FULL_IDS, ()) if episode.ending else ()
        return self.scoring.score(episode, metrics, {}, names)

    # Its members.

    @property
    def scoring(self) -> Scoring:
        return Scoring(RewardConfig.parse(self.config.model_dump(include={"reward"})))

    def task_source(self) -> str:
        if not self.config.tasks:
            raise UsageError(f"{self.name} needs its tasks. Pass --tasks, such as builtin:email.")
        return self.config.tasks

    @cached_property
    def sources(self) -> Sources:
        sources = load_sources(self.task_source(), self.config, self.scoring.pays_outcome, self.bundle)
        self.scoring.check_labels([question for task in sources.tasks for question in questions_of(task)])
        return sources

    @cached_property
    def grading(self) -> AnswerGrading:
        return AnswerGrading(self.config)

    def grade(self, task: Task, answer: str) -> Verdict | None:
        if not is_bundle(task):
            return self.grading.verdict(task, answer)
        questions = questions_of(task)
        parts = tuple(map(self.grading.verdict, questions, split_answers(answer, len(questions))))
        if not (given := [part for part in parts if part]):
            return None
        right, unreadable = all(part.right for part in given), any(part.unreadable for part in given)
        return Verdict(right, grader=given[0].grader, unreadable=unreadable, parts=parts)

    def verdict_stands(self, verdict: Verdict) -> bool:
        return self.grading.stands(verdict)

    @property
    def skipped(self) -> Sequence[Mapping[str, str]]:
        return self.sources.skipped

    def over(self, corpus: Corpus | None, tasks: Sequence[Task] = ()) -> Self:
        """Use a corpus that is already open, and tasks that are in memory or none, in place of loading."""
        self.sources = Sources(list(tasks), corpus)
        return self

    def use_stored_tasks(self, tasks: Sequence[Task]) -> None:
        self.scoring.check_labels([question for task in tasks for question in questions_of(task)])
        self.over(None, tasks)

    def go_on_with(self, tasks: Sequence[Task], fingerprints: Mapping[str, str]) -> None:
        corpus = None
        if "corpus" in fingerprints:
            corpus = cached_corpus(fingerprints["corpus"], self.config) or self.corpus
        self.over(corpus, tasks)

    def for_training(self) -> Self:
        """The default reward pays for a wrong answer, so it is trained on only if the user asks for it."""
        given = self.config.model_fields_set
        if given & self.reward_arguments - {"cost_weight"} or self.scoring.config.reward != "default":
            return self
        if not any(task.facts for task in self.tasks):
            return self
        log.info("Training pays reward='strict'. Pass reward='default' for the retrieval reward.")
        strict = type(self)(self.config.model_copy(update={"reward": "strict"}))
        strict.sources = self.sources
        return strict

    def prepare(self) -> None:
        _ = self._counter, self.grading, self.tasks, self.retriever

    @property
    def tasks(self) -> Sequence[Task]:
        return self.sources.tasks

    @property
    def has_corpus(self) -> bool:
        return not self.config.has_own_retriever or self.sources.corpus is not None

    @property
    def has_files(self) -> bool:
        return self.sources.corpus is not None and self.sources.corpus.has_files

    @property
    def corpus(self) -> Corpus:
        if self.sources.corpus is None:
            raise UsageError("This environment has a retriever and no corpus. Pass corpus too.")
        return self.sources.corpus

    @cached_property
    def retriever(self) -> Retriever:
        return self.sources.corpus or open_retriever(self.config, None)

    def search(
        self, task: Task, query: str, k: int, exclude: Collection[str] = (), within: Scope | None = None
    ) -> list[Hit]:
        copy = self.own_copy(task)
        left_out = {*exclude, *copy} if copy else exclude
        search = partial(self.retriever.search, query, k, exclude=left_out, within=within)
        return blaming_the_query(search, lambda neutral: self.retriever.search(neutral, 1))

    def own_copy(self, task: Task) -> list[str]:
        """The chunks of a document that is the question itself, under its id, as in BEIR's ArguAna."""
        if is_bundle(task):
            return [chunk_id for question in questions_of(task) for chunk_id in self.own_copy(question)]
        if not self.has_corpus or any(p.doc_id == task.id for fact in task.facts for p in fact.places):
            return []
        first = next(self.corpus.chunks(task.id), None)
        if not first or first.text.strip() not in task.question:
            return []
        return [hit.chunk_id for hit in self.corpus.chunks(task.id)]

    def count(self, text: str) -> int:
        return self._counter(text)

    @cached_property
    def _counter(self) -> Counter:
        return token_counter(name) if (name := self.config.tokenizer) else self.count_without_tokenizer

    @cached_property
    def fingerprints(self) -> dict[str, str]:
        corpus = {"corpus": self.corpus.fingerprint} if self.has_corpus else {}
        return {"tasks": fingerprint(self.tasks), **corpus}

    @property
    def waits_on_io(self) -> bool:
        config = self.config
        searches_elsewhere = config.has_own_retriever or config.embedding_base_url or config.chroma
        return bool(searches_elsewhere or config.judge or config.grader)

    def for_workers(self) -> tuple[Path | None, Callable[[Path | None], Env]]:
        """Workers get the index, and need neither the source files nor the tokenizer's."""
        if (chroma := self.config.chroma) and chroma != "cloud" and "://" not in chroma:
            raise UsageError("Ray workers can't share a Chroma folder. Give chroma a server's address.")
        config = self.config.model_copy(
            update={"corpus": None, "tasks": self.config.tasks and str(self.config.tasks)}
        )
        corpus = self.sources.corpus
        make = partial(_over_index, type(self), config, corpus.retrieval if corpus else {}, self._counter)
        return corpus.path if corpus else None, make

    def __getstate__(self) -> dict[str, Any]:
        """A copy keeps the loaded tasks, and opens the same index."""
        loaded = {"sources": self.sources} if "sources" in vars(self) else {}
        return {**super().__getstate__(), **loaded}

    @property
    def curriculum(self) -> Curriculum:
        on_schedule = self.config.use_difficulty_schedule
        changes = on_schedule or self.scoring.config.use_beta_schedule
        return Curriculum(self.config.training_step, changes, on_schedule)

    def sample(self, seed: int, *, training_step: int | None = None, difficulty: str | None = None) -> Task:
        """The task for a seed. On the difficulty schedule, draws move from easy to hard with the step."""
        draw = random.Random(f"task {seed}")
        if difficulty:
            return draw.choice(self._levels.get(difficulty) or with_difficulty(self.tasks, difficulty))
        if not self.config.use_difficulty_schedule:
            return draw.choice(self.tasks)
        step = self.config.training_step if training_step is None else training_step
        return draw_on_schedule(self._levels, (step or 0) / self.config.difficulty_schedule_steps, draw)

    @cached_property
    def _levels(self) -> dict[str, list[Task]]:
        return by_difficulty(self.tasks)

    # What the audit and the report ask.

    def solved(self, episode: Episode, score: Score) -> bool:
        return self.scoring.solved(episode, score)

    def is_perfect(self, score: Score) -> bool:
        return score.metrics.get("strict_reward", score.metrics["exact_match"]) >= 1 - 1e-9

    def rewards(self, score: Score) -> dict[str, float]:
        return self.scoring.rewards(score)

    @property
    def reward_range(self) -> tuple[float, float]:
        return 0.0, self.scoring.paid_on(self.tasks).most

    @property
    def metric_ranges(self) -> Mapping[str, tuple[float, float | None]]:
        return self.scoring.metric_ranges

    @property
    def legend(self) -> Legend:
        scoring, has_answers = self.scoring.paid_on(self.tasks), any(task.answers for task in self.tasks)
        return corpus_legend(scoring.config, scoring.answer_weights, has_answers)

    @property
    def stages(self) -> tuple[Fate, ...]:
        return tuple(Fate)

    def diagnose(self, episode: Episode, solved: bool) -> list[Fate]:
        return fates(episode, solved, held(episode.steps).values())

    def quotes(self, task: Task) -> list[str]:
        return [quote(fact.places[0], self.sources.corpus) for fact in task.facts]


def _over_index(
    kind: type[CorpusEnv],
    config: CorpusEnvConfig,
    retrieval: Mapping[str, Any],
    count: Counter,
    folder: Path | None,
) -> Env:
    env = kind(config).over(Corpus(folder, retrieval) if folder else None)
    env._counter = count
    return env
