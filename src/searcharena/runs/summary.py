"""Sums up records as they come, in memory that grows with the tasks and not with the episodes."""

from collections import Counter
from collections.abc import Iterable
from typing import Any

from searcharena.runs.records import Record
from searcharena.runs.stats import Estimate, estimate
from searcharena.task import DIFFICULTIES


class Tally:
    def __init__(self) -> None:
        self.episodes = 0
        self.stops: Counter[str] = Counter()
        self.usage: Counter[str] = Counter()
        self.first_fault: str | None = None
        self._sums: dict[str, dict[str, list[float]]] = {}
        self._groups: dict[str, dict[str, set[str]]] = {}

    def add(self, record: Record) -> None:
        self.episodes += 1
        self.stops[record["stop"]] += 1
        self.usage.update(record["usage"])
        if record["reward"] is None:
            self.first_fault = self.first_fault or record["fault"]
            return
        task = record["task_id"]
        for name, value in {"reward": record["reward"], **record["metrics"]}.items():
            cluster = self._sums.setdefault(name, {}).setdefault(task, [0.0, 0])
            cluster[0] += value
            cluster[1] += 1
        for kind, group in record["groups"].items():
            self._groups.setdefault(kind, {}).setdefault(group, set()).add(task)

    def figures(self) -> dict[str, Any]:
        """`episodes` counts the faults too. The means leave them out."""
        by = {
            kind: {
                group: {"tasks": len(groups[group]), "metrics": self._metrics(groups[group])}
                for group in sorted(groups, key=_group_order)
            }
            for kind, groups in self._groups.items()
        }
        return {
            "episodes": self.episodes,
            "faults": self.stops["fault"],
            "first_fault": self.first_fault,
            "stops": dict(self.stops),
            "usage": dict(self.usage),
            "metrics": self._metrics(list(self._sums.get("reward", ()))),
            "by": by,
        }

    def _metrics(self, tasks: Iterable[str]) -> dict[str, Estimate]:
        clusters = {name: [sums[t] for t in tasks if t in sums] for name, sums in self._sums.items()}
        return {name: estimate(found) for name, found in clusters.items() if found}


def _group_order(group: str) -> tuple[int, str]:
    return DIFFICULTIES.index(group) if group in DIFFICULTIES else len(DIFFICULTIES), group
