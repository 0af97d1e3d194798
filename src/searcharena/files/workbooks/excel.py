"""Excel's zipped workbooks. calamine gives the values, and `xlsx` or `xlsb` says how each is shown."""

import io
import re
import zipfile
from typing import Any

from searcharena.files.packed import refuse_lying_sizes, relationships
from searcharena.files.workbooks import xlsb, xlsx
from searcharena.files.workbooks.book import Sheet, Workbook, cell_name
from searcharena.files.workbooks.layout import Layout

_UNREAD = {"charts": re.compile(r"/charts/chart"), "comments": re.compile(r"/comments\d*\.bin$")}


def read_excel(data: bytes, archive: zipfile.ZipFile, book: Workbook) -> None:
    from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    refuse_lying_sizes(archive)
    for name in archive.namelist():
        book.unread.update(what for what, pattern in _UNREAD.items() if pattern.search(name))
        if "/drawings/drawing" in name and b"<a:t>" in archive.read(name):
            book.unread.add("text boxes")
    mains = [link.member for link in relationships(archive, "") if link.kind == "officeDocument"]
    main = mains[0] if mains else "xl/workbook.xml"
    layouts = (xlsb if main.endswith(".bin") else xlsx).read_layouts(archive, main, book)
    # calamine holds every cell between a sheet's corners, and ends the process if they don't fit.
    for layout in layouts.values():
        book.count_span(layout.sheet, *layout.span())
    with CalamineWorkbook.from_filelike(io.BytesIO(data)) as values:
        for about in values.sheets_metadata:
            if about.typ != SheetTypeEnum.WorkSheet:
                continue
            layout, grid = layouts[about.name], values.get_sheet_by_name(about.name, load_merged_cells=True)
            sheet = layout.sheet
            sheet.is_hidden = about.visible != SheetVisibleEnum.Visible
            if grid.start:
                for row, cells in enumerate(grid.iter_rows(preserve_errors=True)):
                    if row in layout.styles:
                        _fill_row(book, sheet, layout, row, cells, grid.start[1])
            book.fill_merged(sheet, [(first, last[0]) for first, last in grid.merged_cell_ranges])
            book.uncomputed += [f"{sheet.name}!{cell_name(place)}" for place in sorted(layout.uncomputed)]
            book.sheets.append(sheet)
            del grid


def _fill_row(book: Workbook, sheet: Sheet, layout: Layout, row: int, cells: Any, left: int) -> None:
    for column, style in layout.styles[row].items():
        place = (row, column)
        if 0 <= column - left < len(cells) and place not in layout.uncomputed:
            value = layout.runs.get(place) or cells[column - left]
            book.put(sheet, place, getattr(value, "value", value), style)  # an error's is such as #N/A
