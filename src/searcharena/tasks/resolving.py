"""Turns drafts into tasks over a corpus."""

import re
from collections.abc import Sequence
from pathlib import Path

from searcharena.core.task import DIFFICULTIES, Fact, Place, Task
from searcharena.core.text import encodable
from searcharena.corpus.store import Store
from searcharena.grading.squad import normalise
from searcharena.tasks.cells import pages_in
from searcharena.tasks.draft import Cell, Draft, Label, Need, Skip
from searcharena.tasks.places import Finder

GOLD_IS_MISSING = "gold is missing from the corpus"

_BETWEEN_NAMES = re.compile(r",(?!\s*(?:pages?|pp?|pg)\b\.?\s*\d)", re.IGNORECASE)
_AND = re.compile(r"\s(?:and|[&+/])\s")
_WITH_PAGE = re.compile(r"(.+?)[\s,(#]+(?:pages?|pp?|pg|slides?)[.=\s]*(\d[\d\s–-]*)\)?", re.IGNORECASE)


class Resolver:
    def __init__(self, drafts: Sequence[Draft], corpus: Store | None, folder: Path | None = None) -> None:
        """With no corpus, every label is taken for the id of a document."""
        labels = [label for draft in drafts for need in draft.needs for label in need.labels]
        labels += [label for draft in drafts if draft.cell for label in draft.cell.names]
        self._finder = Finder(corpus, labels, folder) if corpus else None
        self._only_document = corpus.hit(0).doc_id if corpus and corpus.num_documents == 1 else None
        self.doubts: dict[str, list[str]] = {}
        """Where a task's labels are weaker than its row's, by the reason."""

    def task(self, draft: Draft) -> Task:
        """Raises Skip if a fact has no place in the corpus."""
        answers = tuple(dict.fromkeys(encodable(a).strip() for a in draft.answers if a.strip()))
        try:
            facts = self._facts(draft, answers)
        except Skip:
            if not (draft.is_open_domain and answers):
                raise
            self._doubt(f"{GOLD_IS_MISSING}, so only the answer is judged", draft)
            facts = ()
        difficulty = draft.difficulty or (DIFFICULTIES[min(len(facts), 3) - 1] if facts else "")
        tags = {encodable(name): encodable(value) for name, value in draft.tags.items()}
        return Task(
            encodable(draft.id), encodable(draft.question), answers, facts, difficulty, tags, draft.labels
        )

    def _facts(self, draft: Draft, answers: Sequence[str]) -> tuple[Fact, ...]:
        if draft.is_open_domain and draft.needs and not self._finder:
            raise Skip(GOLD_IS_MISSING)  # a retriever's ids are not a benchmark's titles and addresses
        needs = [*draft.needs, *(self._needs_of(draft.cell, draft) if draft.cell else ())]
        by_all = any(normalise(answer) in ("yes", "no") for answer in answers)
        labelled = any(need.bears_answer for need in needs)
        facts = []
        for need in needs:
            places = tuple(dict.fromkeys(p for label in need.labels for p in self._places(label, draft)))
            if not places:
                label = need.labels[0]
                named = f"names {(label.doc_id or label.title)!r}" if label.doc_id or label.title else ""
                if self._finder and (meant := self._finder.nearest(label)):
                    named += f" (did you mean {meant!r}?)"
                raise Skip(GOLD_IS_MISSING, named or f"quotes {label.quotes[0][:60]!r}")
            bears = need.bears_answer
            if not labelled and self._finder and answers:
                bears = any(self._finder.has_words(place, answers) for place in places)
            facts.append(Fact(places, bears and not by_all))
        return tuple(dict.fromkeys(facts))

    def _places(self, label: Label, draft: Draft) -> list[Place]:
        if not self._finder:
            return [Place(encodable(label.doc_id or label.title or ""))]
        found = self._finder.find(label, [answer for answer in draft.answers if answer.strip()])
        if found.doubt:
            self._doubt(f"{found.doubt}, so all of the source counts", draft)
        return found.places

    def _needs_of(self, cell: Cell, draft: Draft) -> list[Need]:
        """A fact for each source, or for each of its pages or quotes."""
        if not cell.names and self._only_document:
            cell = cell._replace(names=[Label(self._only_document, is_typed_in=True)])
        if not cell.names:
            if not (cell.quotes and self._finder):
                self._doubt("a page or a quote has no source, so only the answer is judged", draft)
            return [Need([Label(quotes=(q,), is_passage=True)]) for q in cell.quotes if self._finder]
        labels = [part for label in cell.names for part in self._split(label)]
        if len(labels) == 1 and cell.pages:
            labels = [labels[0]._replace(pages=pages) for pages in cell.pages]
        elif len(labels) == len(cell.pages):
            labels = [label._replace(pages=pages) for label, pages in zip(labels, cell.pages, strict=True)]
        elif cell.pages:
            raise Skip(
                "pages don't pair with sources", f"has {len(labels)} sources and {len(cell.pages)} pages"
            )
        if cell.quotes and self._finder:
            labels = self._with_quotes(labels, cell.quotes, self._finder)
        return [Need([label._replace(is_typed_in=True) if label.pages else label]) for label in labels]

    def _split(self, label: Label) -> list[Label]:
        """A cell such as "a.pdf, b.pdf p. 3" names two documents, unless the corpus has one of that name."""
        name, finder = label.doc_id or "", self._finder
        parts = [part.strip() for part in _BETWEEN_NAMES.split(name) if part.strip()]
        if not finder:
            return [Label(part) for part in parts] if label.is_typed_in else [label]
        if len(parts) == 1 and label.is_typed_in:
            parts = _AND.split(name)
        with_page = _WITH_PAGE.fullmatch(name) if label.is_typed_in and len(name) < 1000 else None
        if (len(parts) < 2 and not with_page) or finder.ids(label, partial=False):
            return [label]
        if with_page and len(parts) < 2 and (pages := pages_in(with_page[2].strip())):
            return [Label(with_page[1], pages=pages[0], is_typed_in=True)]
        if len(parts) < 2:
            return [label]
        labels = [Label(part, is_typed_in=label.is_typed_in) for part in parts]
        if label.is_typed_in:
            return [piece for part in labels for piece in self._split(part)]
        return labels if all(map(finder.ids, labels)) else [label]

    def _with_quotes(self, labels: list[Label], quotes: Sequence[str], finder: Finder) -> list[Label]:
        """Each quote narrows the sources that have it. One that is in none is put to all, and noted."""

        def has(label: Label, quote: str) -> bool:
            return any(finder.quoted(doc_id, [quote], loosely=True) for doc_id in finder.ids(label))

        placed = [[quote for quote in quotes if has(label, quote)] for label in labels]
        stray = [quote for quote in quotes if not any(quote in own for own in placed)]
        return [
            label._replace(quotes=tuple(own or stray), is_typed_in=label.is_typed_in or not label.title)
            for label, own in zip(labels, placed, strict=True)
        ]

    def _doubt(self, reason: str, draft: Draft) -> None:
        rows = self.doubts.setdefault(reason, [])
        if draft.where not in rows[-1:]:
            rows.append(draft.where)
