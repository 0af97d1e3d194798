"""Whether a metric has fallen, for CI. What can't be shown to have held doesn't pass."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from searcharena.core.errors import UsageError, unknown
from searcharena.runs.compare import Results, change
from searcharena.runs.summary import label_of
from searcharena.runs.tables import ALL, joint_summary, with_interval


class Findings(NamedTuple):
    drops: list[str]
    doubts: list[str]
    """Why it can't be told that there is no fall."""


def check(rows: Sequence[Results], metrics: Sequence[str]) -> Findings:
    found = Findings([], [])
    for name in metrics:
        metric = _metric_named(name, rows)
        for baseline, row in _pairs(rows, found):
            if metric == "reward" and _reward_of(baseline) != _reward_of(row):
                raise UsageError(f"{baseline.name} and {row.name} are paid other rewards. Rescore one first.")
            _check_pair(baseline, row, metric, found)
    for row in rows if metrics else ():
        caveats = (run.caveat(tally.episodes) for run, tally in zip(row.runs, row.tallies, strict=True))
        found.doubts.extend(filter(None, caveats))
    return Findings(found.drops, list(dict.fromkeys(found.doubts)))


def _metric_named(name: str, rows: Sequence[Results]) -> str:
    summary = joint_summary(rows)
    metric = {label_of(each, summary): each for each in summary["metrics"]}.get(name, name)
    if metric not in summary["metrics"]:
        raise UsageError(f"--fail-on-drop: {unknown('metric', metric, summary['metrics'])}")
    return str(metric)


def _reward_of(row: Results) -> tuple[object, ...]:
    return row.summary["config"].get("reward"), *row.summary["rules"]["reward_range"]


def _pairs(rows: Sequence[Results], found: Findings) -> Iterator[tuple[Results, Results]]:
    """Each row with the first, or each row of a later experiment with the same row of the first."""
    first = rows[0].experiment
    later = dict.fromkeys(row.experiment for row in rows if row.experiment != first)
    if not (first and later):
        if len(rows) < 2:
            raise UsageError("--fail-on-drop needs two runs: the baseline, and then the new one.")
        yield from ((rows[0], row) for row in rows[1:])
        return
    if None in later:
        raise UsageError(
            "--fail-on-drop compares an experiment with another. For a run, name one row's folder."
        )
    by_place = {(row.experiment, row.row): row for row in rows}
    for baseline in (row for row in rows if row.experiment == first):
        for folder in later:
            if row := by_place.get((folder, baseline.row)):
                yield baseline, row
            else:
                found.doubts.append(f"{folder} has no row {baseline.row!r}.")


def _check_pair(baseline: Results, row: Results, metric: str, found: Findings) -> None:
    # A document that is lost takes its questions with it, and the mean of the others may even rise.
    asked, asked_now = (side.clusters("reward", fault=0.0).keys() for side in (baseline, row))
    if lost := len(asked - asked_now):
        found.doubts.append(
            f"{row.name} lacks {lost} of the {len(asked)} questions of {baseline.name}. If you removed or "
            "changed them, play the baseline again."
        )
    sources = baseline.sources if baseline.by_source and len(baseline.sources) > 1 else []
    for source in [*sources, None]:
        where, moved = f"in {row.name}, on {source or ALL}", change(baseline, row, metric, source)
        if moved is None:
            if baseline.clusters(metric, source) or source is None:
                found.doubts.append(f"No task has a {metric} both in {baseline.name} and {where}.")
        elif moved["significant"] and moved["difference"]["mean"] < 0:
            figures = f"{moved['a']:.3f} to {moved['b']:.3f}, by {with_interval(moved['difference'], '+')}"
            found.drops.append(f"{metric} fell {where}: from {figures}")
        elif moved["may_have_fallen"]:
            found.doubts.append(f"Faults may hide a fall in {metric} {where}. Play them again with --resume.")
