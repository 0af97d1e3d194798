"""Finds the run that --resume means, and the environment in which it can go on."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from searcharena.core.env import Env
from searcharena.core.errors import UsageError
from searcharena.runs.folder import Run, resume_conflicts, stored_config
from searcharena.runs.players import Player
from searcharena.runs.records import without_quotes
from searcharena.runs.world_versions import on_the_stored_world

DEFAULT_OUTPUTS = Path("outputs")


def env_to_resume(env: Env, player: Player, rollouts: int, out: Path | None) -> Env:
    """`env`, unless an earlier release began the run. Then it has that run's world, tasks and index."""
    played = {"env": env.name, "agent": player.describe(), "rollouts": rollouts, "seed": player.seed}
    for run in _readable([out / "summary.json"]) if out else _newest_first():
        candidate = on_the_stored_world(env, run.summary)
        if resume_conflicts(run.summary, {**run.summary, **played, "config": stored_config(candidate)}):
            continue
        if "begun_in_format" in run.summary and next(run.records(), None):
            tasks = without_quotes(run.readable_tasks())
            if len(tasks) == run.summary["tasks"]:  # or else loading the sources again mends tasks.jsonl
                candidate.go_on_with(tasks, run.summary["fingerprints"])
        return candidate
    return env


def latest_run(header: dict[str, Any]) -> Path:
    """The newest run in the default folder that has these settings."""
    for run in _newest_first():
        if not resume_conflicts(run.summary, header):
            return run.folder
    raise UsageError(f"No run in {DEFAULT_OUTPUTS}/ has these settings. Name the one to resume with --out.")


def _newest_first() -> Iterator[Run]:
    return _readable(sorted(DEFAULT_OUTPUTS.glob("*/summary.json"), key=_by_age, reverse=True))


def _readable(summaries: Iterable[Path]) -> Iterator[Run]:
    """A damaged or newer folder is not the run that is looked for."""
    for summary in summaries:
        try:
            yield Run(summary.parent)
        except UsageError:
            continue


def _by_age(summary: Path) -> tuple[list[int], str]:
    """By the date, the time and the count in the folder's name."""
    name = summary.parent.name
    stamp = re.search(r"\d{8}-\d{6}(?:-\d+)?$", name)
    return [int(number) for number in stamp[0].split("-")] if stamp else [], name
