"""Finds the places in a corpus that labels stand for. Each document is read and normalised once."""

import itertools
import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property, lru_cache
from pathlib import Path

from searcharena.core.task import Place, Span
from searcharena.core.text import encodable
from searcharena.corpus.store import Store
from searcharena.documents.document import Document
from searcharena.documents.long_tables import TABLE_MARK, without_repeated_headers
from searcharena.tasks.draft import Label, Skip
from searcharena.tasks.names import Names, is_like_a_file
from searcharena.tasks.pages import (
    as_printed,
    cover_of,
    is_workbook,
    pages_named,
    pages_of_span,
    span_of,
)
from searcharena.tasks.statements import AnswerFinder, ProseIndex, Statements
from searcharena.tasks.text import Text

MAX_PLACES_IN_A_DOCUMENT = 16
PART_CHARS = 300
"""A page that doesn't state the answer counts once a stretch of this length is covered. So the chunk before
it, which may reach a little way in, doesn't."""
SHORT_DOCUMENT_CHARS = 1200
"""Any part of so short a source will do."""
DISTINCT_TEXT_CHARS = 40
"""Shorter text may be the same in two documents by chance."""

NO_SUCH_PAGE = "the page can't be found in its source"

_MAX_HOLDERS = 16
_MAX_CHOICES = 128
_CANDIDATES_NAMED = 10
_ELLIPSIS = re.compile(r"\[?(?:\.\.\.|…)\]?")


