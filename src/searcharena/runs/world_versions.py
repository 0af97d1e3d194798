"""A bare `builtin:NAME` gives the newest version of a world. A run records its own, and keeps it."""

from collections.abc import Iterable, Mapping
from typing import Any

from searcharena.env import Env
from searcharena.worlds.builtin import is_builtin, parse_builtin, pinned
from searcharena.worlds.world import VERSION

_SOURCES = ("tasks", "corpus")


def with_versions(config: Mapping[str, Any], version: int = VERSION) -> dict[str, Any]:
    """The arguments, with `version` written into each name of a world that has none."""
    named = dict(config)
    if named.get("use_hf_dataset") is False and not named.get("tasks"):
        named["tasks"] = "builtin:web"
    return named | {name: pinned(named[name], version) for name in _SOURCES if _is_world(named.get(name))}


def on_the_stored_world(env: Env, summaries: Iterable[Mapping[str, Any]]) -> Env:
    """`env`, or a new one like it on the older world of the first run that was begun with its arguments."""
    config = env.config.model_dump(mode="json")
    for summary in summaries:
        stored = summary["config"]
        sources = [name for name in _SOURCES if _is_world(stored.get(name))]
        if summary["env"] != env.name or not sources:
            continue
        version = parse_builtin(stored[sources[0]])[1].get("version", "")
        as_begun = with_versions(config, int(version) if version.isdecimal() else VERSION)
        if all(as_begun.get(name) == stored[name] for name in sources):
            if as_begun == with_versions(config):
                return env
            return type(env)(env.config.model_copy(update={name: stored[name] for name in sources}))
    return env


def _is_world(source: object) -> bool:
    return isinstance(source, str) and is_builtin(source)
