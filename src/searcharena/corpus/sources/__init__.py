"""Turns what a user names (a file, a folder, a hub data set) into a Source of documents."""

import hashlib
from collections.abc import Iterator
from pathlib import Path

from searcharena.core.errors import UsageError
from searcharena.corpus.sources import contents, folders
from searcharena.corpus.sources.folders import File
from searcharena.documents import tables
from searcharena.documents.document import Document, IndexBuild, Omission, Source
from searcharena.documents.pages import READERS
from searcharena.documents.tables import Fields
from searcharena.files.decoding import check_encoding
from searcharena.files.rows import ROW_SUFFIXES, hub_rows, is_hub, load_hub, suffix_of

VERSION = 7
"""Raised when a reader would give other text for the same file, so that cached indexes are rebuilt."""

_DOCUMENT_SUFFIXES = {*READERS, ".eml", ".mbox", ".msg", ".xml"}.difference(ROW_SUFFIXES)


def source_of(
    name: str,
    fields: Fields,
    split: str = "train",
    config: str | None = None,
    tasks: Path | None = None,
    encoding: str | None = None,
) -> Source:
    """`tasks` is the file of questions, which is left out of a folder that it lies in."""
    encoding = check_encoding(encoding)
    if is_hub(name):
        dataset = load_hub(name, split, config)
        return Source(
            f"hub {dataset._fingerprint} {fields}",
            lambda: tables.documents(hub_rows(dataset, name), fields, "row"),
            f"{name} ({' '.join(filter(None, [config, split]))})",
        )
    root = Path(name).expanduser()
    single = corpus_file(root) if root.is_dir() else root
    found = [File(single, single.name)] if single else folders.told_apart([*folders.walk(root)])
    if tasks and not single:
        problem = "it holds the tasks, whose answers a search must not find"
        found = [file._replace(problem=problem) if file.path.resolve() == tasks else file for file in found]
    files = folders.inspected(root, found, VERSION)
    if not files:
        raise UsageError(f"{root} has no files.")
    readable = [file for file in files if file.kind]
    if single:
        left_out = _beside(single) if single != root else []
    else:
        left_out = [Omission(file.name, file.problem, skipped=True) for file in files if not file.kind]

    def read_for(reading: IndexBuild) -> Iterator[Document]:
        if single:
            yield from contents.of_file(files[0], fields, reading)
        else:
            yield from contents.of_folder(readable, fields, reading, VERSION)
        if any(folders.stamp_of(file.path)[:2] != file.stamp[:2] for file in readable):
            raise UsageError(f"{name} changed while it was being indexed. Run the command again.")

    digests = [(file.name, file.digest) for file in readable]
    identity = ascii((VERSION, fields, encoding, bool(single), digests))
    fingerprint = hashlib.sha256(identity.encode()).hexdigest()
    return Source(fingerprint, lambda: read_for(IndexBuild()), str(root.resolve()), tuple(left_out), read_for)


def corpus_file(folder: Path) -> Path | None:
    """The file that holds the documents, in a folder that has tasks too."""
    named = (p for p in sorted(folder.iterdir()) if p.name.lower().split(".")[0] in ("corpus", "documents"))
    return next((path for path in named if suffix_of(path) in ROW_SUFFIXES), None)


def _beside(corpus: Path) -> list[Omission]:
    """The documents that a corpus file hides. Other rows are taken for tasks."""
    reason = f"only {corpus.name} is read. Rename that file to have the whole folder read"
    return [
        Omission(file.name, reason, skipped=True)
        for file in folders.walk(corpus.parent)
        if file.path.suffix.lower() in _DOCUMENT_SUFFIXES
        and file.name.lower().split(".")[0] not in ("readme", "license")
    ]
