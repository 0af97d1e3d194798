"""A document's copy under another id is as good as the document."""

from collections.abc import Sequence
from dataclasses import replace

from searcharena.core.task import Place, Task
from searcharena.corpus.store import Store


def with_copies(tasks: Sequence[Task], corpus: Store) -> list[Task]:
    labelled = {place.doc_id for task in tasks for fact in task.facts for place in fact.places}
    labelled.update(place.doc_id for task in tasks for place in task.neutral)
    if not (copies := _copies(labelled, corpus)):
        return list(tasks)

    def widened(places: Sequence[Place]) -> tuple[Place, ...]:
        others = (Place(copy, place.spans) for place in places for copy in copies.get(place.doc_id, ()))
        return tuple(dict.fromkeys([*places, *others]))

    return [
        replace(
            task,
            facts=tuple(replace(fact, places=widened(fact.places)) for fact in task.facts),
            neutral=widened(task.neutral),
        )
        for task in tasks
    ]


def _copies(doc_ids: set[str], corpus: Store) -> dict[str, list[str]]:
    """One pass over the corpus finds the documents that open alike, and only those are read."""
    openings = {doc_id: hit.text for doc_id in doc_ids if (hit := next(corpus.chunks(doc_id), None))}
    alike = corpus.find("text", set(openings.values())) if openings else {}
    copies = {}
    for group in (ids for ids in alike.values() if len(ids) > 1):
        by_text: dict[str, list[str]] = {}
        for document in filter(None, map(corpus.document, group)):
            by_text.setdefault(document.text.rstrip(), []).append(document.id)
        copies.update({doc_id: ids for ids in by_text.values() if len(ids) > 1 for doc_id in ids})
    return copies
