"""What a reader makes of a file that is one document."""

from collections.abc import Iterable
from typing import NamedTuple

from searcharena.documents.document import Page

_BETWEEN_PAGES = "\n\n"


class FileText(NamedTuple):
    text: str
    title: str = ""
    url: str = ""
    pages: tuple[Page, ...] = ()
    notes: tuple[str, ...] = ()
    """A sentence for the account on each thing that the reader left out, or had to guess."""

    def with_notes(self, *notes: str) -> "FileText":
        return self._replace(notes=(*self.notes, *notes))


def paged(kind: str, pages: Iterable[tuple[object, str]], advice: str = "") -> FileText:
    """One text from the name and the text of each page, slide or sheet. A note names those without text."""
    texts, starts, blank, length = [], [], [], 0
    for name, text in pages:
        texts.append(text)
        starts.append(Page(f"{kind} {name}", length))
        length += len(text) + len(_BETWEEN_PAGES)
        if not text.strip():
            blank.append(str(name))
    found = FileText(_BETWEEN_PAGES.join(texts), pages=tuple(starts))
    if not blank:
        return found
    verb = "has" if len(blank) == 1 else "have"
    return found.with_notes(
        f"{len(blank)} of {len(texts)} {kind}s {verb} no text ({', '.join(blank)}). {advice}".strip()
    )
