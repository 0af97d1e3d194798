"""What the cache holds: for the `cache` command, and to find an index that a new one can build on."""

import json
import logging
import re
import shutil
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, suppress
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple

from filelock import FileLock, Timeout

from searcharena.core.config import cache_dir
from searcharena.core.errors import UsageError
from searcharena.corpus.manifest import MANIFEST, read_manifest

VERSIONS_KEPT = 3

_BOOKKEEPING = {
    "checked": "which files are unchanged",
    "modules": "your code, as sent to this Ray node",
}
_OUR_NAME = re.compile(r"\.?(?:ray-)?[0-9a-f]{24,32}(?:\.[\w-]+)?")
"""SEARCHARENA_CACHE may name a folder that has a user's files too. Ours are named by a digest."""

log = logging.getLogger(__name__)


class Entry(NamedTuple):
    path: Path
    source: str
    documents: int | None
    size: int
    last_used: datetime


def indexes_folder() -> Path:
    return cache_dir() / "indexes"


def lock_of(index: Path) -> FileLock:
    """Whoever builds, replaces or removes an index holds this."""
    return FileLock(index.with_name(f".{index.name}.lock"))


def locked(index: Path) -> AbstractContextManager[object]:
    lock = lock_of(index)
    try:
        return lock.acquire(timeout=2)
    except Timeout:
        log.info("Waiting for another process, which is building the same index.")
        return lock.acquire()


def scratch_of(index: Path) -> Path:
    """Where an index is built, until it is whole."""
    return index.with_name(f".{index.name}.building")


def cached_indexes() -> Iterator[tuple[Path, dict[str, Any]]]:
    """Each with its manifest, unchecked, and the last used first."""
    for folder in sorted(_ours(indexes_folder().glob("[!.]*/")), key=_last_used, reverse=True):
        try:
            manifest = json.loads((folder / MANIFEST).read_bytes())
        except (OSError, ValueError):
            manifest = {}
        yield folder, manifest if isinstance(manifest, dict) else {}


def index_with_fingerprint(fingerprint: str) -> Path | None:
    """A sound cached index of the corpus with this fingerprint, whichever release built it."""
    for folder, manifest in cached_indexes():
        if manifest.get("fingerprint") == fingerprint:
            with suppress(UsageError, OSError):  # it is damaged, or of a later release
                read_manifest(folder)
                return folder
    return None


def entries() -> list[Entry]:
    found = []
    for folder, manifest in cached_indexes():
        unnamed = "a built-in world, rows in memory or an earlier release's index" if manifest else "damaged"
        found.append((folder, manifest.get("source") or unnamed, manifest.get("documents")))
    found += [(folder, "an unfinished index", None) for folder in _ours(indexes_folder().glob(".*/"))]
    for name, what in _BOOKKEEPING.items():
        contents = list((cache_dir() / name).glob("*"))
        if contents == _ours(contents):
            found.append((cache_dir() / name, what, None))
    return [
        Entry(path, source, documents, _size(path), datetime.fromtimestamp(_last_used(path)))
        for path, source, documents in found
        if path.is_dir()
    ]


def remove(folder: Path) -> bool:
    """False if another process is building it."""
    index = folder.with_name(folder.name.lstrip(".").partition(".")[0])
    try:
        with lock_of(index).acquire(blocking=False):
            shutil.rmtree(folder)
    except Timeout:
        return False
    return True


def drop_outdated(source: str, settings: dict[str, Any]) -> None:
    """Each edit of a folder makes a new index, and the cache would grow without end."""
    wanted = {"source": source, "settings": settings}
    versions = [folder for folder, manifest in cached_indexes() if manifest | wanted == manifest]
    for folder in versions[VERSIONS_KEPT:]:
        with suppress(OSError):
            remove(folder)


def _ours(paths: Iterable[Path]) -> list[Path]:
    return [path for path in paths if _OUR_NAME.fullmatch(path.name)]


def _last_used(folder: Path) -> float:
    try:
        return folder.stat().st_mtime
    except OSError:
        return 0.0


def _size(folder: Path) -> int:
    try:
        return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())
    except OSError:  # it is being built or removed
        return 0
