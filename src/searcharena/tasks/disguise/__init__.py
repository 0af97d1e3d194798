"""Turns a labelled set into a fresh world with real prose, whose names and years a model can't remember.

Proper names are replaced and years shifted. Each keeps its length, so labels keep their spans.
"""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from searcharena.core.errors import UsageError
from searcharena.core.task import Place, Task
from searcharena.corpus.store import Store
from searcharena.documents.document import Document, Source
from searcharena.grading.answers import matches
from searcharena.tasks.disguise.masks import Mask, decades_in, years_in
from searcharena.tasks.disguise.names import find_names, invent_names

VERSION = 2
"""Raised when the same seed would give another text."""

log = logging.getLogger(__name__)


def disguise(tasks: Sequence[Task], corpus: Store, seed: int) -> tuple[list[Task], Source]:
    names, also_words, vocabulary = find_names(corpus.documents())
    if not names:
        raise UsageError(
            "disguise found no proper names in the corpus. It tells them by their capital letters."
        )
    mask = Mask(invent_names(names, vocabulary, seed), seed, also_words)
    ids = _new_ids(corpus, mask)

    def read() -> Iterator[Document]:
        for old in corpus.documents():
            text, title, url, file = map(mask, (old.text, old.title, old.url, old.file))
            pages = (p._replace(label=mask(p.label)) if p.label.startswith("sheet") else p for p in old.pages)
            yield old._replace(id=ids[old.id], text=text, title=title, url=url, file=file, pages=tuple(pages))

    fair = [task for task in tasks if _years_can_follow(task, corpus)]
    if not fair:
        raise UsageError(
            "disguise leaves no task: each has a year or a decade that its evidence doesn't state."
        )
    if len(fair) < len(tasks):
        log.warning(
            "disguise skipped %d tasks with a year or a decade that their evidence doesn't state.",
            len(tasks) - len(fair),
        )
    source = Source(f"disguise/{VERSION}/{seed}/{corpus.fingerprint}", read)
    return [_disguised(task, mask, ids) for task in fair], source


def _new_ids(corpus: Store, mask: Mask) -> dict[str, str]:
    """Two ids can become one, as "Rhone" and "Rhône" do, so the later gets a mark."""
    old_ids: dict[str, str] = {}
    for old in (first.doc_id for first in corpus.first_chunks()):
        new = mask(old)
        while new in old_ids:
            new += "+"
        old_ids[new] = old
    return {old: new for new, old in old_ids.items()}


def _years_can_follow(task: Task, corpus: Store) -> bool:
    """An answer of 1577 may be a year that was worked out, or the text's $1,577, which is not shifted.

    A decade is not shifted either, so one that was worked out from a year may no longer hold.
    """
    answer = " ".join(task.answers[:1])
    years, decades = years_in(answer), decades_in(f"{task.question} {answer}")
    if not (task.facts and (years or decades)):
        return True
    documents = (corpus.document(place.doc_id) for fact in task.facts for place in fact.places)
    evidence = " ".join(f"{document.title} {document.text}" for document in documents if document)
    return years <= years_in(f"{task.question} {evidence}") and decades <= decades_in(evidence)


def _disguised(task: Task, mask: Mask, ids: dict[str, str]) -> Task:
    def renamed(places: Sequence[Place]) -> tuple[Place, ...]:
        return tuple(replace(place, doc_id=ids.get(place.doc_id, place.doc_id)) for place in places)

    facts = tuple(replace(fact, places=renamed(fact.places), lead=mask(fact.lead)) for fact in task.facts)
    answers, tags = tuple(map(mask, task.answers)), dict(task.tags)
    if answers:
        from_memory = matches(task.answers[0], answers)
        tags["disguised_answer"] = "same" if from_memory else "changed"
        if not from_memory:  # an alias that didn't change would let memory answer after all
            answers = tuple(new for old, new in zip(task.answers, answers, strict=True) if new != old)
    labels = _masked(dict(task.labels), mask)
    if "excluded" in labels:
        labels["excluded"] = [ids.get(doc_id, doc_id) for doc_id in task.labels["excluded"]]
    evidence = replace(task, facts=facts, neutral=renamed(task.neutral))
    return replace(evidence, question=mask(task.question), answers=answers, tags=tags, labels=labels)


def _masked(value: Any, mask: Mask) -> Any:
    if isinstance(value, dict):
        # A chat message's role stays, even where the corpus has "User" as a name.
        return {key: item if key == "role" else _masked(item, mask) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_masked(item, mask) for item in value]
    return mask(value) if isinstance(value, str) else value
