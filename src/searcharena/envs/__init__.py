"""The environments: the built-in ones by name, and a user's own as a class or as `module:Class`."""

import inspect
from collections.abc import Mapping
from typing import Any

from searcharena.common.references import is_reference, name_of, resolve
from searcharena.core.env import Env
from searcharena.core.errors import UsageError, unknown

ENVS = {
    "context-1": "searcharena.envs.context_1.env:Context1",
    "search-rl": "searcharena.envs.search_rl.env:SearchRL",
    "search-r1": "searcharena.envs.search_r1.env:SearchR1",
    "graphwalks": "searcharena.envs.graphwalks.env:GraphWalks",
    "bfcl-v4-web-search": "searcharena.envs.web_search.env:WebSearch",
}
EXTRAS = {"bfcl-v4-web-search": ("web",)}
"""What an environment needs installed, besides the core."""


def built_in_type(name: str) -> type[Env]:
    """Imports nothing outside the package, so it is safe on a name from someone else's run folder."""
    key = name.lower().replace("_", "-")
    if key not in ENVS:
        raise UsageError(f"{unknown('environment', name, ENVS)} Your own is module:Class.")
    return env_type(ENVS[key])


def env_type(name: str | type[Env]) -> type[Env]:
    if isinstance(name, str) and not is_reference(name):
        return built_in_type(name)
    kind = resolve(name) if isinstance(name, str) else name
    if not (isinstance(kind, type) and issubclass(kind, Env)):
        raise UsageError(f"{name} is not a subclass of searcharena.Env.")
    if inspect.isabstract(kind):
        raise UsageError(f"{kind.__name__} must define {', '.join(sorted(kind.__abstractmethods__))}.")
    return kind


def own_class(env: Env) -> str | None:
    """`module:Class` for a user's environment, even one that inherits a built-in's name. Otherwise None."""
    name = name_of(type(env))
    return None if name in ENVS.values() else name


def make(name: str | type[Env], arguments: Mapping[str, Any]) -> Env:
    """An environment that has loaded nothing yet, which is enough to score stored steps."""
    kind = env_type(name)
    return kind(kind.config_type.parse(arguments))


def load(name: str | type[Env] = "context-1", /, **arguments: Any) -> Env:
    """Load an environment and its tasks. Raises UsageError if the arguments or the data are at fault."""
    env = make(name, arguments)
    env.prepare()
    return env
