"""A draft is a task as its file gives it. Checked against a corpus, it becomes a Task with exact spans."""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from searcharena.corpus.store import Store
from searcharena.grading.squad import normalise
from searcharena.task import DIFFICULTIES, Fact, Place, Task
from searcharena.tasks.text import has_words, locate
from searcharena.text import encodable

_MAX_PLACES_IN_A_DOCUMENT = 16


class Skip(Exception):
    """A row that is well formed but can't be a task. The message is the reason, which is counted."""

    def __init__(self, reason: str, detail: str = "") -> None:
        super().__init__(reason)
        self.detail = detail


class Label(NamedTuple):
    """A document, by id or else by title, and quotes in it."""

    doc_id: str | None = None
    quotes: tuple[str, ...] = ()
    title: str | None = None


class Need(NamedTuple):
    labels: Sequence[Label]
    bears_answer: bool = False


@dataclass
class Draft:
    id: str
    question: str
    answers: Sequence[str]
    needs: Sequence[Need]
    where: str
    difficulty: str = ""
    labels: Mapping[str, Any] = field(default_factory=dict)

    def resolve(self, corpus: Store | None, titled: Mapping[str, list[str]]) -> Task:
        """Raises Skip if a fact has no place in `corpus`. `titled` gives the ids under each title."""
        if not self.needs:
            raise Skip("no gold documents are labelled")
        answers = tuple(dict.fromkeys(encodable(a).strip() for a in self.answers if a.strip()))
        by_all = any(normalise(answer) in ("yes", "no") for answer in answers)
        labelled = any(need.bears_answer for need in self.needs)
        facts = []
        for need in self.needs:
            places = {p: text for label in need.labels for p, text in _places(label, corpus, titled)}
            if not places:
                label = need.labels[0]
                raise Skip("gold is missing from the corpus", f"names {(label.doc_id or label.title)!r}")
            bears = need.bears_answer
            if not labelled:
                bears = any(has_words(text, answer) for text in places.values() for answer in answers)
            facts.append(Fact(tuple(places), bears and not by_all))
        unique = tuple(dict.fromkeys(facts))
        difficulty = self.difficulty or DIFFICULTIES[min(len(unique), 3) - 1]
        return Task(
            encodable(self.id), encodable(self.question), answers, unique, difficulty, labels=self.labels
        )


def _places(label: Label, corpus: Store | None, titled: Mapping[str, list[str]]) -> list[tuple[Place, str]]:
    """Each place that the label stands for, with its text."""
    if corpus is None:
        return [(Place(encodable(label.doc_id or label.title or "")), "")]
    document = corpus.document(encodable(label.doc_id)) if label.doc_id else None
    documents = [document] if document else map(corpus.document, titled.get(label.title or "", ()))
    places = []
    for document in filter(None, documents):
        occurrences = [locate(document.text, quote) for quote in dict.fromkeys(label.quotes)]
        if not occurrences or not all(occurrences):
            places.append((Place(document.id), document.text))
            continue
        for spans in itertools.islice(itertools.product(*occurrences), _MAX_PLACES_IN_A_DOCUMENT):
            places.append((Place(document.id, spans), "\n".join(document.text[a:b] for a, b in spans)))
    return places
