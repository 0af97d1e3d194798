"""Turns what a user names (a file, a folder, a hub data set) into a Source of documents."""

import hashlib
import logging
from collections.abc import Iterator
from pathlib import Path

from searcharena.corpus.document import Document, Source
from searcharena.corpus.readers import folders, tables
from searcharena.corpus.readers.folders import File
from searcharena.corpus.readers.pages import READERS
from searcharena.corpus.readers.tables import Fields
from searcharena.corpus.rows import ROW_SUFFIXES, hub_rows, is_hub, load_hub, suffix_of
from searcharena.errors import UsageError

VERSION = 2
"""Raised when a reader would give other text for the same file, so that cached indexes are rebuilt."""

log = logging.getLogger(__name__)


def source_of(name: str, fields: Fields, split: str = "train", config: str | None = None) -> Source:
    if is_hub(name):
        dataset = load_hub(name, split, config)
        return Source(
            f"hub {dataset._fingerprint} {fields}",
            lambda: tables.documents(hub_rows(dataset, name), fields, "row"),
        )
    root = Path(name).expanduser()
    if single := corpus_file(root) if root.is_dir() else root:
        files = [folders.inspect(single, single.name)]
        if single != root and (others := _pages_beside(single)):
            log.warning(
                "Only %s is read, not %s. Rename it to read the whole folder.", single, others[0].name
            )
    else:
        files = folders.walk(root)
    stamps = _stamps(files)
    contents = [(file.name, file.digest) for file in files if file.kind]

    def read() -> Iterator[Document]:
        yield from folders.read(files, fields, skip_broken=not single)
        if _stamps(files) != stamps:
            raise UsageError(f"{name} changed while it was being indexed. Run the command again.")

    return Source(hashlib.sha256(ascii((VERSION, fields, contents)).encode()).hexdigest(), read)


def corpus_file(folder: Path) -> Path | None:
    """The file that holds the documents, in a folder that has tasks too."""
    named = (p for p in sorted(folder.iterdir()) if p.name.lower().split(".")[0] in ("corpus", "documents"))
    return next((path for path in named if suffix_of(path) in ROW_SUFFIXES), None)


def _pages_beside(corpus: Path) -> list[Path]:
    pages = (path for path in sorted(corpus.parent.iterdir()) if path.suffix.lower() in READERS)
    return [path for path in pages if path.stem.lower() not in ("readme", "license")]


def _stamps(files: list[File]) -> list[tuple[int, int]]:
    stats = (file.path.stat() for file in files if file.kind and file.path.exists())
    return [(stat.st_size, stat.st_mtime_ns) for stat in stats]
