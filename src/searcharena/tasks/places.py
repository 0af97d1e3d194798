"""Finds the places in a corpus that labels stand for. Each document is read and normalised once."""

import itertools
import re
from collections.abc import Iterable, Sequence
from functools import cache, cached_property
from pathlib import Path
from typing import NamedTuple

from searcharena.core.task import Place, Span
from searcharena.core.text import encodable
from searcharena.corpus.store import Store
from searcharena.documents.document import Document
from searcharena.tasks.draft import Label, Skip
from searcharena.tasks.names import Names, is_like_a_file
from searcharena.tasks.text import Text

MAX_PLACES_IN_A_DOCUMENT = 16
PAGE_PART_CHARS = 300
"""A page counts once the answer on it, or a stretch of this length, is covered. So the chunk before it, which
may reach a little way in, doesn't."""

_MAX_HOLDERS = 16
_CANDIDATES_NAMED = 10
_ELLIPSIS = re.compile(r"\[?(?:\.\.\.|…)\]?")


class Found(NamedTuple):
    places: list[Place]
    doubt: str = ""
    """Why a whole document stands in for the quote or the page that a person gave."""


class Finder:
    def __init__(self, store: Store, labels: Iterable[Label], folder: Path | None = None) -> None:
        """Titles and addresses are looked up together, so it takes all the `labels` at the start."""
        self._store, self._folder = store, folder
        self._wanted = {"title": set[str](), "url": set[str]()}
        for label in labels:
            self._wanted["title"].update(filter(None, [label.title]))
            self._wanted["url"].update(filter(None, [label.url]))
        self._ids_by = cache(lambda field: store.find(field, self._wanted[field]))
        self._document = cache(lambda doc_id: store.document(doc_id) or Document(doc_id, ""))
        self._text = cache(lambda doc_id: Text(self._document(doc_id).text))

    def has_words(self, place: Place, phrases: Sequence[str]) -> bool:
        whole = self._document(place.doc_id).text
        text = (
            Text("\n".join(whole[a:b] for a, b in place.spans)) if place.spans else self._text(place.doc_id)
        )
        return any(map(text.has_words, phrases))

    def nearest(self, label: Label) -> str | None:
        """The document that a person may have meant by a name that stands for none."""
        return self._names.nearest(label.doc_id) if label.is_typed_in and label.doc_id else None

    def ids(self, label: Label, *, partial: bool = True) -> list[str]:
        """The documents that a label names. Several may share a title, but a file's name must mean one."""
        name = label.doc_id or ""
        if name and self._has(name):
            return [encodable(name)]
        if not label.is_typed_in and (label.title or label.url or not is_like_a_file(name)):
            return self._under("url", label.url) or self._under("title", label.title)
        found = self._under("url", label.url) or self._names.whole(name)
        if not found and partial and label.is_typed_in:
            found = self._names.partial(name)
        if len(found) > 1:
            more = f" and {len(found) - _CANDIDATES_NAMED} more" if len(found) > _CANDIDATES_NAMED else ""
            candidates = ", ".join(found[:_CANDIDATES_NAMED]) + more
            raise Skip("the source is ambiguous", f"names {name!r}, which may be {candidates}")
        return found

    def find(self, label: Label, answers: Sequence[str]) -> Found:
        if label.is_passage:
            return Found(self._passages(label))
        each = [self._narrowed(self._document(doc_id), label, answers) for doc_id in self.ids(label)]
        return Found([place for found in each for place in found.places], each[0].doubt if each else "")

    def quoted(
        self, doc_id: str, quotes: Sequence[str], loosely: bool, within: Span | None = None
    ) -> list[Place]:
        """None unless the document has every quote. Those `within` a span count alone, if there are any."""
        text, occurrences = self._text(doc_id), []
        for quote in dict.fromkeys(quotes):
            spans = text.locate(quote) or (text.locate_loosely(quote) if loosely else [])
            if not spans and loosely and len(pieces := _pieces(quote)) > 1:
                return self.quoted(doc_id, [*(q for q in quotes if q != quote), *pieces], loosely, within)
            inside = [span for span in spans if within and within[0] < span[1] and span[0] < within[1]]
            occurrences.append(inside or spans)
        choices = itertools.islice(itertools.product(*occurrences), MAX_PLACES_IN_A_DOCUMENT)
        return [Place(doc_id, spans) for spans in choices if spans]

    @cached_property
    def _names(self) -> Names:
        return Names(self._store, self._folder)

    def _has(self, doc_id: str) -> bool:
        return any(self._store.chunks(encodable(doc_id)))

    def _under(self, field: str, value: str | None) -> list[str]:
        return list(self._ids_by(field).get(value, ())) if value else []

    def _narrowed(self, document: Document, label: Label, answers: Sequence[str]) -> Found:
        pages = _span_of(document, label.pages) if label.pages and document.pages else None
        if places := self.quoted(document.id, label.quotes, label.is_typed_in, pages):
            return Found(places)
        if pages:
            return Found([*_mentions(document, pages, answers), *_parts_of(document, pages)])
        doubt = ""
        if label.is_typed_in and (label.quotes or label.pages):
            doubt = "the quote is not in its source" if label.quotes else "the source has no pages"
        return Found([Place(document.id)], doubt)

    def _passages(self, label: Label) -> list[Place]:
        def among(ids: Iterable[str]) -> list[Place]:
            return [place for doc_id in ids for place in self.quoted(doc_id, label.quotes, loosely=True)]

        if label.doc_id and self._has(label.doc_id) and (places := among([encodable(label.doc_id)])):
            return places
        return among(self._under("title", label.title) if label.title else self._holders(label.quotes[0]))

    def _holders(self, quote: str) -> list[str]:
        """The documents that have the opening words of a quote. They are few enough to fit any overlap."""
        words = [word[:30] for word in re.findall(r"[^\W_]+", next(iter(_pieces(quote)), ""))[:8]]
        hits = self._store.grep("(?i)" + r"[^\pL\pN]*".join(words), _MAX_HOLDERS) if words else []
        return list(dict.fromkeys(hit.doc_id for hit in hits))


def _pieces(quote: str) -> list[str]:
    """The parts of a quote from which a person has left something out."""
    return [piece for piece in _ELLIPSIS.split(quote) if re.search(r"\w", piece)]


def _span_of(document: Document, pages: range) -> Span:
    count = len(document.pages)
    if pages[0] < 1 or pages[-1] > count:
        wrong = pages[0] if pages[0] < 1 else pages[-1]
        raise Skip("there is no such page", f"names page {wrong} of {document.id!r}, which has 1 to {count}")
    end = document.pages[pages[-1]].start if pages[-1] < count else len(document.text)
    return document.pages[pages[0] - 1].start, end


def _mentions(document: Document, pages: Span, answers: Sequence[str]) -> list[Place]:
    patterns = (re.compile(rf"(?i)(?<!\w){re.escape(answer)}(?!\w)") for answer in answers)
    found = (match for pattern in patterns for match in pattern.finditer(document.text, *pages))
    return [Place(document.id, (m.span(),)) for m in itertools.islice(found, MAX_PLACES_IN_A_DOCUMENT)]


def _parts_of(document: Document, pages: Span) -> list[Place]:
    text = document.text[slice(*pages)]
    if not (length := len(text.strip())):
        raise Skip("the page has no text", f"names a page of {document.id!r} that is empty or a scan")
    start, count = pages[0] + len(text) - len(text.lstrip()), max(length // PAGE_PART_CHARS, 1)
    cuts = [start + length * number // count for number in range(count + 1)]
    return [Place(document.id, (span,)) for span in itertools.pairwise(cuts)]
