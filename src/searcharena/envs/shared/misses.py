"""A closer look at the facts that were not cited, for the pages that explain an episode to a person.

It all follows from the task, the log and the score, so it serves runs that earlier releases stored too.
"""

from collections.abc import Mapping, Sequence
from enum import StrEnum
from statistics import fmean

from searcharena.core.episode import Episode
from searcharena.core.steps import Fate, Passage
from searcharena.core.task import Fact, Task
from searcharena.grading.evidence import carries, weigh
from searcharena.grading.quotes import shown_in
from searcharena.tasks.bundles import questions_of

_CITED = (Fate.ANSWERED_WRONGLY, Fate.RIGHT)


class Miss(StrEnum):
    """Why a fact was never read."""

    UNSENT = "unsent"
    """A result had it, but no prompt held that result."""
    PART_READ = "part read"
    """It spans chunks, and only some of them were read."""
    IN_SNIPPET = "in snippet"
    """A snippet showed all of it, but a snippet is not held."""
    LISTED = "listed"
    """A search listed its chunk."""
    OTHER_PART = "other part"
    """Only other parts of its document came up."""
    NOT_FOUND = "not found"


def why_unread(episode: Episode, fact: Fact) -> Miss:
    prompted = episode.shown()
    results = [shown_in(step, passage) for step in episode.steps for passage in step.passages]
    carriers = [each for each in results if any(carries(each.passage, place) for place in fact.places)]
    sent = [each for each in carriers if each.passage.chunk_id in prompted]
    snippets = [_as_shown(each.passage, each.text) for each in sent if not each.passage.held]
    quoted = Fact(tuple(place for place in fact.places if place.spans))
    if any(each.passage.held for each in sent):
        return Miss.PART_READ
    if snippets:
        return Miss.IN_SNIPPET if weigh([quoted], snippets).complete else Miss.LISTED
    if carriers:
        return Miss.UNSENT
    documents = {passage.doc_id for passage in prompted.values()}
    return Miss.OTHER_PART if any(place.doc_id in documents for place in fact.places) else Miss.NOT_FOUND


def recall_counts_uncited(task: Task, fates: Sequence[str], metrics: Mapping[str, float]) -> bool:
    """Whether some facts were held but not cited, and the episode's recall counts them all the same."""
    if Fate.NOT_CITED not in fates or "recall" not in metrics or len(fates) != len(task.facts):
        return False
    in_hand = iter(fate == Fate.NOT_CITED or fate in _CITED for fate in fates)
    shares = [fmean(next(in_hand) for _ in each.facts) for each in questions_of(task) if each.facts]
    return metrics["recall"] >= fmean(shares) - 1e-9


def paid_uncited(
    task: Task, fates: Sequence[str], metrics: Mapping[str, float], terms: Mapping[str, float]
) -> list[bool]:
    """For each fact, whether it was not cited, and the reward paid for it as if it had been."""
    if "f_beta" not in terms or not recall_counts_uncited(task, fates, metrics):
        return [False] * len(fates)
    # Where no fact is marked as bearing the answer, the answer needs them all.
    answer_needs = [
        fact.bears_answer or not any(other.bears_answer for other in question.facts)
        for question in questions_of(task)
        for fact in question.facts
    ]
    return [
        fate == Fate.NOT_CITED and (metrics.get("answer_found") == 1 or not needed)
        for fate, needed in zip(fates, answer_needs, strict=True)
    ]


def _as_shown(snippet: Passage, text: str) -> Passage:
    start = snippet.start + snippet.skipped
    return snippet._replace(chunk_id=f"{snippet.chunk_id} {start}", start=start, end=start + len(text))
