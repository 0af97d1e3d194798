"""Which of a web question's sub-answers the backend showed.

A step's `data["returned"]` is the span of its text that came from the backend. Only that earns reward.
"""

import json
from collections.abc import Sequence

from searcharena.core.steps import Step
from searcharena.core.task import Task
from searcharena.grading.mentions import spaced, wrote


def subanswers(task: Task) -> list[Sequence[str]]:
    """The spellings of each. A task that lists none has one: its answer."""
    return [[phrase] for phrase in task.labels.get("subanswers", ())] or [task.answers]


def subanswers_found(task: Task, steps: Sequence[Step], *, echoed_too: bool = False) -> list[bool]:
    """For each sub-answer, whether the backend showed it in reply to a call that didn't have its words."""
    shown = [(_written(step), spaced(text)) for step in steps for text in returned(step)]

    def found(phrase: str) -> bool:
        wanted = spaced(phrase)
        calls = (own for own, text in shown if wanted.strip() and wanted in text)
        return any(echoed_too or not wrote(own, phrase) for own in calls)

    return [any(map(found, spellings)) for spellings in subanswers(task)]


def _written(step: Step) -> str:
    return str(step.arguments.get("keywords") or step.arguments.get("url") or "")


def returned(step: Step) -> list[str]:
    """The texts of a step that came from the backend."""
    if "returned" not in step.data:
        return []
    text = step.text[slice(*step.data["returned"])]
    return (
        [value for result in json.loads(text) for value in result.values()]
        if "keywords" in step.arguments
        else [text]
    )
