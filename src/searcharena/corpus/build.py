"""Builds an index folder once. It appears whole, by a rename, or not at all."""

import hashlib
import itertools
import json
import logging
import shutil
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from filelock import FileLock

from searcharena.config import cache_dir
from searcharena.corpus.bm25 import Bm25Writer
from searcharena.corpus.chunking import chunk_spans
from searcharena.corpus.document import Document, Source
from searcharena.corpus.store import StoreWriter
from searcharena.errors import UsageError
from searcharena.tools import clean

FORMAT = 1
MANIFEST = "searcharena-index.json"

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


def is_index(folder: Path) -> bool:
    return (folder / MANIFEST).is_file()


def read_manifest(folder: Path) -> dict[str, Any]:
    manifest: dict[str, Any] = json.loads((folder / MANIFEST).read_bytes())
    if manifest["format"] > FORMAT:
        raise UsageError(f"The index in {folder} is of a newer format. Upgrade searcharena.")
    return manifest


def ensure_index(source: Source, settings: Settings, out: Path | None = None) -> Path:
    """The folder with the index of `source`: `out`, or one in the cache. Built unless it is there."""
    key = hashlib.sha256(repr((FORMAT, source.fingerprint, settings)).encode()).hexdigest()[:24]
    folder = out.resolve() if out else cache_dir() / "indexes" / key

    def ready() -> bool:
        return is_index(folder) and read_manifest(folder)["key"] == key

    if ready():
        return folder
    scratch = folder.with_name(f".{folder.name}.building")
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(folder.with_name(f".{folder.name}.lock")):
            if ready():
                return folder
            if folder.exists() and (folder.is_file() or any(folder.iterdir())):
                raise UsageError(f"{folder} holds something else. Remove it, or choose another folder.")
            shutil.rmtree(scratch, ignore_errors=True)
            scratch.mkdir()
            try:
                manifest = {"format": FORMAT, "key": key, **_write(source.read(), settings, scratch)}
                (scratch / MANIFEST).write_text(json.dumps(manifest, indent=2))
                scratch.replace(folder)
            finally:
                shutil.rmtree(scratch, ignore_errors=True)
    except OSError as error:
        raise UsageError(f"Can't write the index in {folder}: {error}") from None
    return folder


def _write(documents: Iterable[Document], settings: Settings, folder: Path) -> dict[str, Any]:
    store, bm25 = StoreWriter(folder), Bm25Writer(folder)
    digest, count = hashlib.sha256(repr(settings).encode()), 0
    limit = settings.max_docs if settings.max_docs >= 0 else None
    for document, content in itertools.islice(_usable(documents), limit):
        spans = list(chunk_spans(document.text, settings.chunk_size_chars, settings.chunk_overlap_chars))
        for row, (start, end) in enumerate(spans, store.rows):
            bm25.add(row, f"{document.title}\n{document.text[start:end]}")
        store.add(document, spans)
        digest.update(content)
        count += 1
    store.close()
    bm25.close()
    if not count:
        raise UsageError("The corpus has no documents with text.")
    counts = {"documents": count, "chunks": store.rows}
    return {"fingerprint": digest.hexdigest()[:24], "settings": asdict(settings), **counts}


def _usable(documents: Iterable[Document]) -> Iterator[tuple[Document, bytes]]:
    """Documents with their digests, less the blank ones and exact repeats."""
    known: dict[str, bytes] = {}
    blank = 0
    for raw in documents:
        title = " ".join(clean(raw.title).split())
        document = Document(clean(raw.id), clean(raw.text), title, clean(raw.url))
        if not document.text.strip():
            blank += 1
            continue
        content = hashlib.sha256("\0".join(document).encode()).digest()[:16]
        if document.id not in known:
            known[document.id] = content
            yield document, content
        elif known[document.id] != content:
            where = f"{raw.origin}: " if raw.origin else ""
            raise UsageError(f"{where}the id {document.id!r} is taken by an earlier, different document.")
    if blank:
        log.warning("Left out %d documents that have no text.", blank)
