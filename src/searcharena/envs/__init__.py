"""The environments, by name."""

import importlib
from collections.abc import Mapping
from typing import Any

from searcharena.episode import Env
from searcharena.errors import UsageError, unknown

ENVS = {
    "context-1": "context_1:Context1",
    "search-rl": "search_rl:SearchRL",
    "graphwalks": "graphwalks:GraphWalks",
    "bfcl-v4-web-search": "web_search:WebSearch",
}


def env_type(name: str) -> type[Env]:
    key = name.lower().replace("_", "-")
    if key not in ENVS:
        raise UsageError(unknown("environment", name, ENVS))
    module, _, attribute = ENVS[key].partition(":")
    found: type[Env] = getattr(importlib.import_module(f"{__name__}.{module}"), attribute)
    return found


def make(name: str, arguments: Mapping[str, Any]) -> Env:
    """An environment that has loaded nothing yet, which is enough to score stored steps."""
    kind = env_type(name)
    return kind(kind.config_type.parse(arguments))


def load(name: str = "context-1", /, **arguments: Any) -> Env:
    """Load an environment and its tasks. Raises UsageError if the arguments or the data are at fault."""
    env = make(name, arguments)
    _ = env.tasks
    return env
