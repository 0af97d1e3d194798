"""Hands each file to its reader, and joins what they give into one corpus."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing

from searcharena.core.errors import UsageError
from searcharena.corpus.sources import sheets
from searcharena.corpus.sources.folders import File
from searcharena.corpus.sources.front_matter import with_titles
from searcharena.corpus.sources.kept import Item, KeptFiles
from searcharena.documents import mail, outlook, patents, tables, threads
from searcharena.documents.document import Document, IndexBuild, Omission
from searcharena.documents.pdf import ocr
from searcharena.documents.readers import read_file
from searcharena.documents.tables import Fields
from searcharena.documents.titles import file_title
from searcharena.files.packed import refuse_gzip_bomb
from searcharena.files.rows import read_rows, suffix_of
from searcharena.files.sheets import CSV_SUFFIXES, EXCEL_SUFFIXES

_MAIL_KINDS = ("mbox", "mail", ".msg")
_STREAMED_FROM_BYTES = 4_000_000


def identity_of(file: File) -> tuple[object, ...]:
    """All that decides a file's text. A scan is read again once OCR is installed."""
    may_have_scans = file.kind in (".pdf", *_MAIL_KINDS)
    return file.name, file.digest, file.encoding, may_have_scans and ocr.is_installed()


def of_file(file: File, fields: Fields, build: IndexBuild) -> Iterator[Document]:
    """A file that was named alone, so that it is an error if it can't be read."""
    try:
        for document in _documents(_items(file, fields, alone=True), build):
            yield document._replace(file=file.name) if document.pages else document
    except (UsageError, ImportError):
        raise
    except Exception as error:  # each format's library has errors of its own
        raise UsageError(f"{file.path}: {_reason(error, file)}") from None


def of_folder(files: Sequence[File], fields: Fields, build: IndexBuild, version: int) -> Iterator[Document]:
    """A file is taken whole, or named in the account. What the earlier index read is not read again."""

    def items(kept: KeptFiles) -> Iterator[Item]:
        ids = _Ids(files)
        for file in files:
            key = ascii((version, fields, identity_of(file)))
            found: Iterable[Item] | None = kept.earlier(key)
            if found is None:
                found = _read(file, fields)
                if isinstance(found, list):
                    kept.keep(key, found)
            for item in ids.made_unique(found, file):
                yield item if isinstance(item, Omission) else item._replace(file=file.name)

    with closing(KeptFiles(build)) as kept:
        yield from _documents(items(kept), build)


def _documents(items: Iterable[Item], build: IndexBuild) -> Iterator[Document]:
    """Threads come last, since their messages may lie in any file."""
    messages = []
    for item in items:
        if isinstance(item, Document):
            yield item
        elif isinstance(item, Omission):
            build.account.append(item)
        else:
            messages.append(item)
    yield from threads.documents(messages)


def _read(file: File, fields: Fields) -> Iterable[Item]:
    """A list, if it is worth keeping for the next build."""
    try:
        many = file.kind in ("rows", ".xml", *CSV_SUFFIXES)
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
    notes: list[str] = []
    if suffix_of(path) in CSV_SUFFIXES:
        yield from sheets.read_csv(file, fields, alone=alone)
    elif file.kind in EXCEL_SUFFIXES:
        yield from sheets.read_sheets(file, fields, alone=alone)
    elif file.kind == "rows":
        rows = read_rows(path, fields.columns, file.encoding, notes.append)
        yield from with_titles(tables.documents(rows, fields, name.removesuffix(path.suffix), notes.append))
    elif file.kind == ".xml":
        yield from patents.read_xml(path, name)
    elif file.kind in _MAIL_KINDS:
        yield from _messages(file)
    else:
        found = read_file(name, path.read_bytes(), file.encoding)
        if not found.text.strip():
            raise ValueError(". ".join(["it has no text", *found.notes]))
        title = file_title(found.title, name, found.text)
        yield Document(name, found.text, title, found.url, str(path), found.pages)
        notes += found.notes
    yield from (Omission(name, note) for note in notes)


def _messages(file: File) -> Iterator[Item]:
    if file.kind == "mbox":
        messages: Iterable[mail.Message | str] = mail.read_mbox(file.path, file.encoding)
    else:
        read = outlook.read_message if file.kind == ".msg" else mail.read_message
        messages = [read(file.path.read_bytes(), file.encoding)]
    notes: dict[str, None] = {}  # many messages of a mailbox may have the same one
    for message in messages:
        if isinstance(message, str):
            notes[message] = None
        else:
            yield message
            notes.update(dict.fromkeys(message.notes))
    yield from (Omission(file.name, note) for note in notes)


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
            reason = f"an id that is taken gets the file's name in front, as in {example}"
            yield Omission(file.name, f"{reason} ({renamed:,} in all)")
