"""Builds or refreshes an index folder. It appears whole, by a rename, or not at all."""

import hashlib
import itertools
import logging
import os
import shutil
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from filelock import Timeout

from searcharena.core.errors import UsageError
from searcharena.core.text import encodable
from searcharena.corpus import stored
from searcharena.corpus.chunk_file import BATCH_ROWS, Chunk, ChunkFileWriter
from searcharena.corpus.chunking import chunk_spans, page_label
from searcharena.corpus.known_ids import KnownIds
from searcharena.corpus.manifest import (
    FORMAT,
    DamagedIndex,
    is_index,
    read_manifest,
    save_manifest,
    write_manifest,
)
from searcharena.corpus.replacing import is_same_corpus, recover, refuse_strays, replace_folder
from searcharena.corpus.search_files import OpenWriter, write_search_files
from searcharena.documents.document import Document, IndexBuild, Omission, Page, Source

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


@dataclass(frozen=True)
class RetrieverHooks:
    """A retriever's part in a build."""

    open_writer: OpenWriter
    link_vectors: Callable[[Path, Path], None]
    """Gives the new index what it can use of an earlier one's vectors."""
    complete: Callable[[Path], object]
    """Makes the new index ready for search, before it takes an old one's place."""


def ensure_index(source: Source, settings: Settings, hooks: RetrieverHooks, out: Path | None = None) -> Path:
    """The folder with the index of `source`: `out`, or one in the cache. Built unless it is up to date."""
    key = hashlib.sha256(f"{FORMAT}/{source.fingerprint}/{settings}".encode()).hexdigest()[:24]
    folder = out.resolve() if out else stored.indexes_folder() / key
    listing = {"source": source.name, "left_out": [list(line) for line in source.left_out]}

    def current() -> dict[str, Any] | None:
        try:
            manifest = read_manifest(folder) if is_index(folder) else None
        except DamagedIndex:
            if out:
                raise
            return None
        return manifest if manifest and manifest["key"] == key else None

    if not (manifest := current()):
        try:
            folder.parent.mkdir(parents=True, exist_ok=True)
            with stored.locked(folder):
                recover(folder)
                if not current():
                    if folder.exists() and not out:
                        log.warning("The cached index in %s is damaged. Building it again.", folder)
                        shutil.rmtree(folder)
                    _build(source, settings, hooks, folder, {"key": key, **listing})
        except OSError as error:
            raise UsageError(f"Can't write the index in {folder}: {error}") from None
        return folder
    with suppress(OSError):
        if manifest != manifest | listing:  # the folder has moved, or has other files that can't be read
            with stored.locked(folder):
                if manifest := current():
                    save_manifest(folder, manifest | listing)
        if stored.scratch_of(folder).exists():  # a build was killed, unless it is still at work
            with suppress(Timeout), stored.lock_of(folder).acquire(blocking=False):
                shutil.rmtree(stored.scratch_of(folder))
        if not out:
            os.utime(folder)  # its last use
    return folder


def _build(
    source: Source, settings: Settings, hooks: RetrieverHooks, folder: Path, facts: dict[str, Any]
) -> None:
    taken = UsageError(f"{folder} holds something else. Choose a new or empty folder for the index.")
    old = read_manifest(folder) if is_index(folder) else None
    if old:
        refuse_strays(folder, old)
    elif folder.exists() and (folder.is_file() or any(folder.iterdir())):
        raise taken
    cached = [] if old else list(stored.cached_indexes())
    same_source = (path for path, manifest in cached if source.name and manifest.get("source") == source.name)
    scratch = stored.scratch_of(folder)
    build = IndexBuild(scratch, folder if old else next(same_source, None))
    shutil.rmtree(scratch, ignore_errors=True)
    scratch.mkdir()
    try:
        documents = source.read_for(build) if source.read_for else source.read()
        try:
            facts = facts | _write(_usable(documents, build.account), settings, hooks, scratch, build.earlier)
        finally:
            if isinstance(documents, Generator):  # max_docs stops it early, with files open
                documents.close()
        if not facts["documents"]:
            reasons = sorted([*build.account, *source.left_out])[:10]
            raise UsageError("\n".join(["The corpus has no documents with text.", *map(str, reasons)]))
        write_manifest(scratch, {**facts, "account": build.account})
        is_same_source = old and source.name and old.get("source") == source.name
        if old and not is_same_source and not is_same_corpus(folder, scratch):
            raise taken
        same_text = [path for path, manifest in cached if manifest.get("fingerprint") == facts["fingerprint"]]
        for earlier in filter(None, dict.fromkeys([build.earlier, *same_text])):
            hooks.link_vectors(earlier, scratch)
        if old:
            hooks.complete(scratch)
        replace_folder(scratch, folder)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
    if source.name and folder.parent == stored.indexes_folder():
        stored.drop_outdated(source.name, facts["settings"])


