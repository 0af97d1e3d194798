"""The file that makes a folder an index: its format, its counts, and a checksum of every other file."""

import hashlib
import json
import os
import zlib
from contextlib import suppress
from pathlib import Path
from typing import Any

from searcharena.common.folders import replacing
from searcharena.core.config import cache_dir
from searcharena.core.errors import UsageError
from searcharena.documents.document import Omission

FORMAT = 3
MANIFEST = "searcharena-index.json"
SEARCH_FOLDER = f"format-{FORMAT}"
"""Holds all that is made from the chunks, so that a migration can write it beside an earlier format's."""


class DamagedIndex(UsageError):
    def __init__(self, folder: Path, name: str) -> None:
        super().__init__(
            f"The index in {folder} is damaged: {name} is missing or has changed. "
            "Remove the folder, and build or copy it again."
        )

    def __reduce__(self) -> tuple[Any, ...]:
        return UsageError, self.args


def is_index(folder: Path) -> bool:
    return (folder / MANIFEST).is_file()


def write_manifest(folder: Path, facts: dict[str, Any]) -> None:
    save_manifest(folder, {"format": FORMAT, **facts, "files": synced_checksums(folder)})


def synced_checksums(folder: Path) -> dict[str, str]:
    """The checksum of each file, by its path in `folder`, once it is safely on the disk.

    A folder inside that has a manifest of its own is left out, so that it can be built again by itself.
    """
    files = {}
    for path in sorted(path for path in folder.rglob("[!.]*") if path.is_file()):
        if path.parent != folder and is_index(path.parent):
            continue
        with path.open("rb+") as file:
            os.fsync(file.fileno())
        files[path.relative_to(folder).as_posix()] = _checksum(path)
    return files


def save_manifest(folder: Path, manifest: dict[str, Any]) -> None:
    with replacing(folder / MANIFEST) as scratch, scratch.open("w") as file:
        file.write(json.dumps({**manifest, "checksum": digest_of(manifest)}, indent=2))
        file.flush()
        os.fsync(file.fileno())


def account_of(manifest: dict[str, Any]) -> list[Omission] | None:
    """What the index lacks, in the order of the files' names. Format 1 kept no account."""
    if "account" not in manifest:
        return None
    return sorted(Omission(*line) for line in [*manifest["left_out"], *manifest["account"]])


def is_of_earlier_format(folder: Path) -> bool:
    """It checks no other file, since a migration may be replacing them."""
    try:
        return bool(json.loads((folder / MANIFEST).read_bytes())["format"] < FORMAT)
    except (OSError, ValueError, LookupError, TypeError):
        return False


def read_manifest(folder: Path) -> dict[str, Any]:
    """The manifest of a sound index.

    Checksums take about a second a gigabyte, so they are compared only when the folder is new to this
    machine's cache, or a file's size or times have changed since.
    """
    name = MANIFEST
    try:
        manifest: dict[str, Any] = json.loads((folder / name).read_bytes())
        if manifest["format"] > FORMAT:
            raise UsageError(f"The index in {folder} is of a newer format. Upgrade searcharena.")
        if manifest.pop("checksum") != digest_of(manifest):
            raise DamagedIndex(folder, name)
        stamps = []
        for name in manifest["files"]:
            stat = (folder / name).stat()
            stamps.append([stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns])
    except (json.JSONDecodeError, UnicodeError, LookupError, TypeError, FileNotFoundError):
        raise DamagedIndex(folder, name) from None

    note = cache_dir() / "checked" / digest_of([str(folder.resolve()), manifest["files"], stamps])
    if not os.path.exists(note):  # noqa: PTH110 (Path.exists raises where the cache can't be read)
        for name, checksum in manifest["files"].items():
            if _checksum(folder / name) != checksum:
                raise DamagedIndex(folder, name)
        with suppress(OSError):
            note.parent.mkdir(parents=True, exist_ok=True)
            note.touch()
    return manifest


def digest_of(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:24]


def _checksum(path: Path) -> str:
    crc = 0
    with path.open("rb") as file:
        while piece := file.read(1 << 20):
            crc = zlib.crc32(piece, crc)
        return f"{file.tell()}:{crc:08x}"