@dataclass
class Found:
    places: list[Place] = field(default_factory=list)
    neutral: list[Place] = field(default_factory=list)
    states_figure: bool = False
    """Whether the labelled page itself has the answer, and that is one figure."""
    doubt: str = ""
    """Why a whole document stands in for the quote or the page that a person gave."""

    def add(self, other: "Found") -> None:
        self.places += other.places
        self.neutral += other.neutral
        self.states_figure |= other.states_figure
        self.doubt = self.doubt or other.doubt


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
        self._text_as_written = cache(
            lambda doc_id: Text(without_repeated_headers(self._document(doc_id).text))
        )
        self._after_cover = cache(lambda doc_id: _after_cover(self._document(doc_id)))
        self._prose = lru_cache(256)(lambda doc_id: ProseIndex(self._document(doc_id).text))

    def documents(self, label: Label) -> list[Document]:
        return [self._document(doc_id) for doc_id in self.ids(label)]

    def has_words(self, place: Place, phrases: Sequence[str]) -> bool:
        whole = self._document(place.doc_id).text
        text = (
            Text("\n".join(whole[a:b] for a, b in place.spans)) if place.spans else self._text(place.doc_id)
        )
        return any(map(text.has_words, phrases))

    def mentions(self, doc_id: str, answer: AnswerFinder) -> bool:
        return bool(answer.mentions_near_topic(self._prose(doc_id)))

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
        if len(found) > 1 and len({self._document(doc_id).text for doc_id in found[:_MAX_HOLDERS]}) > 1:
            more = f" and {len(found) - _CANDIDATES_NAMED} more" if len(found) > _CANDIDATES_NAMED else ""
            candidates = ", ".join(found[:_CANDIDATES_NAMED]) + more
            raise Skip("the source is ambiguous", f"names {name!r}, which may be {candidates}")
        return found[:_MAX_HOLDERS] if label.is_typed_in else found

    def find(self, label: Label, answer: AnswerFinder, is_only_source: bool) -> Found:
        found = Found()
        if label.is_passage:
            for place in self._passages(label):
                found.add(self._in_quotes(place, answer, label))
            return found
        for document in self.documents(label):
            found.add(self._in_document(document, label, answer, is_only_source))
        if label.is_typed_in and found.places:
            found.add(self._quotes_elsewhere(label, {place.doc_id for place in found.places}, answer))
            found.add(self._answer_elsewhere(found.places, answer, is_only_source))
        return found

    def quoted(
        self, doc_id: str, quotes: Sequence[str], loosely: bool, within: Span | None = None
    ) -> list[Place]:
        """None unless the document has every quote. Those `within` a span count alone, if there are any."""
        occurrences = []
        for quote in dict.fromkeys(quotes):
            spans = self._text(doc_id).locate(quote, loosely)
            if not spans and TABLE_MARK in self._document(doc_id).text:
                spans = self._text_as_written(doc_id).locate(quote, loosely)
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

    def _in_document(
        self, document: Document, label: Label, answer: AnswerFinder, is_only_source: bool
    ) -> Found:
        pages = label.pages if isinstance(label.pages, range) and pages_named(document, label.pages) else None
        within = span_of(document, pages) if pages else None
        if quoted := self.quoted(document.id, label.quotes, label.is_typed_in, within):
            found = Found()
            for place in quoted:
                found.add(self._in_quotes(place, answer, label) if label.is_typed_in else Found([place]))
            return found
        if pages:
            return self._on_pages(document, pages, label.may_be_printed, answer)
        if not label.is_typed_in:
            return Found([Place(document.id)])
        found = self._anywhere_in(document, answer, is_only_source)
        if label.quotes or label.pages:
            found.doubt = "the quote is not in its source" if label.quotes else NO_SUCH_PAGE
        return found

    def _on_pages(
        self, document: Document, pages: range, may_be_printed: bool, answer: AnswerFinder
    ) -> Found:
        """A number may be the file's own or a printed one. The page that states the answer is meant."""
        prose, may_be_off = self._prose(document.id), may_be_printed and not is_workbook(document)
        printed = as_printed(document, pages) if may_be_off else None
        spans = [span_of(document, run) for run in (pages, printed) if run]
        stated = Statements(neutral=list(spans))
        for span in spans:
            stated.add(answer.in_part(prose, span))
        if stated.proofs:
            return _found(document.id, stated)
        for span in [span for span in spans if document.text[slice(*span)].strip()] or spans:
            stated.proofs += [
                *_parts_of(document, span),
                *(answer.echoes(prose, span) if may_be_printed else ()),
            ]
        if may_be_off and not printed:  # the reader may have dropped the printed numbers
            wider = range(max(pages[0] - 1, 1), min(pages[-1] + 1, len(document.pages)) + 1)
            stated.proofs += answer.in_part(prose, span_of(document, wider)).proofs
        return _found(document.id, stated)

    def _anywhere_in(self, document: Document, answer: AnswerFinder, is_only_source: bool) -> Found:
        """Where it states the answer, or else any part but the cover. One of several may be only a step."""
        whole = Place(document.id)
        if len(document.text) <= SHORT_DOCUMENT_CHARS:
            return Found([whole])
        prose = self._prose(document.id)
        if is_only_source and (proofs := answer.in_document(prose).proofs):
            return Found([Place(document.id, spans) for spans in proofs], [whole])
        cover, name = cover_of(document), f"{document.id} {document.title}"
        if cover and not answer.is_subject_of(prose, cover, name) and not answer.in_part(prose, cover).proofs:
            return Found(list(self._after_cover(document.id)) or [whole], [whole])
        return Found([whole])

    def _in_quotes(self, place: Place, answer: AnswerFinder, label: Label) -> Found:
        """A short quote is needed whole. Of a page or a table, the part that states the answer is enough."""
        document, choices, neutral = self._document(place.doc_id), [], []
        if not label.is_typed_in and len(document.text) <= SHORT_DOCUMENT_CHARS:
            return Found([place])
        for span in place.spans:
            is_long = span[1] - span[0] > PART_CHARS or document.text.count("\n", *span) > 2
            stated = (
                answer.in_part(self._prose(document.id), span)
                if is_long or label.is_typed_in
                else Statements()
            )
            if is_long:
                choices.append(stated.proofs or _parts_of(document, span))
            else:
                elsewhere = [
                    proof for proof in stated.proofs if proof[-1][1] <= span[0] or span[1] <= proof[0][0]
                ]
                choices.append([(span,), *elsewhere])
            if is_long or label.is_typed_in:
                neutral += [_surroundings(document, span) if label.is_typed_in else span, *stated.neutral]
        combined = itertools.islice(itertools.product(*choices), max(_MAX_CHOICES, *map(len, choices)))
        return _found(
            document.id, Statements([tuple(itertools.chain(*parts)) for parts in combined], neutral)
        )

    def _quotes_elsewhere(self, label: Label, own: Collection[str], answer: AnswerFinder) -> Found:
        found = Found()
        if sum(map(len, label.quotes)) >= DISTINCT_TEXT_CHARS:
            for doc_id in (other for other in self._holders(label.quotes[0]) if other not in own):
                for place in self.quoted(doc_id, label.quotes, loosely=True):
                    found.add(self._in_quotes(place, answer, label))
        return found

    def _answer_elsewhere(self, places: Sequence[Place], answer: AnswerFinder, is_only_source: bool) -> Found:
        """The sentence that states the answer counts in any document. Other wordings of it are neutral."""
        found, own = Found(), {place.doc_id for place in places}
        prose = self._prose(places[0].doc_id)
        mentions = answer.mentions_near_topic(prose)
        stating = [
            span for span in mentions if any(_covers(place, places[0].doc_id, span) for place in places)
        ]
        sentences = set(map(prose.sentence_text, stating if is_only_source and answer.is_one_thing else ()))
        for spelling in sorted({prose.lower[slice(*span)] for span in mentions})[:2]:
            for doc_id in (other for other in self._holders(spelling) if other not in own):
                other = self._prose(doc_id)
                for span in answer.mentions_near_topic(other):
                    sentence = other.sentence_text(span)
                    is_same = len(sentence) >= DISTINCT_TEXT_CHARS and sentence in sentences
                    (found.places if is_same else found.neutral).append(Place(doc_id, (span,)))
        return found

    def _passages(self, label: Label) -> list[Place]:
        def among(ids: Iterable[str]) -> list[Place]:
            return [place for doc_id in ids for place in self.quoted(doc_id, label.quotes, loosely=True)]

        if label.doc_id and self._has(label.doc_id) and (places := among([encodable(label.doc_id)])):
            return places
        return among(self._under("title", label.title) if label.title else self._holders(label.quotes[0]))

    def _holders(self, quote: str) -> list[str]:
        """The documents that have the opening words of a quote. They are few enough to fit any overlap."""
        words = [word[:30] for word in re.findall(r"[^\W_]+", next(iter(_pieces(quote)), ""))[:8]]
        hits = self._store.grep("(?i)" + r"[^\pL\pN]*".join(words), 4 * _MAX_HOLDERS) if words else []
        return list(dict.fromkeys(hit.doc_id for hit in hits))[:_MAX_HOLDERS]


