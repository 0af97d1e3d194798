"""OpenDocument spreadsheets. Each cell stores the text that it shows."""

import bisect
import datetime
import zipfile
from collections.abc import Iterator
from typing import NamedTuple

from searcharena.files.opendocument import Styles
from searcharena.files.packed import Element, attribute, local_name, stream_xml
from searcharena.files.runs import Look, Run
from searcharena.files.workbooks.book import Place, Sheet, Workbook, cell_name
from searcharena.files.workbooks.number_formats import as_shown, iso_if_ambiguous

_GAPS = {"s": " ", "tab": "\t", "line-break": "\n"}
_UNREAD = {"object": "charts", "text-box": "text boxes", "custom-shape": "text boxes"}
_HIDDEN = ("collapse", "filter")


class _Cell(NamedTuple):
    columns: range
    text: str
    height: int


def read_ods(archive: zipfile.ZipFile, book: Workbook) -> None:
    styles = Styles(archive)
    reader = None
    for element in stream_xml(
        archive, "content.xml", "style", "table", "table-column", "table-row", *_UNREAD
    ):
        name = local_name(element)
        if name == "style":
            styles.add(element)
        elif name in _UNREAD:
            if name == "object" or "".join(element.itertext()).strip():
                book.unread.add(_UNREAD[name])
        elif name == "table":
            (reader or _SheetReader(element, book, styles)).finish()
            reader = None
        else:
            reader = reader or _SheetReader(next(element.iterancestors("{*}table")), book, styles)
            (reader.add_columns if name == "table-column" else reader.add_rows)(element)


class _SheetReader:
    """Equal rows, columns and cells are stored once, with a count. A sheet may end in a million rows."""

    def __init__(self, table: Element, book: Workbook, styles: Styles) -> None:
        self._book, self._styles = book, styles
        self._sheet = Sheet(attribute(table, "name"), attribute(table, "style-name") in styles.hidden)
        self._row = self._column = 0
        self._column_starts: list[int] = []
        self._column_styles: list[str] = []
        self._merged: list[tuple[Place, int]] = []

    def add_columns(self, element: Element) -> None:
        columns = range(self._column, self._column + _count(_attributes(element), "number-columns-repeated"))
        self._column = columns.stop
        self._column_starts.append(columns.start)
        self._column_styles.append(attribute(element, "default-cell-style-name"))
        if attribute(element, "visibility") in _HIDDEN:
            self._sheet.hidden_columns.append(columns)

    def add_rows(self, element: Element) -> None:
        about, cells = _attributes(element), list(self._cells(element))
        rows = range(self._row, self._row + _count(about, "number-rows-repeated"))
        self._row = rows.stop
        if not cells:
            return
        for cell in cells:
            self._book.count_text(len(cell.text), len(rows) * len(cell.columns))
        if about.get("visibility") in _HIDDEN:
            self._sheet.hidden_rows.update(rows)
        for row in rows:
            self._sheet.cells[row] = {column: cell.text for cell in cells for column in cell.columns}
        self._merged += [((rows[0], c.columns[0]), rows[0] + c.height - 1) for c in cells if c.height > 1]

    def finish(self) -> None:
        sheet, rows = self._sheet, self._sheet.cells.values()
        last = max(sheet.cells, default=0), max(map(max, rows), default=0)
        self._book.count_span(sheet, last, sum(map(len, rows)))
        self._book.fill_merged(sheet, self._merged)
        self._book.sheets.append(sheet)

    def _cells(self, row: Element) -> Iterator[_Cell]:
        """Those that show text. A cell that a merged one covers shows none."""
        columns = range(0)
        for cell in row:
            about = _attributes(cell)
            columns = range(columns.stop, columns.stop + _count(about, "number-columns-repeated"))
            if local_name(cell) != "table-cell":
                continue
            place = (self._row, columns.start)
            if len(cell) and (comment := cell.find("{*}annotation")) is not None:
                self._sheet.comments[place] = " ".join("".join(p.itertext()) for p in comment.iter("{*}p"))
            if text := self._text(cell, about, place):
                yield _Cell(columns, text, _count(about, "number-rows-spanned"))

    def _text(self, cell: Element, about: dict[str, str], place: Place) -> str:
        paragraphs = [child for child in cell if local_name(child) == "p"]
        if not paragraphs and "value-type" not in about and "formula" not in about:
            return ""
        column_style = bisect.bisect_right(self._column_starts, place[1]) - 1
        style = about.get("style-name") or (self._column_styles[column_style] if column_style >= 0 else "")
        look = self._styles.look(style, Look())
        runs = [run for paragraph in paragraphs for run in (*self._runs(paragraph, look), Run("\n"))]
        if not paragraphs:
            runs = [Run(_stored_value(about), look)]
            if "formula" in about and not runs[0].text and "string-value" not in about:
                self._book.uncomputed.append(f"{self._sheet.name}!{cell_name(place)}")
        text = self._book.text_of(runs)
        if day := _day(about.get("date-value", "")):
            return iso_if_ambiguous(text, day)
        return text

    def _runs(self, element: Element, around: Look) -> Iterator[Run]:
        look = self._styles.look(attribute(element, "style-name"), around)
        yield Run(_GAPS.get(local_name(element), element.text or ""), look)
        for child in element:
            yield from self._runs(child, look)
            yield Run(child.tail or "", look)


def _stored_value(about: dict[str, str]) -> str:
    """For a cell that a program wrote without the text that it shows."""
    if not about.get("value"):
        stored = (about.get(f"{kind}-value") for kind in ("string", "date", "time", "boolean"))
        return next(filter(None, stored), "")
    number = float(about["value"])
    if about.get("value-type") == "percentage":
        return f"{as_shown(number * 100)}%"
    return f"{as_shown(number)} {about.get('currency', '')}"


def _day(stored: str) -> datetime.date | None:
    try:
        return datetime.date.fromisoformat(stored[:10])
    except ValueError:
        return None


def _attributes(element: Element) -> dict[str, str]:
    return {key.rpartition("}")[2]: value for key, value in element.items()}


def _count(about: dict[str, str], name: str) -> int:
    return min(max(int(about.get(name, 1)), 1), 2**31)
