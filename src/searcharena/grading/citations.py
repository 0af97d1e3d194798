"""What the ids that a model writes stand for: a chunk, a document's held chunks, or nothing that it saw."""

import html
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple

from searcharena.core.steps import Passage, Step, seen
from searcharena.core.task import Fact
from searcharena.grading.evidence import carries


class Citations(NamedTuple):
    passages: list[Passage]
    invented: int = 0
    """The number of cited ids that were never shown."""


def resolve(
    names: Iterable[str], context: Mapping[str, Passage], full_id: Callable[[str], str] = str
) -> tuple[tuple[str, ...], list[str]]:
    """The chunks of `context` that the ids stand for, in order, and the ids that stand for none.

    `full_id` writes out a handle, where the model was shown handles.
    """
    meanings: dict[str, list[str]] = {}
    for passage in context.values():
        meanings.setdefault(passage.doc_id, []).append(passage.chunk_id)
    meanings.update((chunk_id, [chunk_id]) for chunk_id in context)
    chunks: dict[str, None] = {}
    strays = []
    for name in dict.fromkeys(names):
        spellings = _spellings(full_id(name))
        if known := next((spelling for spelling in spellings if spelling in meanings), None):
            chunks.update(dict.fromkeys(meanings[known]))
        else:
            strays.append(name)
    return tuple(chunks), strays


def for_strict(
    names: Sequence[str], cited: Sequence[Passage], facts: Sequence[Fact], steps: Sequence[Step]
) -> Citations:
    """A document's id stands for its needed chunks, or for all its held ones if none is needed."""
    by_chunk_id = {spelling for name in names for spelling in _spellings(name)}
    places = [place for fact in facts for place in fact.places]
    needed = {passage for passage in cited if any(carries(passage, place) for place in places)}
    needed_documents = {passage.doc_id for passage in needed}
    passages = [
        passage
        for passage in cited
        if passage in needed or passage.chunk_id in by_chunk_id or passage.doc_id not in needed_documents
    ]
    _, never_shown = resolve(filter(str.strip, names), seen(steps))
    return Citations(passages, len(never_shown))


def _spellings(name: str) -> tuple[str, ...]:
    """Models copy an id with its brackets, or write it as an XML attribute."""
    return name, name.strip(" []"), name.rstrip("/ "), html.unescape(name)
