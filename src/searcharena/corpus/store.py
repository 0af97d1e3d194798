"""A store of documents: a read-only folder of chunks, which threads and processes share."""

from collections import Counter
from collections.abc import Collection, Iterator
from functools import cached_property, lru_cache
from itertools import islice
from pathlib import Path

from searcharena.core.errors import UsageError
from searcharena.core.text import encodable
from searcharena.corpus.chunk_file import ChunkFile, text_array
from searcharena.corpus.chunking import split_chunk_id
from searcharena.corpus.file_table import FileRows, FileTable
from searcharena.corpus.grep.search import Grep, Matches
from searcharena.corpus.manifest import SEARCH_FOLDER, account_of, read_manifest
from searcharena.corpus.navigation import Listed, PageText, page_of
from searcharena.corpus.scopes import FileNames, Scope, as_scope, clipped, is_everything, membership
from searcharena.documents.document import Document, Hit
from searcharena.documents.titles import title_in

MAX_PATTERN_CHARS = 1_000
MAX_NAME_CHARS = 1_000

_CACHED_SCOPES = 64
_NAMES_SHOWN = 5


class Store:
    def __init__(self, folder: Path) -> None:
        """`folder` is an index of today's format."""
        manifest = read_manifest(folder)
        self.path = folder
        self.fingerprint: str = manifest["fingerprint"]
        self.num_documents: int = manifest["documents"]
        self.num_chunks: int = manifest["chunks"]
        self.chunk_size_chars: int = manifest["settings"]["chunk_size_chars"]
        self.account = account_of(manifest)
        """The files and pages that it lacks, with the reasons."""
        self._has_title_lines: bool = manifest.get("has_title_lines", False)
        self._file = ChunkFile(folder)
        self._files = FileTable(folder / SEARCH_FOLDER, self.num_chunks)
        self.has_files = bool(self._files)
        """Whether it is a folder of files, or one file with pages."""
        self._grep = Grep(folder / SEARCH_FOLDER, self._file, self.hit)
        self._cached_scope = lru_cache(_CACHED_SCOPES)(self._find_scope)

    def hit(self, row: int, score: float = 0.0) -> Hit:
        """The chunk in a row. Rows count from 0, in the corpus's order."""
        return self._file.hit(row, score, self._files.file_of(row) if self.has_files else "")

    def row_of(self, hit: Hit) -> int:
        return self._file.rows_of(hit.doc_id)[hit.part]

    def rows_of(self, doc_id: str) -> range:
        """A document's rows, which are none if it is unknown."""
        return self._file.rows_of(doc_id)

    def grep(
        self, pattern: str, k: int = 10, *, within: str | Scope | None = None, start: int = 0
    ) -> Matches:
        """The first chunks, in corpus order, whose text or title matches an RE2 pattern.

        Where more match, `next_start` of the result is the `start` with which to go on. A call has a limit
        on its work. One that reaches it gives what it has found, and `advice`.
        """
        check_request("pattern", pattern, MAX_PATTERN_CHARS, k)
        if start < 0:
            raise UsageError(f"start must not be negative, and is {start}.")
        scope = clipped(self.scope(within) or (range(self.num_chunks),), range(start, self.num_chunks))
        return self._grep.search(encodable(pattern), min(k, self.num_chunks), scope)

    def scope(self, within: str | Scope | None) -> Scope | None:
        """The rows of a document, a folder, or the files whose paths have some words. None stands for all."""
        if not isinstance(within, str):
            return within
        check_request("name in within", within, MAX_NAME_CHARS, 0)
        return self._cached_scope(encodable(within))

    def _find_scope(self, name: str) -> Scope | None:
        if rows := self._rows_of_document(name):
            return (rows,)
        if is_everything(name):
            return None
        if not self.has_files:
            raise UsageError(f"No document has the id {name[:200]!r}.")
        if not (files := self._file_names.find(name)):
            some = [file.path for file in islice(self._files, _NAMES_SHOWN) if file.path]
            paths = ", ".join(dict.fromkeys(some))
            raise UsageError(f"No document, folder or path matches {name[:200]!r}. Paths look like: {paths}.")
        return as_scope(file.rows for file in files)

    def _rows_of_document(self, name: str) -> range:
        """The document with this id, or with a chunk of this id. Results show ids in brackets."""
        for spelling in (name, name.strip(" []")):
            if rows := self.rows_of(spelling):
                return rows
            if (place := split_chunk_id(spelling)) and (rows := self.rows_of(place[0])):
                return rows
        return range(0)

    @cached_property
    def _file_names(self) -> FileNames:
        return FileNames(self._files, lambda row: self._file.hit(row).title)

    def list_documents(self, within: str | None = None) -> Iterator[Listed]:
        """The documents in order. A file of many takes one line, unless `within` names that file alone."""
        scope = self.scope(within) or (range(self.num_chunks),)
        is_inside = membership(scope)
        files = [file for file in self._files if is_inside(file.rows.start)]
        if len({file.path for file in files}) <= 1:
            return map(self._listed, self.first_chunks(scope))
        return self._listed_by_file(files)

    def _listed_by_file(self, files: list[FileRows]) -> Iterator[Listed]:
        documents = Counter[str]()
        for file in files:
            documents[file.path] += file.documents
        for file in files:
            if not file.path or documents[file.path] == 1:
                yield from map(self._listed, self.first_chunks((file.rows,)))
            elif count := documents.pop(file.path, 0):
                yield Listed(file.path, file=file.path, documents=count)

    def _listed(self, first: Hit) -> Listed:
        return Listed(first.doc_id, first.title, first.file, len(self._file.pages_of(first.doc_id)))

    def document_named(self, name: str) -> str:
        """The id of the one document that `name` would choose as `within`."""
        firsts = list(islice(self.first_chunks(self.scope(name)), _NAMES_SHOWN))
        if len(firsts) > 1:
            ids = ", ".join(first.doc_id for first in firsts)
            raise UsageError(f"{name[:200]!r} fits several documents. Give one id, such as {ids}.")
        return firsts[0].doc_id

    def page(self, name: str, page: int | str) -> PageText:
        """A page, slide or sheet of the document that `name` chooses. The file's first page is 1."""
        document = self.document(self.document_named(name))
        assert document
        return page_of(document, self.chunks(document.id), page)

    def chunks(self, doc_id: str, first: int = 0) -> Iterator[Hit]:
        """A document's chunks in order, from number `first`. An unknown document has none."""
        return map(self.hit, self._file.rows_of(doc_id)[first:])

    def chunk(self, chunk_id: str) -> Hit | None:
        place = split_chunk_id(chunk_id)
        return next(self.chunks(*place), None) if place else None

    def document(self, doc_id: str) -> Document | None:
        pieces, end = [], 0
        for hit in self.chunks(doc_id):
            pieces.append(hit.text[end - hit.start :])
            end = hit.end
        if not pieces:
            return None
        pages = self._file.pages_of(doc_id)
        is_title_in_text = bool(self.title_line(hit))
        return Document(doc_id, "".join(pieces), hit.title, hit.url, "", pages, is_title_in_text, hit.file)

    def first_chunks(self, scope: Scope | None = None) -> Iterator[Hit]:
        """Each document's first chunk, in the corpus's order."""
        for rows in scope or (range(self.num_chunks),):
            row = rows.start
            while row < rows.stop:
                first = self.hit(row)
                yield first
                row += first.parts

    def documents(self) -> Iterator[Document]:
        for first in self.first_chunks():
            document = self.document(first.doc_id)
            assert document
            yield document

    def title_line(self, hit: Hit) -> str:
        """The first line of a chunk's document, as it stands, if the title was read from it."""
        if not (self._has_title_lines and hit.title):
            return ""
        opening = next(self.chunks(hit.doc_id)) if hit.part else hit
        line = opening.text.partition("\n")[0]
        return line if title_in(line) == hit.title else ""

    def find(self, field: str, values: Collection[str]) -> dict[str, list[str]]:
        """The ids of the documents whose "title", "url" or first "text" is each of `values`."""
        import pyarrow.compute as pc

        wanted = text_array([encodable(value) for value in values])
        found: dict[str, list[str]] = {}
        for first, column in self._file.column(field):
            for at in pc.indices_nonzero(pc.is_in(column, wanted)).to_pylist():
                if (hit := self._file.hit(first + at)).part == 0:
                    found.setdefault(getattr(hit, field), []).append(hit.doc_id)
        return found


def check_request(kind: str, text: str, limit: int, k: int) -> None:
    """Refuses a query or a pattern that is too long, and a negative number of hits."""
    if len(text) > limit:
        raise UsageError(f"The {kind} has {len(text):,} characters; the limit is {limit:,}.")
    if k < 0:
        raise UsageError(f"k must not be negative, and is {k}.")
