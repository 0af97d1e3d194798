from collections.abc import Callable, Iterable
from dataclasses import dataclass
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


@dataclass(frozen=True)
class Source:
    """Documents that are read only if no index of them is cached under `fingerprint`."""

    fingerprint: str
    read: Callable[[], Iterable[Document]]
