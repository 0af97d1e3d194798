"""Grades the answers that are more than one value: a set in any order, and saying that there is none.

A task says which it takes in its labels: `members` lists each member's spellings, and `unanswerable` is true
where the corpus lacks the answer.
"""

import re
from collections.abc import Sequence

from searcharena.episode import Episode
from searcharena.grading.answers import final_answer, matches
from searcharena.grading.evidence import weigh
from searcharena.grading.subanswers import subanswers_found
from searcharena.steps import seen
from searcharena.task import NO_ANSWER, Task

MAX_CHARS_A_MEMBER = 200

_SEPARATOR = re.compile(r"[,;\n]|\band\b", re.IGNORECASE)
_DECORATION = re.compile(r"^[\s\[\"'*•-]*(?:\d{1,2}[.)]\s+)?|[\s\]\"'*.]*$")
_ABSTENTIONS = (
    NO_ANSWER,
    *("not known", "not stated", "not found", "no answer", "unanswerable", "cannot be determined"),
    *("the documents don't say", "the documents do not say", "not in the corpus", "not in the documents"),
)


def is_right(task: Task, answer: str) -> bool:
    if task.labels.get("unanswerable"):
        return matches(answer, _ABSTENTIONS)
    if members := task.labels.get("members"):
        return names_all(answer, members)
    return matches(answer, task.answers)


def names_all(answer: str, members: Sequence[Sequence[str]]) -> bool:
    """Whether the answer lists each member once, and nothing else."""
    said = final_answer(answer)
    if len(said) > MAX_CHARS_A_MEMBER * len(members):
        return False
    items = [item for part in _SEPARATOR.split(said) if (item := _DECORATION.sub("", part))]
    named = [[n for n, spellings in enumerate(members) if matches(item, spellings)] for item in items]
    return sorted(named) == [[n] for n in range(len(members))]


def is_earned(episode: Episode) -> bool:
    """Whether a right answer counts. Giving up is right only after the facts up to the missing link."""
    task, steps = episode.task, episode.steps
    if not task.labels.get("unanswerable"):
        return True
    if not any(step.passages for step in steps):  # on the web, there are no chunks
        return all(subanswers_found(task, steps))
    return weigh(task.facts, seen(steps).values()).complete
