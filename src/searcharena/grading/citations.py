"""What the ids that a model writes stand for: a chunk, a document's held chunks, or nothing that it saw."""

import html
from collections.abc import Callable, Iterable, Mapping

from searcharena.core.steps import Passage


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


def invented(names: Iterable[str], shown: Mapping[str, Passage]) -> int:
    """How many of the cited ids were never shown."""
    return len(resolve(filter(str.strip, names), shown)[1])


def _spellings(name: str) -> tuple[str, ...]:
    """Models copy an id with its brackets, or write it as an XML attribute."""
    return name, name.strip(" []"), name.rstrip("/ "), html.unescape(name)
