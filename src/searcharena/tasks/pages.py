"""Which pages of a document a person means: "p2, clause 8.1", "Opex tab", or a printed number."""

import re
from bisect import bisect_right

from searcharena.core.task import Span
from searcharena.documents.document import Document
from searcharena.tasks.names import folded

FEWEST_PAGES_WITH_A_COVER = 10
MAX_FRONT_PAGES = 30
"""How far a printed number may be behind the file's own."""

_NUMBERED = re.compile(r"\b(slides?|pages?|pp?|pg)\.? ?(\d{1,6})(?: ?(?:[-–—]|to) ?(\d{1,6}))?(?!\.?\d)")
_OPENING_NUMBER = re.compile(r"^(?=\d+(?:,| \())")
"""As in "2 (clause 8)"."""
_PRINTED = re.compile(r"(?:^|\bpage )(\d{1,4})(?: ?(?:of|/) ?\d{1,4})?$")


def pages_named(document: Document, entry: range | str) -> list[range]:
    """The runs of pages that an entry of a page cell names. Empty if the document has no such pages."""
    if isinstance(entry, range):
        if is_workbook(document) and len(entry) == 1 and entry[0] > len(document.pages):
            return _sheets_named(document, str(entry[0]))  # such as 2024
        return [entry] if entry and entry[0] >= 1 and entry[-1] <= len(document.pages) else []
    text = folded(entry)
    if is_workbook(document):
        return _sheets_named(document, text)
    has_slides = any(page.label.startswith("slide") for page in document.pages[:1])
    text = _OPENING_NUMBER.sub("slide " if has_slides else "page ", text)
    numbered = _NUMBERED.findall(text)
    own = [found for found in numbered if found[0].startswith("slide") == has_slides]
    runs = (range(int(first), int(last or first) + 1) for _, first, last in own)
    return [run for run in runs if pages_named(document, run)]


def _sheets_named(document: Document, text: str) -> list[range]:
    """The longest names are taken first, so that "Sales 2024" is not also the sheet Sales."""
    names = {folded(page.label).removeprefix("sheet "): n for n, page in enumerate(document.pages, 1)}
    numbers = []
    for name in sorted(names, key=len, reverse=True):
        text, count = re.subn(rf"(?<!\w){re.escape(name)}(?!\w)", "|", text)
        numbers += [names[name]] if count else []
    return [range(number, number + 1) for number in sorted(numbers)]


def is_workbook(document: Document) -> bool:
    return any(page.label.startswith("sheet ") for page in document.pages[:1])


def span_of(document: Document, pages: range) -> Span:
    end = document.pages[pages[-1]].start if pages[-1] < len(document.pages) else len(document.text)
    return document.pages[pages[0] - 1].start, end


def pages_of_span(document: Document, span: Span) -> range:
    first, last = (
        bisect_right(document.pages, at, key=lambda page: page.start) for at in (span[0], span[1] - 1)
    )
    return range(max(first, 1), max(last, 1) + 1)


def as_printed(document: Document, pages: range) -> range | None:
    """The later pages on which these numbers are printed, as they are after a cover that has none."""
    for shift in range(1, min(MAX_FRONT_PAGES, len(document.pages) - pages[-1]) + 1):
        number = pages[0] + shift
        # One number at a page's edge may be a table's, so a neighbour must agree.
        is_printed = [n - shift in _numbers_on(document, n) for n in (number, number - 1, number + 1)]
        if is_printed[0] and any(is_printed[1:]):
            return range(number, pages[-1] + shift + 1)
    return None


def _numbers_on(document: Document, number: int) -> set[int]:
    """Those that may be the page's own, in its first or last lines."""
    if not 1 <= number <= len(document.pages):
        return set()
    lines = document.text[slice(*span_of(document, range(number, number + 1)))].strip().splitlines()
    return {int(found[1]) for line in lines[:2] + lines[-2:] if (found := _PRINTED.search(folded(line)))}


def cover_of(document: Document) -> Span | None:
    if len(document.pages) < FEWEST_PAGES_WITH_A_COVER or is_workbook(document):
        return None
    return span_of(document, range(1, 2))
