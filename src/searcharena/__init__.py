"""Environments for training and evaluating search agents. Start with `searcharena.load`."""

import importlib
from typing import TYPE_CHECKING, Any

__version__ = "0.2.0"

# Names load on first use, which keeps `searcharena --help` quick.
_HOMES = {
    "Context": "contexts.policy",
    "CorpusEnv": "envs.shared.corpus_env",
    "Edit": "core.steps",
    "Passage": "core.steps",
    "Fact": "core.task",
    "Place": "core.task",
    "load": "envs",
    "Corpus": "retrieval.corpus",
    "Env": "core.env",
    "evaluate": "runs.runner",
    "check_env": "core.check",
    "Arguments": "core.tools",
    "Tool": "core.tools",
    "Config": "core.config",
    "Mistake": "core.errors",
    "Legend": "core.legend",
    "Episode": "core.episode",
    "Score": "core.episode",
    "Step": "core.steps",
    "Task": "core.task",
    "Fault": "core.errors",
    "UsageError": "core.errors",
    "SearchAction": "server.actions",
    "SearchEnv": "server.client",
    "SearchEnvConfig": "envs.search_rl.config",
    "ask": "runs.ask",
    "Model": "models.model",
}
__all__ = [
    "Arguments",
    "Config",
    "Context",
    "Corpus",
    "CorpusEnv",
    "Edit",
    "Env",
    "Episode",
    "Fact",
    "Fault",
    "Legend",
    "Mistake",
    "Model",
    "Passage",
    "Place",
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
    from searcharena.contexts.policy import Context
    from searcharena.core.check import check_env
    from searcharena.core.config import Config
    from searcharena.core.env import Env
    from searcharena.core.episode import Episode, Score
    from searcharena.core.errors import Fault, Mistake, UsageError
    from searcharena.core.legend import Legend
    from searcharena.core.steps import Edit, Passage, Step
    from searcharena.core.task import Fact, Place, Task
    from searcharena.core.tools import Arguments, Tool
    from searcharena.envs import load
    from searcharena.envs.search_rl.config import SearchEnvConfig
    from searcharena.envs.shared.corpus_env import CorpusEnv
    from searcharena.models.model import Model
    from searcharena.retrieval.corpus import Corpus
    from searcharena.runs.ask import ask
    from searcharena.runs.runner import evaluate
    from searcharena.server.actions import SearchAction
    from searcharena.server.client import SearchEnv


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)
