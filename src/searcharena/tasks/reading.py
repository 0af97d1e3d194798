"""Reads tasks from a file, a folder or the hub. The format of each row is recognised by its shape."""

import logging
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from searcharena.corpus.readers import corpus_file
from searcharena.corpus.rows import (
    ROW_SUFFIXES,
    Row,
    hub_rows,
    is_hub,
    load_hub,
    read_rows,
    rows_in_memory,
    suffix_of,
)
from searcharena.corpus.store import Store
from searcharena.errors import UsageError
from searcharena.task import Task
from searcharena.tasks import chroma, formats
from searcharena.tasks.beir import is_beir, read_beir
from searcharena.tasks.draft import Draft, Label, Need, Skip

FORMAT = 1
"""The newest `format` that a task file of ours may state."""

_SPLITS = ("train", "validation", "dev", "test")

log = logging.getLogger(__name__)


@dataclass
class TaskFile:
    """What a source of tasks holds, before it meets a corpus."""

    source: str
    drafts: list[Draft] = field(default_factory=list)
    ready: list[Task] = field(default_factory=list)
    """Tasks that a program has made itself."""
    pool: formats.Pool = field(default_factory=formats.Pool)
    companion: Path | None = None
    """A corpus file that lies beside the tasks."""
    skipped: Counter[str] = field(default_factory=Counter)
    has_no_answers: bool = False
    example: str = ""
    """The first task whose gold is missing."""

    def add(self, rows: Iterable[Row], name: str) -> None:
        levels: list[Row] = []
        drafts: list[Draft] = []
        for number, row in enumerate((row for outer in rows for row in _unwrap(outer)), 1):
            try:
                drafts += self._drafts(row, f"{name}-{number}", levels)
            except Skip as skip:
                self.skipped[str(skip)] += 1
            except UsageError:
                raise
            except (AttributeError, LookupError, StopIteration, TypeError, ValueError) as error:
                raise row.error(f"this task is malformed ({type(error).__name__}: {error}).") from None
        self.drafts += self._answered(drafts)

    def _answered(self, drafts: list[Draft]) -> list[Draft]:
        """A task with no answer takes any answer as right, so a blank cell must not make one."""
        answered = [draft for draft in drafts if any(map(str.strip, draft.answers))]
        if not answered:
            self.has_no_answers = self.has_no_answers or bool(drafts)
            return drafts
        if blank := [draft.where for draft in drafts if not any(map(str.strip, draft.answers))]:
            self.skipped[f"the answer is blank, first at {blank[0]}"] += len(blank)
        return answered

    def _drafts(self, row: Row, name: str, levels: list[Row]) -> list[Draft]:
        if row.has("supporting_items", "truth"):
            return [chroma.chroma(row, name, self.pool, levels)]
        if row.has("extraction_result", "892", "CTNF"):
            chroma.add_patents(row, self.pool)
            return list(chroma.prior_art(row, name))
        if row.has(*formats.QUESTION):
            if row.has("supporting_facts"):
                return [formats.hotpot(row, name, self.pool)]
            if row.has("paragraphs"):
                return [formats.musique(row, name, self.pool)]
            if row.has(*formats.GOLD):
                return [formats.plain(row, name, self.pool)]
        raise row.error(
            f"not a task: its fields are {list(row.data)[:12]}. A task has a question, and one of "
            f"{', '.join(formats.GOLD)}, supporting_facts, paragraphs or supporting_items."
        )

    def resolve(self, corpus: Store | None) -> list[Task]:
        """The tasks whose gold is in `corpus`. With none, every label is taken for a document's id."""
        titles = {
            label.title for d in self.drafts for need in d.needs for label in need.labels if label.title
        }
        titled = corpus.find("title", titles) if corpus and titles else {}
        tasks = {task.id: task for task in self.ready}
        if len(tasks) < len(self.ready):
            raise UsageError("Two of the tasks have the same id.")
        for draft in self.drafts:
            if corpus:
                draft.needs = [
                    part for need in draft.needs for part in _split_at_commas(need, corpus, titled)
                ]
            try:
                task = draft.resolve(corpus, titled)
            except Skip as skip:
                self.skipped[str(skip)] += 1
                if corpus and skip.detail and not self.example:
                    first = corpus.grep(".", 1)[0].doc_id
                    self.example = f". {draft.where} {skip.detail}; the corpus has ids such as {first!r}"
                continue
            if task.id not in tasks:
                tasks[task.id] = task
            elif tasks[task.id] == task:
                self.skipped["an exact repeat"] += 1
            else:
                raise UsageError(f"{draft.where}: the id {task.id!r} is taken by an earlier, different task.")
        if not tasks:
            raise self.none_left()
        if self.skipped:
            log.warning("%s: %s.", self.source, self._skips())
        if self.has_no_answers:
            log.warning(
                "NO ANSWERS were found in %s, so only evidence is judged and any answer passes. "
                "If it has answers, name their column one of: %s.",
                *(self.source, ", ".join(formats.ANSWER)),
            )
        gold = {place.doc_id for task in tasks.values() for fact in task.facts for place in fact.places}
        quoted = all(place.spans for task in tasks.values() for fact in task.facts for place in fact.places)
        # Quotes in a few long documents still leave most chunks as distractors.
        if corpus and len(gold) > (corpus.num_chunks if quoted else corpus.num_documents) / 2:
            log.warning(
                "%d of the corpus's %d documents are gold, so almost any search finds some. "
                "Pass the whole corpus with --corpus.",
                *(len(gold), corpus.num_documents),
            )
        return list(tasks.values())

    def none_left(self) -> UsageError:
        return UsageError(f"{self.source} has no usable task{': ' * bool(self.skipped)}{self._skips()}.")

    def _skips(self) -> str:
        counts = (f"skipped {n} task{'s' * (n > 1)} ({why})" for why, n in self.skipped.most_common())
        return "; ".join(counts) + self.example


