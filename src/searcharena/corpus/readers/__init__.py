"""Turns what a user names (a file, a folder, a hub data set) into a Source of documents."""

import hashlib
from collections.abc import Iterator
from pathlib import Path

from searcharena.corpus.document import Document, Source
from searcharena.corpus.readers import tables
from searcharena.corpus.readers.tables import Fields
from searcharena.corpus.rows import ROW_SUFFIXES, hub_rows, is_hub, load_hub, read_rows, suffix_of
from searcharena.errors import UsageError


def source_of(name: str, fields: Fields, split: str = "train", config: str | None = None) -> Source:
    if is_hub(name):
        dataset = load_hub(name, split, config)
        return Source(
            f"hub {dataset._fingerprint} {fields}",
            lambda: tables.documents(hub_rows(dataset, name), fields, "row"),
        )
    root = Path(name).expanduser()
    files = _files(root)
    stamps = _stamps(files)
    digest = hashlib.sha256(repr(fields).encode())
    for path in files:
        with path.open("rb") as file:
            digest.update(repr((path.name, hashlib.file_digest(file, "sha256").digest())).encode())

    def read() -> Iterator[Document]:
        for path in files:
            yield from tables.documents(read_rows(path, fields.columns), fields, path.stem)
        if _stamps(files) != stamps:
            raise UsageError(f"{name} changed while it was being indexed. Run the command again.")

    return Source(digest.hexdigest(), read)


def corpus_file(folder: Path) -> Path | None:
    """The file that holds the documents, in a folder that has tasks too."""
    named = (p for p in sorted(folder.iterdir()) if p.name.lower().split(".")[0] in ("corpus", "documents"))
    return next((path for path in named if suffix_of(path) in ROW_SUFFIXES), None)


def _files(root: Path) -> list[Path]:
    if not root.is_dir():
        return [root]
    if corpus := corpus_file(root):
        return [corpus]
    return sorted(path for path in root.rglob("*") if path.is_file() and suffix_of(path) in ROW_SUFFIXES)


def _stamps(files: list[Path]) -> list[tuple[int, int]]:
    return [(stat.st_size, stat.st_mtime_ns) for stat in map(Path.stat, files)]
