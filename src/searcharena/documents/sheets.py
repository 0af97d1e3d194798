"""A workbook or a CSV file as one document, with a table for each sheet."""

import io
from collections.abc import Iterable, Iterator
from pathlib import PurePosixPath

from searcharena.documents.answer_keys import LEFT_OUT, check_sheet
from searcharena.documents.file_text import FileText, paged
from searcharena.documents.grids import grid_text
from searcharena.files.delimited import CsvFile
from searcharena.files.workbooks import Sheet, Workbook, read_workbook
from searcharena.files.workbooks.book import cell_name


def read_csv(text: str, path: str) -> FileText:
    file = CsvFile(io.StringIO(text, newline=""))
    notes = refuse_answer_key(path, file.top)
    return FileText(grid_text(file.table())).with_notes(*notes)


def read_sheets(data: bytes, path: str) -> FileText:
    book = read_workbook(data)
    notes = drop_answer_keys(book, path)
    return sheets_text(book.sheets).with_notes(*notes, *book.notes())


def refuse_answer_key(path: str, top: list[list[str]]) -> list[str]:
    """Raises ValueError for a question sheet. Of an FAQ, it gives a sentence for the account."""
    verdict = check_sheet(PurePosixPath(path).name, top)
    if verdict == LEFT_OUT:
        raise ValueError(verdict)
    return [verdict] if verdict else []


def drop_answer_keys(book: Workbook, path: str) -> list[str]:
    """Takes the question sheets out of `book`, and says so. Raises ValueError if no other sheet has text."""
    file_name = PurePosixPath(path).name
    verdicts = {sheet.name: check_sheet(f"{file_name} {sheet.name}", sheet.top()) for sheet in book.sheets}
    book.sheets = [sheet for sheet in book.sheets if verdicts[sheet.name] != LEFT_OUT]
    if LEFT_OUT in verdicts.values() and not any(sheet.cells for sheet in book.sheets):
        raise ValueError(LEFT_OUT)
    return [
        f"its sheet {name} is left out: {verdict}" if verdict == LEFT_OUT else f"its sheet {name}: {verdict}"
        for name, verdict in verdicts.items()
        if verdict
    ]


def sheets_text(sheets: Iterable[Sheet]) -> FileText:
    return paged("sheet", ((sheet.name, _sheet_text(sheet)) for sheet in sheets))


def _sheet_text(sheet: Sheet) -> str:
    if not (table := grid_text(_marked_rows(sheet))):
        return ""
    heading = f"{sheet.name} (hidden sheet)" if sheet.is_hidden else sheet.name
    comments = [
        f"Comment on {cell_name(at)}: {' '.join(text.split())}" for at, text in sheet.comments.items()
    ]
    return "\n".join([heading, table, *comments])


def _marked_rows(sheet: Sheet) -> Iterator[list[str]]:
    """Hidden cells stay, since a filter or a folded group hides rows that are as true as the others."""
    is_hidden = [any(column in hidden for hidden in sheet.hidden_columns) for column in sheet.columns()]
    for number, cells in sheet.lines():
        if sheet.hidden_columns:
            cells = [f"(hidden) {c}" if c and hide else c for c, hide in zip(cells, is_hidden, strict=True)]
        if number - 1 in sheet.hidden_rows:
            first = next(at for at, cell in enumerate(cells) if cell)
            cells[first] = f"(hidden row) {cells[first]}"
        yield cells
