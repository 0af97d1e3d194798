"""The chunks that a model is shown for a result of a user's retriever, which cuts documents its own way."""

import math
import zlib
from collections.abc import Sequence

from searcharena.corpus.build import Settings
from searcharena.corpus.chunking import chunk_id, chunk_spans
from searcharena.corpus.store import Store
from searcharena.documents.document import Hit
from searcharena.retrieval.lexical.words import terms
from searcharena.retrieval.locating import Located, Locator
from searcharena.retrieval.results import Found

MAX_CHUNKS_PER_RESULT = 3
"""A result that is a whole long document shows only its chunks that are most like the query."""


class ChunkChooser:
    def __init__(self, store: Store) -> None:
        self._store, self._locator = store, Locator(store)

    def chunks(self, found: Found, query: str) -> list[Hit]:
        """The store's chunks that hold the result's text. There are none if the store lacks its document."""
        chunks = _most_like(query, self._holding(found), MAX_CHUNKS_PER_RESULT)
        return [chunk._replace(score=found.score) for chunk in chunks]

    def _holding(self, found: Found) -> list[Hit]:
        text = (found.text or "").removeprefix(found.title + "\n").strip()
        for name in found.ids:
            if (chunk := self._store.chunk(name)) and text in chunk.text:
                return [chunk]
        doc_id = self._locator.document_named(found.names) or self._titled(found.title, text)
        chunks = list(self._store.chunks(doc_id)) if doc_id else []
        if not text or (len(chunks) == 1 and not found.has_own_ids):
            return chunks
        located = self._locator.in_document(text, doc_id) if doc_id else None
        if not located and found.has_own_ids:
            located = self._locator.anywhere(text, found.paths)
        if located:
            return self._covering(located)
        longest = max((len(chunk.text) for chunk in chunks), default=1)
        return _most_like(text, chunks, math.ceil(len(text) / longest))

    def _titled(self, title: str, text: str) -> str | None:
        """Sets such as HotpotQA have titles for ids, where a Wikipedia service has numbers."""
        return title if title and any(text[:100] in hit.text for hit in self._store.chunks(title)) else None

    def _covering(self, located: Located) -> list[Hit]:
        """The fewest chunks that hold a span."""
        chunks = list(self._store.chunks(located.doc_id))
        first = max((chunk.part for chunk in chunks if chunk.start <= located.start), default=0)
        last = min((chunk.part for chunk in chunks[first:] if chunk.end >= located.end), default=len(chunks))
        return chunks[first : last + 1]


def doc_id_of(found: Found) -> str:
    """What a result's document is called where no corpus has it. A sheet's labels are bare file names."""
    names = (*found.paths[::-1], *found.ids) if found.has_own_ids else found.names
    return next(iter(names), found.title or "untitled")


def as_chunks(found: Found, query: str) -> list[Hit]:
    """Chunks of the result's own text. Their place in the document is unknown, so their span is empty."""
    settings, doc_id, whole, hits = Settings(), doc_id_of(found), found.text or "", []
    for start, end in chunk_spans(whole, settings.chunk_size_chars, settings.chunk_overlap_chars):
        text = whole[start:end]
        # Numbered by its text, so that a passage has the same id in every search.
        name = chunk_id(doc_id, zlib.crc32(text.encode()) % 900_000 + 100_000)
        hits.append(Hit(name, doc_id, text, found.score, found.title, "", 0, 0, 0, 1))
    return _most_like(query, hits, MAX_CHUNKS_PER_RESULT)


def _most_like(text: str, chunks: Sequence[Hit], count: int) -> list[Hit]:
    """The `count` chunks that share the most words with `text`, best first, or all of them in order."""
    if len(chunks) <= count:
        return list(chunks)
    wanted = set(terms(text))
    return sorted(chunks, key=lambda chunk: -len(wanted.intersection(terms(chunk.text))))[:count]
