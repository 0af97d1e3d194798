"""An environment over a corpus or a retriever. Its sources, its grader and its scoring are members."""

import logging
import random
import threading
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import Any, ClassVar, Self, TypeVar

from searcharena.common.retries import blaming_the_query
from searcharena.contexts.handles import FULL_IDS
from searcharena.core.config import Config
from searcharena.core.env import Curriculum, Env
from searcharena.core.episode import Episode, Score
from searcharena.core.errors import UsageError
from searcharena.core.legend import Legend
from searcharena.core.outputs import Output
from searcharena.core.steps import Fate, Step, Stop, Verdict, held
from searcharena.core.task import Task, with_difficulty
from searcharena.corpus.scopes import Scope
from searcharena.documents.document import Hit
from searcharena.envs.shared import handed_in
from searcharena.envs.shared.budget import Counter, show, token_counter
from searcharena.envs.shared.cached import cached_corpus
from searcharena.envs.shared.config import CorpusEnvConfig, OwnCorpusEnvConfig
from searcharena.envs.shared.curriculum import by_difficulty, draw_on_schedule
from searcharena.envs.shared.legends import corpus_legend
from searcharena.envs.shared.quotes import quote
from searcharena.envs.shared.scoring import Scoring, fates
from searcharena.grading.citations import resolve
from searcharena.grading.config import AnswerGrading
from searcharena.grading.rewards import RewardConfig, cited, measure
from searcharena.retrieval.corpus import Corpus
from searcharena.tasks.bundles import is_bundle, questions_of, split_answers
from searcharena.tasks.evaluation import OF_THE_CORPUS, for_testing, in_another_split, without_the_tasks
from searcharena.tasks.mixes import Mix, Source, load_mix
from searcharena.tasks.selection import TEST
from searcharena.tasks.sources import NoCorpus, SourceConfig

Settings = TypeVar("Settings", bound=SourceConfig)

_EPOCHS_KEPT = 2
_making_an_epoch = threading.Lock()

