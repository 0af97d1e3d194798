"""Builds an index folder once. It appears whole, by a rename, or not at all."""

import hashlib
import itertools
import logging
import shutil
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Protocol

from filelock import FileLock, Timeout

from searcharena.config import cache_dir
from searcharena.corpus.chunk_file import BATCH_ROWS, Chunk, ChunkFileWriter
from searcharena.corpus.chunking import chunk_spans, page_label
from searcharena.corpus.document import Document, Page, Source
from searcharena.corpus.grep import write_signatures
from searcharena.corpus.manifest import FORMAT, DamagedIndex, is_index, read_manifest, write_manifest
from searcharena.errors import UsageError
from searcharena.text import encodable

_NOTE_EVERY_ROWS = 25 * BATCH_ROWS

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Settings:
    chunk_size_chars: int = 1200
    chunk_overlap_chars: int = 200
    max_docs: int = -1

    def __post_init__(self) -> None:
        if not 0 <= self.chunk_overlap_chars < self.chunk_size_chars:
            raise UsageError(
                f"chunk_overlap_chars ({self.chunk_overlap_chars}) must be at least 0 and below "
                f"chunk_size_chars ({self.chunk_size_chars})."
            )


class SearchIndexWriter(Protocol):
    """Builds a retriever's own files in the index folder, in the same pass as the store."""

    def add(self, first_row: int, texts: Sequence[str]) -> None: ...

    def finish(self) -> None: ...

    def close(self) -> None: ...


OpenWriter = Callable[[Path], SearchIndexWriter]


def ensure_index(
    source: Source, settings: Settings, open_writer: OpenWriter, out: Path | None = None
) -> Path:
    """The folder with the index of `source`: `out`, or one in the cache. Built unless it is there."""
    key = hashlib.sha256(f"{FORMAT}/{source.fingerprint}/{settings}".encode()).hexdigest()[:24]
    folder = out.resolve() if out else cache_dir() / "indexes" / key

    def ready() -> bool:
        try:
            return is_index(folder) and read_manifest(folder)["key"] == key
        except DamagedIndex:
            if out:
                raise
            return False

    if ready():
        return folder
    scratch = folder.with_name(f".{folder.name}.building")
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with _locked(folder):
            if ready():
                return folder
            if folder.exists() and not out:
                log.warning("The cached index in %s is damaged. Building it again.", folder)
                shutil.rmtree(folder)
            if folder.exists() and (folder.is_file() or any(folder.iterdir())):
                raise UsageError(f"{folder} holds something else. Remove it, or choose another folder.")
            shutil.rmtree(scratch, ignore_errors=True)
            scratch.mkdir()
            try:
                write_manifest(scratch, {"key": key, **_write(source.read(), settings, open_writer, scratch)})
                scratch.replace(folder)
            finally:
                shutil.rmtree(scratch, ignore_errors=True)
    except OSError as error:
        raise UsageError(f"Can't write the index in {folder}: {error}") from None
    return folder


def _locked(folder: Path) -> Any:
    lock = FileLock(folder.with_name(f".{folder.name}.lock"))
    try:
        return lock.acquire(timeout=2)
    except Timeout:
        log.info("Waiting for another process, which is building the same index.")
        return lock.acquire()


def _write(
    documents: Iterable[Document], settings: Settings, open_writer: OpenWriter, folder: Path
) -> dict[str, Any]:
    digest, count = hashlib.sha256(repr(settings).encode()), 0
    limit = settings.max_docs if settings.max_docs >= 0 else None

    def cut() -> Iterator[Chunk]:
        nonlocal count
        for (doc_id, text, title, url, _, pages), content in itertools.islice(_usable(documents), limit):
            digest.update(content)
            count += 1
            spans = list(chunk_spans(text, settings.chunk_size_chars, settings.chunk_overlap_chars))
            for part, (start, end) in enumerate(spans):
                page, all_pages = page_label(text, pages, start, end), () if part else pages
                yield Chunk(doc_id, title, url, text[start:end], start, part, len(spans), page, all_pages)

    store, chunks = ChunkFileWriter(folder), cut()
    with closing(open_writer(folder)) as search_index:
        while batch := list(itertools.islice(chunks, BATCH_ROWS)):
            search_index.add(store.rows, [f"{chunk.title}\n{chunk.text}" for chunk in batch])
            write_signatures(folder, store.rows, [chunk.text for chunk in batch])
            store.add(batch)
            if store.rows % _NOTE_EVERY_ROWS == 0:
                log.info("Indexed %s chunks so far.", f"{store.rows:,}")
        store.finish()
        search_index.finish()
    if not count:
        raise UsageError("The corpus has no documents with text.")
    counts = {"documents": count, "chunks": store.rows}
    return {"fingerprint": digest.hexdigest()[:24], "settings": asdict(settings), **counts}


def _usable(documents: Iterable[Document]) -> Iterator[tuple[Document, bytes]]:
    """Documents with their digests, less the blank ones and exact repeats."""
    known: dict[str, bytes] = {}
    blank = 0
    for raw in documents:
        title = " ".join(encodable(raw.title).split())
        pages = tuple(Page(encodable(label), start) for label, start in raw.pages)
        document = Document(encodable(raw.id), encodable(raw.text), title, encodable(raw.url), "", pages)
        if not document.text.strip():
            blank += 1
            continue
        # Stored runs and vectors are tied to this digest, so it leaves the pages out, as format 1 did.
        content = hashlib.sha256("\0".join(document[:5]).encode()).digest()[:16]
        if document.id not in known:
            known[document.id] = content
            yield document, content
        elif known[document.id] != content:
            where = f"{raw.origin}: " if raw.origin else ""
            raise UsageError(f"{where}the id {document.id!r} is taken by an earlier, different document.")
    if blank:
        log.warning("Left out %d documents that have no text.", blank)
