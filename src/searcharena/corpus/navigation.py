"""Finding one's way in a folder of files: the list of its documents, and a document's pages."""

import re
from collections.abc import Iterable
from itertools import islice
from typing import NamedTuple

from searcharena.core.errors import UsageError
from searcharena.documents.document import Document, Hit
from searcharena.documents.long_tables import without_repeated_headers

_PAGE_NUMBER = re.compile(r"(?:[-–—] |(?:page|slide|sheet|p\.?) ?)?([0-9]{1,9})(?: of [0-9]+| [-–—])?", re.I)
_SHEETS_NAMED = 20
_TITLE_CHARS = 120


class Listed(NamedTuple):
    """A line in the list of documents. A file of many, such as a mailbox, may take one line for them all."""

    name: str
    """The document's id, or the path of a file of many."""
    title: str = ""
    file: str = ""
    pages: int = 0
    documents: int = 1

    def __str__(self) -> str:
        if self.documents > 1:
            return f"{self.name} (a file of {self.documents:,} documents)"
        facts = [
            self.file if self.file != self.name else "",
            f"{self.pages:,} pages" if self.pages > 1 else "",
        ]
        return heading(self.name, self.title[:_TITLE_CHARS], facts)


class PageText(NamedTuple):
    label: str
    """Such as "page 3" or "sheet Sales"."""
    text: str
    chunks: list[Hit]
    """The fewest that hold the text, in order."""
    note: str
    """Says so if the page is blank, or if the number asked for is printed on another page."""


def heading(name: str, title: str, facts: Iterable[str]) -> str:
    place = ", ".join(filter(None, facts))
    return " ".join(filter(None, [f"[{name}]", title, place and f"({place})"]))


def place_of(hit: Hit) -> list[str]:
    """A hit's file, unless its id says that already, and its page."""
    return [hit.file if hit.file != hit.doc_id else "", hit.page]


def listing(entries: Iterable[Listed], start: int, count: int) -> str:
    """The lines of up to `count` entries, after the first `start`, and how to go on."""
    some = list(islice(entries, start, start + count + 1))
    if not some:
        raise UsageError(f"The list ends before {start:,}. Leave start out to see it from its beginning.")
    lines = list(map(str, some[:count]))
    if len(some) > count:
        lines.append(f"More follow: give start={start + count}, or narrow the list with within.")
    return "\n".join(lines)


def page_of(document: Document, chunks: Iterable[Hit], page: int | str) -> PageText:
    """A page by its number, which counts from 1 at the file's first, or a sheet by its name."""
    at = _position(document, str(page).strip())
    label, start = document.pages[at]
    text = _text_of(document, at)
    if not text.strip():
        return PageText(label, text, [], f"There is no text on {label}.")
    first, last = start + len(text) - len(text.lstrip()), start + len(text.rstrip())
    holding: list[Hit] = []
    for hit in chunks:
        if hit.start <= first:
            holding.clear()
        holding.append(hit)
        if hit.end >= last:
            break
    return PageText(label, text, holding, _printed_elsewhere(document, at + 1))


def _position(document: Document, page: str) -> int:
    labels = [label for label, _ in document.pages]
    if not labels:
        raise UsageError(f"{document.id} has no pages. Leave page out.")
    number = _number_in(page)
    for at, label in enumerate(labels):
        if page.casefold() in (label.casefold(), label.casefold().partition(" ")[2]):
            return at
    if number and number <= len(labels):
        return number - 1
    names = f": {', '.join(labels[:_SHEETS_NAMED])}" if labels[0].startswith("sheet") else ""
    raise UsageError(f"{document.id} has no page {page[:50]}. Its pages go from 1 to {len(labels)}{names}.")


def _text_of(document: Document, at: int) -> str:
    end = document.pages[at + 1].start if at + 1 < len(document.pages) else len(document.text)
    return document.text[document.pages[at].start : end]


def _number_in(line: str) -> int | None:
    found = _PAGE_NUMBER.fullmatch(line.strip())
    return int(found[1]) if found else None


def _printed_elsewhere(document: Document, number: int) -> str:
    """A contents page gives the printed numbers, which often begin only after the cover."""
    printed = []
    for at in range(len(document.pages)):
        lines = without_repeated_headers(_text_of(document, at)).strip().split("\n")
        printed.append({_number_in(lines[0]), _number_in(lines[-1])})
    if number in printed[number - 1]:
        return ""
    own = min(filter(None, printed[number - 1]), default=None)
    asked = f"This is page {number} of the file" + (f", with {own} printed on it" if own else "")
    # A figure may stand alone on a line too, so a neighbour must have the next or the previous number.
    befores, afters = [set(), *printed[:-1]], [*printed[1:], set()]
    for page, (before, here, after) in enumerate(zip(befores, printed, afters, strict=True), 1):
        if number in here and (number - 1 in before or number + 1 in after):
            return f"{asked}. The page with {number} printed on it is page {page}."
    return ""
