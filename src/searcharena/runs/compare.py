"""Runs, question by question. Pairing takes the spread between tasks out of the intervals."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from math import isfinite
from pathlib import Path
from statistics import fmean
from typing import Any

from searcharena.core.errors import UsageError
from searcharena.runs.folder import Run, differences
from searcharena.runs.spending import Spending
from searcharena.runs.stats import Cluster, Estimate, Range, estimate, mean_of
from searcharena.runs.summary import Tally, leading_metrics, worth_showing

EXPERIMENT = "searcharena-experiment.json"
"""The file that lists the rows and cells of an experiment's folder."""
_CHANGES = 5


@dataclass
class Results:
    """What one player earned: in one run, or in several on other sources."""

    name: str
    runs: Sequence[Run]
    experiment: Path | None = None
    row: str = ""
    """Its name within that experiment."""
    by_source: bool = True
    """False where no row has two sources, so that a question pairs whatever its source is called."""

    @cached_property
    def tallies(self) -> list[Tally]:
        return [run.tally() for run in self.runs]

    @cached_property
    def summary(self) -> dict[str, Any]:
        """The first run's, with the names of the metrics that any of them has."""
        names = dict.fromkeys(name for tally in self.tallies for name in tally.metric_names)
        return {**self.runs[0].summary, "metrics": names}

    @property
    def sources(self) -> list[str]:
        return list(dict.fromkeys(name for tally in self.tallies for name in tally.tasks_of("source")))

    @property
    def faults(self) -> int:
        return sum(tally.faulted.total() for tally in self.tallies)

    def key(self, question_key: str) -> str:
        return question_key if self.by_source else question_key.partition(" ")[0]

    def range_of(self, metric: str) -> Range:
        lows, highs = zip(*(tally.range_of(metric) for tally in self.tallies), strict=True)
        return min(lows), max(highs)

    def clusters(
        self, metric: str, source: str | None = None, fault: float | None = None
    ) -> dict[str, Cluster]:
        found: dict[str, Cluster] = {}
        for tally in self.tallies:
            tasks = None if source is None else tally.tasks_of("source").get(source, set())
            if metric in tally.metric_names or not tally.scored:
                found |= {self.key(key): sums for key, sums in tally.clusters(metric, tasks, fault).items()}
        return found

    def means(self, metric: str, source: str | None = None, fault: float | None = None) -> dict[str, float]:
        return {key: total / count for key, (total, count) in self.clusters(metric, source, fault).items()}

    def estimate_of(self, metric: str, source: str | None = None) -> Estimate | None:
        if not (clusters := self.clusters(metric, source)):
            return None
        bounds = self.range_of(metric)
        figure = estimate(clusters.values(), bounds)
        if isfinite(bounds[1] - bounds[0]) and self.has_faults(metric, source):
            figure["with_faults"] = [mean_of(self.clusters(metric, source, end).values()) for end in bounds]
        return figure

    def has_faults(self, metric: str, source: str | None) -> bool:
        return bool(self.faults) and self.clusters(metric, source, 1.0) != self.clusters(metric, source)


def paired(rows: Sequence[Results]) -> Sequence[Results]:
    """Sets what depends on the rows beside each: how its questions pair, and a name that tells it apart."""
    by_source = any(len(row.sources) > 1 for row in rows)
    several_experiments = len({row.experiment for row in rows} - {None}) > 1
    for row in rows:
        row.by_source = by_source
        if row.experiment and several_experiments:
            row.name = f"{row.experiment}: {row.row}"
    return rows


def results_in(folder: Path) -> list[Results]:
    """A run, a folder of runs on several sources, or an experiment's folder, which has several of those."""
    if (folder / "summary.json").exists() or not folder.is_dir():
        return [Results(str(folder), [Run(folder)])]
    if experiment := folder if (folder / EXPERIMENT).exists() else None:
        try:
            rows = json.loads((folder / EXPERIMENT).read_bytes())["rows"]
            cells = {row["name"]: [folder / cell for cell in row["cells"]] for row in rows}
        except (ValueError, LookupError, TypeError):
            raise UsageError(
                f"{folder / EXPERIMENT} is damaged. Run the experiment again to mend it."
            ) from None
    else:
        cells = {str(folder): sorted(path.parent for path in folder.glob("*/summary.json"))}
    begun = {
        name: [Run(cell) for cell in own if (cell / "summary.json").exists()] for name, own in cells.items()
    }
    found = [Results(name, runs, experiment, name) for name, runs in begun.items() if runs]
    if not found:
        raise UsageError(f"{folder} is not a run folder: it has no readable summary.json.")
    if any(map(_repeats_a_source, found)):
        raise UsageError(f"{folder} is not a run folder: the runs in it share a source. Name each of them.")
    return found


def _repeats_a_source(row: Results) -> bool:
    names = [name for tally in row.tallies if tally.episodes for name in tally.tasks_of("source") or [""]]
    return len(set(names)) < len(names)


