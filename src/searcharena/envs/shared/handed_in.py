"""Ends an episode with an answer and evidence that an agent found by a search of its own.

The evidence becomes the passages of one step, which has no message and no tool. A source is one passage that
spans its document or page, and a context is one with its own span. Whatever the corpus lacks is a passage of
no document, and so is junk. Nothing here sees the task.
"""

import re
import zlib
from collections.abc import Callable, Iterator, Mapping
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from searcharena.core.context import READING_COSTS
from searcharena.core.episode import Episode
from searcharena.core.outputs import NamedSource, Output, RetrievedText
from searcharena.core.steps import Passage, Step, Stop
from searcharena.corpus.chunking import page_label
from searcharena.corpus.manifest import read_manifest
from searcharena.corpus.store import Store
from searcharena.documents.mail import MAIL_SUFFIXES
from searcharena.retrieval.locating import Located, Locator
from searcharena.tasks.cells import pages_in
from searcharena.tasks.draft import Cell, Label, Skip
from searcharena.tasks.places import Finder, span_of_pages
from searcharena.tasks.source_cells import facts_of

UNMATCHED = "unmatched"
"""The key in the step's `data` of the evidence that the corpus lacks. Only such a step has that key."""
RETRIEVED = "retrieved"
"""The key of the ids of the contexts."""

_OF_THE_SEARCH = frozenset(
    {"turns", "mistakes", "searches", "tokens", "prune_accuracy", "prune_penalty", "turn_penalty"}
).union(READING_COSTS)
_BETWEEN_CONTEXTS = re.compile(r"\n[\s=*_-]*\n")
_SHORT_PARAGRAPH_CHARS = 60
_MAX_GAP_CHARS = 10
_SAME_LENGTH = 0.1
_CHARS_LISTED = 160


Finish = Callable[[Episode, Step], Step]
"""Gives the last step as it is to be graded."""


class Evidence(NamedTuple):
    """A source or a context, and where the corpus has it."""

    name: str
    located: Located | None
    title: str = ""
    text: str = ""
    page: str = ""
    problem: str = ""
    """Why it is not located."""


def end_with(episode: Episode, output: Output, corpus: Store | None, finish: Finish) -> None:
    """With no corpus, each name is taken for the id of a document."""
    step = _step(output, _finder_over(corpus) if corpus else None)
    episode.steps.append(step.updated(turn=episode.steps[-1].turn if episode.steps else 0))
    episode.steps[-1] = finish(episode, episode.steps[-1])
    episode.steps[-1] = episode.regraded().steps[-1]


def is_handed_in(step: Step) -> bool:
    return UNMATCHED in step.data


def that_apply(episode: Episode, metrics: Mapping[str, float]) -> dict[str, float]:
    """The metrics, less those of a search, if all that the episode has is what was handed in."""
    searched = not (episode.steps and is_handed_in(episode.steps[0]))
    return {name: value for name, value in metrics.items() if searched or name not in _OF_THE_SEARCH}


def source_folder(corpus: Store) -> Path | None:
    """Where the corpus was read from. Only there is a mail's file name known."""
    source = read_manifest(corpus.path).get("source")
    return Path(source) if source and Path(source).is_dir() else None


def _step(output: Output, finder: "EvidenceFinder | None") -> Step:
    """The sources are what is cited. The contexts are, only where there is no source."""
    if finder:
        sources = [found for source in output.sources for found in finder.sources(source)]
        hints = tuple(found.located.doc_id for found in sources if found.located)
        contexts = [finder.context(context, hints) for context in output.contexts]
        contexts += finder.joined(output.joined_contexts, hints)
    else:
        sources = [Evidence(source.name, Located(source.name, 0, 0)) for source in output.sources]
        contexts = [_by_name(context) for context in output.contexts]
    evidence = list({found.name: found for found in [*sources, *contexts]}.values())

    text, passages = "", []
    for found in evidence:
        text += f"[{found.name}]"
        body = f" {found.title or found.problem}\n{found.text}"
        place = found.located or Located(f"(no document) {found.name}", 0, 0)
        passages.append(Passage(found.name, *place, (len(text), len(text) + len(body)), 0, page=found.page))
        text += f"{body}\n\n"
    unmatched = [
        {"reason": found.problem, "detail": found.text[:_CHARS_LISTED] or found.name}
        for found in evidence
        if not found.located
    ]
    return Step(
        text.rstrip(" "),
        passages=tuple(passages),
        stop=Stop.SUBMITTED,
        answer=output.answer,
        cited=tuple(dict.fromkeys(found.name for found in sources or contexts)),
        data={UNMATCHED: unmatched, RETRIEVED: [found.name for found in contexts]},
    )


def _by_name(context: RetrievedText) -> Evidence:
    if not context.names:
        return _lost(context.text)
    name = context.names[0]
    return Evidence(f"{name} @{zlib.crc32(context.text.encode())}", Located(name, 0, 0), text=context.text)


