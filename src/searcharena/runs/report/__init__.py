"""One self-contained HTML page for a run.

The page parses only an index as it opens. Episodes and tasks lie in compressed blocks, which are
unpacked when they are looked at. All text reaches the page as data, and is never read as HTML.
"""

import base64
import gzip
import hashlib
import json
import logging
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from importlib.resources import files
from pathlib import Path
from typing import IO, Any

from searcharena.common.folders import replacing
from searcharena.core.errors import UsageError
from searcharena.core.task import Task
from searcharena.runs.folder import Run
from searcharena.runs.recorded import read_rules
from searcharena.runs.remarks import remarks
from searcharena.runs.report.episodes import headline, shown_episode, shown_row
from searcharena.runs.report.figures import explained
from searcharena.runs.summary import Tally

_BLOCK_BYTES = 400_000
_LONG_QUESTION = 2000
"""A longer question is listed and searched by its headline alone."""
_SCRIPTS = ("dom", "address", "words", "overview", "turns", "episode", "list", "main")

log = logging.getLogger(__name__)


class _Blocks:
    def __init__(self, page: IO[str]) -> None:
        self._page, self._written, self._size = page, 0, 0
        self._items: list[str] = []

    def add(self, item: Any) -> tuple[int, int]:
        """Returns where the page finds it: the block, and the place in it."""
        if self._size > _BLOCK_BYTES:
            self.flush()
        self._items.append(_for_browser(item))
        self._size += len(self._items[-1])
        return self._written, len(self._items) - 1

    def flush(self) -> None:
        packed = base64.b64encode(gzip.compress(f"[{','.join(self._items)}]".encode(), 5, mtime=0)).decode()
        self._page.write(f'<script type="text/plain" id="block-{self._written}">{packed}</script>\n')
        self._items, self._size, self._written = [], 0, self._written + 1


def is_report(path: Path) -> bool:
    """By the lines with which every release has begun the page."""
    with path.open("rb") as file:
        head = file.read(1000)
    return b"<title>searcharena</title>" in head and b"script-src 'sha256-" in head


def write_report(run: Run, path: Path) -> None:
    """An earlier report at `path` stays as it is unless the whole of this one can be written."""
    assets = files(__name__)
    script = "\n".join(assets.joinpath(f"{name}.js").read_text("utf-8") for name in _SCRIPTS)
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    head = assets.joinpath("page.html").read_text("utf-8").replace("{{script hash}}", digest)
    with replacing(path) as scratch, scratch.open("w", encoding="utf-8", newline="\n") as page:
        page.write(head.replace("{{style}}", assets.joinpath("style.css").read_text("utf-8")))
        index = _index(run, _Blocks(page))
        data = _for_browser(index).replace("<", "\\u003c")
        page.write(f'<script type="application/json" id="index">{data}</script>\n<script>{script}</script>\n')
    if index["caveat"]:
        log.warning("%s", index["caveat"])


def _index(run: Run, blocks: _Blocks) -> dict[str, Any]:
    tasks, questions = _store_tasks(run, blocks)
    keys = run.question_keys()
    rules = read_rules(run.summary["rules"])
    tally = Tally(rules, keys)
    rows = _store_episodes(run, tasks, blocks, tally)
    blocks.flush()
    spending = tally.spending.figures(run.summary.get("price"))
    summary = {**run.summary, "rules": rules, **tally.figures(), **spending}
    return {
        **summary,
        **explained(summary, run.env.legend, tally),
        "name": run.folder.resolve().name,
        "caveat": run.caveat(tally.episodes),
        "remarks": remarks(summary),
        "group_order": {kind: list(groups) for kind, groups in summary["by"].items()},
        "skipped": run.skipped(),
        "questions": questions,
        "rows": rows,
    }


def _store_tasks(run: Run, blocks: _Blocks) -> tuple[dict[str, Task], list[dict[str, Any]]]:
    """The tasks by id, with long questions cut to spare memory, and the page's list of them."""
    tasks: dict[str, Task] = {}
    questions: list[dict[str, Any]] = []
    with _reading(run.folder / "tasks.jsonl", "task", questions):
        for task in run.tasks():
            line = headline(task, run.env.legend)
            tasks[task.id] = replace(task, question=line) if len(task.question) > _LONG_QUESTION else task
            at = blocks.add({"question": task.question, "answers": task.answers})
            questions.append({"id": task.id, "headline": line, "text": tasks[task.id].question, "at": at})
    return tasks, questions


def _store_episodes(run: Run, tasks: Mapping[str, Task], blocks: _Blocks, tally: Tally) -> list[Any]:
    rows: list[Any] = []
    with _reading(run.folder / "episodes.jsonl", "episode", rows):
        for record in run.records():
            tally.add(record)
            if record["task_id"] not in tasks:
                raise UsageError(f"{run.folder / 'tasks.jsonl'} lacks the task {record['task_id']!r}.")
            episode = run.episode(record, tasks[record["task_id"]])
            row = shown_row(record, episode, run.summary["rules"].get("success_metric"))
            rows.append({**row, "episode": blocks.add(shown_episode(record, episode))})
    return rows


@contextmanager
def _reading(path: Path, kind: str, done: list[Any]) -> Iterator[None]:
    """Names the line that is JSON, but is not what the file should hold. `done` has those before it."""
    try:
        yield
    except UsageError:
        raise
    except (LookupError, TypeError, ValueError, AttributeError) as error:
        raise UsageError(f"{path}: {kind} {len(done) + 1} can't be read ({error!r}).") from None


def _for_browser(value: Any) -> str:
    """JSON with null for NaN and the infinities, which a browser refuses."""
    try:
        return json.dumps(value, allow_nan=False)
    except ValueError:
        return json.dumps(json.loads(json.dumps(value), parse_constant=lambda name: None))
