"""The sources of a plain row as facts. Only the corpus can tell whether a comma is part of a name."""

import re
from collections.abc import Sequence
from itertools import product

from searcharena.tasks.cells import pages_in
from searcharena.tasks.draft import Cell, Label
from searcharena.tasks.pages import is_workbook, pages_named
from searcharena.tasks.places import Finder

Alternatives = list[Label]
Entry = Sequence[range | str]
"""One needed page of a cell, with its alternatives."""

_UNPLACED = "?"
"""Stands for a page that may be of several sources, or of none."""

_PAGE_WORD = r"(?:pages?|pp?|pg|slides?)"
_BETWEEN_NAMES = re.compile(rf",(?!\s*(?:{_PAGE_WORD}\b\.?\s*\d|(?:sheet|tab) ))", re.IGNORECASE)
_AND = re.compile(r"\s(?:and|[&+/])\s")
_OR = re.compile(rf"\sor\s(?!(?:{_PAGE_WORD}\.? ?)?[\d\s–-]+(?:$|\)|or ))", re.IGNORECASE)
_WITH_PAGE = re.compile(
    rf"(.+?)[\s,(#]+(?:{_PAGE_WORD}[.=\s]*(\d(?:[\d\s–-]|or|{_PAGE_WORD}\.?)*)|(?:sheet|tab):? ([^()]+))\)?",
    re.IGNORECASE,
)


def facts_of(cell: Cell, finder: Finder | None) -> list[Alternatives]:
    """One for each source, or for each of its pages."""
    facts = [fact for label in cell.names for fact in split(label, finder)]
    if cell.pages and finder:
        entries = _entries_by_source(facts, cell.pages, finder)
        facts = [
            paged
            for fact, own in zip(facts, entries, strict=True)
            for paged in _paged(fact, own, finder) or [fact]
        ]
    facts = [[label._replace(may_be_printed=cell.is_in_sheet) for label in fact] for fact in facts]
    return _with_quotes(facts, cell.quotes, finder) if cell.quotes and finder else facts


def split(label: Label, finder: Finder | None) -> list[Alternatives]:
    """ "a.pdf, b.pdf p. 3" names two documents that are needed, and "a.pdf or b.pdf" two of which one is."""
    name = label.doc_id or ""
    parts = [part.strip() for part in _BETWEEN_NAMES.split(name) if part.strip()]
    if not label.is_typed_in:
        labels = [Label(part) for part in parts]
        are_ids = finder and len(parts) > 1 and not finder.ids(label) and all(map(finder.ids, labels))
        return [[part] for part in labels] if are_ids else [[label]]
    if not finder:
        return [[Label(choice.strip()) for choice in _OR.split(part)] for part in parts]
    parts = parts if len(parts) > 1 else _AND.split(name)
    choices = _OR.split(name)
    with_page = _WITH_PAGE.fullmatch(name) if len(name) < 1000 else None
    if (len(parts) < 2 and len(choices) < 2 and not with_page) or finder.ids(label, partial=False):
        return [[label]]
    if len(parts) > 1:
        facts = [fact for part in parts for fact in split(Label(part, is_typed_in=True), finder)]
        is_one_choice = "," in name and _OR.search(f" {parts[-1]}") and not _AND.search(name)  # "a, b or c"
        return [[choice for fact in facts for choice in fact]] if is_one_choice else facts
    if len(choices) > 1:
        labels = [Label(choice.strip(), is_typed_in=True) for choice in choices]
        return [[choice for part in labels for fact in split(part, finder) for choice in fact]]
    assert with_page
    source = Label(with_page[1], is_typed_in=True)
    if with_page[3] and not finder.ids(source):  # "sheet" is a word of the file's name
        return [[label]]
    return _paged([source], pages_in(with_page[2] or with_page[3]), finder) or [[source]]


def _entries_by_source(
    facts: list[Alternatives], entries: Sequence[Entry], finder: Finder
) -> list[list[Entry]]:
    """They go in order if that fits. Otherwise each goes to the one source that has such a page or sheet."""
    if len(facts) == 1:
        return [list(entries)]
    found = [[_runs(fact[0], entry[0], finder) for fact in facts] for entry in entries]
    if len(facts) == len(entries) and all(runs[at] or not any(runs) for at, runs in enumerate(found)):
        return [[entry] for entry in entries]
    own: list[list[Entry]] = [[] for _ in facts]
    for entry, runs in zip(entries, found, strict=True):
        fitting = [at for at, pages in enumerate(runs) if pages]
        if isinstance(entry[0], range):
            fitting = [at for at in fitting if not any(map(is_workbook, finder.documents(facts[at][0])))]
        if fitting and len({tuple(runs[at]) for at in fitting}) == len(fitting):
            for at in fitting:
                own[at].append(entry)
        else:
            own[(fitting or [0])[0]].append([_UNPLACED])
    return own


def _paged(sources: Alternatives, entries: Sequence[Entry], finder: Finder) -> list[Alternatives]:
    """A fact for each needed page. An entry such as "clause 8" adds none beside one that names a page."""
    facts: list[Alternatives] = []
    remarks: list[Alternatives] = []
    for entry in entries:
        pairs = zip(sources, entry, strict=True) if len(sources) == len(entry) else product(sources, entry)
        labels = [
            source._replace(pages=pages, is_typed_in=True)
            for source, page in pairs
            for pages in _runs(source, page, finder) or [page]
        ]
        if all(isinstance(label.pages, str) for label in labels):
            remarks.append(labels)
        else:
            facts += [[label] for label in labels] if len(sources) == len(entry) == 1 else [labels]
    return facts or remarks[:1]


def _runs(source: Label, page: range | str, finder: Finder) -> Sequence[range | str]:
    return next(filter(None, (pages_named(document, page) for document in finder.documents(source))), [])


def _with_quotes(facts: list[Alternatives], quotes: Sequence[str], finder: Finder) -> list[Alternatives]:
    """Each quote narrows the sources that have it. One that is in none is put to all, and noted."""

    def quotes_in(label: Label) -> list[str]:
        ids = finder.ids(label)
        return [quote for quote in quotes if any(finder.quoted(i, [quote], loosely=True) for i in ids)]

    def narrowed(label: Label) -> Label:
        return label._replace(
            quotes=tuple(placed[label] or stray), is_typed_in=label.is_typed_in or not label.title
        )

    placed = {label: quotes_in(label) for fact in facts for label in fact}
    stray = [quote for quote in quotes if not any(quote in own for own in placed.values())]
    return [list(map(narrowed, fact)) for fact in facts]
