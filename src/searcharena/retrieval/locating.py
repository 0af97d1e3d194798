"""Finds a passage in the corpus, though another program extracted it and cut it in its own way."""

import html
import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property, lru_cache
from typing import NamedTuple
from urllib.parse import unquote

from searcharena.corpus.store import Store
from searcharena.retrieval.aligning import Letters
from searcharena.retrieval.lexical.bm25 import Bm25
from searcharena.retrieval.retriever import MAX_QUERY_CHARS

CANDIDATE_CHUNKS = 8
LEAST_SHARE = 0.5
"""How much of a passage a stretch of the corpus must have, to be taken for it."""
LEAST_SHARE_IN_ITS_DOCUMENT = 0.3

_CACHED_DOCUMENTS = 64
_MAX_PATH_PARTS = 64
_MARKUP = re.compile(r"</?[a-zA-Z!][^<>]*>|(?<=\])\([^()\s]*\)")
_COLUMN_NAME = re.compile(r"^[^:\n]{1,60}: ", re.MULTILINE)


class Located(NamedTuple):
    doc_id: str
    start: int
    end: int


class Locator:
    """It knows only the corpus, and so can't favour a task's labels."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._letters = lru_cache(_CACHED_DOCUMENTS)(self._read)

    def document_named(self, names: Iterable[str]) -> str | None:
        """The document whose id is one of `names`, or is the end of a path among them."""
        return next((end for name in names for end in _path_ends(name) if self._store.rows_of(end)), None)

    def in_document(self, text: str, doc_id: str) -> Located | None:
        if (start := self._text_of(doc_id).find(text)) >= 0:
            return Located(doc_id, start, start + len(text))
        scope = (self._store.rows_of(doc_id),)
        # A search finds nothing for a text that has lost its spaces, or has only stop words.
        rows = self._rows_like(text, scope) or [scope[0].start]
        return self._among(text, rows, LEAST_SHARE_IN_ITS_DOCUMENT)

    def anywhere(self, text: str, names: Sequence[str] = ()) -> Located | None:
        """Of several documents that have the text, one whose file `names` hint at is taken."""
        files = {_path_ends(name)[-1].casefold() for name in names}

        def is_hinted(row: int) -> bool:
            hit = self._store.hit(row)
            return _path_ends(hit.file or hit.doc_id)[-1].casefold() in files

        return self._among(text, sorted(self._rows_like(text), key=is_hinted, reverse=True), LEAST_SHARE)

    def _among(self, text: str, rows: Sequence[int], least_share: float) -> Located | None:
        """The text as it is, or else all its letters, or else the nearest match around one of the chunks."""
        hits = list(map(self._store.hit, rows))
        doc_ids = list(dict.fromkeys(hit.doc_id for hit in hits))
        for doc_id in doc_ids:
            if (start := self._text_of(doc_id).find(text)) >= 0:
                return Located(doc_id, start, start + len(text))
        readings = list(map(Letters, dict.fromkeys(_readings(text))))
        for reading in readings:
            for doc_id in doc_ids:
                if span := self._letters(doc_id).find(reading):
                    return Located(doc_id, *span)
        best, best_share = None, least_share
        for reading in readings:
            for hit in hits:
                match = self._letters(hit.doc_id).nearest(reading, (hit.start, hit.end))
                if match and match.share > best_share:
                    best, best_share = Located(hit.doc_id, *match.span), match.share
        return best

    def _rows_like(self, text: str, scope: tuple[range, ...] | None = None) -> list[int]:
        query = _without_markup(text)[:MAX_QUERY_CHARS]
        return [row for row, _ in self._index.top(query, CANDIDATE_CHUNKS, scope)]

    @cached_property
    def _index(self) -> Bm25:
        return Bm25(self._store)

    def _text_of(self, doc_id: str) -> str:
        return self._letters(doc_id).text

    def _read(self, doc_id: str) -> Letters:
        document = self._store.document(doc_id)
        assert document
        return Letters(document.text)


def _readings(text: str) -> Iterator[str]:
    """Loaders may leave markup in, and those of CSV files put each column's name before its value."""
    yield text
    yield _without_markup(text)
    values, names = _COLUMN_NAME.subn("", text)
    if names > 1:
        yield values


def _without_markup(text: str) -> str:
    return html.unescape(_MARKUP.sub(" ", text))


def _path_ends(name: str) -> list[str]:
    """A name as it is, and then with one folder after another taken off its front."""
    path = unicodedata.normalize("NFC", unquote(name) if "://" in name else name)
    parts = re.split(r"[\\/]", path)[-_MAX_PATH_PARTS:]
    return [name, *("/".join(parts[first:]) for first in range(len(parts)))]
