"""The page of one run."""

import logging
import random
from collections.abc import Collection
from functools import partial
from pathlib import Path
from typing import Any

from searcharena.runs.folder import Run
from searcharena.runs.remarks import remarks
from searcharena.runs.report.contents import store_episodes, store_tasks
from searcharena.runs.report.figures import described
from searcharena.runs.report.page import MAX_MB, Blocks, write_page
from searcharena.runs.summary import Tally

log = logging.getLogger(__name__)


def write_report(run: Run, path: Path, max_mb: float = MAX_MB) -> None:
    """A run that is too large keeps the turns of a random sample of its tasks."""
    keys = run.question_keys()
    shuffled = random.Random(0).sample(list(keys), len(keys))
    index = write_page(path, "run", partial(_index, run, keys), [run], shuffled, max_mb)
    if index["caveat"]:
        log.warning("%s", index["caveat"])


def _index(run: Run, keys: dict[str, str], blocks: Blocks, kept: Collection[str]) -> dict[str, Any]:
    tally = Tally(run.summary["rules"], keys)
    tasks, questions = store_tasks(run, blocks, kept)
    rows = store_episodes(run, tasks, blocks, kept, tally.add)
    summary = {**run.summary, **tally.figures(), **tally.spending.figures(run.summary.get("price"))}
    return {
        **summary,
        **described(run, tally),
        "caveat": run.caveat(tally.episodes),
        "remarks": remarks(summary),
        "group_order": {kind: list(groups) for kind, groups in summary["by"].items()},
        "skipped": run.skipped(),
        "questions": questions,
        "rows": rows,
    }
