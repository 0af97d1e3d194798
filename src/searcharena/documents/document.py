from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple


class Page(NamedTuple):
    """A page, a slide or a sheet. It runs from `start` in its document's text to the start of the next."""

    label: str
    """Such as "page 3", "slide 12" or "sheet Sales"."""
    start: int


class Document(NamedTuple):
    id: str
    text: str
    title: str = ""
    url: str = ""
    origin: str = ""
    """The file and line that it came from, for error messages. Not stored."""
    pages: tuple[Page, ...] = ()
    """All of them in order, those without text too. Most kinds of document have none."""
    is_title_in_text: bool = False
    """Whether the title was read from the text's first line, where it stays."""
    file: str = ""
    """The path of its file in the corpus's folder. Empty where the corpus is no folder of files."""


class Hit(NamedTuple):
    """A chunk of a document: `text` is the document's text from `start` to `end`."""

    chunk_id: str
    doc_id: str
    text: str
    score: float
    title: str
    url: str
    start: int
    end: int
    part: int
    """Its place among the document's `parts` chunks, from 0."""
    parts: int
    page: str = ""
    """Where it lies, such as "page 3", "pages 3-4" or "sheet Sales". Empty if its document has no pages."""
    file: str = ""
    """The path of its document's file. Empty where the corpus is no folder of files."""


class Omission(NamedTuple):
    """A line of an index's account: what it lacks of a file, or did that the user might not expect."""

    file: str
    reason: str
    skipped: bool = False
    """Whether the whole file is left out."""

    def __str__(self) -> str:
        sentence = ": ".join(filter(None, [self.file, self.reason.rstrip(".")])) + "."
        return f"Skipped {sentence}" if self.skipped else sentence


@dataclass(frozen=True)
class IndexBuild:
    """What a source is told of the index that it is read for, and the account that it fills in."""

    folder: Path | None = None
    """The index being built."""
    earlier: Path | None = None
    """An index of the source as it was before."""
    account: list[Omission] = field(default_factory=list)


@dataclass(frozen=True)
class Source:
    """Documents that are read only if no index of them is cached under `fingerprint`."""

    fingerprint: str
    read: Callable[[], Iterable[Document]]
    name: str = ""
    """The full path or the hub id, which stays while the contents change."""
    left_out: tuple[Omission, ...] = ()
    """What is known to be left out without reading anything."""
    read_for: Callable[[IndexBuild], Iterable[Document]] | None = None
    """`read`, for a source that keeps an account or can use an earlier index."""
