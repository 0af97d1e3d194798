"""Environments for training and evaluating search agents. Start with `searcharena.load`."""

import importlib
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

# Names load on first use, which keeps `searcharena --help` quick.
_HOMES = {
    "load": "envs",
    "Corpus": "retrieval.corpus",
    "Env": "env",
    "evaluate": "runs.runner",
    "check_env": "check",
    "Arguments": "tools",
    "Tool": "tools",
    "Config": "config",
    "Mistake": "errors",
    "Legend": "legend",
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
    "Arguments",
    "Config",
    "Corpus",
    "Env",
    "Episode",
    "Fault",
    "Legend",
    "Mistake",
    "Score",
    "SearchAction",
    "SearchEnv",
    "SearchEnvConfig",
    "Step",
    "Task",
    "Tool",
    "UsageError",
    "ask",
    "check_env",
    "evaluate",
    "load",
]

if TYPE_CHECKING:
    from searcharena.check import check_env
    from searcharena.config import Config
    from searcharena.env import Env
    from searcharena.envs import load
    from searcharena.envs.search_rl import SearchEnvConfig
    from searcharena.episode import Episode, Score
    from searcharena.errors import Fault, Mistake, UsageError
    from searcharena.legend import Legend
    from searcharena.retrieval.corpus import Corpus
    from searcharena.runs.ask import ask
    from searcharena.runs.runner import evaluate
    from searcharena.server.actions import SearchAction
    from searcharena.server.client import SearchEnv
    from searcharena.steps import Step
    from searcharena.task import Task
    from searcharena.tools import Arguments, Tool


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)
