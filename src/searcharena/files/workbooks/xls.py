"""Excel's workbooks of before 2007, by xlrd, which gives the formats and fonts that calamine doesn't."""

import io
import struct
from collections.abc import Iterator
from typing import Any

from searcharena.files.packed import ENCRYPTED
from searcharena.files.runs import Look, Run
from searcharena.files.workbooks.book import Sheet, Style, Workbook, cell_name, split_by_font
from searcharena.files.workbooks.number_formats import BUILT_IN, GENERAL, Value, is_duration

_DAYS_FROM_1900_TO_1904 = 1462
_FORMULA_RECORD, _OBJECT_RECORD = 6, 0x5D
_UNREAD_OBJECTS = {b"\x05": "charts", b"\x06": "text boxes"}
_EMPTY_RESULT = b"\x03\x00\x00\x00\x00\x00\xff\xff"


def read_xls(data: bytes, book: Workbook) -> None:
    import xlrd

    try:
        file = xlrd.open_workbook(
            file_contents=data,
            formatting_info=True,
            on_demand=True,
            ragged_rows=True,
            ignore_workbook_corruption=True,
            logfile=io.StringIO(),
        )
    except xlrd.XLRDError as error:
        raise ValueError(ENCRYPTED if "encrypted" in str(error) else f"it is damaged ({error})") from None
    with file:
        fonts = {
            font.font_index: Look(bool(font.struck_out), font.escapement == 1) for font in file.font_list
        }
        formats = BUILT_IN | {key: entry.format_str for key, entry in file.format_map.items() if key > 58}
        formats |= {entry.format_key: entry.format_str for entry in file.format_list}  # those that it defines
        styles = [
            Style(formats.get(style.format_key) or GENERAL, fonts.get(style.font_index, Look()))
            for style in file.xf_list
        ]
        # A library that computes nothing stores the empty text for every formula.
        is_computed = {body[6:14] for body in _records(file, _FORMULA_RECORD)} != {_EMPTY_RESULT}
        book.unread.update(
            filter(None, (_UNREAD_OBJECTS.get(b[4:5]) for b in _records(file, _OBJECT_RECORD)))
        )
        for number in range(file.nsheets):
            book.sheets.append(_sheet(file.sheet_by_index(number), book, styles, fonts, is_computed))
            file.unload_sheet(number)


def _sheet(
    source: Any, book: Workbook, styles: list[Style], fonts: dict[int, Look], is_computed: bool
) -> Sheet:
    import xlrd

    sheet = Sheet(source.name, is_hidden=bool(source.visibility))
    sheet.hidden_rows = {row for row, about in source.rowinfo_map.items() if about.hidden}
    sheet.hidden_columns = [range(at, at + 1) for at, about in source.colinfo_map.items() if about.hidden]
    sheet.comments = {place: note.text for place, note in source.cell_note_map.items()}
    widths = list(map(source.row_len, range(source.nrows)))
    filled = sum(
        len(kinds) - kinds.count(xlrd.XL_CELL_EMPTY) for kinds in map(source.row_types, range(source.nrows))
    )
    book.count_span(sheet, (source.nrows - 1, max(widths, default=0) - 1), filled)
    for row in range(source.nrows):
        for column, kind in enumerate(source.row_types(row)):
            if kind in (xlrd.XL_CELL_EMPTY, xlrd.XL_CELL_BLANK):
                continue
            style, stored = styles[source.cell_xf_index(row, column)], source.cell_value(row, column)
            value: Value | list[Run] = stored
            if starts := source.rich_text_runlist_map.get((row, column)):
                pieces = split_by_font(stored, [(at, fonts.get(font, Look())) for at, font in starts])
                value = [Run(piece, look or style.look) for piece, look in pieces]
            elif kind == xlrd.XL_CELL_BOOLEAN:
                value = bool(stored)
            elif kind == xlrd.XL_CELL_ERROR:
                value = xlrd.error_text_from_code.get(stored, "#N/A")
            elif kind == xlrd.XL_CELL_DATE and source.book.datemode and not is_duration(style.number_format):
                value = stored + _DAYS_FROM_1900_TO_1904  # a Mac's Excel counted from 1904
            elif stored == "" and not is_computed:
                book.uncomputed.append(f"{sheet.name}!{cell_name((row, column))}")
            book.put(sheet, (row, column), value, style)
    book.fill_merged(sheet, [((top, left), end - 1) for top, end, left, _ in source.merged_cells])
    return sheet


def _records(file: Any, wanted: int) -> Iterator[bytes]:
    """For what xlrd doesn't tell: which values are formulas' results, and what is drawn on a sheet."""
    at, end = file.base, file.base + file.stream_len
    while at + 4 <= end:
        kind, size = struct.unpack_from("<HH", file.mem, at)
        if kind == wanted:
            yield file.mem[at + 4 : at + 4 + size]
        at += 4 + size
