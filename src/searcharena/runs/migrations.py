"""Brings the summary of an older run folder to today's format, in memory. The folder is left as it is."""

from collections.abc import Iterable
from typing import Any

from searcharena import envs
from searcharena.common.keys import settings_without_secrets
from searcharena.core.task import Task, fingerprint
from searcharena.envs.shared.legends import headlines
from searcharena.runs.recorded import rules_of
from searcharena.runs.records import without_quotes
from searcharena.runs.world_versions import with_versions


def from_format_1(summary: dict[str, Any], tasks: Iterable[Task]) -> dict[str, Any]:
    """Format 1 stated no rules, and took another digest of the tasks.

    It knew only the built-in environments, and only version 1 of the worlds.
    """
    env = envs.make(envs.built_in_type(summary["env"]), summary["config"])
    as_loaded = without_quotes(tasks)
    env.use_stored_tasks(as_loaded)
    return {
        **summary,
        "env_class": None,
        "config": with_versions({**env.config.model_dump(mode="json"), **summary["config"]}, 1),
        "rules": rules_of(env),
        "fingerprints": {**summary["fingerprints"], "tasks": fingerprint(as_loaded)},
    }


def from_format_2(summary: dict[str, Any], tasks: Iterable[Task]) -> dict[str, Any]:
    """Format 2 led with the reward whatever it paid for, and masked an extra body only by its names."""
    legend = dict(summary["rules"].get("legend", {}))
    if "strict_reward" in legend.get("meanings", ()):
        has_answers = any(task.answers for task in tasks)
        legend["leading"], legend["labels"] = headlines(legend["term_limits"], has_answers)
    return {
        **summary,
        "begun_in_format": summary["format"],
        "agent": settings_without_secrets(summary["agent"]),
        "config": settings_without_secrets(_later_defaults(summary) | summary["config"]),
        "rules": {**summary["rules"], "legend": legend},
    }


def _later_defaults(summary: dict[str, Any]) -> dict[str, Any]:
    """An argument that came after the run was made had, in effect, its default."""
    if summary["env_class"] or summary["env"] not in envs.ENVS:
        return {}
    fields = envs.built_in_type(summary["env"]).config_type.model_fields
    return {name: field.default for name, field in fields.items() if name not in summary["config"]}
