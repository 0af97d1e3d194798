"""Finds the chunks that stand for a result of a user's retriever, which cuts documents in its own way."""

import math
import zlib
from collections.abc import Sequence
from typing import NamedTuple

from searcharena.corpus.build import Settings
from searcharena.corpus.chunking import chunk_id, chunk_spans
from searcharena.corpus.store import Store
from searcharena.documents.document import Hit
from searcharena.retrieval.lexical.words import terms

MAX_CHUNKS_PER_RESULT = 3
"""A result that is a whole long document shows only its chunks that are most like the query."""


class Found(NamedTuple):
    doc_id: str
    passage_id: str
    """The retriever's own id for the passage, or else the document's."""
    text: str
    title: str
    score: float


def locate(found: Found, query: str, store: Store) -> list[Hit]:
    """The store's chunks that hold the result's text. There are none if the store lacks its document."""
    chunks = _named_chunks(found, store)
    if len(chunks) > 1:
        chunks = _most_like(query, _holding(found, chunks), MAX_CHUNKS_PER_RESULT)
    return [chunk._replace(score=found.score) for chunk in chunks]


def as_chunks(found: Found, query: str) -> list[Hit]:
    """Chunks of the result's own text. Their place in the document is unknown, so their span is empty."""
    settings, hits = Settings(), []
    for start, end in chunk_spans(found.text, settings.chunk_size_chars, settings.chunk_overlap_chars):
        text = found.text[start:end]
        # Numbered by its text, so that a passage has the same id in every search.
        name = chunk_id(found.doc_id, zlib.crc32(text.encode()) % 900_000 + 100_000)
        hits.append(Hit(name, found.doc_id, text, found.score, found.title, "", 0, 0, 0, 1))
    return _most_like(query, hits, MAX_CHUNKS_PER_RESULT)


def _named_chunks(found: Found, store: Store) -> list[Hit]:
    """The chunks of the document that the result names: by id, by one of our chunk ids, or by title."""
    if (chunk := store.chunk(found.passage_id) or store.chunk(found.doc_id)) and found.text in chunk.text:
        return [chunk]
    if chunks := list(store.chunks(found.doc_id)) or list(store.chunks(found.passage_id)):
        return chunks
    # Sets such as HotpotQA have titles for ids, where a Wikipedia service has numbers.
    titled = list(store.chunks(found.title)) if found.title else []
    return titled if any(found.text[:100] in chunk.text for chunk in titled) else []


def _holding(found: Found, chunks: list[Hit]) -> list[Hit]:
    """Of a document's chunks, the fewest that hold the text, or else those that share the most words."""
    text = found.text.removeprefix(found.title + "\n").strip()
    if not text:
        return chunks
    ends = [0, *(chunk.end for chunk in chunks)]
    whole = "".join(chunk.text[end - chunk.start :] for chunk, end in zip(chunks, ends, strict=False))
    if (start := whole.find(text)) < 0:
        return _most_like(text, chunks, math.ceil(len(text) / max(len(chunk.text) for chunk in chunks)))
    first = max(chunk.part for chunk in chunks if chunk.start <= start)
    last = min(chunk.part for chunk in chunks[first:] if chunk.end >= start + len(text))
    return chunks[first : last + 1]


def _most_like(text: str, chunks: Sequence[Hit], count: int) -> list[Hit]:
    """The `count` chunks that share the most words with `text`, best first, or all of them in order."""
    if len(chunks) <= count:
        return list(chunks)
    wanted = set(terms(text))
    return sorted(chunks, key=lambda chunk: -len(wanted.intersection(terms(chunk.text))))[:count]
