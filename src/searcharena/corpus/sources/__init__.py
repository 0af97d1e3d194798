"""Turns what a user names (a file, a folder, a hub data set) into a Source of documents."""

import hashlib
from collections.abc import Iterator
from pathlib import Path

from searcharena.core.errors import UsageError
from searcharena.corpus.sources import contents, folders
from searcharena.corpus.sources.folders import File
from searcharena.corpus.sources.front_matter import with_titles
from searcharena.documents import tables
from searcharena.documents.document import Document, IndexBuild, Omission, Source
from searcharena.documents.mail import MAIL_SUFFIXES
from searcharena.documents.readers import SUFFIXES
from searcharena.documents.tables import Fields
from searcharena.files.decoding import check_encoding
from searcharena.files.rows import ROW_SUFFIXES, hub_rows, is_hub, load_hub, suffix_of

VERSION = 9
"""Raised when a reader would give other text for the same file, so that cached indexes are rebuilt."""

_DOCUMENT_SUFFIXES = {*SUFFIXES, *MAIL_SUFFIXES, ".mbox", ".xml"}.difference(ROW_SUFFIXES)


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
        dataset = load_hub(name, split, config, "corpus_dataset_split", "corpus_dataset_config")
        return Source(
            f"hub {VERSION} {dataset._fingerprint} {fields}",
            lambda: with_titles(tables.documents(hub_rows(dataset, name), fields, "row")),
            f"{name} ({' '.join(filter(None, [config, split]))})",
        )
    root = Path(name).expanduser()
    single = corpus_file(root) if root.is_dir() else root
    if single == root:
        found = [File(root, root.name)]
    elif single:
        found = [folders.file_in(root, single, single.name)]
    else:
        found = folders.with_distinct_names([*folders.walk(root)])
    if tasks and not single:
        problem = "it holds the tasks, whose answers a search must not find"
        found = [file._replace(problem=problem) if file.path.resolve() == tasks else file for file in found]
    files = [
        file._replace(encoding=encoding) for file in folders.with_kinds_and_digests(root, found, VERSION)
    ]
    if not files:
        raise UsageError(f"{root} has no files.")
    readable = [file for file in files if file.kind]
    if single:
        left_out = _beside(single) if single != root else []
    else:
        left_out = [Omission(file.name, file.problem, skipped=True) for file in files if not file.kind]

    def read_for(build: IndexBuild) -> Iterator[Document]:
        if single:
            yield from contents.of_file(files[0], fields, build)
        else:
            yield from contents.of_folder(readable, fields, build, VERSION)
        if any(folders.stamp_of(file.path)[:2] != file.stamp[:2] for file in readable):
            raise UsageError(f"{name} changed while it was being indexed. Run the command again.")

    identity = ascii((VERSION, fields, bool(single), list(map(contents.identity_of, readable))))
    fingerprint = hashlib.sha256(identity.encode()).hexdigest()
    return Source(fingerprint, lambda: read_for(IndexBuild()), str(root.resolve()), tuple(left_out), read_for)


def corpus_file(folder: Path) -> Path | None:
    """The file that holds the documents, in a folder that has tasks too."""
    for path in sorted(folder.iterdir()):
        stem, suffix = path.name.lower().split(".")[0], suffix_of(path)
        if (stem in ("corpus", "documents") and suffix in ROW_SUFFIXES) or (stem, suffix) == (
            "collection",
            ".tsv",
        ):
            return path
    return None


def _beside(corpus: Path) -> list[Omission]:
    """The documents that a corpus file hides. Other rows are taken for tasks."""
    reason = f"only {corpus.name} is read. Rename that file to have the whole folder read"
    return [
        Omission(file.name, reason, skipped=True)
        for file in folders.walk(corpus.parent)
        if file.path.suffix.lower() in _DOCUMENT_SUFFIXES
        and file.name.lower().split(".")[0] not in ("readme", "license")
    ]
