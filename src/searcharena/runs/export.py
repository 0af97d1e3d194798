"""A run as training samples, from its folder alone.

An edit of the context rewrites earlier messages, so an episode is not one conversation. Each of its segments
is a sample. Within one the context only grows, so each of its turns follows exactly what the model was sent.
"""

import hashlib
import json
import logging
import math
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from searcharena.common.folders import refuse_to_replace, replacing
from searcharena.core.context import Segment
from searcharena.core.errors import UsageError
from searcharena.core.messages import reasoning_of
from searcharena.core.steps import Message, text_of
from searcharena.core.task import Task
from searcharena.envs.agents.oracle import GUESSING
from searcharena.runs import spreadsheet, trec
from searcharena.runs.export_files import MAY_REPLACE, WRITERS, Sample
from searcharena.runs.folder import Run
from searcharena.runs.records import Record

log = logging.getLogger(__name__)


SUFFIXES = (".jsonl", ".parquet", ".csv", ".trec", ".qrels")


@dataclass
class Exported:
    rows: int = 0
    episodes: int = 0
    left_out: Counter[str] = field(default_factory=Counter)
    """Episodes, by the reason."""
    thinned: Counter[str] = field(default_factory=Counter)
    """Samples that were left out, by the reason."""
    guessing: int = 0
    """The exported episodes in which the oracle searched with gold text."""


class Filters(NamedTuple):
    min_reward: float | None
    min_recall: float | None
    skip_guesses: bool


class _Thinning:
    """Leaves out repeated samples, and those of a task past a cap."""

    def __init__(self, drop_repeats: bool, cap: int | None, done: Exported) -> None:
        self._drop_repeats, self._cap, self._done = drop_repeats, cap, done
        self._digests: set[bytes] = set()
        self._by_task: Counter[str] = Counter()

    def kept(self, task_id: str, episode: Iterable[Sample]) -> list[Sample]:
        """Where the cap cuts an episode, its last samples stay, so that a model learns to finish."""
        new = [sample for sample in episode if not (self._drop_repeats and self._is_a_repeat(sample))]
        too_many = max(self._by_task[task_id] + len(new) - self._cap, 0) if self._cap else 0
        if too_many:
            self._done.thinned["past --max-per-task"] += too_many
        self._by_task[task_id] += len(new) - too_many
        return new[too_many:]

    def _is_a_repeat(self, sample: Sample) -> bool:
        # Without the ids of calls, which a server makes up anew for every reply.
        texts = [
            [m["role"], m["content"], reasoning_of(m), [c["function"] for c in m.get("tool_calls") or ()]]
            for m in [*sample["prompt"], *sample["completion"]]
        ]
        digest = hashlib.sha256(json.dumps(texts).encode()).digest()
        if is_a_repeat := digest in self._digests:
            self._done.thinned["repeated"] += 1
        self._digests.add(digest)
        return is_a_repeat


def export(
    folder: str | Path,
    out: Path,
    *,
    min_reward: float | None = None,
    min_recall: float | None = None,
    per_turn: bool = False,
    skip_guesses: bool = False,
    drop_repeats: bool = False,
    max_per_task: int | None = None,
    force: bool = False,
) -> Exported:
    """Write `out` in the format that its suffix names. An earlier export is replaced, and only on success."""
    run, suffix, done = Run(folder), out.suffix.lower(), Exported()
    if suffix not in SUFFIXES or out.is_dir():
        raise UsageError(f"--out must be a file whose name ends in one of {', '.join(SUFFIXES)}.")
    if out.resolve() in {(run.folder / name).resolve() for name in ("episodes.jsonl", "tasks.jsonl")}:
        raise UsageError(f"{out} is part of the run. Choose another --out.")
    if (per_turn or drop_repeats or max_per_task) and suffix not in (".jsonl", ".parquet"):
        raise UsageError(
            "--per-turn, --drop-repeats and --max-per-task are for training samples, whose --out ends in "
            ".jsonl or .parquet."
        )

    if "made_elsewhere" in run.summary and suffix in (".jsonl", ".parquet"):
        raise UsageError("Answers that were made elsewhere have no turns to train on. Export them as .csv.")

    tasks = {task.id: task for task in run.tasks()}
    count, baselines = _survey(run)
    # A run that is still being written has more lines by now, which the baselines don't cover.
    filters = Filters(min_reward, min_recall, skip_guesses)
    episodes = _chosen(islice(run.records(), count), tasks, filters, done, suffix == ".csv")

    thinning = _Thinning(drop_repeats, max_per_task, done)

    def rows() -> Iterator[Any]:
        for task, record in episodes:
            made: Iterable[Any]
            if suffix == ".trec":
                made = trec.ranking(run, task, record)
            elif suffix == ".qrels":
                made = trec.judgements(run, task, record)
            elif suffix == ".csv":
                made = [spreadsheet.row_of(task, record)]
            else:
                made = thinning.kept(task.id, samples(run, task, record, baselines[task.id], per_turn))
            for row in made:
                done.rows += 1
                yield row

    out.parent.mkdir(parents=True, exist_ok=True)
    with replacing(out) as scratch:
        WRITERS[suffix](scratch, rows())
        if not done.rows:
            reasons = ", ".join(f"{number} {reason}" for reason, number in done.left_out.items())
            rewards = [record["reward"] for record in run.records() if record["reward"] is not None]
            best = f" The highest reward is {max(rewards):.3f}." if rewards and min_reward is not None else ""
            raise UsageError(
                f"Nothing to export from the run's {count} episodes{reasons and ': '}{reasons}.{best}"
            )
        if not force:
            refuse_to_replace(out, lambda old: MAY_REPLACE[suffix](old, scratch), "export")
    return done


