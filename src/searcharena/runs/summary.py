"""Sums up records as they come, in memory that grows with the tasks and not with the episodes."""

import hashlib
import re
from collections import Counter
from collections.abc import Iterable, Mapping
from math import comb, inf, isfinite
from typing import Any

from searcharena.core.steps import Fate
from searcharena.core.task import DIFFICULTIES, Task
from searcharena.grading.answers import is_near_miss
from searcharena.runs.records import Record
from searcharena.runs.spending import Spending
from searcharena.runs.stats import Cluster, Estimate, Range, estimate, mean_of

_MOST_LEADING = 4


class Tally:
    def __init__(self, rules: Mapping[str, Any] | None = None, keys: Mapping[str, str] | None = None) -> None:
        """`rules` give the ranges of the reward and the metrics. `keys` has each task's `question_key`."""
        self.keys = {} if keys is None else keys
        self._ranges = {"reward": rules["reward_range"], **rules.get("metric_ranges", {})} if rules else {}
        self._weighs_tasks_alike = bool(rules and rules.get("weighs_tasks_alike"))
        self._extremes: dict[str, Range] = {}
        self.spending = Spending()
        self.apis: Counter[str] = Counter()
        self.slips: Counter[str] = Counter()
        self.episodes = self.tool_calls = self.near_misses = 0
        self.stops: Counter[str] = Counter()
        self.usage: Counter[str] = Counter()
        self.fates: Counter[str] = Counter()
        self.first_fault: str | None = None
        self.scored: Counter[str] = Counter()
        """Episodes without a fault, by task."""
        self.solved: Counter[str] = Counter()
        self.faulted: Counter[str] = Counter()
        self._sums: dict[str, dict[str, tuple[float, int]]] = {}
        self._groups: dict[str, dict[str, set[str]]] = {}

    def add(self, record: Record) -> None:
        self.episodes += 1
        self.stops[record["stop"]] += 1
        self.usage.update(record["usage"])
        self.spending.add(record)
        if "api" in record:
            self.apis[record["api"]] += 1
        self.tool_calls += sum(step["tool"] is not None for step in record["steps"])
        self.slips.update(step["slip"] for step in record["steps"] if "slip" in step)
        task = record["task_id"]
        for kind, group in record["groups"].items():
            self._groups.setdefault(kind, {}).setdefault(group, set()).add(task)
        if record["reward"] is None:
            self.first_fault = self.first_fault or record["fault"]
            self.faulted[task] += 1
            return
        self.scored[task] += 1
        self.near_misses += is_near_miss(record["metrics"])
        self.solved[task] += record["solved"]
        self.fates.update(record["diagnosis"])
        for name, value in {"reward": record["reward"], **record["metrics"]}.items():
            sums = self._sums.setdefault(name, {})
            total, count = sums.get(task, (0.0, 0))
            sums[task] = (total + value, count + 1)
            least, most = self._extremes.get(name, (value, value))
            self._extremes[name] = (min(least, value), max(most, value))

    def range_of(self, metric: str) -> Range:
        """As the environment states it. A metric with none is a share if all its values are from 0 to 1."""
        least, most = self._ranges.get(metric, (0, 1))
        lowest, highest = self._extremes.get(metric, (0, 1))
        return (
            least if lowest >= least - 1e-9 else -inf,
            most if most is not None and highest <= most + 1e-9 else inf,
        )

    @property
    def metric_names(self) -> list[str]:
        """With several rollouts, pass@k is among them, for k = 1, 2, 4 and so on."""
        most = max(self.scored.values(), default=0)
        sizes = sorted({most, *(2**n for n in range(most.bit_length()))}) if most > 1 else []
        return [*self._sums, *(f"pass@{k}" for k in sizes)]

    def tasks_of(self, kind: str) -> dict[str, set[str]]:
        """The tasks by their group, such as their difficulty or their source."""
        groups = self._groups.get(kind, {})
        return {group: groups[group] for group in sorted(groups, key=_group_order)}

    def clusters(
        self, metric: str, tasks: Iterable[str] | None = None, fault: float | None = None
    ) -> dict[str, Cluster]:
        """A metric's sum and count for each question. Faults are left out, or count as the value `fault`."""
        found: dict[str, Cluster] = {}
        for task in {**self.scored, **self.faulted} if tasks is None else sorted(tasks):
            total, count = self._of_task(metric, task, fault)
            if count:
                if self._weighs_tasks_alike:
                    total, count = total / count, 1
                key = self.keys.get(task, task)
                earlier = found.get(key, (0.0, 0))
                found[key] = (earlier[0] + total, earlier[1] + count)
        return found

    def estimate_of(self, metric: str, tasks: Iterable[str] | None = None) -> Estimate | None:
        if not (clusters := self.clusters(metric, tasks)):
            return None
        bounds = self.range_of(metric)
        figure = estimate(clusters.values(), bounds)
        has_faults = self.faulted if tasks is None else not self.faulted.keys().isdisjoint(tasks)
        if has_faults and isfinite(bounds[1] - bounds[0]):
            figure["with_faults"] = [mean_of(self.clusters(metric, tasks, end).values()) for end in bounds]
        return figure

    def figures(self) -> dict[str, Any]:
        """`episodes` counts the faults too. The means leave them out."""
        by = {
            kind: {
                group: {"tasks": len(tasks), "metrics": self._estimates(tasks)}
                for group, tasks in self.tasks_of(kind).items()
            }
            for kind in self._groups
        }
        return {
            "episodes": self.episodes,
            "faults": self.stops["fault"],
            "first_fault": self.first_fault,
            "stops": dict(self.stops),
            "tool_calls": self.tool_calls,
            "near_misses": self.near_misses,
            "slips": dict(self.slips),
            "usage": dict(self.usage),
            "apis": dict(self.apis),
            "metrics": self._estimates(),
            "by": by,
            "diagnosis": {fate: self.fates[fate] for fate in Fate} if self.fates else {},
        }

    def _estimates(self, tasks: Iterable[str] | None = None) -> dict[str, Estimate]:
        return {name: figure for name in self.metric_names if (figure := self.estimate_of(name, tasks))}

    def _of_task(self, metric: str, task: str, fault: float | None) -> Cluster:
        faults = 0 if fault is None else self.faulted[task]
        if metric in self._sums or not metric.startswith("pass@"):
            total, count = self._sums.get(metric, {}).get(task, (0.0, 0))
            return total + (faults * (fault or 0.0) if faults else 0.0), count + faults
        # The chance that one of k rollouts is solved.
        k, rollouts = int(metric.removeprefix("pass@")), self.scored[task] + faults
        unsolved = rollouts - self.solved[task] - (faults if fault else 0)
        return (1 - comb(unsolved, k) / comb(rollouts, k), 1) if rollouts >= k else (0.0, 0)


