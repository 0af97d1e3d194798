"""Any number of runs as one table: a row for each, a column for each source, and changes from the first."""

import csv
import re
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from searcharena.common.folders import refuse_to_replace, replacing
from searcharena.core.errors import UsageError
from searcharena.runs.compare import Results, change, spending
from searcharena.runs.spreadsheet import as_text
from searcharena.runs.stats import Estimate
from searcharena.runs.summary import label_of, leading_metrics
from searcharena.tasks.mixes import POOLED

ALL = POOLED
_OF_THE_KEPT_CHUNKS = ("recall", "precision", "f_beta")
"""Each context policy keeps other chunks: those held, cited or curated."""
_POLICY_COSTS = ("peak_prompt_chars", "processed_chars")
_CSV_HEADER = (
    *("run", "source", "metric", "mean", "low", "high", "with_faults_low", "with_faults_high"),
    *("change", "change_low", "change_high", "significant"),
)


@dataclass(frozen=True)
class Cell:
    figure: Estimate | None
    change: Mapping[str, Any] | None
    """From the first row, over the questions that both have."""

    def __str__(self) -> str:
        if self.figure is None:
            return "-"
        if self.change is None:
            return with_faults(self.figure)
        mark = "*" * self.change["significant"]
        own = f"{self.figure['mean']:.3f}" + (
            f", with faults {ends}" if (ends := fault_range(self.figure)) else ""
        )
        return f"{own} ({with_interval(self.change['difference'], '+')}{mark})"


class Table:
    def __init__(self, rows: Sequence[Results]) -> None:
        self.rows = rows
        sources = list(dict.fromkeys(source for row in rows for source in row.sources))
        self.columns = [*(sources if len(sources) > 1 and rows[0].by_source else ()), ALL]
        summary = joint_summary(rows)
        self.metrics = leading_metrics(summary)
        self._compares_policies = len({str(row.summary["config"].get("context")) for row in rows}) > 1
        if self._compares_policies and "trajectory_recall" in summary["metrics"]:
            comparable = [name for name in self.metrics if name not in _OF_THE_KEPT_CHUNKS]
            self.metrics = list(dict.fromkeys([*comparable, "trajectory_recall"]))

    def label(self, metric: str) -> str:
        """The first row's, unless another row means something else by the name."""
        labels = {label_of(metric, row.summary) for row in self.rows}
        return labels.pop() if len(labels) == 1 else metric

    def cell(self, row: Results, metric: str, column: str) -> Cell:
        source, first = None if column == ALL else column, self.rows[0]
        return Cell(
            row.estimate_of(metric, source), None if row is first else change(first, row, metric, source)
        )

    def grids(self) -> list[tuple[list[str], list[list[str]]]]:
        """Headers with their rows: one for each leading metric, and one for time and money."""
        grids = [
            (
                [self.label(metric), *self.columns],
                [[row.name, *(str(self.cell(row, metric, c)) for c in self.columns)] for row in self.rows],
            )
            for metric in self.metrics
        ]
        spent = [self._spent(row) for row in self.rows]
        if names := [name for name in spent[0] if any(each[name] is not None for each in spent)]:
            lines = [
                [row.name, *(_shown(name, own[name]) for name in names)]
                for row, own in zip(self.rows, spent, strict=True)
            ]
            grids.append((["time and cost", *names], lines))
        return grids

    def as_json(self) -> list[dict[str, Any]]:
        return [
            {
                "run": row.name,
                "faults": row.faults,
                **spending(row),
                "sources": {
                    column: {metric: vars(self.cell(row, metric, column)) for metric in self.metrics}
                    for column in self.columns
                },
            }
            for row in self.rows
        ]

    def write(self, path: Path, force: bool = False) -> None:
        suffix = path.suffix.lower()
        if suffix not in (".csv", ".md"):
            raise UsageError(f"--out must name a .csv or an .md file, not {path}.")
        if not force:
            refuse_to_replace(path, _is_a_table, "compare")
        path.parent.mkdir(parents=True, exist_ok=True)
        with replacing(path) as scratch:
            if suffix == ".md":
                scratch.write_text(self._markdown(), encoding="utf-8")
                return
            with scratch.open("w", encoding="utf-8-sig", newline="") as file:
                csv.writer(file, quoting=csv.QUOTE_NONNUMERIC).writerows([_CSV_HEADER, *self._csv_rows()])

    def key(self) -> str:
        return (
            f"Means with 95% intervals. In brackets, the change from {self.rows[0].name} over the tasks in "
            "common; * marks a significant one."
        )

    def _spent(self, row: Results) -> dict[str, float | None]:
        sizes = {name: row.estimate_of(name) for name in _POLICY_COSTS if self._compares_policies}
        return time_and_cost(row) | {
            name: round(size["mean"]) if size else None for name, size in sizes.items()
        }

    def _markdown(self) -> str:
        def line(cells: Sequence[str]) -> str:
            return "| " + " | ".join(_as_markdown(cell) for cell in cells) + " |"

        blocks = [
            "\n".join([line(header), "|---|" + "--:|" * (len(header) - 1), *map(line, rows)])
            for header, rows in self.grids()
        ]
        body = "\n\n".join([*blocks, _as_markdown(self.key())]) + "\n"
        return f"{_mark_of(body)}\n\n{body}"

    def _csv_rows(self) -> list[list[Any]]:
        lines = []
        for row in self.rows:
            for column in self.columns:
                for metric in self.metrics:
                    if (cell := self.cell(row, metric, column)).figure is not None:
                        lines.append([*map(as_text, (row.name, column, metric)), *_numbers(cell)])
            spent = {name: value for name, value in self._spent(row).items() if value is not None}
            lines += [[as_text(row.name), ALL, name, value, *[None] * 8] for name, value in spent.items()]
        return lines


