"""The page of several runs: the table of `compare`, and each task's episodes in all of them.

A side is one row of that table, which may be several runs on other sources.
"""

from collections.abc import Collection, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from searcharena.runs.compare import Results, warnings
from searcharena.runs.report.contents import Line, store_episodes, store_tasks
from searcharena.runs.report.figures import described
from searcharena.runs.report.page import MAX_MB, Blocks, write_page
from searcharena.runs.tables import Table, time_and_cost

_MORE_IS_BETTER = ("reward", "exact_match", "recall", "precision")
_EFFORTS = {
    "tokens": "estimated tokens an episode",
    "processed_chars": "characters processed an episode",
    "turns": "turns an episode",
}
"""What the plot can use where no server counted tokens."""

Means = Mapping[str, Sequence[Mapping[str, float]]]
"""By metric, side and question."""


def write_comparison(
    sides: Sequence[Results], path: Path, max_mb: float = MAX_MB, is_experiment: bool = False
) -> None:
    """Runs that are too large keep the turns of the tasks whose rewards differ most.

    An experiment's settings differ on purpose, so they get no warning.
    """
    table = Table(sides)
    good = (*_MORE_IS_BETTER, sides[0].summary["rules"].get("success_metric"))
    metrics = dict.fromkeys(["reward", *(name for name in table.metrics if name in good)])
    means = {metric: [side.means(metric) for side in sides] for metric in metrics}

    def spread(key: str) -> float:
        rewards = [own[key] for own in means["reward"] if key in own]
        return max(rewards) - min(rewards) if rewards else 0.0

    keys = {side.key(key) for side in sides for tally in side.tallies for key in tally.keys.values()}
    by_spread = sorted(keys, key=lambda key: (-spread(key), key))
    runs = [run for side in sides for run in side.runs]
    cautions = warnings(sides, settings_too=not is_experiment)
    write_page(path, "comparison", partial(_index, table, means, cautions), runs, by_spread, max_mb)


def _index(
    table: Table, means: Means, cautions: list[str], blocks: Blocks, kept: Collection[str]
) -> dict[str, Any]:
    runs: list[dict[str, Any]] = []
    questions: dict[str, Line] = {}
    for number, side in enumerate(table.rows):
        for run, tally in zip(side.runs, side.tallies, strict=True):
            keys = {task_id: side.key(key) for task_id, key in tally.keys.items()}
            own = {task_id for task_id, key in keys.items() if key in kept}
            tasks, lines = store_tasks(run, blocks, own)
            by_id = {line["id"]: line for line in lines}
            for row in store_episodes(run, tasks, blocks, own):
                line, key = by_id[row["task_id"]], keys[row["task_id"]]
                if key not in questions:
                    questions[key] = _question(key, line, row["groups"].get("source"), means)
                if key in kept:
                    questions[key]["rows"].append({**row, "side": number, "run": len(runs), "at": line["at"]})
            runs.append(described(run, tally))
    return {
        "sides": [_side(side, row) for side, row in zip(table.rows, table.as_json(), strict=True)],
        "columns": table.columns,
        "labels": {metric: table.label(metric) for metric in ("reward", *table.metrics)},
        "metrics": table.metrics,
        "task_metrics": list(means),
        "warnings": cautions,
        "runs": runs,
        "questions": list(questions.values()),
    }


def _question(key: str, line: Line, source: str | None, means: Means) -> Line:
    values = {
        metric: [round(own[key], 6) if key in own else None for own in of_sides]
        for metric, of_sides in means.items()
    }
    return {**line, "key": key, "source": source, "values": values, "rows": []}


def _side(side: Results, table_row: Mapping[str, Any]) -> dict[str, Any]:
    agent = side.summary["agent"]
    efforts = {label: side.estimate_of(metric) for metric, label in _EFFORTS.items()}
    return {
        "name": side.name,
        "player": agent.get("model") or agent.get("name"),
        "episodes": sum(tally.episodes for tally in side.tallies),
        "faults": side.faults,
        "cells": table_row["sources"],
        "spent": time_and_cost(side)
        | {label: figure and figure["mean"] for label, figure in efforts.items()},
    }
