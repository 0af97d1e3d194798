from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import NamedTuple


class Document(NamedTuple):
    id: str
    text: str
    title: str = ""
    url: str = ""
    origin: str = ""
    """The file and line that it came from, for error messages. Not stored."""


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


@dataclass(frozen=True)
class Source:
    """Documents that are read only if no index of them is cached under `fingerprint`."""

    fingerprint: str
    read: Callable[[], Iterable[Document]]
