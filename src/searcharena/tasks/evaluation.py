"""A trainer's evaluation tasks: their arguments, from those for training, and the check that they differ."""

import logging
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from searcharena.core.env import Env
from searcharena.core.errors import UsageError
from searcharena.retrieval.config import RetrieverConfig
from searcharena.tasks.bootstrap import BootstrapConfig
from searcharena.tasks.bundles import questions_of
from searcharena.tasks.corpora import CorpusConfig
from searcharena.tasks.mixes import SOURCE, MixConfig
from searcharena.tasks.selection import TEST

OF_THE_CORPUS = {"corpus", *CorpusConfig.model_fields}
_OF_EVERY_INDEX = {"chunk_size_chars", "chunk_overlap_chars"}
_SPLIT = "task_dataset_split"
_MOST_SHARED = 0.1
"""The splits of public sets have a few questions in common."""

log = logging.getLogger(__name__)


def without_the_tasks(given: Mapping[str, Any], has_own_retriever: bool) -> dict[str, Any]:
    """The rules of the game stay, and how a corpus is cut and searched. A user's retriever has one corpus."""
    kept = {"max_examples", *_OF_EVERY_INDEX, *(() if has_own_retriever else RetrieverConfig.model_fields)}
    dropped = {*MixConfig.model_fields, *BootstrapConfig.model_fields} - kept
    return {name: value for name, value in given.items() if name not in dropped}


def for_testing(sources: Sequence[Any]) -> list[dict[str, Any]]:
    """Each in its test split, unless it names another."""
    entries = [dict(entry) if isinstance(entry, Mapping) else {"tasks": entry} for entry in sources]
    return [entry if entry.keys() & {"split", _SPLIT} else {**entry, _SPLIT: TEST} for entry in entries]


def in_another_split(given: Mapping[str, Any], split: str) -> dict[str, Any]:
    """The same sources, with their disguises, and with no choice of tasks by id."""

    def changed(entry: Mapping[str, Any]) -> dict[str, Any]:
        return {name: value for name, value in entry.items() if name not in ("reseed", "task_ids")} | {
            _SPLIT: split
        }

    sources = {"sources": list(map(changed, given["sources"]))} if given.get("sources") else {}
    return changed(given) | sources


def check_held_out(training: Env, evaluation: Env) -> None:
    """Each source by itself, and whatever the disguises and the bundles."""
    trained_on = {key for _, keys in _keys_of_questions(training) for key in keys}
    total, shared = Counter[str](), Counter[str]()
    for source, keys in _keys_of_questions(evaluation):
        total[source] += 1
        shared[source] += not trained_on.isdisjoint(keys)
    for source, count in (+shared).items():
        which = f"{count} of the {total[source]} evaluation tasks{source and f' of {source!r}'}"
        if count > _MOST_SHARED * total[source]:
            raise UsageError(
                f"{which} are the training tasks. Use a source with a test split, or give both the same "
                "holdout, or name other tasks with eval_sources."
            )
        log.warning("%s are training tasks too.", which)


def _keys_of_questions(env: Env) -> Iterator[tuple[str, set[int]]]:
    """With their source's name. A disguise changes a question's words, but not their lengths, nor its id."""
    for task in env.tasks:
        source, origin = task.tags.get(SOURCE, ""), env.origin_of(task)
        for question in questions_of(task):
            keys = {hash((question.question, question.answers))}
            if origin:
                lengths = tuple(map(len, question.question.split()))
                keys.add(hash((origin, question.id.removeprefix(f"{source}/"), lengths)))
            yield source, keys
