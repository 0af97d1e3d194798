"""Finds the files of a folder, tells their kinds apart, and hands each to its reader."""

import hashlib
import logging
import os
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from searcharena.corpus.document import Document
from searcharena.corpus.manifest import MANIFEST
from searcharena.corpus.readers import mail, patents, tables, threads
from searcharena.corpus.readers.pages import READERS
from searcharena.corpus.readers.tables import Fields
from searcharena.corpus.rows import ROW_SUFFIXES, read_rows, suffix_of
from searcharena.errors import UsageError

TASKS_MANIFEST = "searcharena-tasks.json"
"""Marks a folder that `generate` wrote."""

_OURS = ({MANIFEST}, {TASKS_MANIFEST}, {"summary.json", "episodes.jsonl"})
_NOT_DOCUMENTS = ("__MACOSX", "__pycache__", "node_modules")
_NAMED = 10

log = logging.getLogger(__name__)


class File(NamedTuple):
    path: Path
    name: str
    """Its path from the corpus's folder."""
    kind: str = ""
    """"rows", "mail", "mbox" or a suffix. Empty if there is no reader for it."""
    digest: str = ""
    problem: str = ""


def walk(root: Path) -> list[File]:
    files, visited = [], set[Path]()

    def unlisted(error: OSError) -> None:
        files.append(File(Path(error.filename), "", problem=str(error.strerror)))

    for parent, children, names in os.walk(root, onerror=unlisted, followlinks=True):
        folder = Path(parent)
        if folder.resolve() in visited or (visited and any(ours.issubset(names) for ours in _OURS)):
            children.clear()
            continue
        visited.add(folder.resolve())
        maildir = {"cur", "new"}.issubset(children)
        if maildir:  # its subfolders start with a dot, and its own files are a mail server's bookkeeping
            children[:], names = sorted(set(children) - {"tmp"}), []
        else:
            children[:] = sorted(c for c in children if c[0] != "." and c not in _NOT_DOCUMENTS)
        paths = (folder / name for name in sorted(names) if not name.startswith((".", "~$")))
        files += [inspect(path, path.relative_to(root).as_posix()) for path in paths]
    if not files:
        raise UsageError(f"{root} has no files.")
    return files


def inspect(path: Path, name: str) -> File:
    if not path.is_file():
        return File(path, name, problem="not a regular file")
    try:
        with path.open("rb") as file:
            if not (kind := _kind(path, file.read(65536))):
                return File(path, name)
            file.seek(0)
            return File(path, name, kind, hashlib.file_digest(file, "sha256").hexdigest())
    except OSError as error:
        return File(path, name, problem=str(error.strerror))


def _kind(path: Path, head: bytes) -> str:
    suffix = path.suffix.lower()
    if suffix_of(path) in ROW_SUFFIXES:
        return "rows"
    if suffix == ".xml" or (suffix in READERS and suffix != ".txt"):
        return suffix
    if mail.is_mbox(head) or suffix == ".mbox":
        return "mbox"
    if mail.is_message(head) or suffix == ".eml":
        return "mail"
    return suffix if suffix in READERS else ""


def read(files: Sequence[File], fields: Fields, *, skip_broken: bool) -> Iterator[Document]:
    """The documents of `files`. Threads come last, since their messages may lie in any file."""
    messages: list[mail.Message] = []
    if unknown := [file.name for file in files if not file.kind and not file.problem]:
        kinds = ", ".join([*READERS, ".xml", ".eml", ".mbox", *ROW_SUFFIXES])
        if not skip_broken:
            raise UsageError(f"{files[0].path}: there is no reader for this kind of file. Use {kinds}.")
        more = f" and {len(unknown) - _NAMED:,} more" if len(unknown) > _NAMED else ""
        log.warning("Skipped files of kinds that have no reader: %s%s.", ", ".join(unknown[:_NAMED]), more)
    for file in files:
        try:
            if skip_broken and file.kind == "rows":  # a file is taken whole or not at all
                deque(_checked(file, fields), maxlen=0)
            for item in _checked(file, fields):
                if isinstance(item, Document):
                    yield item
                else:
                    messages.append(item)
        except UsageError as error:
            if not skip_broken:
                raise
            log.warning("Skipped %s", error)
    yield from threads.documents(messages)


def _checked(file: File, fields: Fields) -> Iterator[Document | mail.Message]:
    """A file's contents, or a UsageError that names it."""
    try:
        if file.problem:
            raise OSError(file.problem)
        yield from _contents(file, fields)
    except UsageError:
        raise
    except Exception as error:  # each format's library has errors of its own
        raise UsageError(f"{file.path}: {error or type(error).__name__}") from None


def _contents(file: File, fields: Fields) -> Iterable[Document | mail.Message]:
    path, name = file.path, file.name
    match file.kind:
        case "":
            return ()
        case "rows":
            return tables.documents(read_rows(path, fields.columns), fields, name.removesuffix(path.suffix))
        case "mbox":
            return mail.read_mbox(path)
        case "mail":
            return [mail.read_message(path.read_bytes())]
        case ".xml":
            return patents.read_xml(path, name)
    page = READERS[file.kind](path.read_bytes())
    if not page.text.strip():
        raise ValueError("it has no text")
    return [Document(name, page.text, page.title or path.stem, page.url, str(path), page.pages)]
