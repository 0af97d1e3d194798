"""A corpus is a read-only index on disk, which threads and processes share."""

import hashlib
import itertools
import os
from collections.abc import Collection, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from searcharena.corpus import readers
from searcharena.corpus.bm25 import Bm25
from searcharena.corpus.build import Settings, ensure_index
from searcharena.corpus.chunking import split_chunk_id
from searcharena.corpus.document import Document, Hit, Source
from searcharena.corpus.grep import Grep
from searcharena.corpus.manifest import is_index, read_manifest
from searcharena.corpus.readers.tables import Fields
from searcharena.corpus.rows import Row
from searcharena.corpus.store import Store, text_array
from searcharena.errors import UsageError
from searcharena.tools import clean

MAX_QUERY_CHARS = 10_000
MAX_PATTERN_CHARS = 1_000


class Corpus:
    def __init__(self, folder: Path) -> None:
        """Open a built index. `Corpus.open` takes any source."""
        manifest = read_manifest(folder)
        self.path = folder
        self.fingerprint: str = manifest["fingerprint"]
        self.num_documents: int = manifest["documents"]
        self.num_chunks: int = manifest["chunks"]
        self._store, self._bm25 = Store(folder), Bm25(folder)
        self._grep = Grep(folder, self._store)

    @classmethod
    def open(
        cls,
        source: str | os.PathLike[str] | Source | Iterable[Document | Mapping[str, Any]],
        *,
        chunk_size_chars: int = 1200,
        chunk_overlap_chars: int = 200,
        id_field: str = "id",
        text_field: str = "text",
        split: str = "train",
        config: str | None = None,
        max_docs: int = -1,
        out: str | os.PathLike[str] | None = None,
        **retrieval: Any,
    ) -> "Corpus":
        """Open a file, a folder, a hub data set, a built index, or rows in memory.

        The index is built on first use and cached by content and settings, or written to `out`.
        A built index keeps the settings that it was built with. `retrieval` takes `retriever` and the
        arguments of dense search.
        """
        settings = Settings(chunk_size_chars, chunk_overlap_chars, max_docs)
        fields = Fields(id_field, text_field)
        if not (isinstance(source, str | os.PathLike) and is_index(folder := Path(source).expanduser())):
            if isinstance(source, str | os.PathLike):
                source = readers.source_of(os.fspath(source), fields, split, config)
            elif not isinstance(source, Source):
                source = _in_memory(list(source), fields)
            folder = ensure_index(source, settings, Path(out).expanduser() if out else None)
        if not retrieval:
            return cls(folder)
        from searcharena.corpus.hybrid import open_hybrid

        opened: Corpus = open_hybrid(folder, retrieval)
        return opened

    def search(self, query: str, k: int = 10, *, exclude: Collection[str] = ()) -> list[Hit]:
        """The best chunks for plain words, leaving out the chunk ids in `exclude`."""
        k = self._checked("query", query, MAX_QUERY_CHARS, k)
        hits = itertools.starmap(self._store.hit, self._bm25.top(query, k + len(exclude)) if k else ())
        if not exclude:
            return list(hits)
        return list(itertools.islice((hit for hit in hits if hit.chunk_id not in exclude), k))

    def grep(self, pattern: str, k: int = 10) -> list[Hit]:
        """The first chunks, in corpus order, that match an RE2 pattern."""
        k = self._checked("pattern", pattern, MAX_PATTERN_CHARS, k)
        return [self._store.hit(row, 1.0) for row in self._grep.first(clean(pattern), k)]

    def chunks(self, doc_id: str, first: int = 0) -> Iterator[Hit]:
        """A document's chunks in order, from number `first`. An unknown document has none."""
        return map(self._store.hit, self._store.rows_of(doc_id)[first:])

    def chunk(self, chunk_id: str) -> Hit | None:
        place = split_chunk_id(chunk_id)
        return next(self.chunks(*place), None) if place else None

    def document(self, doc_id: str) -> Document | None:
        pieces, end = [], 0
        for hit in self.chunks(doc_id):
            pieces.append(hit.text[end - hit.start :])
            end = hit.end
        return Document(doc_id, "".join(pieces), hit.title, hit.url) if pieces else None

    def find(self, field: str, values: Collection[str]) -> dict[str, list[str]]:
        """The ids of the documents whose "title" or "url" is each of `values`. It reads the whole column."""
        import pyarrow.compute as pc

        wanted = text_array([clean(value) for value in values])
        found: dict[str, list[str]] = {}
        for first, column in self._store.column(field):
            for at in pc.indices_nonzero(pc.is_in(column, wanted)).to_pylist():
                if (hit := self._store.hit(first + at)).part == 0:
                    found.setdefault(getattr(hit, field), []).append(hit.doc_id)
        return found

    def _checked(self, kind: str, text: str, limit: int, k: int) -> int:
        if len(text) > limit:
            raise UsageError(f"The {kind} has {len(text):,} characters; the limit is {limit:,}.")
        if k < 0:
            raise UsageError(f"k must not be negative, and is {k}.")
        return min(k, self.num_chunks)


def _in_memory(items: list[Any], fields: Fields) -> Source:
    if not all(isinstance(item, Document | Mapping) for item in items):
        raise UsageError('A corpus is one path, or rows such as {"id": "a", "text": "..."}.')
    if not all(isinstance(item, Document) for item in items):
        rows = (Row(dict(item), f"row {n}") for n, item in enumerate(items, 1))
        items = list(readers.tables.documents(rows, fields, "row"))
    digest = hashlib.sha256()
    for document in items:
        digest.update("\0".join([*document[:4], ""]).encode(errors="replace"))
    return Source(digest.hexdigest(), lambda: items)
