"""Environments for training and evaluating search agents. Start with `searcharena.load`."""

import importlib
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

# Names load on first use, which keeps `searcharena --help` quick.
_HOMES = {
    "load": "envs",
    "Corpus": "corpus.corpus",
    "Env": "episode",
    "Episode": "episode",
    "Score": "episode",
    "Step": "steps",
    "Task": "task",
    "Fault": "errors",
    "UsageError": "errors",
    "SearchAction": "server.actions",
    "SearchEnv": "server.client",
    "SearchEnvConfig": "envs.search_rl",
    "ask": "runs.ask",
}
__all__ = [
    "Corpus",
    "Env",
    "Episode",
    "Fault",
    "Score",
    "SearchAction",
    "SearchEnv",
    "SearchEnvConfig",
    "Step",
    "Task",
    "UsageError",
    "ask",
    "load",
]

if TYPE_CHECKING:
    from searcharena.corpus.corpus import Corpus
    from searcharena.envs import load
    from searcharena.envs.search_rl import SearchEnvConfig
    from searcharena.episode import Env, Episode, Score
    from searcharena.errors import Fault, UsageError
    from searcharena.runs.ask import ask
    from searcharena.server.actions import SearchAction
    from searcharena.server.client import SearchEnv
    from searcharena.steps import Step
    from searcharena.task import Task


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)
