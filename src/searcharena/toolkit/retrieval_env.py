"""What the environments over a corpus or a retriever share: their tasks, search and the curriculum."""

import bisect
import random
from abc import abstractmethod
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Self

from pydantic import Field

from searcharena.corpus.document import Hit
from searcharena.env import Curriculum, Env
from searcharena.errors import UsageError
from searcharena.retrieval.choose import open_retriever
from searcharena.retrieval.corpus import Corpus
from searcharena.retrieval.retriever import Retriever
from searcharena.task import DIFFICULTIES, Span, Task, fingerprint, with_difficulty
from searcharena.tasks.sources import SourceConfig, Sources, load_sources
from searcharena.toolkit.budget import Counter, token_counter
from searcharena.toolkit.graded import GradedEnv, GraderConfig

QUOTE_CHARS = 400
_READ_FOR_A_QUOTE = 2000


class RetrievalEnvConfig(SourceConfig, GraderConfig):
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


class RetrievalEnv(GradedEnv):
    config: RetrievalEnvConfig
    limit_argument = "max_examples"
    split_argument = "task_dataset_split"
    count_without_tokenizer: Callable[[str], int]

    @abstractmethod
    def task_source(self) -> str: ...

    @cached_property
    def _sources(self) -> Sources:
        sources = load_sources(self.task_source(), self.config, keep_unlabelled=self.pays_outcome)
        for task in sources.tasks:
            self.check_labels(task)
        return sources

    @property
    def pays_outcome(self) -> bool:
        """Whether only the answer earns reward, even on a task that has evidence labels."""
        return True

    def check_labels(self, task: Task) -> None:
        """Refuses a task that lacks what the chosen reward pays for."""
        if self.pays_outcome and not task.answers:
            raise UsageError(
                f"reward='outcome' pays for a right answer, and the task {task.id!r} has none. "
                "Name the answers with answer_column, or use a reward that pays for evidence."
            )

    @property
    def lacks_evidence(self) -> bool:
        """Whether tasks are loaded and none has evidence labels. Rescoring loads none."""
        tasks = self._sources.tasks if "_sources" in vars(self) else ()
        return bool(tasks) and not any(task.facts for task in tasks)

    @property
    def skipped(self) -> Sequence[Mapping[str, str]]:
        return self._sources.skipped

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

    def search(self, task: Task, query: str, k: int, exclude: Collection[str] = ()) -> list[Hit]:
        copy = self.own_copy(task)
        return self.retriever.search(query, k, exclude={*exclude, *copy} if copy else exclude)

    def own_copy(self, task: Task) -> list[str]:
        """The chunks of a document that is the question itself, under its id, as in BEIR's ArguAna."""
        if not self.has_corpus or any(p.doc_id == task.id for fact in task.facts for p in fact.places):
            return []
        first = next(self.corpus.chunks(task.id), None)
        if not first or first.text.strip() not in task.question:
            return []
        return [hit.chunk_id for hit in self.corpus.chunks(task.id)]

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
        on_schedule = self.config.use_difficulty_schedule
        return Curriculum(self.config.training_step, on_schedule, on_schedule)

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

    def quotes(self, task: Task) -> list[str]:
        quotes = []
        for place in (fact.places[0] for fact in task.facts):
            if not (first := self.has_corpus and next(self.corpus.chunks(place.doc_id), None)):
                quotes.append(place.doc_id)
                continue
            spans = place.spans or [(0, _READ_FOR_A_QUOTE)]
            text = " … ".join(_excerpt(self.corpus, first, span) for span in spans)
            text = ": ".join(filter(None, [first.title, " ".join(text[:_READ_FOR_A_QUOTE].split())]))
            quotes.append(text if len(text) <= QUOTE_CHARS else text[: QUOTE_CHARS - 1] + "…")
        return quotes


def _excerpt(corpus: Corpus, first: Hit, span: Span) -> str:
    """A span of the document that `first` opens, read without the rest of it."""
    at, end = span

    def end_of(part: int) -> int:
        return next(corpus.chunks(first.doc_id, part)).end

    pieces = []
    for hit in corpus.chunks(first.doc_id, bisect.bisect_right(range(first.parts), at, key=end_of)):
        if at >= end:
            break
        pieces.append(hit.text[max(at - hit.start, 0) : end - hit.start])
        at = hit.end
    return "".join(pieces)


def _over_index(
    kind: type[RetrievalEnv],
    config: RetrievalEnvConfig,
    retrieval: Mapping[str, Any],
    count: Counter,
    folder: Path | None,
) -> Env:
    env = kind(config).over(Corpus(folder, retrieval) if folder else None)
    env.count = count
    return env
