"""The arguments that say where tasks and their corpus come from, and loading both by them."""

import hashlib
import logging
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from pydantic import Field, model_validator

from searcharena.corpus.corpus import Corpus
from searcharena.envs.builtin import is_builtin, open_world
from searcharena.envs.corpora import CorpusConfig, open_corpus
from searcharena.errors import UsageError, unknown
from searcharena.task import Task
from searcharena.tasks.reading import read_tasks

log = logging.getLogger(__name__)


def with_synonyms(values: Any, synonyms: Mapping[str, str]) -> Any:
    """Arguments under their main names. `synonyms` maps each other name to its main one."""
    if not isinstance(values, Mapping):
        return values
    merged = dict(values)
    for other, main in synonyms.items():
        if (value := merged.pop(other, None)) is not None:
            if merged.get(main) not in (None, value):
                raise ValueError(f"{other} and {main} are the same argument. Give one of them.")
            merged[main] = value
    return merged


class SourceConfig(CorpusConfig):
    tasks: str | None = None
    corpus: str | None = None
    task_dataset_name: str | None = Field(None, exclude=True)
    corpus_dataset_name: str | None = Field(None, exclude=True)
    task_dataset_split: str = "train"
    task_dataset_config: str | None = None
    difficulty: str | list[str] | None = None
    max_examples: int = Field(-1, ge=-1)

    @model_validator(mode="before")
    @classmethod
    def _synonyms(cls, values: Any) -> Any:
        return with_synonyms(values, {"task_dataset_name": "tasks", "corpus_dataset_name": "corpus"})


def load_sources(source: str, config: SourceConfig) -> tuple[list[Task], Corpus]:
    tasks, corpus = _world(source, config) if is_builtin(source) else _files(source, config)
    if config.difficulty:
        tasks = with_difficulty(tasks, config.difficulty)
    if config.max_examples == 0:
        raise UsageError("max_examples is 0, which leaves no task. Use -1 for all.")
    if 0 < config.max_examples < len(tasks):
        log.info("Taking the first %d of %d tasks (max_examples, or -n).", config.max_examples, len(tasks))
        tasks = tasks[: config.max_examples]
    return list(tasks), corpus


def with_difficulty(tasks: Sequence[Task], difficulty: str | Sequence[str]) -> list[Task]:
    names = difficulty.split(",") if isinstance(difficulty, str) else difficulty
    wanted, present = {name.strip().lower() for name in names}, dict.fromkeys(t.difficulty for t in tasks)
    if missing := sorted(wanted.difference(present)):
        raise UsageError(f"No task has that difficulty. {unknown('difficulty', missing[0], present)}")
    return [task for task in tasks if task.difficulty in wanted]


def fingerprint(tasks: Iterable[Task]) -> str:
    digest = hashlib.sha256()
    for task in tasks:
        places = [[(place.doc_id, place.spans) for place in fact.places] for fact in task.facts]
        digest.update(ascii((task.id, task.question, task.answers, places, dict(task.labels))).encode())
    return digest.hexdigest()[:24]


def _world(source: str, config: SourceConfig) -> tuple[Sequence[Task], Corpus]:
    if config.corpus not in (None, source):
        raise UsageError(f"{source} brings its own corpus. Leave out corpus, or give tasks that go with it.")
    world = open_world(source, config.task_dataset_split)
    corpus = open_corpus(world.documents, config)
    if config.max_corpus_docs < 0:
        return world.tasks, corpus
    tasks = []
    for task in world.tasks:
        facts = [
            replace(f, places=tuple(p for p in f.places if corpus.document(p.doc_id))) for f in task.facts
        ]
        if all(fact.places for fact in facts):
            tasks.append(replace(task, facts=tuple(facts)))
    if not tasks:
        raise UsageError(f"max_corpus_docs={config.max_corpus_docs} leaves no task of {source} its gold.")
    log.warning("Skipped %d tasks whose gold lies past max_corpus_docs.", len(world.tasks) - len(tasks))
    return tasks, corpus


def _files(source: str, config: SourceConfig) -> tuple[list[Task], Corpus]:
    found = read_tasks(source, config.task_dataset_split, config.task_dataset_config)
    if not found.drafts:
        raise found.none_left()
    if config.corpus:
        corpus = open_corpus(config.corpus, config)
    elif found.pool.documents and not (found.companion and Path(source).expanduser().is_dir()):
        corpus = open_corpus(list(found.pool.documents.values()), config)
    elif found.companion:
        log.info("Using the corpus in %s.", found.companion)
        corpus = open_corpus(str(found.companion), config)
    else:
        raise UsageError(f"The tasks in {source} bring no documents. Name their corpus with --corpus.")
    return found.resolve(corpus), corpus
