"""Two runs, task by task. Pairing takes the spread between tasks out of the intervals."""

from statistics import fmean
from typing import Any

from searcharena.core.errors import UsageError
from searcharena.runs.folder import Run, differences
from searcharena.runs.stats import estimate
from searcharena.runs.summary import worth_showing

_CHANGES = 5


def compare(a: Run, b: Run) -> dict[str, Any]:
    first, second = a.tally(), b.tally()
    asked = {task.id: hash(task.question) for task in a.tasks()}
    questions = {
        task.id: task.headline
        for task in b.tasks()
        if asked.get(task.id) == hash(task.question) and first.scored[task.id] and second.scored[task.id]
    }
    if not questions:
        raise UsageError(f"{a.folder} and {b.folder} have no scored task in common.")

    before, after, metrics = first.task_means(), second.task_means(), {}
    for name in worth_showing([name for name in before if name in after], a.summary["config"]):
        if pairs := [
            (before[name][t], after[name][t]) for t in questions if t in before[name] and t in after[name]
        ]:
            (least_a, most_a), (least_b, most_b) = first.range_of(name), second.range_of(name)
            metrics[name] = {
                "a": fmean(x for x, _ in pairs),
                "b": fmean(y for _, y in pairs),
                "difference": estimate([(y - x, 1) for x, y in pairs], (least_b - most_a, most_b - least_a)),
            }

    def row(task: str) -> dict[str, Any]:
        return {
            "task_id": task,
            "question": questions[task],
            "a": before["reward"][task],
            "b": after["reward"][task],
        }

    in_a, in_b = (
        {t for t in questions if 2 * tally.solved[t] >= tally.scored[t]} for tally in (first, second)
    )
    rows = sorted(map(row, questions), key=lambda row: -abs(row["b"] - row["a"]))
    caveats = [a.caveat(first.episodes), b.caveat(second.episodes), *_mismatches(a, b)]
    if unpaired := len(first.scored.keys() | second.scored.keys()) - len(questions):
        caveats.append(f"{unpaired} tasks are scored in only one run, or differ, and are left out.")
    return {
        "tasks": len(questions),
        "metrics": metrics,
        "spending": {
            "a": first.spending.figures(a.summary.get("price")),
            "b": second.spending.figures(b.summary.get("price")),
        },
        "gained": [row for row in rows if row["task_id"] in in_b and row["task_id"] not in in_a],
        "lost": [row for row in rows if row["task_id"] in in_a and row["task_id"] not in in_b],
        "largest_changes": [row for row in rows[:_CHANGES] if row["a"] != row["b"]],
        "warnings": list(filter(None, caveats)),
    }


def _mismatches(a: Run, b: Run) -> list[str]:
    """What differs between the runs, besides who played."""
    prints = a.summary["fingerprints"], b.summary["fingerprints"]
    found = [
        f"The runs differ in their {kind}." for kind in prints[0] if prints[0][kind] != prints[1].get(kind)
    ]
    expected = ("fingerprints.", "agent.name", "agent.model")
    settings = [line for line in differences(a.summary, b.summary) if not line.startswith(expected)]
    if a.summary["env"] != b.summary["env"]:
        settings = settings[:1]
    return [*found, f"The runs differ in their settings. {'; '.join(settings)}."] if settings else found