def _found(doc_id: str, stated: Statements) -> Found:
    places = [Place(doc_id, spans) for spans in stated.proofs]
    return Found(places, [Place(doc_id, (span,)) for span in stated.neutral], stated.states_figure)


def _covers(place: Place, doc_id: str, span: Span) -> bool:
    is_inside = any(start <= span[0] and span[1] <= end for start, end in place.spans)
    return place.doc_id == doc_id and (is_inside or not place.spans)


def _pieces(quote: str) -> list[str]:
    """The parts of a quote from which a person has left something out."""
    return [piece for piece in _ELLIPSIS.split(quote) if re.search(r"\w", piece)]


def span_of_pages(document: Document, pages: range | str) -> Span:
    """For a page that an agent cites, where the whole source can't stand in."""
    if not (runs := pages_named(document, pages)):
        raise Skip("there is no such page", f"({document.id!r} has {len(document.pages)} pages or sheets)")
    return span_of(document, runs[0])


def _after_cover(document: Document) -> list[Place]:
    """A place must be covered whole, so the rest is given as stretches, of which a chunk covers some."""
    starts = range(document.pages[1].start, len(document.text.rstrip()) - PART_CHARS, PART_CHARS)
    return [Place(document.id, ((start, start + PART_CHARS),)) for start in starts]


def _surroundings(document: Document, quote: Span) -> Span:
    """The quote's pages, or else the text that a heading or a table's header may be in."""
    if not document.pages:
        return max(quote[0] - PART_CHARS, 0), min(quote[1] + PART_CHARS, len(document.text))
    return span_of(document, pages_of_span(document, quote))


def _parts_of(document: Document, span: Span) -> list[tuple[Span, ...]]:
    text = document.text[slice(*span)]
    if not (length := len(text.strip())):
        raise Skip("the page has no text", f"names a page of {document.id!r} that is empty or a scan")
    start, size = span[0] + len(text) - len(text.lstrip()), min(length, PART_CHARS)
    last = start + length - size
    return [((at, at + size),) for at in [*range(start, last, PART_CHARS // 2), last]]