log = logging.getLogger(__name__)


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

    def hand_in(self, episode: Episode, output: Output) -> None:
        handed_in.end_with(episode, output, self.mix.source_of(episode.task).corpus, self._answered)

    def _answered(self, episode: Episode, ending: Step) -> Step:
        return ending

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
    def mix(self) -> Mix:
        return self._load_mix()

    def _load_mix(self, epoch: int = 0, first: Mix | None = None) -> Mix:
        only = None if self.config.sources else self.task_source()
        mix = load_mix(only, self.config, self.scoring.pays_outcome, self.bundle, epoch, first)
        self._check_labels(mix.tasks)
        return mix

    def _check_labels(self, tasks: Sequence[Task]) -> None:
        self.scoring.check_labels([question for task in tasks for question in questions_of(task)])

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
        return self.mix.skipped

    def over(self, corpus: Corpus | None, tasks: Sequence[Task] = ()) -> Self:
        """Use a corpus that is already open, and tasks that are in memory or none, in place of loading."""
        self.mix = Mix.of_one(self.config, list(tasks), corpus)
        return self

    def use_stored_tasks(self, tasks: Sequence[Task]) -> None:
        self._check_labels(tasks)
        self.over(None, tasks)

    def go_on_with(self, tasks: Sequence[Task], fingerprints: Mapping[str, str]) -> None:
        corpus = None
        if "corpus" in fingerprints:
            corpus = cached_corpus(fingerprints["corpus"], self.config) or self.corpus
        self.over(corpus, tasks)

    def for_training(self) -> Self:
        """The default reward pays for a wrong answer, so it is trained on only if the user asks for it."""
        chosen = self.config.model_fields_set & (self.reward_arguments - {"cost_weight"})
        if chosen or self.scoring.config.reward != "default":
            return self
        if not any(task.facts for task in self.tasks):
            return self
        log.info("Training pays reward='strict'. Pass reward='default' for the retrieval reward.")
        strict = type(self)(self.config.model_copy(update={"reward": "strict"}))
        strict.mix = self.mix
        return strict

    def for_evaluation(self, split: str | None, tasks: Any, sources: Sequence[Any] | None) -> Env:
        """Other tasks take nothing from those for training, unless they bring no documents of their own."""
        given = self.config.given()
        if not (tasks or sources):
            return self._with(in_another_split(given, split or ""))
        shared = without_the_tasks(given, self.config.has_own_retriever)
        if sources:
            return self._with(shared | {"sources": for_testing(sources), "max_examples": -1})
        own = shared | {"tasks": tasks, "task_dataset_split": split or TEST}
        try:
            (held_out := self._with(own)).prepare()
        except NoCorpus:
            return self._with(own | {name: given[name] for name in given.keys() & OF_THE_CORPUS})
        return held_out

    def _with(self, arguments: Mapping[str, Any]) -> Self:
        return type(self)(self.config_type.parse(arguments))

    def in_epoch(self, epoch: int) -> Self:
        if not (epoch and self.mix.is_reseeded):
            return self
        with _making_an_epoch:
            if epoch not in self._epochs:
                later = type(self)(self.config)
                later.mix = self._load_mix(epoch, self.mix)
                self._epochs[epoch] = later
                for older in list(self._epochs)[:-_EPOCHS_KEPT]:
                    del self._epochs[older]
            return self._epochs[epoch]

    @cached_property
    def _epochs(self) -> dict[int, Self]:
        return {}

    def prepare(self) -> None:
        _ = self._counter, self.grading, [source.retriever for source in self.mix.sources.values()]

    @property
    def tasks(self) -> Sequence[Task]:
        return self.mix.tasks

    @property
    def has_corpus(self) -> bool:
        """Whether every source has one. A user's own retriever can take its place."""
        return len(self.mix.corpora) == len(self.mix.sources)

    @property
    def has_files(self) -> bool:
        return self.has_corpus and any(corpus.has_files for corpus in self.mix.corpora.values())

    @property
    def corpus(self) -> Corpus:
        if len(self.mix.sources) > 1:
            raise UsageError("Each source of a mix has its own corpus. Use corpus_of(task).")
        return self._corpus_of(next(iter(self.mix.sources.values())))

    def origin_of(self, task: Task) -> str:
        return str(self.mix.source_of(task).config.tasks)

    def corpus_of(self, task: Task) -> Corpus:
        return self._corpus_of(self.mix.source_of(task))

    def _corpus_of(self, source: Source) -> Corpus:
        if source.corpus is None:
            raise UsageError("This environment has a retriever and no corpus. Pass corpus too.")
        return source.corpus

    def search(
        self, task: Task, query: str, k: int, exclude: Collection[str] = (), within: Scope | None = None
    ) -> list[Hit]:
        retriever, hidden = self.mix.source_of(task).retriever, self.hidden_chunks(task)
        search = partial(
            retriever.search, query, k, exclude={*exclude, *hidden} if hidden else exclude, within=within
        )
        return blaming_the_query(search, lambda neutral: retriever.search(neutral, 1))

    def hidden_chunks(self, task: Task) -> list[str]:
        """Of the documents that a task excludes, and of one that is the question itself, as in ArguAna."""
        source, hidden = self.mix.source_of(task), []
        for question in questions_of(task) if source.corpus else ():
            corpus, own_id = self._corpus_of(source), source.own_id(question)
            documents = list(question.labels.get("excluded", ()))
            first = next(corpus.chunks(own_id), None)
            is_gold = any(place.doc_id == own_id for fact in question.facts for place in fact.places)
            if first and not is_gold and first.text.strip() in question.question:
                documents.append(own_id)
            hidden += [hit.chunk_id for doc_id in documents for hit in corpus.chunks(doc_id)]
        return hidden

    def count(self, text: str) -> int:
        return self._counter(text)

    @cached_property
    def _counter(self) -> Counter:
        return token_counter(name) if (name := self.config.tokenizer) else self.count_without_tokenizer

    @cached_property
    def fingerprints(self) -> dict[str, str]:
        return self.mix.fingerprints()

    @property
    def waits_on_io(self) -> bool:
        configs = [source.config for source in self.mix.sources.values()]
        searches_elsewhere = any(c.has_own_retriever or c.embedding_base_url or c.chroma for c in configs)
        return bool(searches_elsewhere or self.config.judge or self.config.grader)

    def for_workers(self) -> tuple[Mapping[str, Path], Callable[[Mapping[str, Path]], Env]]:
        """Workers get the indexes, and need neither the source files nor the tokenizer's."""
        sources = {}
        for name, source in self.mix.sources.items():
            if (chroma := source.config.chroma) and chroma != "cloud" and "://" not in chroma:
                raise UsageError("Ray workers can't share a Chroma folder. Give chroma a server's address.")
            sources[name] = (_without_data(source.config), source.corpus.retrieval if source.corpus else {})
        config = _without_data(self.config).model_copy(update={"sources": None})
        folders = {name: corpus.path for name, corpus in self.mix.corpora.items()}
        return folders, partial(_over_indexes, type(self), config, sources, self._counter)

    def __getstate__(self) -> dict[str, Any]:
        """A copy keeps the loaded tasks, and opens the same indexes."""
        return {**super().__getstate__(), **({"mix": self.mix} if "mix" in vars(self) else {})}

    @property
    def curriculum(self) -> Curriculum:
        on_schedule = self.config.use_difficulty_schedule
        changes = on_schedule or self.scoring.config.use_beta_schedule
        is_drawn = on_schedule or len(self.mix.sources) > 1 or self.mix.is_reseeded
        return Curriculum(self.config.training_step, changes, is_drawn)

    def sample(self, seed: int, *, training_step: int | None = None, difficulty: str | None = None) -> Task:
        """The task for a seed, from a source drawn by weight, and on the difficulty schedule if it is on."""
        draw = random.Random(f"task {seed}")
        if difficulty:
            return draw.choice(self._levels[None].get(difficulty) or with_difficulty(self.tasks, difficulty))
        source = self.mix.draw_source(draw)
        if not self.config.use_difficulty_schedule:
            return draw.choice(self._tasks_by_source[source.name])
        step = self.config.training_step if training_step is None else training_step
        return draw_on_schedule(
            self._levels[source.name], (step or 0) / self.config.difficulty_schedule_steps, draw
        )

    @cached_property
    def _tasks_by_source(self) -> dict[str, list[Task]]:
        """From `tasks`, to which a subclass may have added labels."""
        found: dict[str, list[Task]] = {}
        for task in self.tasks:
            found.setdefault(self.mix.source_of(task).name, []).append(task)
        return found

    @cached_property
    def _levels(self) -> dict[str | None, dict[str, list[Task]]]:
        """The tasks by difficulty: of each source, and under None of them all."""
        groups = [(None, self.tasks), *self._tasks_by_source.items()]
        return {name: by_difficulty(tasks) for name, tasks in groups}

    def confounds(self, varied: Collection[str]) -> list[str]:
        found = super().confounds(varied)
        for source in self.mix.sources.values():
            corpus, wanted = source.corpus, source.config.chunk_size_chars
            if "chunk_size_chars" in varied and corpus and corpus.chunk_size_chars != wanted:
                found.append(
                    f"An index keeps the chunks that it was built with, so {source.name} has no others."
                )
        if other_questions := sorted({"bundle", "disguise", "seed", "holdout", "where"}.intersection(varied)):
            found.append(
                f"{other_questions[0]} changes the questions, so only some of the rows can be paired."
            )
        return found

    # What the audit and the report ask.

    def solved(self, episode: Episode, score: Score) -> bool:
        return self.scoring.solved(episode, score)

    def is_perfect(self, score: Score) -> bool:
        if self.scoring.config.reward == "evidence" and "complete" in score.terms:
            return score.terms["evidence"] + score.terms["complete"] >= 1 - 1e-9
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
        return [quote(fact.places[0], self.mix.source_of(task).corpus) for fact in task.facts]


def _without_data(config: Settings) -> Settings:
    return config.model_copy(update={"corpus": None, "tasks": config.tasks and str(config.tasks)})


def _over_indexes(
    kind: type[CorpusEnv],
    config: CorpusEnvConfig,
    sources: Mapping[str, tuple[SourceConfig, Mapping[str, Any]]],
    count: Counter,
    folders: Mapping[str, Path],
) -> Env:
    env, opened = kind(config), {}
    for name, (own, retrieval) in sources.items():
        opened[name] = Source(name, own, (), Corpus(folders[name], retrieval) if name in folders else None)
    env.mix, env._counter = Mix(opened, ()), count
    return env
