"""Grades an answer by the kind that its task takes, which the task's labels give.

`members` lists the spellings of each member of a set, and `ordered` makes that a list. `tolerance` has the
fields of a Tolerance. `unanswerable` is true where the corpus lacks the answer. With none of them, any one
of the task's answers is right.
"""

from collections.abc import Iterator

from searcharena.core.episode import Episode
from searcharena.core.task import Task
from searcharena.grading.abstentions import abstains
from searcharena.grading.answers import matches
from searcharena.grading.evidence import weigh
from searcharena.grading.figures import EXACT, Tolerance, without_restating
from searcharena.grading.lists import MAX_CHARS_A_MEMBER, Members, find_members, items_of
from searcharena.grading.markers import final_answer
from searcharena.grading.questions import asks_for_an_order, asks_for_several, asks_two_things
from searcharena.grading.remarks import heads_of_label
from searcharena.grading.subanswers import subanswers_found
from searcharena.grading.values import parts_of

_MAX_ITEMS_IN_A_LABEL = 30


def is_right(task: Task, answer: str) -> bool:
    question, labels = task.question, task.labels
    if labels.get("unanswerable"):
        return abstains(answer, [question, *labels.get("subanswers", ())]) or matches(answer, task.answers)
    tolerance = Tolerance(**labels.get("tolerance", {}))
    if members := labels.get("members"):
        is_the_label = answer.strip() in task.answers[:1]
        return is_the_label or names_all(answer, members, bool(labels.get("ordered")), question, tolerance)
    if matches(answer, task.answers, question, tolerance):
        return True
    return any(_lists_the_same(answer, label, question, tolerance) for label in task.answers)


def names_all(
    answer: str, members: Members, in_order: bool = False, question: str = "", tolerance: Tolerance = EXACT
) -> bool:
    """Whether the answer lists each member once, and nothing else."""
    named: list[int] = []
    for member in _members_named(answer, members, question, tolerance):
        if member is None or member in named or (in_order and member != len(named)):
            return False
        named.append(member)
    return len(named) == len(members)


def members_named(answer: str, members: Members) -> list[int | None]:
    """For each item of the answer, the number of the member that it names, or None."""
    return list(_members_named(answer, members, "", EXACT))


def _members_named(
    answer: str, members: Members, question: str, tolerance: Tolerance
) -> Iterator[int | None]:
    def names(item: str, spelling: str) -> bool:
        return matches(item, [spelling], question, tolerance)

    spellings = [[*own, *(head for name in own for head in heads_of_label(name))] for own in members]
    said = final_answer(answer)
    lead_in, _, items = said.partition(": ")
    has_pairs = any(": " in names[0] for names in members)
    if (
        items
        and not has_pairs
        and len(lead_in) < MAX_CHARS_A_MEMBER
        and _only_introduces(lead_in, len(members), question)
    ):
        said = items
    return find_members(said, spellings, names)


def _only_introduces(lead_in: str, count: int, question: str) -> bool:
    """As "Two depots" does, for a question about depots."""
    rest = without_restating(lead_in, question)
    return rest == parts_of(str(count)) or (not rest and " " in lead_in)


def _lists_the_same(answer: str, label: str, question: str, tolerance: Tolerance) -> bool:
    """A label such as "A, B and C" is a set where the question asks for several names."""
    items = items_of(label)
    if not (1 < len(items) <= _MAX_ITEMS_IN_A_LABEL and asks_for_several(question)):
        return False
    has_figures = any(item.lstrip("$£€-")[:1].isdigit() for item in items)
    in_order = has_figures or asks_for_an_order(question) or asks_two_things(question)
    return names_all(answer, [[item] for item in items], in_order, question, tolerance)


def is_earned(episode: Episode) -> bool:
    """Whether a right answer counts. Giving up is right only after the facts up to the missing link."""
    task, steps = episode.task, episode.steps
    if not task.labels.get("unanswerable") or not (task.facts or task.labels.get("subanswers")):
        return True
    if not any(step.passages for step in steps):  # on the web, there are no chunks
        return all(subanswers_found(task, steps))
    return not task.facts or weigh(task.facts, episode.shown().values()).complete
