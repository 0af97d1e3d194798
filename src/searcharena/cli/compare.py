import json
from pathlib import Path
from typing import Annotated

from typer import Argument

from searcharena.cli import options


def command(
    a: Annotated[Path, Argument(help="The first run folder.")],
    b: Annotated[Path, Argument(help="The second run folder.")],
    as_json: options.AsJson = False,
) -> None:
    """Compare two runs, task by task."""
    from searcharena.cli.output import listing, note, say, table
    from searcharena.cli.results import fault_range, heading, spending_rows, with_interval
    from searcharena.runs.compare import Results, compare
    from searcharena.runs.folder import Run

    found = compare(first := Results(str(a), [Run(a)]), Results(str(b), [Run(b)]))
    for warning in found["warnings"]:
        note(f"Warning: {warning}")
    if as_json:
        print(json.dumps(found, indent=2))
        return

    rows = []
    for name, figure in found["metrics"].items():
        means, difference = (f"{figure['a']:.3f}", f"{figure['b']:.3f}"), figure["difference"]
        rows.append(
            [
                heading(name, first.summary),
                *means,
                with_interval(difference, "+"),
                "*" * figure["significant"],
            ]
        )
        if ends := fault_range(difference, "+"):
            rows.append(["  with faults", "", "", ends, ""])
    say(f"A is {a}, B is {b}. {found['tasks']} tasks in common; * marks a significant change.")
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
