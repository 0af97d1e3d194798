"""An agent is a function that plays an episode to its end."""

import importlib
from collections.abc import Callable

from searcharena.episode import Episode
from searcharena.errors import UsageError, unknown

Agent = Callable[[Episode], None]

_MODULES = {
    "context-1": "retrieval",
    "search-rl": "retrieval",
    "graphwalks": "graphwalks",
    "bfcl-v4-web-search": "web_search",
}


def built_in(env_name: str) -> dict[str, Agent]:
    """The agents that need no model, by name."""
    agents: dict[str, Agent] = importlib.import_module(f"{__name__}.{_MODULES[env_name]}").AGENTS
    return agents


def choose(env_name: str, name: str | None) -> Agent:
    agents = built_in(env_name)
    if name is None and "heuristic" not in agents:
        raise UsageError(
            f"{env_name} has no heuristic. Pass a model (-m MODEL -b URL -k KEY_VAR), or --agent oracle."
        )
    if (name := name or "heuristic") not in agents:
        raise UsageError(unknown("agent", name, agents))
    return agents[name]
