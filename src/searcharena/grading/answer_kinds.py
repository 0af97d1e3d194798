"""Grades the answers that are more than one value: a set in any order, and saying that there is none.

A task says which it takes in its labels: `members` lists each member's spellings, and `unanswerable` is true
where the corpus lacks the answer.
"""

import re
from collections.abc import Sequence

from searcharena.core.episode import Episode
from searcharena.core.steps import seen
from searcharena.core.task import NO_ANSWER, Span, Task
from searcharena.grading.answers import final_answer, matches
from searcharena.grading.evidence import weigh
from searcharena.grading.subanswers import subanswers_found

MAX_CHARS_A_MEMBER = 200

_SEPARATOR = re.compile(r"[,;&\n]|\band\b", re.IGNORECASE)
_DECORATION = re.compile(r"^(?:[\s\[\"'*•]|-(?!\d))*(?:\d{1,2}[.)]\s+)?|[\s\]\"'*.]*$")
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
    named = members_named(answer, members)
    return len(named) == len(members) and set(named) == set(range(len(members)))


def members_named(answer: str, members: Sequence[Sequence[str]]) -> list[int | None]:
    """For each item of the answer, the number of the member that it names, or None."""
    said = final_answer(answer)
    if len(said) > MAX_CHARS_A_MEMBER * len(members):
        return [None]
    # A name such as "Harbow and Partners" is cut in parts like the list, so the longest are tried first.
    names = [(len(_parts(name)), name, number) for number, own in enumerate(members) for name in own]
    names.sort(key=lambda entry: -entry[0])
    parts, at = _parts(said), 0
    named: list[int | None] = []
    while at < len(parts):
        for size, name, number in names:
            item = parts[at : at + size]
            if item and matches(_DECORATION.sub("", said[item[0][0] : item[-1][1]]), [name]):
                named.append(number)
                at += size
                break
        else:
            named.append(None)
            at += 1
    return named


def _parts(text: str) -> list[Span]:
    """Where the text has something between its separators."""
    cuts = [0, *(cut for found in _SEPARATOR.finditer(text) for cut in found.span()), len(text)]
    spans = zip(cuts[::2], cuts[1::2], strict=True)
    return [(start, end) for start, end in spans if _DECORATION.sub("", text[start:end])]


def is_earned(episode: Episode) -> bool:
    """Whether a right answer counts. Giving up is right only after the facts up to the missing link."""
    task, steps = episode.task, episode.steps
    if not task.labels.get("unanswerable"):
        return True
    if not any(step.passages for step in steps):  # on the web, there are no chunks
        return all(subanswers_found(task, steps))
    return weigh(task.facts, seen(steps).values()).complete