def samples(
    run: Run, task: Task, record: Record, baseline: float, per_turn: bool = False
) -> Iterator[Sample]:
    segments = run.episode(record, task).segments()
    if per_turn:
        segments = [Segment(messages[: at + 1], [at]) for messages, turns in segments for at in turns]
    for number, (messages, turns) in enumerate(segments):
        templated = [_for_templates(message) for message in messages]
        yield {
            "task_id": task.id,
            "rollout": record["rollout"],
            "sample": number,
            "reward": float(record["reward"]),
            "advantage": record["reward"] - baseline,
            "stop": record["stop"],
            "messages": messages,
            "tools": run.wording(record)["tools"],
            "prompt": templated[: turns[0]],
            "completion": templated[turns[0] :],
        }


def _for_templates(message: Message) -> Message:
    """As a server hands it to a chat template, most of which would quote arguments that are a string."""
    shaped = {**message, "content": text_of(message)}
    if calls := message.get("tool_calls"):
        shaped["tool_calls"] = [{**call, "function": _decoded(call.get("function") or {})} for call in calls]
    return shaped


def _decoded(function: dict[str, Any]) -> dict[str, Any]:
    try:
        arguments = json.loads(function["arguments"])
        json.dumps(arguments, allow_nan=False)
    except (KeyError, TypeError, ValueError, RecursionError):
        return function
    return {**function, "arguments": arguments} if isinstance(arguments, dict) else function


def _survey(run: Run) -> tuple[int, dict[str, float]]:
    """The number of episodes, and each task's mean reward before any filter."""
    count, rewards = 0, dict[str, list[float]]()
    for record in run.records():
        count += 1
        if record["reward"] is not None:
            rewards.setdefault(record["task_id"], []).append(record["reward"])
    if caveat := run.caveat(count):
        log.warning(caveat)
    # Equal rewards must give an advantage of exactly 0, which their rounded mean doesn't always.
    return count, {t: r[0] if min(r) == max(r) else math.fsum(r) / len(r) for t, r in rewards.items()}


def _chosen(
    records: Iterable[Record],
    tasks: dict[str, Task],
    filters: Filters,
    done: Exported,
    with_faults: bool,
) -> Iterator[tuple[Task, Record]]:
    min_reward, min_recall, skip_guesses = filters

    def below(value: float, least: float | None) -> bool:
        return least is not None and value < least and not math.isclose(value, least)

    for record in records:
        if record["task_id"] not in tasks:
            raise UsageError(f"The run's tasks.jsonl lacks the task {record['task_id']!r}.")
        if record["reward"] is None and with_faults and min_reward is None and min_recall is None:
            done.episodes += 1
            yield tasks[record["task_id"]], record
        elif record["reward"] is None:
            done.left_out["ended by a fault"] += 1
        elif min_recall is not None and "recall" not in record["metrics"]:
            raise UsageError("This run's environment measures no recall. Filter with --min-reward.")
        elif below(record["reward"], min_reward):
            done.left_out["below --min-reward"] += 1
        elif below(record["metrics"].get("recall", 0), min_recall):
            done.left_out["below --min-recall"] += 1
        elif skip_guesses and _guesses(record):
            done.left_out["in which the oracle guessed"] += 1
        else:
            done.episodes += 1
            done.guessing += _guesses(record)
            yield tasks[record["task_id"]], record


def _guesses(record: Record) -> bool:
    return any(GUESSING in text_of(step.get("message") or {}) for step in record["steps"])
