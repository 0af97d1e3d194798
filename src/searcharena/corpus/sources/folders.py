"""Finds the files of a folder, and tells their kinds apart."""

import hashlib
import json
import os
import time
import uuid
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from searcharena.core.config import cache_dir
from searcharena.core.text import encodable
from searcharena.corpus.manifest import MANIFEST
from searcharena.documents import mail
from searcharena.documents.readers import SUFFIXES
from searcharena.files.rows import ROW_SUFFIXES, suffix_of

TASKS_MANIFEST = "searcharena-tasks.json"
"""Marks a folder that `generate` wrote."""

_OURS = ({MANIFEST}, {TASKS_MANIFEST}, {"summary.json", "episodes.jsonl"})
_NOT_DOCUMENTS = ("__MACOSX", "__pycache__", "node_modules")
_SAVE_AS = {".doc": ".docx", ".ppt": ".pptx", ".pages": ".docx", ".numbers": ".xlsx", ".pst": ".mbox"}
_LINKS_OUT = "it is a link that leads out of the folder. To have it read, put a copy in its place"
_ARCHIVES = (".zip", ".7z", ".rar", ".tar", ".tgz", ".gz")
# A file's times may not show a second edit within this span.
_SETTLED_NS = 2_000_000_000


class File(NamedTuple):
    path: Path
    name: str
    """Its path from the corpus's folder."""
    kind: str = ""
    """"rows", "mail", "mbox" or a suffix. Empty if it can't be read."""
    digest: str = ""
    stamp: Sequence[int] = ()
    problem: str = ""
    encoding: str | None = None
    """The one that the user gave for text that isn't UTF-8."""


def walk(root: Path) -> Iterator[File]:
    """The files under `root` in a fixed order, not yet inspected. Links out of it are not followed."""
    visited, unlisted = set[Path](), list[OSError]()
    for parent, children, names in os.walk(root, onerror=unlisted.append, followlinks=True):
        folder = Path(parent)
        if folder.resolve() in visited or (visited and any(ours.issubset(names) for ours in _OURS)):
            children.clear()
            continue
        visited.add(folder.resolve())
        maildir = {"cur", "new"}.issubset(children)
        if maildir:  # its subfolders start with a dot, and a mail server keeps its bookkeeping here
            children[:] = sorted(set(children) - {"tmp"})
            names = [name for name in names if Path(name).suffix.lower() in SUFFIXES]
        else:
            children[:] = sorted(c for c in children if c[0] != "." and c not in _NOT_DOCUMENTS)
        prefix = "" if folder == root else f"{folder.relative_to(root).as_posix()}/"
        for name in sorted(name for name in names if not _is_hidden(name)):
            yield file_in(root, folder / name, prefix + name)
        links_out = [file for c in children if (file := file_in(root, folder / c, f"{prefix}{c}/")).problem]
        children[:] = [child for child in children if all(child != link.path.name for link in links_out)]
        yield from links_out
    for error in unlisted:
        path = Path(error.filename)
        yield File(path, f"{path.relative_to(root).as_posix()}/", problem=str(error.strerror))


def file_in(root: Path, path: Path, name: str) -> File:
    """A folder that is shared or served must not give away what lies elsewhere."""
    leaves = path.is_symlink() and not Path(os.path.realpath(path)).is_relative_to(root.resolve())
    return File(path, name, problem=_LINKS_OUT if leaves else "")


def with_distinct_names(files: Sequence[File]) -> list[File]:
    """Names that differ only in bytes that aren't UTF-8 would share an id, so those bytes are spelled out."""
    uses = Counter(encodable(file.name) for file in files)
    return [
        file._replace(name=os.fsencode(file.name).decode(errors="backslashreplace"))
        if uses[encodable(file.name)] > 1
        else file
        for file in files
    ]


def _is_hidden(name: str) -> bool:
    return name.startswith((".", "~$"))


def stamp_of(path: Path) -> list[int]:
    """What changes whenever a file does. Empty if it is gone."""
    try:
        stat = path.stat()
    except OSError:
        return []
    return [stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns, stat.st_ino]


def with_kinds_and_digests(root: Path, files: Sequence[File], version: int) -> list[File]:
    """The files with their kinds and digests. The cache has those of the files that haven't changed."""
    name = hashlib.sha256(ascii((version, str(root.resolve()))).encode()).hexdigest()[:24]
    memo = cache_dir() / "checked" / f"{name}.json"
    try:
        known = json.loads(memo.read_bytes())
    except (OSError, ValueError):
        known = {}
    settled_by, found = time.time_ns() - _SETTLED_NS, []
    for file in files:
        file = file._replace(stamp=stamp_of(file.path))
        stamp, kind, digest = known.get(file.name, (None, "", ""))
        is_known = stamp == file.stamp and not file.problem
        found.append(file._replace(kind=kind, digest=digest) if is_known else _inspect(file))
    settled = {
        f.name: [f.stamp, f.kind, f.digest] for f in found if f.kind and max(f.stamp[1:3]) < settled_by
    }
    if settled != known:
        with suppress(OSError):
            memo.parent.mkdir(parents=True, exist_ok=True)
            scratch = memo.with_name(uuid.uuid4().hex)
            scratch.write_text(json.dumps(settled))
            scratch.replace(memo)
    return found


def _inspect(file: File) -> File:
    if file.problem:
        return file
    try:
        if not (file.stamp and file.path.is_file()):
            return file._replace(problem="it is a broken link, or not a regular file")
        with file.path.open("rb") as opened:
            if not (kind := _kind(file.path, opened.read(65536))):
                return file._replace(problem=_no_reader(file.path.suffix.lower()))
            opened.seek(0)
            return file._replace(kind=kind, digest=hashlib.file_digest(opened, "sha256").hexdigest())
    except OSError as error:
        return file._replace(problem=str(error.strerror))


def _kind(path: Path, head: bytes) -> str:
    suffix = path.suffix.lower()
    if suffix_of(path) in ROW_SUFFIXES and suffix not in SUFFIXES:
        return "rows"
    if suffix in (".xml", ".msg") or (suffix in SUFFIXES and suffix != ".txt"):
        return "mail" if suffix == ".msg" and mail.is_message(head) else suffix
    if mail.is_mbox(head) or suffix == ".mbox":
        return "mbox"
    if suffix == ".txt":  # a memo opens as a message does
        return "mail" if mail.was_sent(head) else suffix
    return "mail" if mail.is_message(head) or suffix == ".eml" else ""


def _no_reader(suffix: str) -> str:
    problem = "there is no reader for this kind of file"
    if suffix in _SAVE_AS:
        return f"{problem}. Save it as {_SAVE_AS[suffix]}"
    return f"{problem}. Unpack it first" if suffix in _ARCHIVES else problem
