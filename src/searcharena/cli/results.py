"""The closing table of a run."""

import shlex
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from searcharena.cli.output import say, table
from searcharena.core.steps import Fate
from searcharena.runs.remarks import remarks
from searcharena.runs.summary import label_of, leading_metrics, worth_showing
from searcharena.runs.tables import Table, dollars, fault_range, with_faults, with_interval


def heading(metric: str, summary: Mapping[str, Any]) -> str:
    """A metric's label, with its name where the label doesn't hold it."""
    label = label_of(metric, summary)
    return label if metric in label else f"{label} ({metric})"


def _rows_of(label: str, metric: str, columns: Sequence[Mapping[str, Any]]) -> Iterator[list[str]]:
    yield [label, *(with_interval(column.get(metric)) for column in columns)]
    if any(ranges := [fault_range(column.get(metric)) for column in columns]):
        yield ["  with faults", *ranges]


def print_summary(summary: Mapping[str, Any], all_metrics: bool = False) -> None:
    """The reward and the metrics that the environment says matter most, or else all of them."""
    metrics, rules = summary["metrics"], summary["rules"]
    names = every_name = worth_showing(metrics, summary["config"])
    if rules.get("legend", {}).get("leading") and not all_metrics:
        names = [*leading_metrics(summary), *[name for name in metrics if name.startswith("pass@")][-1:]]
    else:
        names = list(dict.fromkeys([*leading_metrics(summary), *names]))
    by = {kind: groups for kind, groups in summary["by"].items() if len(groups) > 1}
    levels = by.pop("difficulty", {})
    if metrics:
        columns = [metrics, *(level["metrics"] for level in levels.values())]
        header = [
            "mean [95% interval]",
            "all",
            *(f"{name} ({level['tasks']})" for name, level in levels.items()),
        ]
        table(header, (row for name in names for row in _rows_of(heading(name, summary), name, columns)))
        least, most = rules["reward_range"]
        hidden = len(set(every_name) - set(names))
        more = f" --all-metrics shows {hidden} more metrics, which summary.json has too." if hidden else ""
        say(f"The {label_of('reward', summary)} runs from {least:g} to {most:g}.{more}\n")
    for kind, groups in by.items():
        shown = leading_metrics(summary) if kind == "source" else leading_metrics(summary)[:2]
        rows = (
            [group, str(figures["tasks"]), *(with_faults(figures["metrics"].get(name)) for name in shown)]
            for group, figures in groups.items()
        )
        table([kind, "tasks", *(label_of(name, summary) for name in shown)], rows)
    if fates := summary["diagnosis"]:
        needed = sum(fates.values())
        labels = {Fate.ANSWERED_WRONGLY.value: "cited, with a wrong answer or none"}
        rows = ([labels.get(fate, fate), str(n), f"{n / needed:.0%}"] for fate, n in fates.items())
        table(["needed facts", str(needed), ""], rows)

    stops = ", ".join(f"{count} {stop}" for stop, count in summary["stops"].items())
    say(f"{summary['episodes']} episodes ({stops}); {summary['faults']} faults.")
    for remark in remarks(summary):
        say(remark)
    if usage := summary["usage"]:
        say(f"Tokens: {usage.get('prompt_tokens', 0):,} in, {usage.get('completion_tokens', 0):,} out.")
    if summary["agent"].get("model") and (latency := summary["latency"]):
        say(f"Seconds an episode: median {latency['median']:g}, 95th percentile {latency['p95']:g}.")
    if cost := summary["cost"]:
        solved = cost["per_solved"]
        each = "no task was solved" if solved is None else f"{dollars(solved)} for each solved task"
        say(f"Cost: {dollars(cost['total'])} in all, and {each}.")
    elif summary.get("price") and metrics:
        say("The cost is not known, as no token counts were reported.")
    if summary["faults"]:
        say(
            'The means leave faults out, and "with faults" is the range over which those could move a mean. '
            f"--resume tries them again. First: {summary['first_fault']}"
        )


def print_table(found: Table) -> None:
    for header, rows in found.grids():
        table(header, rows)
    say(found.key())


def next_step(summary: Mapping[str, Any], folder: Path) -> str:
    view = f"searcharena view {shlex.quote(str(folder))}"
    if not summary["metrics"]:
        return "Next: mend the cause of the faults, and repeat the command with --resume."
    if summary["agent"].get("name") in ("heuristic", "oracle"):
        return f"Next: see each episode with `{view}`, or test a model with -m MODEL -b URL."
    return f"Next: see where the episodes went wrong with `{view}`."


def spending_rows(*runs: Mapping[str, Any]) -> list[list[str]]:
    """Latency and cost side by side, where any of the runs has them."""
    lines = [
        ("seconds an episode, median", "latency", "median"),
        ("seconds an episode, 95th percentile", "latency", "p95"),
        ("cost of an episode", "cost", "per_episode"),
        ("cost for each solved task", "cost", "per_solved"),
    ]
    rows = []
    for label, kind, name in lines:
        values = [(run[kind] or {}).get(name) for run in runs]
        show = dollars if kind == "cost" else "{:g}".format
        if any(value is not None for value in values):
            rows.append([label, *("-" if value is None else show(value) for value in values)])
    return rows
