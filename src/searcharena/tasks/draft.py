"""A draft is a task as its file gives it. Checked against a corpus, it becomes a Task with exact spans."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from searcharena.core.task import Task
from searcharena.documents.document import Document
from searcharena.documents.tables import numbered

GOLD_IS_MISSING = "its source is not among the documents"


class Skip(Exception):
    """A row that can't be a task. The message is the reason, which is counted."""

    def __init__(self, reason: str, detail: str = "") -> None:
        super().__init__(reason)
        self.detail = detail


class Label(NamedTuple):
    """A document, by id or else by title or address, and the quotes or pages in it that are the evidence."""

    doc_id: str | None = None
    quotes: tuple[str, ...] = ()
    title: str | None = None
    url: str | None = None
    pages: range | str | None = None
    """Counted from 1. They count if there is no quote, or it isn't found. As text, they fit no page."""
    may_be_printed: bool = False
    """Whether `pages` may be the numbers printed on them, as they may in a sheet."""
    is_typed_in: bool = False
    """Whether a person wrote the id and the quotes, so that their spelling may be off."""
    is_passage: bool = False
    """Whether only a document that has the quotes will do. With no title, that may be any document."""


class Need(NamedTuple):
    labels: Sequence[Label]
    bears_answer: bool = False


class Cell(NamedTuple):
    """The sources of a plain row, as they were written."""

    names: Sequence[Label]
    pages: Sequence[Sequence[range | str]] = ()
    """Each needed page, with its alternatives."""
    quotes: Sequence[str] = ()
    is_in_sheet: bool = False


@dataclass
class Draft:
    id: str
    """Empty if the row has none."""
    question: str
    answers: Sequence[str]
    needs: Sequence[Need]
    where: str
    difficulty: str = ""
    labels: Mapping[str, Any] = field(default_factory=dict)
    tags: dict[str, str] = field(default_factory=dict)
    cell: Cell | None = None
    neutral: Sequence[Label] = ()
    working: str = ""
    """How the answer is worked out. Its figures are the answer's inputs."""
    placeholder: str = ""
    """What stood in the place of an answer, such as "N/A"."""
    doubt: str = ""
    """Which reading of the answer was taken, where the row allows two."""
    stored: Task | None = None
    """The finished task, where the row is one from a run."""
    expects_evidence: bool = True
    """False where a row may well have no labels. Otherwise their absence is a gap in the file."""
    is_open_domain: bool = False
    """Papers run such a task over any corpus, so it stays, with no labels, where its gold is missing."""

    @property
    def has_evidence(self) -> bool:
        return bool(self.needs or self.cell or (self.stored and self.stored.facts))

    @property
    def has_answer(self) -> bool:
        return any(answer.strip() for answer in self.answers)


class Pool:
    """The documents that rows bring with them."""

    def __init__(self) -> None:
        self.documents: dict[str, Document] = {}
        self.has_only_quotes = False
        """If so, a corpus that lies beside the tasks is the better one."""
        self._by_title: dict[str, dict[str, str]] = {}

    def add(self, doc_id: str, text: str, title: str = "", url: str = "") -> None:
        url = url or (doc_id if doc_id.startswith(("http://", "https://")) else "")
        self.documents.setdefault(doc_id, Document(doc_id, text, title, url))

    def add_paragraph(self, title: str, text: str, url: str = "") -> str:
        """Returns its id. One title may head several paragraphs."""
        known = self._by_title.setdefault(title, {})
        if text not in known:
            known[text] = numbered(title or "untitled", len(known) + 1)
            self.add(known[text], text, title, url)
        return known[text]