def question_key(task: Task) -> str:
    """Tasks of one source that ask the same are one observation, and runs are paired by it, not by id."""
    question = " ".join(task.question.casefold().split())
    digest = hashlib.sha256(question.encode(errors="replace")).hexdigest()[:16]
    return f"{digest} {task.tags.get('source', '')}"


def leading_metrics(summary: Mapping[str, Any]) -> list[str]:
    """The few metrics that head a table or a page, in their order."""
    rules, names = summary["rules"], worth_showing(summary["metrics"], summary["config"])
    stated = rules.get("legend", {}).get("leading") or []
    wanted = stated or [rules.get("success_metric"), *names]
    ordered = dict.fromkeys(wanted if "reward" in stated else ["reward", *wanted])
    return [name for name in ordered if name in names][:_MOST_LEADING]


def label_of(metric: str, summary: Mapping[str, Any]) -> str:
    return str(summary["rules"].get("legend", {}).get("labels", {}).get(metric, metric))


def worth_showing(metrics: Iterable[str], config: Mapping[str, Any]) -> list[str]:
    """The metrics less those that only repeat the reward or a setting."""
    repeats = {f"{config.get('reward')}_reward", "" if config.get("use_beta_schedule") else "beta"}
    return [name for name in metrics if name not in repeats]


def _group_order(group: str) -> tuple[int, float, str]:
    """Difficulties first, then sizes such as "2", "10k-100k" and "1M+" by number, then other names."""
    size = re.match(r"\W*(\d+)([kM]?)", group)
    number = int(size[1]) * {"": 1, "k": 1e3, "M": 1e6}[size[2]] if size else 0
    return DIFFICULTIES.index(group) if group in DIFFICULTIES else len(DIFFICULTIES), number, group
