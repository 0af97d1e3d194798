"""The closing table of a run."""

from collections.abc import Mapping
from typing import Any

from searcharena.cli.output import say, table
from searcharena.runs.summary import remarks, worth_showing


def with_interval(figure: Mapping[str, Any] | None, sign: str = "") -> str:
    if figure is None:
        return ""
    mean, interval = f"{figure['mean']:{sign}.3f}", figure["ci95"]
    return f"{mean} [{interval[0]:{sign}.2f}, {interval[1]:{sign}.2f}]" if interval else mean


def print_summary(summary: Mapping[str, Any]) -> None:
    metrics = summary["metrics"]
    by = {kind: groups for kind, groups in summary["by"].items() if len(groups) > 1}
    levels = by.pop("difficulty", {})
    if metrics:
        columns = [metrics, *(level["metrics"] for level in levels.values())]
        header = [
            "mean [95% interval]",
            "all",
            *(f"{name} ({level['tasks']})" for name, level in levels.items()),
        ]
        names = worth_showing(metrics, summary["config"])
        table(header, ([name, *(with_interval(column.get(name)) for column in columns)] for name in names))
    for kind, groups in by.items():
        rows = ([name, str(g["tasks"]), with_interval(g["metrics"]["reward"])] for name, g in groups.items())
        table([kind, "tasks", "reward"], rows)
    if fates := summary["diagnosis"]:
        needed = sum(fates.values())
        table(["needed facts", str(needed), ""], ([f, str(n), f"{n / needed:.0%}"] for f, n in fates.items()))

    stops = ", ".join(f"{count} {stop}" for stop, count in summary["stops"].items())
    say(f"{summary['episodes']} episodes ({stops}); {summary['faults']} faults.")
    for remark in remarks(summary):
        say(remark)
    if usage := summary["usage"]:
        say(f"Tokens: {usage.get('prompt_tokens', 0):,} in, {usage.get('completion_tokens', 0):,} out.")
    if summary["faults"]:
        say(f"The means leave faults out; --resume tries them again. First: {summary['first_fault']}")