def read_tasks(source: str, split: str = "train", config: str | None = None) -> TaskFile:
    found = TaskFile(source)
    if is_hub(source):
        found.add(hub_rows(load_hub(source, split, config), source), split)
        return found
    path = Path(source).expanduser()
    folder = path if path.is_dir() else path.parent
    found.companion = corpus_file(folder)
    if is_beir(folder) and (path.is_dir() or path.name == "queries.jsonl"):
        found.drafts, found.has_no_answers = read_beir(folder, split), True
    else:
        files = files_of_split(path, split) if path.is_dir() else [path]
        if split != "train" and not any(file.name.lower().startswith(split) for file in files):
            log.warning("%s has no splits, so the split %r is all of its tasks.", source, split)
        for file in files:
            found.add(
                read_rows(file, formats.COLUMNS), file.name.split(".")[0] if file == path else file.stem
            )
    return found


def tasks_in_memory(items: Any) -> TaskFile:
    found = TaskFile("the list of tasks")
    found.ready = [item for item in items if isinstance(item, Task)] if isinstance(items, list) else []
    if not found.ready or len(found.ready) < len(items):
        found.ready = []
        found.add(rows_in_memory(items, "tasks"), "task")
    return found


def task_files(folder: Path) -> list[Path]:
    """The top-level files of a folder that may hold tasks."""
    others = ("errors.json", getattr(corpus_file(folder), "name", None))
    files = (p for p in sorted(folder.iterdir()) if p.is_file() and suffix_of(p) in ROW_SUFFIXES)
    return [path for path in files if path.name not in others and not path.name.startswith(".")]


def files_of_split(folder: Path, split: str, argument: str = "task_dataset_split") -> list[Path]:
    """All the task files, unless they are named after splits."""
    files = task_files(folder)
    names = {path: path.name.lower().split(".")[0] for path in files}
    if split in names.values():
        return [path for path in files if names[path] == split]
    if splits := [name for name in _SPLITS if name in names.values()]:
        raise UsageError(f"{folder} has no split {split!r}. Set {argument} to one of {splits}.")
    return files


def _unwrap(row: Row) -> list[Row]:
    if isinstance(version := row.data.get("format"), int) and version > FORMAT and row.has("tasks"):
        raise row.error("this task file is of a newer format. Upgrade searcharena.")
    return row.under("tasks")


def _split_at_commas(need: Need, corpus: Store, titled: dict[str, list[str]]) -> list[Need]:
    """A cell such as "d1, d2" is two documents, unless the corpus has one of that very name."""
    name = need.labels[0].doc_id or ""
    if "," in name and name not in titled and not corpus.document(name):
        parts = [part.strip() for part in name.split(",") if part.strip()]
        if all(map(corpus.document, parts)):
            return [Need([Label(part)]) for part in parts]
    return [need]
