import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Exit, Option

from searcharena.cli import options
from searcharena.core.errors import UsageError

if TYPE_CHECKING:
    from searcharena.runs.compare import Results


def command(
    runs: Annotated[
        list[Path],
        Argument(metavar="RUN...", help="Run folders, or an experiment's. The first is the baseline."),
    ],
    out: Annotated[Path | None, Option(metavar="FILE", help="Write the table as .csv or .md.")] = None,
    fail_on_drop: Annotated[
        list[str] | None,
        Option(metavar="METRIC", help="Exit with status 1 if it is significantly below the first run's."),
    ] = None,
    force: options.Force = False,
    as_json: options.AsJson = False,
) -> None:
    """Compare runs, task by task."""
    from searcharena.cli.output import note, say
    from searcharena.cli.results import print_table
    from searcharena.runs import gate
    from searcharena.runs.compare import compare, paired, results_in, warnings
    from searcharena.runs.tables import Table

    rows = paired([row for folder in runs for row in results_in(folder.expanduser())])
    table, pair = Table(rows), compare(*rows) if len(rows) == 2 else None
    drops, doubts = gate.check(rows, fail_on_drop or ())
    for warning in warnings(rows):
        note(f"Warning: {warning}")
    if as_json:
        print(json.dumps({**(pair or {}), "table": table.as_json(), "drops": drops}, indent=2))
    else:
        if not pair or len(table.columns) > 1:
            print_table(table)
        if pair:
            _print_pair(pair, *rows)
    if out:
        table.write(out.expanduser(), force)
        note(f"Wrote {out}")
    for line in drops:
        note(line)
    if drops:
        raise Exit(1)
    if doubts:
        raise UsageError(f"It can't be told that nothing fell. {' '.join(doubts)}")
    if fail_on_drop and not as_json:
        say(f"No significant fall in {', '.join(fail_on_drop)}.")


def _print_pair(found: dict[str, Any], a: "Results", b: "Results") -> None:
    from searcharena.cli.output import listing, say, table
    from searcharena.cli.results import heading, spending_rows
    from searcharena.runs.tables import fault_range, with_interval

    rows = []
    for name, figure in found["metrics"].items():
        means, difference = (f"{figure['a']:.3f}", f"{figure['b']:.3f}"), figure["difference"]
        rows.append(
            [
                heading(name, a.summary),
                *means,
                with_interval(difference, "+"),
                "*" * figure["significant"],
            ]
        )
        if ends := fault_range(difference, "+"):
            rows.append(["  with faults", "", "", ends, ""])
    say(f"A is {a.name}, B is {b.name}. {found['tasks']} tasks in common; * marks a significant change.")
    table(["", "A", "B", "B - A [95% interval]", ""], rows)
    if spent := spending_rows(found["spending"]["a"], found["spending"]["b"]):
        table(["over each whole run", "A", "B"], spent)
    headings = {
        "gained": "Solved only in B",
        "lost": "Solved only in A",
        "largest_changes": "Largest changes",
    }
    for key, title in headings.items():
        lines = [f"{t['task_id']}  {t['a']:.2f} -> {t['b']:.2f}  {t['question']}" for t in found[key]]
        listing(f"{title}: {len(lines)}", lines)
