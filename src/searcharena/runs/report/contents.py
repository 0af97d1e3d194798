"""Reads a run's tasks and episodes into a page's blocks, and gives the lines that list them."""

from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from searcharena.core.errors import UsageError
from searcharena.core.legend import Legend
from searcharena.core.task import Task
from searcharena.runs.folder import Run
from searcharena.runs.records import Record
from searcharena.runs.report.episodes import shown_episode, shown_row
from searcharena.runs.report.page import Blocks

Line = dict[str, Any]

_HEADLINE_CHARS = 300
_SEARCHED_CHARS = 2000


def store_tasks(run: Run, blocks: Blocks, kept: Collection[str]) -> tuple[dict[str, Task], list[Line]]:
    """The tasks by id, with long questions cut to spare memory, and a line for each."""
    tasks: dict[str, Task] = {}
    lines: list[Line] = []
    legend = run.env.legend
    with _reading(run.folder / "tasks.jsonl", "task", lines):
        for task in run.tasks():
            text = task.question
            if len(text) > _SEARCHED_CHARS:
                text = _asked_line(task, legend) or _both_ends(text, _SEARCHED_CHARS)
            tasks[task.id] = replace(task, question=text)
            headline = _asked_line(task, legend) or _both_ends(task.question, _HEADLINE_CHARS)
            at = blocks.add({"question": task.question, "answers": task.answers}) if task.id in kept else None
            lines.append({"id": task.id, "headline": headline, "text": text, "at": at})
    return tasks, lines


def store_episodes(
    run: Run,
    tasks: Mapping[str, Task],
    blocks: Blocks,
    kept: Collection[str],
    on_record: Callable[[Record], None] = lambda record: None,
) -> list[Line]:
    """A line for each episode. Only those of the `kept` tasks are stored in full."""
    lines: list[Line] = []
    with _reading(run.folder / "episodes.jsonl", "episode", lines):
        for record in run.records():
            on_record(record)
            if record["task_id"] not in tasks:
                raise UsageError(f"{run.folder / 'tasks.jsonl'} lacks the task {record['task_id']!r}.")
            episode = run.episode(record, tasks[record["task_id"]])
            line = shown_row(record, episode, run.summary["rules"].get("success_metric"))
            at = blocks.add(shown_episode(record, episode)) if record["task_id"] in kept else None
            lines.append({**line, "episode": at})
    return lines


def _asked_line(task: Task, legend: Legend) -> str:
    """The line that says what is asked, in a prompt that has one."""
    if not legend.asked_after or legend.asked_after not in task.question:
        return ""
    return task.question.rpartition(legend.asked_after)[2].strip().partition("\n")[0][:_HEADLINE_CHARS]


def _both_ends(text: str, most: int) -> str:
    """In one line. A long question may say what it asks first or last."""
    line = " ".join((text if len(text) <= 4 * most else f"{text[: 2 * most]} … {text[-2 * most :]}").split())
    return line if len(line) <= most else f"{line[: most // 2]} … {line[-most // 2 :]}"


@contextmanager
def _reading(path: Path, kind: str, done: list[Any]) -> Iterator[None]:
    """Names the line that is JSON, but is not what the file should hold. `done` has those before it."""
    try:
        yield
    except UsageError:
        raise
    except (LookupError, TypeError, ValueError, AttributeError) as error:
        raise UsageError(f"{path}: {kind} {len(done) + 1} can't be read ({error!r}).") from None
