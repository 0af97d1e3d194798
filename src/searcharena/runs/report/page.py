"""Writes a page: its markup and scripts, as many blocks of episodes as fit, and its index."""

import base64
import gzip
import hashlib
import json
import logging
from collections.abc import Callable, Collection, Sequence
from importlib.resources import files
from pathlib import Path
from typing import IO, Any

from searcharena.common.folders import replacing
from searcharena.runs.folder import Run

MAX_MB = 100.0
"""The room in a page for tasks and episodes. The index, a short line for each, is not counted."""

_BLOCK_BYTES = 400_000
_BEST_PACKING = 0.15
"""A page seldom takes less than this share of its run folders' size."""
_READ = ("tasks", "episodes")
_SHARED_SCRIPTS = ("dom", "address", "words", "search", "bars", "turns", "episode")
_SCRIPTS = {
    "run": ("rows", "overview", "counts", "list", "run"),
    "comparison": ("table", "plot", "changes", "comparison"),
}

log = logging.getLogger(__name__)


class _Full(Exception):
    pass


class Blocks:
    def __init__(self, page: IO[str], room: float) -> None:
        self._page, self._room, self._written, self._size = page, room, 0, 0
        self._items: list[str] = []

    def add(self, item: Any) -> tuple[int, int]:
        """Returns where the page finds it: the block, and the place in it."""
        if self._size > _BLOCK_BYTES:
            self.flush()
        self._items.append(_for_browser(item))
        self._size += len(self._items[-1])
        return self._written, len(self._items) - 1

    def flush(self) -> None:
        if not self._items:
            return
        packed = base64.b64encode(gzip.compress(f"[{','.join(self._items)}]".encode(), 5, mtime=0)).decode()
        self._room -= len(packed)
        if self._room < 0:
            raise _Full
        self._page.write(f'<script type="text/plain" id="block-{self._written}">{packed}</script>\n')
        self._items, self._size, self._written = [], 0, self._written + 1


MakeIndex = Callable[[Blocks, Collection[str]], dict[str, Any]]
"""Stores the episodes of the tasks that it is given, and returns the page's index."""


def is_report(path: Path) -> bool:
    """By the lines with which every release has begun the page."""
    with path.open("rb") as file:
        head = file.read(1000)
    return b"<title>searcharena</title>" in head and b"script-src 'sha256-" in head


def write_page(
    path: Path, kind: str, make_index: MakeIndex, runs: Sequence[Run], tasks: Sequence[str], max_mb: float
) -> dict[str, Any]:
    """Returns the index. If the episodes of all `tasks` don't fit, the first of them keep theirs.

    An earlier page at `path` stays as it is unless the whole of this one can be written.
    """
    stored = sum(
        file.stat().st_size for run in runs for file in run.folder.glob("*.jsonl") if file.stem in _READ
    )
    room = max_mb * 1e6
    kept = int(len(tasks) * min(1, room / (_BEST_PACKING * stored or 1)))
    while True:
        try:
            index = _write(path, kind, make_index, set(tasks[:kept]), room)
            break
        except _Full:
            kept = kept * 2 // 3
    if kept < len(tasks):
        log.warning(
            "The page has room for the turns of %d of the %d tasks. --max-mb gives it more.", kept, len(tasks)
        )
    return index


def _write(path: Path, kind: str, make_index: MakeIndex, kept: set[str], room: float) -> dict[str, Any]:
    script = "\n".join(_asset(f"{name}.js") for name in (*_SHARED_SCRIPTS, *_SCRIPTS[kind]))
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    head = _asset("head.html").replace("{{script hash}}", digest).replace("{{style}}", _asset("style.css"))
    with replacing(path) as scratch, scratch.open("w", encoding="utf-8", newline="\n") as page:
        page.write(head + _asset(f"{kind}.html"))
        blocks = Blocks(page, room)
        index = make_index(blocks, kept)
        blocks.flush()
        data = _for_browser(index).replace("<", "\\u003c")
        page.write(f'<script type="application/json" id="index">{data}</script>\n<script>{script}</script>\n')
    return index


def _asset(name: str) -> str:
    return files(__package__).joinpath("static", name).read_text("utf-8")


def _for_browser(value: Any) -> str:
    """JSON with null for NaN and the infinities, which a browser refuses."""
    try:
        return json.dumps(value, allow_nan=False)
    except ValueError:
        return json.dumps(json.loads(json.dumps(value), parse_constant=lambda name: None))
