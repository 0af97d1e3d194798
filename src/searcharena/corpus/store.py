"""A store of documents: a read-only folder of chunks, which threads and processes share."""

from collections.abc import Collection, Iterator
from pathlib import Path

from searcharena.core.errors import UsageError
from searcharena.core.text import encodable
from searcharena.corpus.chunk_file import ChunkFile, text_array
from searcharena.corpus.chunking import split_chunk_id
from searcharena.corpus.grep.search import Grep, Matches
from searcharena.corpus.manifest import account_of, read_manifest
from searcharena.documents.document import Document, Hit
from searcharena.documents.titles import title_in

MAX_PATTERN_CHARS = 1_000


class Store:
    def __init__(self, folder: Path) -> None:
        manifest = read_manifest(folder)
        self.path = folder
        self.format: int = manifest["format"]
        self.fingerprint: str = manifest["fingerprint"]
        self.num_documents: int = manifest["documents"]
        self.num_chunks: int = manifest["chunks"]
        self.account = account_of(manifest)
        """The files and pages that it lacks, with the reasons."""
        self._has_title_lines: bool = manifest.get("has_title_lines", False)
        self._file = ChunkFile(folder)
        self._grep = Grep(folder, self._file)
        self.hit = self._file.hit
        """The chunk in a row. Rows count from 0, in the corpus's order."""

    def grep(self, pattern: str, k: int = 10) -> Matches:
        """The first chunks, in corpus order, that match an RE2 pattern.

        A call has a limit on its work. One that reaches it gives what it has found, and `advice`.
        """
        check_request("pattern", pattern, MAX_PATTERN_CHARS, k)
        k = min(k, self.num_chunks)
        return self._grep.search(encodable(pattern), k)

    def chunks(self, doc_id: str, first: int = 0) -> Iterator[Hit]:
        """A document's chunks in order, from number `first`. An unknown document has none."""
        return map(self._file.hit, self._file.rows_of(doc_id)[first:])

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
        return Document(doc_id, "".join(pieces), hit.title, hit.url, "", pages, bool(self.title_line(hit)))

    def first_chunks(self) -> Iterator[Hit]:
        """Each document's first chunk, in the corpus's order."""
        row = 0
        while row < self.num_chunks:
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
        """The ids of the documents whose "title" or "url" is each of `values`. It reads the whole column."""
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
