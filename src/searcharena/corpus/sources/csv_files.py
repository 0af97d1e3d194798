"""A CSV file is a document a row if it has a column of text, and otherwise one table."""

import gzip
import itertools
import re
from collections import deque
from collections.abc import Iterator
from functools import lru_cache

from searcharena.core.errors import UsageError
from searcharena.corpus.sources.answer_keys import check_for_answer_key
from searcharena.corpus.sources.folders import File
from searcharena.documents import tables
from searcharena.documents.document import Document, Omission
from searcharena.documents.packed import MAX_GROWTH_BYTES
from searcharena.documents.pages import read_csv
from searcharena.documents.tables import Fields
from searcharena.files.rows import Row, read_rows


def read(file: File, fields: Fields, *, alone: bool) -> Iterator[Document | Omission]:
    chosen = fields.text != Fields().text
    if (alone and chosen) or _has_rows_of_text(file, fields, check_all=not alone):
        rows, again = itertools.tee(read_rows(file.path, fields.columns))
        name = file.name.removesuffix(file.path.suffix)
        for document, row in zip(tables.documents(rows, fields, name), again, strict=True):
            others = [] if chosen else _other_cells(row, fields)
            yield document._replace(text="\n".join(filter(None, [document.text, *others])))
        return
    with gzip.open(file.path) if file.path.suffix.lower() == ".gz" else file.path.open("rb") as raw:
        data = raw.read(MAX_GROWTH_BYTES + 1)
    if len(data) > MAX_GROWTH_BYTES:
        raise ValueError(f"a table may have {MAX_GROWTH_BYTES / 1e6:.0f} MB at most. Set corpus_text_field")
    if not (text := read_csv(data).text):
        raise ValueError("it has no text")
    if alone:
        yield Omission(file.name, "it is one table. For a document a row, set corpus_text_field")
    else:
        yield from check_for_answer_key(file, text)
    yield Document(file.name, text, file.path.name.partition(".")[0], origin=str(file.path))


def _has_rows_of_text(file: File, fields: Fields, *, check_all: bool) -> bool:
    """In a folder, a file whose rows aren't all sound is still worth reading as a table."""
    try:
        first = next(rows := read_rows(file.path, fields.columns), None)
        if first is None or not first.has(*fields.texts):
            return False
        if check_all:
            deque(tables.documents(itertools.chain([first], rows), fields, ""), maxlen=0)
    except UsageError:
        if not check_all and _names_a_text_column(file, fields):
            raise
        return False
    return True


def _names_a_text_column(file: File, fields: Fields) -> bool:
    with gzip.open(file.path) if file.path.suffix.lower() == ".gz" else file.path.open("rb") as raw:
        top = raw.read(4096).replace(b"\0", b"").decode(errors="ignore").lower()
    return not set(fields.texts).isdisjoint(cell.strip('" \ufeff') for cell in re.split(r"[,;\t|\r\n]", top))


def _other_cells(row: Row, fields: Fields) -> list[str]:
    cells = {name: value for name, value in row.data.items() if value not in (None, "")}
    for columns in _known_columns(tuple(row.data), fields):
        if used := [name for name in columns if name in cells]:
            del cells[used[0]]
    unnamed = str(cells.pop("", ""))
    lines = [f"{name}: {value}" for name, value in cells.items()]
    return lines if unnamed.isdigit() else [*lines, unnamed]  # a data frame saves its row numbers so


@lru_cache(64)
def _known_columns(header: tuple[str, ...], fields: Fields) -> list[list[str]]:
    """The columns that may give the text, the id, the title and the URL, each in the order of choice."""
    return [
        [name for wanted in names for name in header if Row({name: ""}, "").has(wanted)]
        for names in (fields.texts, fields.ids, ("title",), ("url",))
    ]
