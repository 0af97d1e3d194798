"""The arguments for a trainer's evaluation tasks, from those for its training tasks."""

from collections.abc import Mapping, Sequence
from typing import Any

from searcharena.retrieval.config import RetrieverConfig
from searcharena.tasks.bootstrap import BootstrapConfig
from searcharena.tasks.corpora import CorpusConfig
from searcharena.tasks.mixes import MixConfig
from searcharena.tasks.selection import TEST

OF_THE_CORPUS = {"corpus", *CorpusConfig.model_fields}
_OF_EVERY_INDEX = {"chunk_size_chars", "chunk_overlap_chars"}
_SPLIT = "task_dataset_split"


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
