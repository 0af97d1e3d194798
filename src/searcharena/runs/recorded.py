"""An environment as a run folder describes it: enough to show stored episodes, with none of its code."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any

from searcharena.core.dialects import STORED
from searcharena.core.env import Env
from searcharena.core.episode import Episode, Score
from searcharena.core.errors import UsageError
from searcharena.core.legend import Legend
from searcharena.core.steps import Fate
from searcharena.core.task import Task
from searcharena.core.tools import Tool


def rules_of(env: Env) -> dict[str, Any]:
    """What a run folder keeps of an environment, so that `RecordedEnv` can stand in for it."""
    return {
        "max_turns": env.max_turns,
        "counts_calls": env.counts_calls,
        "weighs_tasks_alike": env.weighs_tasks_alike,
        "dialect": env.dialect.name,
        "budget": env.budget,
        "reward_range": list(env.reward_range),
        "metric_ranges": dict(env.metric_ranges),
        "stages": list(env.stages),
        "success_metric": env.success_metric,
        "legend": asdict(env.legend),
    }


def read_rules(stored: Mapping[str, Any]) -> dict[str, Any]:
    """The rules with every bound as a number. JSON has no infinity, so a folder keeps one as text."""

    def bounds(pair: Sequence[Any]) -> list[float | None]:
        return [None if bound is None else float(bound) for bound in pair]

    ranges = {name: bounds(pair) for name, pair in stored.get("metric_ranges", {}).items()}
    return {**stored, "reward_range": bounds(stored["reward_range"]), "metric_ranges": ranges}


class RecordedEnv(Env):
    def __init__(self, summary: Mapping[str, Any]) -> None:
        super().__init__()
        self._summary, self._rules = summary, summary["rules"]
        self.name, self.version, self.tools = summary["env"], summary["env_version"], summary["tools"]
        self.counts_calls = self._rules["counts_calls"]
        self.dialect = STORED.get(self._rules["dialect"], self.dialect)

    @property
    def tasks(self) -> Sequence[Task]:
        return ()

    @property
    def max_turns(self) -> int:
        return int(self._rules["max_turns"])

    @property
    def system_prompt(self) -> str | None:
        return self._summary["system_prompt"] or None

    @property
    def budget(self) -> int | None:
        return self._rules["budget"] or None

    @property
    def reward_range(self) -> tuple[float, float]:
        least, most = self._rules["reward_range"]
        return least, most

    @property
    def stages(self) -> tuple[Fate, ...]:
        return tuple(map(Fate, self._rules["stages"]))

    @property
    def legend(self) -> Legend:
        return Legend(**self._rules.get("legend", {}))

    def make_tools(self) -> Sequence[Tool]:
        return ()

    def score(self, episode: Episode) -> Score:
        raise UsageError("A run folder holds scores, but not the rules that gave them. Use rescore.")
