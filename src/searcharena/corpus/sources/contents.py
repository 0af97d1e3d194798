"""Hands each file to its reader, and joins what they give into one corpus."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing

from searcharena.core.errors import UsageError
from searcharena.corpus.sources import csv_files
from searcharena.corpus.sources.answer_keys import check_for_answer_key
from searcharena.corpus.sources.folders import File
from searcharena.corpus.sources.readings import Item, Readings
from searcharena.documents import mail, outlook, patents, tables, threads
from searcharena.documents.document import Document, IndexBuild, Omission
from searcharena.documents.packed import refuse_gzip_bomb
from searcharena.documents.pages import READERS
from searcharena.documents.tables import Fields
from searcharena.files.rows import read_rows, suffix_of
from searcharena.files.sheets import EXCEL_SUFFIXES

_STREAMED_FROM_BYTES = 4_000_000


def of_file(file: File, fields: Fields, reading: IndexBuild) -> Iterator[Document]:
    """A file that was named alone, so that it is an error if it can't be read."""
    try:
        for document in _documents(_items(file, fields, alone=True), reading):
            yield document._replace(file=file.name) if document.pages else document
    except (UsageError, ImportError):
        raise
    except Exception as error:  # each format's library has errors of its own
        raise UsageError(f"{file.path}: {_reason(error, file)}") from None


def of_folder(files: Sequence[File], fields: Fields, reading: IndexBuild, version: int) -> Iterator[Document]:
    """A file is taken whole, or named in the account. What the earlier index read is not read again."""

    def items(readings: Readings) -> Iterator[Item]:
        ids = _Ids(files)
        for file in files:
            key = ascii((version, fields, file.name, file.digest))
            found: Iterable[Item] | None = readings.earlier(key)
            if found is None:
                found = _read(file, fields)
                if isinstance(found, list):
                    readings.keep(key, found)
            for item in ids.made_unique(found, file):
                yield item if isinstance(item, Omission) else item._replace(file=file.name)

    with closing(Readings(reading)) as readings:
        yield from _documents(items(readings), reading)


def _documents(items: Iterable[Item], reading: IndexBuild) -> Iterator[Document]:
    """Threads come last, since their messages may lie in any file."""
    messages = []
    for item in items:
        if isinstance(item, Document):
            yield item
        elif isinstance(item, Omission):
            reading.account.append(item)
        else:
            messages.append(item)
    yield from threads.documents(messages)


def _read(file: File, fields: Fields) -> Iterable[Item]:
    """A list, if it is worth keeping for the next build."""
    try:
        many = file.kind in ("rows", ".xml", ".csv", ".tsv")
        if many and (file.stamp[0] > _STREAMED_FROM_BYTES or file.path.suffix.lower() == ".gz"):
            deque(_items(file, fields), maxlen=0)
            return _items(file, fields)
        return list(_items(file, fields))
    except ImportError:
        raise
    except Exception as error:  # each format's library has errors of its own
        skipped = [Omission(file.name, _reason(error, file), skipped=True)]
        return iter(skipped) if isinstance(error, OSError | MemoryError) else skipped


def _reason(error: Exception, file: File) -> str:
    text = str(error).removeprefix(str(file.path)).lstrip(",: ")
    if isinstance(error, UsageError) or type(error) is ValueError:
        return text
    return f"it is damaged, or beyond its reader ({text or type(error).__name__})"


def _items(file: File, fields: Fields, *, alone: bool = False) -> Iterator[Item]:
    path, name = file.path, file.name
    if file.problem or not file.stamp[0]:
        raise ValueError(file.problem or "it is empty")
    if path.suffix.lower() == ".gz":
        refuse_gzip_bomb(path)
    if suffix_of(path) in (".csv", ".tsv"):
        yield from csv_files.read(file, fields, alone=alone)
    elif file.kind == "rows":
        yield from tables.documents(read_rows(path, fields.columns), fields, name.removesuffix(path.suffix))
    elif file.kind == ".xml":
        yield from patents.read_xml(path, name)
    elif file.kind in ("mbox", "mail", ".msg"):
        yield from _messages(file)
    else:
        found = READERS[file.kind](path.read_bytes())
        if not found.text.strip():
            raise ValueError(". ".join(found.unread) or "it has no text")
        if file.kind in EXCEL_SUFFIXES:
            yield from check_for_answer_key(file, found.text)
        yield Document(name, found.text, found.title or path.stem, found.url, str(path), found.pages)
        yield from (Omission(name, gap) for gap in found.gaps())


def _messages(file: File) -> Iterator[Item]:
    read = outlook.read_message if file.kind == ".msg" else mail.read_message
    for message in mail.read_mbox(file.path) if file.kind == "mbox" else [read(file.path.read_bytes())]:
        if isinstance(message, str):
            yield Omission(file.name, message)
        else:
            yield message
            yield from (Omission(file.name, gap) for gap in message.gaps)


class _Ids:
    """Two tables may each have a row 1. The later one then takes its file's name too."""

    def __init__(self, files: Sequence[File]) -> None:
        self._contents = {file.name: 0 for file in files}

    def made_unique(self, items: Iterable[Item], file: File) -> Iterator[Item]:
        renamed, example = 0, ""
        for item in items:
            if isinstance(item, Document) and item.id != file.name and item.text.strip():
                content = hash((item.text, item.title, item.url))
                if self._contents.setdefault(item.id, content) != content:
                    renamed += 1
                    doc_id = f"{file.name}#{item.id}"
                    doc_id = tables.numbered(doc_id, renamed if doc_id in self._contents else 1)
                    self._contents[doc_id], example = content, example or doc_id
                    item = item._replace(id=doc_id)
            yield item
        if renamed:
            yield Omission(
                file.name, f"ids that are taken get its name in front, as in {example} ({renamed:,} in all)"
            )
