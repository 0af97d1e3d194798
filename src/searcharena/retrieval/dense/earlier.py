"""An earlier index's vectors, linked into a new one so that only the chunks that changed are embedded."""

import hashlib
import os
import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from searcharena.core.errors import UsageError
from searcharena.corpus.chunk_file import ChunkFile
from searcharena.corpus.manifest import read_manifest
from searcharena.retrieval.dense.embedder import passage

FILES = ("manifest.json", "vectors.f32", "checksums.u32")


def digest(text: str) -> int:
    return int.from_bytes(hashlib.blake2b(text.encode(), digest_size=8).digest(), "little")


def link_vectors(old: Path, new: Path) -> None:
    """Links the vectors in `old` into `new`, as `earlier-vectors-*`, with a digest of each row's text."""
    for folder in old.glob("earlier-vectors-*"):  # no search has needed them since the update before
        with suppress(OSError):
            shutil.copytree(folder, new / folder.name, copy_function=_link)
    if not (folders := list(old.glob("vectors-*"))):
        return
    try:
        fingerprint, chunks = read_manifest(old)["fingerprint"], ChunkFile(old)
    except (UsageError, OSError):
        return
    digests = np.fromiter((digest(passage(chunks.hit(row))) for row in range(chunks.rows)), "<u8")
    for folder in folders:
        target = new / f"earlier-{folder.name}"
        with suppress(OSError):
            target.mkdir()
            for name in FILES:
                _link(folder / name, target / name)
            np.savez(target / "rows.npz", digests=digests, fingerprint=fingerprint)


def linked_vectors(index: Path) -> Iterator[tuple[Path, str, NDArray[np.uint64]]]:
    """Each folder, with its corpus's fingerprint and its rows' digests."""
    for folder in sorted(index.glob("earlier-vectors-*")):
        try:
            with np.load(folder / "rows.npz") as rows:
                found = folder, str(rows["fingerprint"]), rows["digests"]
        except Exception:  # damage shows as errors of many types, and costs only a new embedding
            continue
        yield found


def _link(source: str | Path, target: str | Path) -> None:
    try:
        os.link(source, target)
    except OSError:
        shutil.copyfile(source, target)
