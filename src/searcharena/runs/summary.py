"""Sums up records as they come, in memory that grows with the tasks and not with the episodes."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from math import comb, inf
from typing import Any

from searcharena.core.steps import Fate, Slip
from searcharena.core.task import DIFFICULTIES
from searcharena.runs.records import Record
from searcharena.runs.spending import Spending
from searcharena.runs.stats import Estimate, Range, estimate


class Tally:
    def __init__(self, rules: Mapping[str, Any] | None = None) -> None:
        """`rules` are those of a run's summary, which give the ranges of the reward and the metrics."""
        self._ranges = {"reward": rules["reward_range"], **rules.get("metric_ranges", {})} if rules else {}
        self._extremes: dict[str, Range] = {}
        self.spending = Spending()
        self.apis: Counter[str] = Counter()
        self.slips: Counter[str] = Counter()
        self.episodes = self.tool_calls = 0
        self.stops: Counter[str] = Counter()
        self.usage: Counter[str] = Counter()
        self.fates: Counter[str] = Counter()
        self.first_fault: str | None = None
        self.scored: Counter[str] = Counter()
        """Episodes without a fault, by task."""
        self.solved: Counter[str] = Counter()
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
        if record["reward"] is None:
            self.first_fault = self.first_fault or record["fault"]
            return
        task = record["task_id"]
        self.scored[task] += 1
        self.solved[task] += record["solved"]
        self.fates.update(record["diagnosis"])
        for name, value in {"reward": record["reward"], **record["metrics"]}.items():
            sums = self._sums.setdefault(name, {})
            total, count = sums.get(task, (0.0, 0))
            sums[task] = (total + value, count + 1)
            least, most = self._extremes.get(name, (value, value))
            self._extremes[name] = (min(least, value), max(most, value))
        for kind, group in record["groups"].items():
            self._groups.setdefault(kind, {}).setdefault(group, set()).add(task)

    def range_of(self, metric: str) -> Range:
        """As the environment states it. A metric with none is a share if all its values are from 0 to 1."""
        least, most = self._ranges.get(metric, (0, 1))
        lowest, highest = self._extremes.get(metric, (0, 1))
        return (
            least if lowest >= least - 1e-9 else -inf,
            most if most is not None and highest <= most + 1e-9 else inf,
        )

    def task_means(self) -> dict[str, dict[str, float]]:
        """By metric, then task. With several rollouts, pass@k is among the metrics."""
        means = {name: {t: s / n for t, (s, n) in sums.items()} for name, sums in self._sums.items()}
        return {**means, **{f"pass@{k}": chances for k, chances in self._passes().items()}}

    def figures(self) -> dict[str, Any]:
        """`episodes` counts the faults too. The means leave them out."""
        passes = {f"pass@{k}": {t: (p, 1) for t, p in found.items()} for k, found in self._passes().items()}
        sums = {**self._sums, **passes}
        by = {
            kind: {
                group: {"tasks": len(groups[group]), "metrics": self._estimates(sums, groups[group])}
                for group in sorted(groups, key=_group_order)
            }
            for kind, groups in self._groups.items()
        }
        return {
            "episodes": self.episodes,
            "faults": self.stops["fault"],
            "first_fault": self.first_fault,
            "stops": dict(self.stops),
            "tool_calls": self.tool_calls,
            "slips": dict(self.slips),
            "usage": dict(self.usage),
            "apis": dict(self.apis),
            "metrics": self._estimates(sums, self.scored),
            "by": by,
            "diagnosis": {fate: self.fates[fate] for fate in Fate} if self.fates else {},
        }

    def _estimates(
        self, sums: Mapping[str, Mapping[str, tuple[float, int]]], tasks: Iterable[str]
    ) -> dict[str, Estimate]:
        clusters = {name: [found[task] for task in tasks if task in found] for name, found in sums.items()}
        return {name: estimate(found, self.range_of(name)) for name, found in clusters.items() if found}

    def _passes(self) -> dict[int, dict[str, float]]:
        """For k = 1, 2, 4 and so on, each task's chance that one of k of its rollouts is solved."""
        most = max(self.scored.values(), default=0)
        sizes = sorted({most, *(2**n for n in range(most.bit_length()))}) if most > 1 else []
        return {
            k: {t: 1 - comb(n - self.solved[t], k) / comb(n, k) for t, n in self.scored.items() if n >= k}
            for k in sizes
        }


def remarks(summary: Mapping[str, Any]) -> list[str]:
    """What would otherwise be misread in a run's figures."""
    found, stops = [], summary["stops"]
    if summary["agent"].get("name") == "heuristic" and "reward" in summary["config"]:
        found.append("The heuristic gathers evidence and gives no answers. To test a model, pass -m and -b.")
    if summary["tools"] and stops.get("replied") and not summary["tool_calls"]:
        found.append("No episode called a tool. Check that the model's server has tool calling turned on.")
    is_own_retriever = ":" in str(summary["config"].get("retriever", ""))
    if is_own_retriever and summary["metrics"].get("trajectory_recall", {}).get("mean") == 0:
        found.append(
            "No result was a gold document. Check that your retriever's ids are those of the labels."
        )
    if cut := stops.get("token_limit"):
        found.append(f"The token limit cut off {cut} replies, which then count as no answer. Raise -t.")
    if full := stops.get("context_limit"):
        found.append(
            f"{full} episodes outgrew the server's context, and are scored as if their turns had run out. "
            "Give the server more room (vLLM: --max-model-len; llama.cpp: --ctx-size), or lower the "
            "environment's budget."
        )
    if refused := stops.get("refused"):
        found.append(
            f"In {refused} episodes the server refused what the model had written or fetched, as a content "
            "filter does. They are scored as if their turns had run out, and their last step has the reason."
        )
    if abandoned := stops.get("abandoned"):
        found.append(f"The agent left {abandoned} episodes without an answer. They are scored as they stood.")
    slips = summary.get("slips", {})
    if as_text := slips.get(Slip.CALL_AS_TEXT):
        found.append(
            f"{as_text} replies held a tool call as plain text, which ends the episode and counts as a "
            "mistake. Check that the server's tool-call parser fits the model."
        )
    if cut := slips.get(Slip.CALL_CUT_OFF):
        found.append(f"The token limit cut off {cut} tool calls, which count as mistakes. Raise -t.")
    if unread := slips.get(Slip.CALL_UNREADABLE):
        found.append(
            f"The server could not parse {unread} tool calls, which count as mistakes. If that is most of "
            "them, check that its tool-call parser fits the model."
        )
    if large := slips.get(Slip.REPLY_TOO_LARGE):
        found.append(f"{large} replies were past the size limit, and count as cut off.")
    return found


def worth_showing(metrics: Iterable[str], config: Mapping[str, Any]) -> list[str]:
    """The metrics less those that only repeat the reward or a setting."""
    repeats = {f"{config.get('reward')}_reward", "" if config.get("use_beta_schedule") else "beta"}
    return [name for name in metrics if name not in repeats]


def _group_order(group: str) -> tuple[int, float, str]:
    """Difficulties first, then sizes such as "2", "10k-100k" and "1M+" by number, then other names."""
    size = re.match(r"\W*(\d+)([kM]?)", group)
    number = int(size[1]) * {"": 1, "k": 1e3, "M": 1e6}[size[2]] if size else 0
    return DIFFICULTIES.index(group) if group in DIFFICULTIES else len(DIFFICULTIES), number, group
