"""Spreadsheets and CSV files as tables: a line for each row, with | between the cells."""

import csv
import datetime
import io
import itertools
import re
import zipfile
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from searcharena.documents.file_text import FileText, paged
from searcharena.documents.markup import with_repeated_header
from searcharena.documents.packed import (
    ENCRYPTED,
    OLE_MARK,
    open_zip,
    refuse_if_encrypted,
    refuse_lying_sizes,
)
from searcharena.files.percentages import Percentages

MAX_CELLS = 20_000_000
"""Between a sheet's corners. calamine holds them all, and ends the process if they don't fit."""

_TOP_ROWS = 30
_FILLED_CELL = re.compile(
    rb"""<(?:\w+:)?c\s(?:[^<>]*\s)?r=["']([A-Z]{1,3})([0-9]{1,9})["'][^<>]*(?<!/)><(?!/)"""
)


def grid_text(rows: Iterable[Sequence[object]]) -> str:
    """Empty rows and columns go, and the header is repeated down a long table."""
    grid = [cells for row in rows if any(cells := list(map(_cell_text, row)))]
    if not grid:
        return ""
    used = sorted({column for row in grid for column, cell in enumerate(row) if cell})
    lines = []
    for row in grid:
        cells = [row[column] for column in itertools.takewhile(len(row).__gt__, used)]
        while not cells[-1]:
            cells.pop()
        lines.append(" ".join(" | ".join(cells).split()))
    # A title above the header fills fewer cells than the rows do.
    filled = [sum(map(bool, row)) for row in grid[:_TOP_ROWS]]
    header = next(at for at, count in enumerate(filled) if count >= min(max(filled), max(filled) // 2 + 1))
    return "\n".join(
        [*lines[:header], *with_repeated_header(lines[header:], [lines[header]] * (len(used) > 1))]
    )


def _cell_text(value: object) -> str:
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, float):
        return f"{value:.15g}"  # as many digits as a spreadsheet shows
    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        value = value.date()
    return str(value).strip()


def read_workbook(data: bytes) -> FileText:
    import python_calamine

    refuse_if_encrypted(data)
    if not data.startswith(OLE_MARK):
        with open_zip(data) as archive:
            refuse_lying_sizes(archive)
            _refuse_far_cells(archive)

    def sheets() -> Iterator[tuple[str, str]]:
        book = python_calamine.CalamineWorkbook.from_filelike(io.BytesIO(data))
        percentages = Percentages(data)
        for sheet in book.sheets_metadata:
            if sheet.typ == python_calamine.SheetTypeEnum.WorkSheet:
                cells = book.get_sheet_by_name(sheet.name)
                grid = cells.to_python()
                percentages.show(sheet.name, grid, *cells.start or ())
                table = grid_text(grid)
                yield f"sheet {sheet.name}", table and f"{sheet.name}\n{table}"

    try:
        return paged(sheets())
    except python_calamine.PasswordError:
        raise ValueError(ENCRYPTED) from None
    except BaseException as error:
        if type(error).__name__ != "PanicException":  # Rust's, which has no class to import
            raise
        raise ValueError(f"it is damaged ({error})") from None


def _refuse_far_cells(archive: zipfile.ZipFile) -> None:
    for name in archive.namelist():
        columns, last_row = set(), 0
        for cell in _FILLED_CELL.finditer(archive.read(name) if name.endswith(".xml") else b""):
            columns.add(cell[1])
            last_row = max(last_row, int(cell[2]))
        last_column = max(columns, key=lambda letters: (len(letters), letters), default=b"")
        width = sum((letter - ord("A") + 1) * 26**place for place, letter in enumerate(last_column[::-1]))
        if width * last_row > MAX_CELLS:
            raise ValueError(
                f"a sheet reaches {last_column.decode()}{last_row}, and may span {MAX_CELLS:,} cells at most"
            )


def csv_text(text: str) -> str:
    """Any CSV file. Its separator is the one that cuts the most lines into the same number of cells."""
    csv.field_size_limit(2**31 - 1)
    text = re.sub(r"\Asep=.\n", "", text)

    def rows(separator: str) -> Iterator[list[str]]:
        return csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)

    def evenness(separator: str) -> int:
        widths = Counter(len(row) for row in itertools.islice(rows(separator), _TOP_ROWS) if len(row) > 1)
        return max(widths.values(), default=0)

    return grid_text(rows(max("\t;,|", key=evenness)))
