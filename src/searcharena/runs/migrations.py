"""Brings the summary of an older run folder to today's format, in memory. The folder is left as it is."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from searcharena import envs
from searcharena.core.task import Task, fingerprint
from searcharena.runs.recorded import rules_of
from searcharena.runs.world_versions import with_versions


def from_format_1(summary: dict[str, Any], tasks: Iterable[Task]) -> dict[str, Any]:
    """Format 1 stated no rules, and took another digest of the tasks.

    It knew only the built-in environments, and only version 1 of the worlds.
    """
    env = envs.make(envs.built_in_type(summary["env"]), summary["config"])
    as_loaded = [replace(t, labels={k: v for k, v in t.labels.items() if k != "quotes"}) for t in tasks]
    env.use_stored_tasks(as_loaded)
    return {
        **summary,
        "env_class": None,
        "config": with_versions({**env.config.model_dump(mode="json"), **summary["config"]}, 1),
        "rules": rules_of(env),
        "fingerprints": {**summary["fingerprints"], "tasks": fingerprint(as_loaded)},
    }