def joint_summary(rows: Sequence[Results]) -> dict[str, Any]:
    """The first row's, with the names of the metrics that any row has."""
    names = dict.fromkeys(name for row in rows for name in row.summary["metrics"])
    return {**rows[0].summary, "metrics": names}


def with_interval(figure: Mapping[str, Any] | None, sign: str = "") -> str:
    if figure is None:
        return ""
    mean, interval = f"{figure['mean']:{sign}.3f}", figure["ci95"]
    return f"{mean} [{interval[0]:{sign}.2f}, {interval[1]:{sign}.2f}]" if interval else mean


def fault_range(figure: Mapping[str, Any] | None, sign: str = "") -> str:
    ends = (figure or {}).get("with_faults")
    return f"{ends[0]:{sign}.3f} to {ends[1]:{sign}.3f}" if ends else ""


def with_faults(figure: Mapping[str, Any] | None) -> str:
    ends = fault_range(figure)
    return f"{with_interval(figure)}, with faults {ends}" if ends else with_interval(figure)


def dollars(amount: float) -> str:
    decimals = 2 if amount >= 1 else 4 if amount >= 0.01 else 6
    return f"${amount:,.{decimals}f}"


def time_and_cost(row: Results) -> dict[str, float | None]:
    spent = spending(row)
    latency, cost = spent["latency"] or {}, spent["cost"] or {}
    scored = sum(tally.episodes for tally in row.tallies)
    tokens = sum(
        tally.usage[kind] for tally in row.tallies for kind in ("prompt_tokens", "completion_tokens")
    )
    return {
        "seconds, median": latency.get("median"),
        "seconds, 95th percentile": latency.get("p95"),
        "tokens an episode": round(tokens / scored) if tokens else None,
        "cost of an episode": cost.get("per_episode"),
        "cost for each solved task": cost.get("per_solved"),
    }


def _shown(name: str, value: float | None) -> str:
    return "-" if value is None else dollars(value) if name.startswith("cost") else f"{value:,}"


def _numbers(cell: Cell) -> list[Any]:
    assert cell.figure
    lacking = [None, None]
    own = [cell.figure["mean"], *(cell.figure["ci95"] or lacking), *cell.figure.get("with_faults", lacking)]
    if not cell.change:
        return [*own, *lacking, *lacking]
    difference = cell.change["difference"]
    return [*own, difference["mean"], *(difference["ci95"] or lacking), int(cell.change["significant"])]


def _as_markdown(text: str) -> str:
    """Square brackets are markup only before a round one."""
    return re.sub(r"[\\`*_<>|&]|\](?=[(\[])", r"\\\g<0>", " ".join(text.split()))


def _mark_of(markdown: str) -> str:
    """It has a digest, so that a table that someone has edited is not taken for ours."""
    return f"<!-- searcharena compare {zlib.crc32(markdown.encode()):08x} -->"


def _is_a_table(path: Path) -> bool:
    first, _, rest = path.read_text(encoding="utf-8-sig").partition("\n")
    return first in (_mark_of(rest[1:]), ",".join(f'"{name}"' for name in _CSV_HEADER))
