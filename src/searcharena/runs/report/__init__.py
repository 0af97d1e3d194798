"""One self-contained HTML page for a run.

The page parses only an index as it opens. Episodes and tasks lie in compressed blocks, which are
unpacked when they are looked at. All text reaches the page as data, and is never read as HTML.
"""

import base64
import gzip
import hashlib
import json
import logging
from collections.abc import Iterator
from dataclasses import replace
from importlib.resources import files
from pathlib import Path
from typing import IO, Any

from searcharena.runs.folder import Run
from searcharena.runs.records import episode_of
from searcharena.runs.report.turns import prompts, shown_steps
from searcharena.runs.summary import Tally, remarks, worth_showing

_BLOCK_BYTES = 400_000

log = logging.getLogger(__name__)


class _Blocks:
    def __init__(self, page: IO[str]) -> None:
        self._page, self._written, self._size = page, 0, 0
        self._items: list[str] = []

    def add(self, item: Any) -> tuple[int, int]:
        """Returns where the page finds it: the block, and the place in it."""
        if self._size > _BLOCK_BYTES:
            self.flush()
        self._items.append(json.dumps(item))
        self._size += len(self._items[-1])
        return self._written, len(self._items) - 1

    def flush(self) -> None:
        packed = base64.b64encode(gzip.compress(f"[{','.join(self._items)}]".encode(), 5, mtime=0)).decode()
        self._page.write(f'<script type="text/plain" id="block-{self._written}">{packed}</script>\n')
        self._items, self._size, self._written = [], 0, self._written + 1


def write_report(run: Run, path: Path) -> None:
    assets = files(__name__)
    script = "".join(assets.joinpath(n).read_text("utf-8") for n in ("dom.js", "episode.js", "overview.js"))
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    head = assets.joinpath("page.html").read_text("utf-8").replace("{{script hash}}", digest)
    with path.open("w", encoding="utf-8", newline="\n") as page:
        page.write(head.replace("{{style}}", assets.joinpath("style.css").read_text("utf-8")))
        blocks, tally = _Blocks(page), Tally(run.summary["rules"])
        rows = list(_rows(run, blocks, tally))
        blocks.flush()
        figures, caveat = tally.figures(), run.caveat(tally.episodes)
        index = {
            **run.summary,
            **figures,
            "name": run.folder.resolve().name,
            "caveat": caveat,
            "remarks": remarks({**run.summary, **figures}),
            "shown": worth_showing(figures["metrics"], run.summary["config"]),
            "budget": run.env.budget,
            "rows": rows,
        }
        data = json.dumps(index).replace("<", "\\u003c")
        page.write(f'<script type="application/json" id="index">{data}</script>\n<script>{script}</script>\n')
    if caveat:
        log.warning("%s", caveat)


def _rows(run: Run, blocks: _Blocks, tally: Tally) -> Iterator[dict[str, Any]]:
    tasks = {}
    for task in run.tasks():
        stored = {"question": task.question, "answers": task.answers, "quotes": task.labels.get("quotes", [])}
        tasks[task.id] = replace(task, question=task.headline), blocks.add(stored)
    for record in run.records():
        tally.add(record)
        task, task_at = tasks[record["task_id"]]
        episode = episode_of(record, run.env, task)
        details = {name: record[name] for name in ("metrics", "terms", "answer", "fault")}
        yield {
            **{
                name: record[name] for name in ("task_id", "rollout", "reward", "stop", "groups", "diagnosis")
            },
            "question": task.question,
            "turns": episode.turns,
            "task": task_at,
            "episode": blocks.add({**details, "steps": shown_steps(episode), **prompts(episode)}),
        }
