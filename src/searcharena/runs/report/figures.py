"""What a page must know of a run to show its episodes: its rules, and its metrics with their meanings."""

from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

from searcharena.core.legend import Legend
from searcharena.runs.folder import Run
from searcharena.runs.summary import Tally, label_of, leading_metrics, worth_showing


def described(run: Run, tally: Tally) -> dict[str, Any]:
    summary, legend = {**run.summary, "metrics": dict.fromkeys(tally.metric_names)}, run.env.legend
    rules, names = summary["rules"], worth_showing(summary["metrics"], summary["config"])
    shown = []
    for name in names:
        meaning = _meaning(name, legend)
        # Values that all lie between 0 and 1 may still be counts, unless the environment describes them.
        known = meaning or name == "reward" or name in rules.get("metric_ranges", {})
        bounds = tally.range_of(name) if known else None
        shown.append({"name": name, "label": label_of(name, summary), "meaning": meaning, "range": bounds})
    return {
        **{name: summary[name] for name in ("agent", "rules", "tools")},
        "name": run.folder.resolve().name,
        "shown": shown,
        "leading": leading_metrics(summary),
        "legend": asdict(legend),
        "diagnosis": dict(tally.fates),
        "budget_unit": _budget_unit(summary["config"]),
        "policy": summary["config"].get("context", "prune"),
    }


def _budget_unit(config: Mapping[str, Any]) -> str:
    return "tokens" if config.get("tokenizer") or "max_context_tokens" in config else "characters"


def _meaning(name: str, legend: Legend) -> str:
    tries = name.removeprefix("pass@")
    if tries == name or name in legend.meanings:
        return legend.meanings.get(name, "")
    if tries == "1":
        return "The chance that one rollout solves a task."
    return f"The chance that at least one of {tries} rollouts solves a task."