def _write(
    documents: Iterable[tuple[Document, bytes]],
    settings: Settings,
    hooks: RetrieverHooks,
    folder: Path,
    earlier: Path | None,
) -> dict[str, Any]:
    digest, count, has_title_lines = hashlib.sha256(repr(settings).encode()), 0, False
    limit = settings.max_docs if settings.max_docs >= 0 else None

    def cut() -> Iterator[Chunk]:
        nonlocal count, has_title_lines
        for document, content in itertools.islice(documents, limit):
            text, pages = document.text, document.pages
            has_title_lines |= document.is_title_in_text
            digest.update(content)
            count += 1
            spans = list(chunk_spans(text, settings.chunk_size_chars, settings.chunk_overlap_chars))
            for part, (start, end) in enumerate(spans):
                page, all_pages = page_label(text, pages, start, end), () if part else pages
                place = (start, part, len(spans), page, all_pages, document.file)
                yield Chunk(document.id, document.title, document.url, text[start:end], *place)

    def stored_batches() -> Iterator[list[Chunk]]:
        chunks = cut()
        while batch := list(itertools.islice(chunks, BATCH_ROWS)):
            store.add(batch)
            yield batch
            batch.clear()  # or two would be held while the next is read
        store.finish()

    store = ChunkFileWriter(folder)
    write_search_files(folder, stored_batches(), hooks.open_writer, earlier)
    counts = {"documents": count, "chunks": store.rows, "has_title_lines": has_title_lines}
    return {"fingerprint": digest.hexdigest()[:24], "settings": asdict(settings), **counts}


def _usable(documents: Iterable[Document], account: list[Omission]) -> Iterator[tuple[Document, bytes]]:
    """Documents with their digests, less the blank ones and exact repeats."""
    known = KnownIds()
    blank = []
    for raw in documents:
        title = " ".join(encodable(raw.title).split())
        pages = tuple(Page(encodable(label), start) for label, start in raw.pages)
        doc_id, text, url = encodable(raw.id), encodable(raw.text), encodable(raw.url)
        document = Document(doc_id, text, title, url, "", pages, raw.is_title_in_text, encodable(raw.file))
        if not document.text.strip():
            blank.append(raw.id)
            continue
        # Stored runs and vectors are tied to this digest, so it leaves out what format 1 didn't have:
        # the pages, the file, and a title that was read from the text.
        own_title = "" if document.is_title_in_text else title
        content = hashlib.sha256("\0".join([doc_id, text, own_title, url, ""]).encode()).digest()[:16]
        earlier = known.earlier_digest(doc_id, content)
        if earlier is None:
            yield document, content
        elif earlier != content:
            where = f"{raw.origin}: " if raw.origin else ""
            raise UsageError(
                f"{where}the id {document.id!r} is taken by an earlier, different document. Give each its "
                "own id, or leave the ids out."
            )
    if blank:
        ids = ", ".join(blank[:10]) + ", ..." * (len(blank) > 10)
        account.append(Omission("", f"Left out {len(blank):,} documents that have no text: {ids}"))
