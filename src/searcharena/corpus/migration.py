"""Brings an index of an earlier format up to date, from the text that it holds.

The chunks and the vectors stay as they are, and so does the fingerprint. The files for search are written
anew beside the old ones. The new manifest then commits them in one step, so a kill leaves a whole index.
"""

import logging
import os
import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import Any

from searcharena.core.errors import UsageError
from searcharena.corpus import stored
from searcharena.corpus.chunk_file import BATCH_ROWS, Chunk, ChunkFile
from searcharena.corpus.manifest import (
    FORMAT,
    MANIFEST,
    SEARCH_FOLDER,
    DamagedIndex,
    digest_of,
    is_of_earlier_format,
    read_manifest,
    save_manifest,
    synced_checksums,
)
from searcharena.corpus.search_files import OpenWriter, write_search_files
from searcharena.documents.document import Hit

_READINGS = "readings.zip"
_KEPT = ("chunks.arrow", "documents.npy", _READINGS)
_SAMPLED_ROWS = 100
# Formats 1 and 2 stored no file names, but gave a file of these kinds its path as its id.
_SUFFIXES = frozenset(
    """.txt .text .md .markdown .mdx .rst .html .htm .xhtml .pdf .docx .docm .dotx .xlsx .xlsm .xlsb .xltx
    .xls .ods .pptx .pptm .ppsx .potx .odt .odp .rtf .epub .ipynb .xml .csv .tsv""".split()
)

log = logging.getLogger(__name__)


def migrated(folder: Path, open_writer: OpenWriter) -> Path:
    """The index in today's format: `folder` itself, or a copy in the cache.

    It is copied if it is read-only, or is in the cache, where its own release may look for it again.
    """
    if not is_of_earlier_format(folder):
        return folder
    real = folder.resolve()
    try:
        is_writable = all(os.access(path, os.W_OK) for path in (real, real.parent))  # the lock lies beside it
        if not is_writable or real.parent == stored.indexes_folder().resolve():
            return _migrated_copy(real, open_writer)
        with stored.locked(real):
            if is_of_earlier_format(real):
                log.info("An earlier release built the index in %s. Bringing it up to date.", folder)
                _migrate(real, read_manifest(real), open_writer)
    except OSError as error:
        raise UsageError(
            f"Can't bring the index in {folder} up to date, and it is unchanged: {error}"
        ) from None
    return folder


def _migrate(folder: Path, manifest: dict[str, Any], open_writer: OpenWriter) -> None:
    new = folder / SEARCH_FOLDER
    shutil.rmtree(new, ignore_errors=True)  # a killed migration's
    try:
        write_search_files(folder, _batches(ChunkFile(folder), manifest), open_writer)
        files = {name: checksum for name, checksum in manifest["files"].items() if name in _KEPT}
        files |= {f"{SEARCH_FOLDER}/{name}": checksum for name, checksum in synced_checksums(new).items()}
        save_manifest(folder, {**manifest, "format": FORMAT, "files": files})
    finally:
        if is_of_earlier_format(folder):
            shutil.rmtree(new, ignore_errors=True)
    for name in ("bm25", "maxscore"):
        shutil.rmtree(folder / name, ignore_errors=True)
    with suppress(OSError):
        (folder / "signatures.bin").unlink()


def _migrated_copy(folder: Path, open_writer: OpenWriter) -> Path:
    manifest = read_manifest(folder)
    vectors = sorted(path.relative_to(folder).as_posix() for path in folder.glob("*vectors-*/[!.]*"))
    copy = stored.indexes_folder() / digest_of([FORMAT, manifest["files"], vectors])
    copy.parent.mkdir(parents=True, exist_ok=True)
    with stored.locked(copy):
        with suppress(DamagedIndex):
            read_manifest(copy)
            os.utime(copy)  # its last use
            return copy
        log.info("An earlier release built the index in %s. Making a copy that is up to date.", folder)
        scratch = stored.scratch_of(copy)
        for old in (copy, scratch):
            shutil.rmtree(old, ignore_errors=True)
        try:
            for name in [MANIFEST, *(name for name in _KEPT if name in manifest["files"]), *vectors]:
                (scratch / name).parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(folder / name, scratch / name)
            _migrate(scratch, manifest, open_writer)
            scratch.replace(copy)
        finally:
            shutil.rmtree(scratch, ignore_errors=True)
    return copy


def _batches(chunks: ChunkFile, manifest: dict[str, Any]) -> Iterator[list[Chunk]]:
    is_folder = _is_of_a_folder(chunks, manifest)

    def chunk(hit: Hit) -> Chunk:
        file = _file_in(hit.doc_id) if is_folder or hit.page else ""
        return Chunk(
            hit.doc_id, hit.title, hit.url, hit.text, hit.start, hit.part, hit.parts, hit.page, (), file
        )

    for first in range(0, chunks.rows, BATCH_ROWS):
        yield [chunk(chunks.hit(row)) for row in range(first, min(first + BATCH_ROWS, chunks.rows))]


def _is_of_a_folder(chunks: ChunkFile, manifest: dict[str, Any]) -> bool:
    """Format 2 kept what each file of a folder gave. In format 1, only the ids tell."""
    if manifest["format"] > 1:
        return _READINGS in manifest["files"]
    rows = range(0, chunks.rows, max(chunks.rows // _SAMPLED_ROWS, 1))
    return 2 * sum(bool(_file_in(chunks.hit(row).doc_id)) for row in rows) >= len(rows)


def _file_in(doc_id: str) -> str:
    """An id is a path, or a path and then `#` and a part of that file. A mail thread's names no file."""
    paths = [] if "://" in doc_id else [doc_id, doc_id.rpartition("#")[0]]
    return next((path for path in paths if PurePosixPath(path).suffix.lower() in _SUFFIXES), "")
