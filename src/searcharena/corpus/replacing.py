"""Whether a new index may take an old one's place, and the swap, in which a kill leaves one of them whole."""

import ctypes
import os
import re
import shutil
from pathlib import Path
from typing import Any

from searcharena.core.errors import UsageError
from searcharena.corpus.chunk_file import ChunkFile
from searcharena.corpus.manifest import MANIFEST

_MADE_LATER = re.compile(
    r"(?:earlier-)?vectors-[0-9a-f]{24}|maxscore|\.maxscore\.\w+|\.DS_Store"
    rf"|\.{re.escape(MANIFEST)}(?:\.[0-9a-f]{{8}})?\.new"
)
_LEFT_BY_A_MIGRATION = re.compile(r"bm25|signatures\.bin|format-\d+")
_SAMPLED_DOCUMENTS = 100
_FROM_WORKING_FOLDER, _EXCHANGE = -100, 2  # AT_FDCWD; Linux's RENAME_EXCHANGE and macOS's RENAME_SWAP


def refuse_strays(folder: Path, manifest: dict[str, Any]) -> None:
    ours = {MANIFEST, *(name.partition("/")[0] for name in manifest["files"])}
    for path in folder.iterdir():
        if path.name not in ours and not any(
            names.fullmatch(path.name) for names in (_MADE_LATER, _LEFT_BY_A_MIGRATION)
        ):
            raise UsageError(
                f"{folder} holds something else too: {path.name}. Move it, since a refresh would lose it."
            )


def is_same_corpus(old: Path, new: Path) -> bool:
    """Whether `new` has at least half of a sample of the documents in `old`, by their openings or titles."""
    before, after = ChunkFile(old), ChunkFile(new)
    rows = range(0, before.rows, max(before.rows // _SAMPLED_DOCUMENTS, 1))
    firsts = {(hit := before.hit(row)).doc_id: before.hit(row - hit.part) for row in rows}
    pairs = ((was, after.hit(row)) for was in firsts.values() for row in after.rows_of(was.doc_id)[:1])
    kept = sum(now.text == was.text or now.title == was.title != "" for was, now in pairs)
    return 2 * kept >= len(firsts)


def replace_folder(new: Path, place: Path) -> None:
    """Afterwards `new` is gone, or holds the old contents."""
    if not (place.exists() and any(place.iterdir())):
        new.replace(place)
    elif not _exchange(new, place):
        place.replace(_aside(place))
        try:
            new.replace(place)
        finally:
            recover(place)


def recover(place: Path) -> None:
    """Finishes or undoes a replacement in two steps, which is all that some file systems can do."""
    if _aside(place).exists() and not place.exists():
        _aside(place).replace(place)
    shutil.rmtree(_aside(place), ignore_errors=True)


def _aside(place: Path) -> Path:
    return place.with_name(f".{place.name}.searcharena-old")


def _exchange(one: Path, other: Path) -> bool:
    """Swaps two folders in one step, which the standard library has no call for."""
    if os.name != "posix":
        return False
    libc, first, second = ctypes.CDLL(None), os.fsencode(one), os.fsencode(other)
    if hasattr(libc, "renameat2"):
        return not libc.renameat2(_FROM_WORKING_FOLDER, first, _FROM_WORKING_FOLDER, second, _EXCHANGE)
    return hasattr(libc, "renamex_np") and not libc.renamex_np(first, second, _EXCHANGE)
