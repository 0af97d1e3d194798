"""Lines of TREC run and qrels files, so that trec_eval and its kin can check a run's recall."""

import re
from pathlib import Path
from urllib.parse import quote

from searcharena.contexts.policy import curated
from searcharena.core.errors import UsageError
from searcharena.core.steps import Step, held, seen
from searcharena.core.task import Task
from searcharena.core.text import encodable
from searcharena.runs.folder import Run
from searcharena.runs.records import Record

NOTHING = "%NONE"
"""Stands for an empty ranking, which trec_eval would leave out of its means. No escaped id equals it."""


def ranking(run: Run, task: Task, record: Record) -> list[str]:
    """The documents that `recall` judges: the cited ones, best first, then the others that were kept."""
    if not _ranks(run, task, record):
        return []
    query, steps = _query(run, task, record), [Step.from_json(step) for step in record["steps"]]
    context, config = seen(steps), run.summary["config"]
    chunk_ids = [chunk_id for step in steps for chunk_id in step.cited]
    if config.get("evidence") != "submitted":
        chunk_ids += held(steps) if config.get("context", "prune") == "prune" else curated(steps) or ()
    names = list(dict.fromkeys(_field(context[chunk_id].doc_id) for chunk_id in chunk_ids)) or [NOTHING]
    return [f"{query} Q0 {name} {n + 1} {len(names) - n} searcharena" for n, name in enumerate(names)]


def is_export(path: Path) -> bool:
    with path.open("rb") as file:
        return all(line.rstrip().endswith(b" searcharena") for line in file)


def judgements(run: Run, task: Task, record: Record) -> list[str]:
    if not _ranks(run, task, record):
        return []
    query = _query(run, task, record)
    names = dict.fromkeys(_field(place.doc_id) for fact in task.facts for place in fact.places)
    return [f"{query} 0 {name} 1" for name in names]


def _ranks(run: Run, task: Task, record: Record) -> bool:
    """False for a task with no evidence labels, in a run where others have them."""
    if "recall" not in record["metrics"] and "recall" not in run.summary["metrics"]:
        raise UsageError(
            f"This run of {run.summary['env']} ranks no documents. TREC files are for context-1 and "
            "search-rl, on tasks with evidence labels."
        )
    return bool(task.facts)


def _query(run: Run, task: Task, record: Record) -> str:
    return _field(task.id) + (
        f"#{record['rollout']}" if run.summary["rollouts"] > 1 or record["rollout"] else ""
    )


def _field(name: str) -> str:
    """White space ends a field, so it is escaped as in a URL, and so is the escape sign."""
    return re.sub(r"[\s%\x00]|\A#", lambda match: quote(match[0]), encodable(name))