def _lost(text: str) -> Evidence:
    name = f"context @{zlib.crc32(text.encode())}"
    return Evidence(name, None, text=text, problem="the context is in no document")


class EvidenceFinder:
    def __init__(self, corpus: Store) -> None:
        self._corpus, self._locator = corpus, Locator(corpus)
        self._finder = Finder(corpus, (), source_folder(corpus))
        self._document = lru_cache(64)(corpus.document)
        self._with_url = lru_cache(4096)(lambda url: corpus.find("url", [url]).get(url, [url])[0])

    def sources(self, source: NamedSource) -> Iterator[Evidence]:
        """One for each document or page that a name stands for. Of "a.pdf or b.pdf", both are cited."""
        if hit := self._corpus.chunk(source.name):
            yield self._passage(Located(hit.doc_id, hit.start, hit.end))._replace(name=hit.chunk_id)
            return
        name = self._with_url(source.name) if "://" in source.name else source.name
        try:
            facts = facts_of(Cell([Label(name, is_typed_in=True)], pages_in(source.pages)), self._finder)
        except Skip as skip:
            yield Evidence(source.name, None, problem=str(skip))
            return
        for label in (label for alternatives in facts for label in alternatives):
            try:
                yield self._source(label)
            except Skip as skip:
                name = f"{label.doc_id}{_pages_in_words(label.pages)}"
                yield Evidence(name, None, text=f"{name} {skip.detail}".strip(), problem=str(skip))

    def context(self, context: RetrievedText, sources: tuple[str, ...] = ()) -> Evidence:
        """It is sought in the document that it names, and then in all, with the row's `sources` first."""
        text, doc_id = context.text.strip(), self._named(context.names)
        located = self._locator.in_document(text, doc_id) if doc_id else None
        located = located or self._locator.anywhere(text, context.names or sources)
        return self._passage(located) if located else _lost(text)

    def joined(self, text: str, sources: tuple[str, ...] = ()) -> list[Evidence]:
        """Contexts in one text are told apart by where its paragraphs lie."""
        if not text:
            return []
        whole = self.context(RetrievedText(text), sources)
        if whole.located and abs(len(whole.text) - len(text)) <= _SAME_LENGTH * len(text):
            return [whole]
        found: list[Evidence] = []
        for paragraph in _paragraphs(text):
            last = found[-1].located if found else None
            new = self.context(RetrievedText(paragraph), (last.doc_id,) if last else sources)
            here = new.located
            if last and here and here.doc_id == last.doc_id and _follows(here, last):
                found[-1] = self._passage(last._replace(end=max(here.end, last.end)))
            elif found and not (last or here):
                found[-1] = _lost(f"{found[-1].text}\n\n{paragraph}")
            else:
                found.append(new)
        return found

    def _named(self, names: tuple[str, ...]) -> str | None:
        if doc_id := self._locator.document_named(names):
            return doc_id
        mails = (name for name in names if name.lower().endswith(MAIL_SUFFIXES))
        try:
            return next((i for name in mails for i in self._finder.ids(Label(name, is_typed_in=True))), None)
        except Skip:
            return None

    def _source(self, label: Label) -> Evidence:
        """Documents that share a name here have the same text, so the first stands for all."""
        ids = self._finder.ids(label)
        if not (document := self._document(ids[0]) if ids else None):
            meant = self._finder.nearest(label)
            raise Skip("the source matches no document", f"(is it {meant}?)" if meant else "")
        if not (label.pages and document.pages):
            return Evidence(document.id, Located(document.id, 0, len(document.text)), document.title)
        start, end = span_of_pages(document, label.pages)
        page = page_label(document.text, document.pages, start, end)
        return Evidence(f"{document.id}, {page}", Located(document.id, start, end), document.title, page=page)

    def _passage(self, located: Located) -> Evidence:
        document, (_, start, end) = self._document(located.doc_id), located
        assert document
        page = page_label(document.text, document.pages, start, end)
        name = f"{document.id} @{start}-{end}"
        return Evidence(name, located, document.title, document.text[start:end], page)


_finder_over = lru_cache(8)(EvidenceFinder)


def _paragraphs(text: str) -> Iterator[str]:
    """A short one, such as a heading, could lie anywhere, so it goes with the next."""
    waiting = ""
    for paragraph in _BETWEEN_CONTEXTS.split(text):
        waiting = f"{waiting}\n\n{paragraph}".strip()
        if len(waiting) > _SHORT_PARAGRAPH_CHARS or waiting.endswith((".", "!", "?", "。")):
            yield waiting
            waiting = ""
    if waiting:
        yield waiting


def _follows(here: Located, last: Located) -> bool:
    """Whether two spans have at most white space and marks between them."""
    return last.start <= here.start <= last.end + _MAX_GAP_CHARS


def _pages_in_words(pages: range | str | None) -> str:
    if isinstance(pages, range):
        return f", page {pages.start}" if len(pages) == 1 else f", pages {pages.start}-{pages.stop - 1}"
    return f", {pages}" if pages else ""
