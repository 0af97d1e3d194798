"""A bare `builtin:NAME` gives the newest version of a world. A run records its own, and keeps it."""

from collections.abc import Mapping
from typing import Any

from searcharena.core.env import Env
from searcharena.worlds.builtin import is_builtin, parse_builtin, pinned
from searcharena.worlds.world import VERSION

_SOURCES = ("tasks", "corpus")


def with_versions(config: Mapping[str, Any], version: int = VERSION) -> dict[str, Any]:
    """The arguments, with `version` written into each name of a world that has none."""
    named = dict(config)
    if named.get("use_hf_dataset") is False and not named.get("tasks"):
        named["tasks"] = "builtin:web"
    if isinstance(named.get("sources"), list):
        named["sources"] = [with_versions(s, version) if isinstance(s, dict) else s for s in named["sources"]]
    return named | {name: pinned(named[name], version) for name in _SOURCES if _is_world(named.get(name))}


def on_the_stored_world(env: Env, summary: Mapping[str, Any]) -> Env:
    """`env`, or a new one like it on the run's older world, if that run was begun with its sources."""
    config, stored = env.config.model_dump(mode="json"), summary["config"]
    sources = {name: stored[name] for name in _SOURCES if _is_world(stored.get(name))}
    if summary["env"] != env.name or not sources:
        return env
    version = parse_builtin(next(iter(sources.values())))[1].get("version", "")
    as_begun = with_versions(config, int(version) if version.isdecimal() else VERSION)
    if as_begun == with_versions(config) or any(as_begun.get(name) != sources[name] for name in sources):
        return env
    return type(env)(env.config.model_copy(update=sources))


def _is_world(source: object) -> bool:
    return isinstance(source, str) and is_builtin(source)
