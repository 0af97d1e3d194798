"""The run's metrics, each with its range and its meaning."""

from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

from searcharena.core.legend import Legend
from searcharena.runs.summary import Tally, label_of, leading_metrics, worth_showing


def explained(summary: Mapping[str, Any], legend: Legend, tally: Tally) -> dict[str, Any]:
    rules, names = summary["rules"], worth_showing(summary["metrics"], summary["config"])
    shown = []
    for name in names:
        meaning = _meaning(name, legend)
        # Values that all lie between 0 and 1 may still be counts, unless the environment describes them.
        known = meaning or name == "reward" or name in rules.get("metric_ranges", {})
        bounds = tally.range_of(name) if known else None
        shown.append({"name": name, "label": label_of(name, summary), "meaning": meaning, "range": bounds})
    return {"shown": shown, "leading": leading_metrics(summary), "legend": asdict(legend)}


def _meaning(name: str, legend: Legend) -> str:
    tries = name.removeprefix("pass@")
    if tries == name or name in legend.meanings:
        return legend.meanings.get(name, "")
    if tries == "1":
        return "The chance that one rollout solves a task."
    return f"The chance that at least one of {tries} rollouts solves a task."
