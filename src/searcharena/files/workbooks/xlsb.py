"""The layout of an .xlsb file's sheets. Its parts are those of an .xlsx file, as binary records."""

import struct
import zipfile
from collections.abc import Iterator

from searcharena.files.packed import relationships
from searcharena.files.runs import Look
from searcharena.files.workbooks.book import Sheet, Style, Workbook, split_by_font
from searcharena.files.workbooks.layout import Layout, SharedText
from searcharena.files.workbooks.number_formats import BUILT_IN, GENERAL

# The kinds of record, as [MS-XLSB] numbers them.
_ROW, _SHARED_TEXT_CELL, _SHARED_TEXT, _FONT, _NUMBER_FORMAT, _STYLE = 0, 7, 19, 43, 44, 47
_COLUMNS, _SHEET, _BEGIN_CELL_STYLES = 60, 156, 617
_FILLED_CELLS = range(2, 12)


def read_layouts(archive: zipfile.ZipFile, main: str, book: Workbook) -> dict[str, Layout]:
    members = {key: link.member for link in relationships(archive, main) for key in (link.kind, link.id)}

    def records(key: str) -> Iterator[tuple[int, bytes]]:
        return _records(archive.read(members[key]) if members.get(key) in archive.NameToInfo else b"")

    fonts, styles = _fonts_and_styles(records("styles"))
    shared = [_shared_text(body, fonts) for kind, body in records("sharedStrings") if kind == _SHARED_TEXT]
    layouts = {}
    for kind, body in _records(archive.read(main)):
        if kind == _SHEET:
            link, end = _string(body, 8)
            name, _ = _string(body, end)
            layouts[name] = _layout(name, records(link), book, styles, shared)
    return layouts


def _layout(
    name: str,
    records: Iterator[tuple[int, bytes]],
    book: Workbook,
    styles: dict[int, Style],
    shared: list[SharedText],
) -> Layout:
    layout, row = Layout(Sheet(name)), 0
    for kind, body in records:
        if kind == _ROW:
            row, flags = struct.unpack_from("<I7xB", body)
            if flags & 0x10:
                layout.sheet.hidden_rows.add(row)
        elif kind == _COLUMNS:
            first, last, flags = struct.unpack_from("<II8xH", body)
            if flags & 1:
                layout.sheet.hidden_columns.append(range(first, last + 1))
        elif kind in _FILLED_CELLS:
            column, style = struct.unpack_from("<II", body)
            text = shared[struct.unpack_from("<I", body, 8)[0]] if kind == _SHARED_TEXT_CELL else None
            layout.add(book, (row, column), styles.get(style & 0xFFFFFF, Style()), text)
    return layout


def _fonts_and_styles(records: Iterator[tuple[int, bytes]]) -> tuple[dict[int, Look], dict[int, Style]]:
    formats, fonts, styles = dict(BUILT_IN), dict[int, Look](), dict[int, Style]()
    for kind, body in records:
        if kind == _NUMBER_FORMAT:
            formats[struct.unpack_from("<H", body)[0]] = _string(body, 2)[0]
        elif kind == _FONT:
            flags, script = struct.unpack_from("<2xH2xH", body)
            fonts[len(fonts)] = Look(is_void=bool(flags & 0x08), is_raised=script == 1)
        elif kind == _BEGIN_CELL_STYLES:  # those before it are named styles, which cells don't refer to
            styles.clear()
        elif kind == _STYLE:
            number_format, font = struct.unpack_from("<2xHH", body)
            styles[len(styles)] = Style(formats.get(number_format, GENERAL), fonts.get(font, Look()))
    return fonts, styles


def _shared_text(body: bytes, fonts: dict[int, Look]) -> SharedText:
    text, end = _string(body, 1)
    if not body[0] & 1:  # it is in one font
        return SharedText(len(text))
    (count,) = struct.unpack_from("<I", body, end)
    starts = struct.iter_unpack("<HH", body[end + 4 : end + 4 + 4 * count])
    return SharedText(len(text), tuple(split_by_font(text, [(at, fonts.get(n, Look())) for at, n in starts])))


def _string(body: bytes, at: int) -> tuple[str, int]:
    """The text that starts at `at`, and where it ends."""
    end = at + 4 + 2 * struct.unpack_from("<I", body, at)[0]
    return body[at + 4 : end].decode("utf-16-le", "replace"), end


def _records(data: bytes) -> Iterator[tuple[int, bytes]]:
    at = 0
    while at < len(data):
        kind, at = _varint(data, at)
        size, at = _varint(data, at)
        yield kind, data[at : at + size]
        at += size


def _varint(data: bytes, at: int) -> tuple[int, int]:
    """A number of up to four bytes, of which the top bit says that another follows. Also where it ends."""
    number = 0
    for count, byte in enumerate(data[at : at + 4], 1):
        number |= (byte & 0x7F) << 7 * (count - 1)
        if byte < 0x80:
            return number, at + count
    raise ValueError("it is damaged (a record is cut off)")
