"""Turns drafts into tasks over a corpus."""

import re
from collections.abc import Sequence
from pathlib import Path

from searcharena.core.task import DIFFICULTIES, Fact, Place, Task
from searcharena.core.text import encodable
from searcharena.corpus.store import Store
from searcharena.grading.choices import yes_or_no
from searcharena.grading.remarks import LEGAL_FORM, without_legal_form
from searcharena.grading.rivals import is_proper_name
from searcharena.tasks import source_cells
from searcharena.tasks.draft import GOLD_IS_MISSING, Cell, Draft, Label, Need, Skip
from searcharena.tasks.places import Finder, Found
from searcharena.tasks.statements import AnswerFinder

EITHER_DAY = "a date may be either of two days, so only the same figures match it (write it as 2025-04-09)"

_DAY_AND_MONTH = re.compile(r"(0?[1-9]|1[0-2])([-/.])(0?[1-9]|1[0-2])\2(\d{4}|\d\d)")
_TOWN = rf"[A-Z][a-z]+(?:[ -](?!{LEGAL_FORM}\b)[A-Z][a-z]+)?"


class Resolver:
    def __init__(self, drafts: Sequence[Draft], corpus: Store | None, folder: Path | None = None) -> None:
        """With no corpus, every label is taken for the id of a document."""
        labels = [label for draft in drafts for need in draft.needs for label in need.labels]
        labels += [label for draft in drafts if draft.cell for label in draft.cell.names]
        labels += [label for draft in drafts for label in draft.neutral]
        self._finder = Finder(corpus, labels, folder) if corpus else None
        self._only_document = corpus.hit(0).doc_id if corpus and corpus.num_documents == 1 else None
        self.doubts: dict[str, list[str]] = {}
        """Where a task's labels may not be what its row means, by the reason."""

    def task(self, draft: Draft) -> Task:
        """Raises Skip if a fact has no place in the corpus."""
        answers = tuple(dict.fromkeys(encodable(a).strip() for a in draft.answers if a.strip()))
        facts: tuple[Fact, ...] = ()
        neutral: tuple[Place, ...] = ()
        try:
            needs = self._needs(draft)
            answers = self._with_one_day(answers, needs, draft)
            if needs:
                facts, neutral = self._evidence(needs, draft, answers)
            answers = self._with_seat(answers, needs, draft)
        except Skip:
            if not (draft.is_open_domain and answers):
                raise
            self._doubt(f"{GOLD_IS_MISSING}, so only the answer is judged", draft)
        if draft.doubt:
            self._doubt(draft.doubt, draft)
        difficulty = draft.difficulty or (DIFFICULTIES[min(len(facts), 3) - 1] if facts else "")
        tags = {encodable(name): encodable(value) for name, value in draft.tags.items()}
        question = encodable(draft.question)
        return Task(encodable(draft.id), question, answers, facts, difficulty, tags, draft.labels, neutral)

    def _needs(self, draft: Draft) -> list[Need]:
        if draft.is_open_domain and draft.needs and not self._finder:
            raise Skip(GOLD_IS_MISSING)  # a retriever's ids are not a benchmark's titles and addresses
        return [*draft.needs, *(self._needs_of_cell(draft.cell, draft) if draft.cell else ())]

    def _needs_of_cell(self, cell: Cell, draft: Draft) -> list[Need]:
        if not cell.names and self._only_document:
            cell = cell._replace(names=[Label(self._only_document, is_typed_in=True)])
        if cell.names:
            return [Need(labels) for labels in source_cells.facts_of(cell, self._finder)]
        if not (cell.quotes and self._finder):
            self._doubt("a page or a quote has no source, so only the answer is judged", draft)
        return [Need([Label(quotes=(q,), is_passage=True)]) for q in cell.quotes if self._finder]

    def _with_one_day(self, answers: tuple[str, ...], needs: Sequence[Need], draft: Draft) -> tuple[str, ...]:
        """A label such as 05/10/1970 also gets the one of its two days that its source has."""
        found = _DAY_AND_MONTH.fullmatch(answers[0]) if len(answers) == 1 else None
        if not found or int(found[1]) == int(found[3]):
            return answers
        first, second = int(found[1]), int(found[3])
        years = [found[4]] if len(found[4]) == 4 else [f"19{found[4]}", f"20{found[4]}"]
        days = [
            f"{year}-{month:02}-{day:02}"
            for year in years
            for month, day in ((first, second), (second, first))
        ]
        stated = []
        if finder := self._finder:
            ids = [doc_id for need in needs for label in need.labels for doc_id in finder.ids(label)]
            stated = [
                day
                for day in days
                if any(finder.mentions(i, AnswerFinder(draft.question, [day])) for i in ids)
            ]
        if len(stated) == 1:
            return *answers, *stated
        self._doubt(EITHER_DAY, draft)
        return answers

    def _with_seat(self, answers: tuple[str, ...], needs: Sequence[Need], draft: Draft) -> tuple[str, ...]:
        """A firm is also right with its town, as in "Kell LLP, Brenn", if its source writes it so.

        The matcher alone can't tell a town from a second guess.
        """
        name = without_legal_form(answers[0]) if answers else ""
        if not (self._finder and draft.cell and is_proper_name(name)) or draft.labels.get("members"):
            return answers
        seated = re.compile(rf"{re.escape(name)},? {LEGAL_FORM}\.?, {_TOWN}(?=[.;)]| \(|$)", re.MULTILINE)
        documents = (
            found for need in needs for label in need.labels for found in self._finder.documents(label)
        )
        written = [found[0] for document in documents if (found := seated.search(document.text))]
        return tuple(dict.fromkeys([*answers, *written]))

    def _evidence(
        self, needs: Sequence[Need], draft: Draft, answers: Sequence[str]
    ) -> tuple[tuple[Fact, ...], tuple[Place, ...]]:
        stated = () if draft.labels.get("unanswerable") else answers
        answer = AnswerFinder(draft.question, stated, draft.labels.get("members", ()), draft.working)
        each = [self._find(need, answer, len(needs) == 1, draft) for need in needs]
        is_one_source = len({label.doc_id for need in needs for label in need.labels}) == 1
        if is_one_source and len(each) > 1 and all(found.states_figure for found in each):
            for other in each[1:]:  # several pages have the one figure, so any of them will do
                each[0].add(other)
            needs, each = needs[:1], each[:1]

        needs_every_fact = any(yes_or_no(label, draft.question) is not None for label in answers)
        is_labelled = any(need.bears_answer for need in needs)
        facts = []
        for need, found in zip(needs, each, strict=True):
            bears_answer = need.bears_answer
            if not is_labelled and self._finder and answers:
                bears_answer = any(self._finder.has_words(place, answers) for place in found.places)
            facts.append(Fact(tuple(dict.fromkeys(found.places)), bears_answer and not needs_every_fact))
        neutral = [*(place for found in each for place in found.neutral), *self._neutral(draft)]
        return tuple(dict.fromkeys(facts)), tuple(dict.fromkeys(neutral))

    def _find(self, need: Need, answer: AnswerFinder, is_only_source: bool, draft: Draft) -> Found:
        if not self._finder:
            return Found([Place(encodable(label.doc_id or label.title or "")) for label in need.labels])
        found = Found()
        for label in need.labels:
            found.add(own := self._finder.find(label, answer, is_only_source))
            if label.is_typed_in and len(need.labels) > 1 and not own.places:
                self._doubt("one of the alternative sources is not among the documents", draft)
        if not found.places:
            label = need.labels[0]
            named = f"names {(label.doc_id or label.title)!r}" if label.doc_id or label.title else ""
            if meant := self._finder.nearest(label):
                named += f" (did you mean {meant!r}?)"
            raise Skip(GOLD_IS_MISSING, named or f"quotes {label.quotes[0][:60]!r}")
        if found.doubt:
            self._doubt(f"{found.doubt}, so only the source is required", draft)
        return found

    def _neutral(self, draft: Draft) -> list[Place]:
        finder, places = self._finder, []
        labels = [
            label for name in draft.neutral for fact in source_cells.split(name, finder) for label in fact
        ]
        for label in labels:
            if not finder:
                places.append(Place(encodable(label.doc_id or "")))
            elif found := finder.find(label, AnswerFinder("", ()), False).places:
                places += found
            elif label.is_typed_in:
                self._doubt("a neutral source is not among the documents", draft)
        return places

    def _doubt(self, reason: str, draft: Draft) -> None:
        rows = self.doubts.setdefault(reason, [])
        if draft.where not in rows[-1:]:
            rows.append(draft.where)