def change(a: Results, b: Results, metric: str, source: str | None = None) -> dict[str, Any] | None:
    """How far `b` lies above `a`, over the questions that both have. None if there are none.

    A change is `significant` only if it also is with every fault counted against it.
    """
    (least_a, most_a), (least_b, most_b) = a.range_of(metric), b.range_of(metric)
    bounds = (least_b - most_a, most_b - least_a)

    def pairs(fault_in_a: float | None, fault_in_b: float | None) -> list[tuple[float, float]]:
        before, after = a.means(metric, source, fault_in_a), b.means(metric, source, fault_in_b)
        return [(before[key], after[key]) for key in before if key in after]

    def difference(paired: list[tuple[float, float]]) -> Estimate:
        steps = [after - before for before, after in paired]
        # Where every task moved alike, a further one may move as far the other way, as in a sign test.
        moved_alike = abs(steps[0]) > 1e-9 and max(steps) - min(steps) < 1e-9
        within = (
            (-abs(steps[0]), abs(steps[0])) if moved_alike and isfinite(bounds[1] - bounds[0]) else bounds
        )
        return estimate([(step, 1) for step in steps], within)

    if not (scored := pairs(None, None)):
        return None
    figure = difference(scored)
    directions = {_direction(figure)}
    if a.has_faults(metric, source) or b.has_faults(metric, source):
        if isfinite(bounds[1] - bounds[0]):
            ends = [difference(pairs(most_a, least_b)), difference(pairs(least_a, most_b))]
            figure["with_faults"] = [end["mean"] for end in ends]
            directions.update(map(_direction, ends))
        else:
            directions |= {1, -1}  # a fault could have taken any value
    return {
        "a": fmean(before for before, _ in scored),
        "b": fmean(after for _, after in scored),
        "difference": figure,
        "significant": directions in ({1}, {-1}),
        "may_have_fallen": -1 in directions,
    }


def _direction(figure: Estimate) -> int:
    low, high = figure["ci95"] or (0, 0)
    return 1 if low > 0 else -1 if high < 0 else 0


def compare(a: Results, b: Results) -> dict[str, Any]:
    """Two runs in full: every metric, and the questions that changed."""
    before, after = a.means("reward"), b.means("reward")
    asked = {
        b.key(tally.keys[task.id]): task
        for run, tally in zip(b.runs, b.tallies, strict=True)
        for task in run.tasks()
    }
    common = [key for key in asked if key in before and key in after]
    if not common:
        raise UsageError(f"{a.name} and {b.name} have no scored task in common.")

    shared = [name for name in a.summary["metrics"] if name in b.summary["metrics"]]
    names = [name for name in leading_metrics(a.summary) if name in shared]
    names += [name for name in worth_showing(shared, a.summary["config"]) if name not in names]
    rows = {
        key: {"task_id": asked[key].id, "question": asked[key].headline, "a": before[key], "b": after[key]}
        for key in sorted(common, key=lambda key: -abs(after[key] - before[key]))
    }
    in_a, in_b = _solved(a), _solved(b)
    return {
        "tasks": len(common),
        "faults": {"a": a.faults, "b": b.faults},
        "metrics": {name: found for name in names if (found := change(a, b, name))},
        "spending": {"a": spending(a), "b": spending(b)},
        "gained": [row for key, row in rows.items() if key in in_b and key not in in_a],
        "lost": [row for key, row in rows.items() if key in in_a and key not in in_b],
        "largest_changes": [row for row in list(rows.values())[:_CHANGES] if row["a"] != row["b"]],
        "warnings": warnings([a, b]),
    }


def spending(results: Results) -> dict[str, Any]:
    total = Spending()
    for tally in results.tallies:
        total.join(tally.spending)
    return total.figures(results.summary.get("price"))


def _solved(results: Results) -> set[str]:
    """The questions of which at least half of the rollouts were solved."""
    balance: dict[str, int] = {}
    for tally in results.tallies:
        for task, scored in tally.scored.items():
            key = results.key(tally.keys.get(task, task))
            balance[key] = balance.get(key, 0) + 2 * tally.solved[task] - scored
    return {key for key, value in balance.items() if value >= 0}


def warnings(rows: Sequence[Results], settings_too: bool = True) -> list[str]:
    """What would make a comparison with the first row mislead."""
    found: list[str | None] = []
    for row in rows:
        found += [run.caveat(tally.episodes) for run, tally in zip(row.runs, row.tallies, strict=True)]
        if row.faults:
            episodes = sum(tally.episodes for tally in row.tallies)
            found.append(
                f"{row.faults} of the {episodes} episodes of {row.name} are faults. A change counts as "
                "significant only if it would be so whatever they had scored."
            )
    first = rows[0]
    for row in rows[1:]:
        who = "The runs" if len(rows) == 2 else f"{first.name} and {row.name}"
        if settings_too:
            found += [f"{who} differ in their {what}" for what in _mismatches(first.runs[0], row.runs[0])]
        if unpaired := len(first.means("reward").keys() ^ row.means("reward").keys()):
            where = "only one run" if len(rows) == 2 else f"only one of {who}"
            found.append(f"{unpaired} tasks are scored in {where}, or differ, and are left out.")
    return list(dict.fromkeys(filter(None, found)))


def _mismatches(a: Run, b: Run) -> list[str]:
    """What differs between the runs, besides who played."""
    prints = a.summary["fingerprints"], b.summary["fingerprints"]
    found = [f"{kind}." for kind in prints[0] if prints[0][kind] != prints[1].get(kind)]
    expected = ("fingerprints.", "agent.name", "agent.model")
    settings = [line for line in differences(a.summary, b.summary) if not line.startswith(expected)]
    if a.summary["env"] != b.summary["env"]:
        settings = settings[:1]
    return [*found, f"settings. {'; '.join(settings)}."] if settings else found
