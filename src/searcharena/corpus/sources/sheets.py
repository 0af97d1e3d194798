"""A CSV file or a workbook's sheet is a document a row if it has a column of text, and otherwise a table."""

import itertools
import re
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache

from searcharena.core.errors import UsageError
from searcharena.corpus.sources.folders import File
from searcharena.documents import tables
from searcharena.documents.document import Document, Omission
from searcharena.documents.grids import grid_text
from searcharena.documents.readers import refuse_if_binary
from searcharena.documents.sheets import drop_answer_keys, refuse_answer_key, sheets_text
from searcharena.documents.tables import Fields
from searcharena.documents.titles import file_title
from searcharena.files.delimited import CsvFile
from searcharena.files.packed import MAX_GROWTH_BYTES
from searcharena.files.rows import Row, numbered_lines, open_text_file, read_rows, sheet_rows, suffix_of
from searcharena.files.sheets import NoHeader, count_known, find_header
from searcharena.files.workbooks import Sheet, read_workbook

_PASSAGE_ID = re.compile(r"[A-Za-z_]*\d[\w.-]*")


def read_csv(file: File, fields: Fields, *, alone: bool) -> Iterator[Document | Omission]:
    notes: list[str] = []
    with open_text_file(file.path, file.encoding, notes.append) as text:
        csv_file = CsvFile(text, fields.columns)
        refuse_if_binary("".join(cell for cells in csv_file.top for cell in cells))
    if not alone:
        notes += refuse_answer_key(file.name, csv_file.top)

    def rows() -> Iterator[Row]:
        return read_rows(file.path, fields.columns, file.encoding, note=lambda _: None)

    if alone and not fields.names_text_column and _is_bare_collection(file, csv_file.top):
        yield from _bare_collection(file)
    elif (alone and fields.names_text_column) or (
        _has_text_column(csv_file.top, fields) and (alone or _are_sound(rows(), fields))
    ):
        yield from _row_documents(rows(), file, fields)
    else:
        yield _table_document(file)
        if alone:
            notes.append("it is one table. For a document a row, set corpus_text_field")
    yield from (Omission(file.name, note) for note in notes)


def read_sheets(file: File, fields: Fields, *, alone: bool) -> Iterator[Document | Omission]:
    book = read_workbook(file.path.read_bytes())
    notes = [*([] if alone else drop_answer_keys(book, file.name)), *book.notes()]

    def rows(sheets: Iterable[Sheet]) -> Iterator[Row]:
        return (row for sheet in sheets for row in sheet_rows(sheet, file.path, fields.columns))

    def has_rows_of_text(sheet: Sheet) -> bool:
        top = sheet.top()
        # "Contents" alone more often heads a workbook's list of its sheets.
        is_sure = any(
            count_known(cells, [fields.text]) or count_known(cells, fields.columns) > 1 for cells in top
        )
        return is_sure and _has_text_column(top, fields) and (alone or _are_sound(rows([sheet]), fields))

    of_rows = list(filter(has_rows_of_text, book.sheets))
    if alone and fields.names_text_column and not of_rows:
        raise NoHeader(file.path, fields.texts, [cells for sheet in book.sheets for cells in sheet.top()])
    yield from _row_documents(rows(of_rows), file, fields)
    found = sheets_text(sheet for sheet in book.sheets if not any(sheet is other for other in of_rows))
    if found.text.strip():
        yield Document(file.name, found.text, file_title("", file.name, ""), "", str(file.path), found.pages)
        notes += found.notes
    elif not of_rows:
        raise ValueError(". ".join(notes) or "it has no text")
    yield from (Omission(file.name, note) for note in notes)


def _has_text_column(top: Sequence[Sequence[str]], fields: Fields) -> bool:
    """A line with "text" right under one as full as itself is a row, as in a list of fields and types."""
    header = find_header(top, fields.columns)
    if header is None or not count_known(top[header], fields.texts):
        return False
    filled_above = sum(map(bool, top[header - 1])) if header else 0
    return fields.names_text_column or filled_above < max(sum(map(bool, top[header])), 2)


def _are_sound(rows: Iterable[Row], fields: Fields) -> bool:
    """In a folder, a file whose rows aren't all sound is still worth reading as a table."""
    try:
        return bool(deque(tables.documents(rows, fields, ""), maxlen=1))
    except UsageError:
        return False


def _row_documents(rows: Iterable[Row], file: File, fields: Fields) -> Iterator[Document]:
    rows, again = itertools.tee(rows)
    name = file.name.removesuffix(file.path.suffix)
    for document, row in zip(tables.documents(rows, fields, name), again, strict=True):
        others = [] if fields.names_text_column else _other_cells(row, fields)
        yield document._replace(text="\n".join(filter(None, [document.text, *others])))


def _table_document(file: File) -> Document:
    with open_text_file(file.path, file.encoding, None) as text:
        table = grid_text(CsvFile(_up_to_the_limit(text)).table())
    if not table:
        raise ValueError("it has no text")
    return Document(file.name, table, file_title("", file.name, ""), origin=str(file.path))


def _up_to_the_limit(lines: Iterable[str]) -> Iterator[str]:
    chars = 0
    for line in lines:
        chars += len(line)
        if chars > MAX_GROWTH_BYTES:
            raise ValueError(
                f"a table may have {MAX_GROWTH_BYTES / 1e6:.0f} MB at most. Set corpus_text_field"
            )
        yield line


def _is_bare_collection(file: File, top: Sequence[Sequence[str]]) -> bool:
    """MS MARCO's layout, which has no header: each line is an id, a tab and a passage."""
    first = top[0] if top else ()
    is_passage = len(first) == 2 and bool(_PASSAGE_ID.fullmatch(first[0])) and " " in first[1].strip()
    return suffix_of(file.path) == ".tsv" and is_passage


def _bare_collection(file: File) -> Iterator[Document]:
    for line, where in numbered_lines(file.path, file.encoding, note=lambda _: None):
        doc_id, _, text = line.partition("\t")
        yield Document(doc_id, text, origin=where)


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
