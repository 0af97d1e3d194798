"""Some of a run's tasks, chosen by their rewards, as a task folder that trains as it is."""

import logging
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from statistics import fmean

from searcharena import envs
from searcharena.core.errors import UsageError
from searcharena.core.task import Task
from searcharena.corpus.stored import index_with_fingerprint
from searcharena.retrieval.config import RetrieverConfig
from searcharena.runs.folder import Run
from searcharena.runs.records import without_quotes
from searcharena.tasks import task_folders
from searcharena.tasks.bundles import questions_of
from searcharena.tasks.mixes import SOURCE, corpus_key, single_sources
from searcharena.tasks.task_folders import Selected

_EQUAL = 1e-9
_NEEDS_NO_LOADING = ("grader", "judge", "reader", "context", "tokenizer")

log = logging.getLogger(__name__)


def select(run: Run, out: Path, mixed: bool, least: float | None, most: float | None) -> tuple[int, int]:
    """Returns how many questions were kept, and how many were scored. Faults count for nothing."""
    if not mixed and least is None and most is None:
        raise UsageError("Say which tasks to keep: --mixed, --min-reward or --max-reward.")
    if mixed and run.summary["rollouts"] < 2:
        raise UsageError("--mixed needs several rollouts of each task. Play the run with -r 4, or more.")
    if "sources" not in run.summary["config"] and not any(map(_is_of_a_corpus, run.summary["fingerprints"])):
        raise UsageError(
            f"select is for environments over a corpus, and this run is of {run.summary['env']}."
        )

    def is_kept(rewards: list[float]) -> bool:
        mean = fmean(rewards)
        in_range = (least is None or mean >= least - _EQUAL) and (most is None or mean <= most + _EQUAL)
        return in_range and (not mixed or max(rewards) - min(rewards) > _EQUAL)

    rewards = _rewards(run)
    by_source: dict[str, list[Task]] = {}
    for source, question, key in _questions(run):
        if key in rewards and is_kept(rewards[key]):
            by_source.setdefault(source, []).append(question)
    if not by_source:
        raise UsageError(f"None of the run's {len(rewards)} scored tasks has such rewards.")
    config = run.summary["config"]
    entries = single_sources(config.get("sources") or [{"name": "", "tasks": config.get("tasks") or ""}])
    weights = {entry["name"]: entry.get("weight", 1.0) for entry in entries}
    if caveat := run.caveat(sum(1 for _ in run.records())):
        log.warning(caveat)
    task_folders.write(
        out,
        [Selected(name, weights.get(name, 1.0), kept, _index(run, name)) for name, kept in by_source.items()],
    )
    return sum(map(len, by_source.values())), len(rewards)


def _is_of_a_corpus(fingerprint_name: str) -> bool:
    return fingerprint_name.startswith(corpus_key(""))


def _rewards(run: Run) -> dict[tuple[str, int], list[float]]:
    """By task, and by the question's place in it, since a bundle has several."""
    rewards: dict[tuple[str, int], list[float]] = {}
    for record in run.records():
        if record["reward"] is not None:
            for number, part in enumerate(record.get("questions") or [record]):
                rewards.setdefault((record["task_id"], number), []).append(part["reward"])
    return rewards


def _questions(run: Run) -> Iterator[tuple[str, Task, tuple[str, int]]]:
    """Each with its source's name, as it was before it joined the mix."""
    for task in without_quotes(run.tasks()):
        source = task.tags.get(SOURCE, "") if task.id.startswith(f"{task.tags.get(SOURCE)}/") else ""
        for number, question in enumerate(questions_of(task)):
            tags = {name: value for name, value in question.tags.items() if not (source and name == SOURCE)}
            own_id = question.id.removeprefix(f"{source}/") if source else question.id
            yield source, replace(question, id=own_id, tags=tags), (task.id, number)


def _index(run: Run, source: str) -> Path | None:
    """From the cache, or else made again from the run's files. The run's own code is never imported."""
    if not (fingerprint := run.summary["fingerprints"].get(corpus_key(source))):
        return None
    if not index_with_fingerprint(fingerprint) and (folder := _built_again(run, source, fingerprint)):
        return folder
    if not (folder := index_with_fingerprint(fingerprint)):
        raise UsageError(
            "The run's index is no longer in the cache, and its files now give another. Put them back."
        )
    return folder


def _built_again(run: Run, source: str, fingerprint: str) -> Path | None:
    def of_the_tasks(arguments: dict[str, object]) -> dict[str, object]:
        unwanted = (*RetrieverConfig.model_fields, *_NEEDS_NO_LOADING)
        return {name: value for name, value in arguments.items() if not name.startswith(unwanted)}

    config = of_the_tasks(run.summary["config"])
    if isinstance(sources := config.get("sources"), list):
        config["sources"] = list(map(of_the_tasks, sources))
    env = envs.make(envs.built_in_type(run.summary["env"]), config)
    if env.fingerprints.get(corpus_key(source)) != fingerprint:
        return None
    folders, _ = env.for_workers()
    return folders.get(source)
