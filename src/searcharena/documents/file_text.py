"""What a reader makes of a file that is one document."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from searcharena.documents.document import Page

_BETWEEN_PAGES = "\n\n"


class FileText(NamedTuple):
    text: str
    title: str = ""
    url: str = ""
    pages: tuple[Page, ...] = ()
    unread: tuple[str, ...] = ()
    """A sentence on each part that the reader had to leave out."""

    def gaps(self) -> Iterator[str]:
        """Sentences on what was left out, and on the pages that have no text."""
        yield from self.unread
        ends = [*(page.start for page in self.pages[1:]), None]
        blank = [p for p, end in zip(self.pages, ends, strict=False) if not self.text[p.start : end].strip()]
        if not blank:
            return
        kind = blank[0].label.partition(" ")[0]
        names = ", ".join(page.label.partition(" ")[2] for page in blank)
        verb = "has" if len(blank) == 1 else "have"
        advice = " If it is a scan, run OCR on it first." if kind == "page" else ""
        yield f"{len(blank)} of {len(self.pages)} {kind}s {verb} no text ({names}).{advice}"


def paged(pages: Iterable[tuple[str, str]], title: str = "") -> FileText:
    """One text from each page's label and text."""
    texts, starts, length = [], [], 0
    for label, text in pages:
        texts.append(text)
        starts.append(Page(label, length))
        length += len(text) + len(_BETWEEN_PAGES)
    return FileText(_BETWEEN_PAGES.join(texts), title, pages=tuple(starts))
