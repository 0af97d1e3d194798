"""What a source of tasks holds, and the tasks that it gives over a corpus. Nothing is dropped in silence."""

import logging
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from searcharena.core.errors import UsageError
from searcharena.core.task import Task
from searcharena.corpus.store import Store
from searcharena.tasks.copies import with_copies
from searcharena.tasks.draft import GOLD_IS_MISSING, Draft, Pool, Skip
from searcharena.tasks.formats import stored
from searcharena.tasks.resolving import Resolver

_ROWS_NAMED = 3

log = logging.getLogger(__name__)


@dataclass
class TaskFile:
    source: str
    drafts: list[Draft] = field(default_factory=list)
    ready: list[Task] = field(default_factory=list)
    """Tasks that a program has made itself."""
    pool: Pool = field(default_factory=Pool)
    companion: Path | None = None
    """A corpus file that lies beside the tasks."""
    has_hub_corpus: bool = False
    """Whether the source is a data set with a configuration named "corpus"."""
    layouts: set[str] = field(default_factory=set)
    skipped: list[dict[str, str]] = field(default_factory=list)
    """Each row that gave no task: `where` it is, the `reason`, and any `detail`."""

    def skip(self, where: str, skip: Skip) -> None:
        self.skipped.append({"where": where, "reason": str(skip), "detail": skip.detail})

    def skip_bad_row(self, where: str, problem: str) -> None:
        self.skip(where, Skip("the row is malformed", f"({problem})"))

    def resolve(self, corpus: Store | None, folder: Path | None, keep_unlabelled: bool) -> list[Task]:
        """The tasks whose gold is in `corpus`. `folder` is where that was read from, if from a folder."""
        tasks = self._tasks(corpus, folder, keep_unlabelled)
        if corpus and self.drafts:
            tasks = with_copies(tasks, corpus)
        _describe(tasks, corpus)
        return tasks

    def questions(self) -> list[Task]:
        """The tasks without their evidence."""
        for draft in self.drafts:
            draft.needs, draft.cell, draft.neutral = (), None, ()
        return self._tasks(None, None, keep_unlabelled=True)

    def _tasks(self, corpus: Store | None, folder: Path | None, keep_unlabelled: bool) -> list[Task]:
        tasks = {task.id: task for task in self.ready}
        if len(tasks) < len(self.ready):
            raise UsageError("Two of the tasks have the same id.")
        _tell_sources_apart(self.drafts)
        resolver = Resolver(self.drafts, corpus, folder)
        is_labelled = any(draft.has_evidence for draft in self.drafts)
        for draft in self.drafts:
            is_gap = is_labelled and draft.expects_evidence and not keep_unlabelled
            try:
                if not draft.has_evidence and (is_gap or not draft.has_answer):
                    raise Skip("no gold documents are labelled")
                task = stored.checked(draft.stored, corpus) if draft.stored else resolver.task(draft)
                if tasks.get(task.id) == task:
                    raise Skip("an exact repeat")
                if task.id in tasks:
                    raise Skip("its id is taken by an earlier task", f"has the id {task.id!r}")
                tasks[task.id] = task
            except Skip as skip:
                self.skip(draft.where, skip)
        if not tasks:
            raise self.none_left(corpus)
        if self.skipped:
            log.warning("%s: %s.", self.source, self._skips(corpus))
        for reason, rows in resolver.doubts.items():
            log.warning("In %s, %s: %s.", _count(len(rows)), reason, _some(rows))
        return list(tasks.values())

    def none_left(self, corpus: Store | None = None) -> UsageError:
        reasons = f": {self._skips(corpus)}" if self.skipped else ""
        if corpus and any(draft.cell and not draft.expects_evidence for draft in self.drafts):
            reasons += '. To judge answers alone, set source_column and quote_column to ""'
        return UsageError(f"{self.source} has no usable task{reasons}.")

    def _skips(self, corpus: Store | None) -> str:
        parts = []
        for reason, count in Counter(row["reason"] for row in self.skipped).most_common():
            rows = [
                f"{row['where']} {row['detail']}".strip() for row in self.skipped if row["reason"] == reason
            ]
            parts.append(f"skipped {_count(count)} ({reason}): {_some(rows)}")
            if corpus and reason == GOLD_IS_MISSING and not all("did you mean" in row for row in rows):
                parts.append(f"the corpus has ids such as {corpus.hit(0).doc_id!r}")
        return "; ".join(parts)


def _tell_sources_apart(drafts: Sequence[Draft]) -> None:
    """A file that joins several sets numbers each from the start, so there an id gets its `data_source`."""
    sources = [draft.tags.get("data_source", "") for draft in drafts]
    ids = [draft.id for draft in drafts]
    if len(set(ids)) < len(set(zip(sources, ids, strict=True))):
        for draft, source in zip(drafts, sources, strict=True):
            draft.id = f"{source}/{draft.id}"


def _describe(tasks: Sequence[Task], corpus: Store | None) -> None:
    bare = [task for task in tasks if not task.facts]
    if unanswerable := [_short(task.question) for task in bare if task.labels.get("unanswerable")]:
        log.info("Read as having no answer in the documents, so saying so earns 1: %s.", _some(unanswerable))
    if others := [_short(task.question) for task in bare if not task.labels.get("unanswerable")]:
        named = f": {_some(others)}" if len(others) < len(tasks) else ""
        log.info("Only the answer is judged in %s with no source%s.", _count(len(others)), named)
    places = [place for task in tasks for fact in task.facts for place in fact.places]
    gold = {place.doc_id for place in places}
    # Quotes in a few long documents still leave most chunks as distractors.
    quoted = all(place.spans for place in places)
    if corpus and len(gold) > (corpus.num_chunks if quoted else corpus.num_documents) / 2:
        log.warning(
            "The tasks name %d of the %d documents as sources, so almost any search finds one. "
            "For a harder test, pass more documents with --corpus.",
            *(len(gold), corpus.num_documents),
        )


def _short(question: str) -> str:
    return repr(question if len(question) <= 60 else f"{question[:59]}…")


def _count(count: int) -> str:
    return f"{count} task{'s' * (count != 1)}"


def _some(rows: Sequence[str]) -> str:
    more = f"; and {len(rows) - _ROWS_NAMED} more" if len(rows) > _ROWS_NAMED else ""
    return "; ".join(rows[:_ROWS_NAMED]) + more
