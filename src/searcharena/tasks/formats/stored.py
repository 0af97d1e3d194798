"""The rows of a run's own `tasks.jsonl`, whose evidence is exact places already."""

from dataclasses import replace

from searcharena.core.task import Task
from searcharena.corpus.store import Store
from searcharena.files.rows import Row
from searcharena.tasks.draft import GOLD_IS_MISSING, Draft, Skip
from searcharena.tasks.row_reader import RowReader

NAME = "a run's tasks"

_CHARS_COMPARED = 40


def fits(row: Row) -> bool:
    facts = row.data.get("facts")
    has_places = isinstance(facts, list) and all(isinstance(f, dict) and "places" in f for f in facts)
    return has_places and {"id", "question", "answers"} <= row.data.keys()


def read(row: Row, reader: RowReader) -> list[Draft]:
    task = Task.from_json(row.data)
    if not reader.wants_evidence:
        task = replace(task, facts=(), neutral=())
    if row.used is not None:
        row.used.update(row.data)
    return [Draft(task.id, task.question, task.answers, (), row.where, stored=task, expects_evidence=False)]


def checked(task: Task, corpus: Store | None) -> Task:
    """Places count characters, so they hold only for the text that the run quoted beside them."""
    quotes = task.labels.get("quotes", ())
    for number, fact in enumerate(task.facts if corpus else ()):
        place = fact.places[0]
        if not (corpus and (document := corpus.document(place.doc_id))):
            raise Skip(GOLD_IS_MISSING, f"names {place.doc_id!r}")
        for start, end in place.spans[:1]:
            words = " ".join(document.text[start:end].split())[:_CHARS_COMPARED]
            if not words or (number < len(quotes) and words not in quotes[number]):
                raise Skip("its document has changed since the run", f"quotes {place.doc_id!r}")
    return replace(task, labels={name: value for name, value in task.labels.items() if name != "quotes"})
