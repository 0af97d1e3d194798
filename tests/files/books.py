"""One made-up sheet, written as each kind of workbook by other means than those that read it."""

import io
import struct
from typing import NamedTuple
from xml.sax.saxutils import escape

import xlsxwriter
import xlwt

from tests.documents.made import RELATIONS, zipped


class Cell(NamedTuple):
    value: object
    """A number, a text, or a list of (text, look), where a look is "", "struck" or "raised"."""
    number_format: str = "General"
    shown: str = ""
    """What an .ods file stores beside a number."""
    look: str = ""
    height: int = 1


def cells_of(rows):
    for row, values in enumerate(rows):
        for column, value in enumerate(values):
            if value is not None:
                yield row, column, value if isinstance(value, Cell) else Cell(value)


def xlsx(rows, hidden_row=None, hidden_column=None):
    file, fonts = io.BytesIO(), {"": {}, "struck": {"font_strikeout": True}, "raised": {"font_script": 1}}
    with xlsxwriter.Workbook(file, {"in_memory": True}) as book:
        sheet = book.add_worksheet("S")
        for row, column, cell in cells_of(rows):
            style = book.add_format({"num_format": cell.number_format, **fonts[cell.look]})
            if cell.height > 1:
                sheet.merge_range(row, column, row + cell.height - 1, column, cell.value, style)
            elif isinstance(cell.value, list):
                pieces = [x for text, look in cell.value for x in (book.add_format(fonts[look]), text)]
                sheet.write_rich_string(row, column, *pieces)
            else:
                sheet.write(row, column, cell.value, style)
        if hidden_row:
            sheet.set_row(hidden_row, options={"hidden": True})
            sheet.set_column(hidden_column, hidden_column, options={"hidden": True})
    return file.getvalue()


def xls(rows, hidden_row=None, hidden_column=None):
    fonts = {"": "", "struck": "struck_out on", "raised": "escapement superscript"}
    book = xlwt.Workbook(style_compression=2)
    sheet = book.add_sheet("S")
    for row, column, cell in cells_of(rows):
        style = xlwt.easyxf(cell.look and f"font: {fonts[cell.look]}", cell.number_format)
        if cell.height > 1:
            sheet.write_merge(row, row + cell.height - 1, column, column, cell.value, style)
        elif isinstance(cell.value, list):
            sheet.write_rich_text(row, column, [(t, xlwt.easyfont(fonts[look])) for t, look in cell.value])
        else:
            sheet.write(row, column, cell.value, style)
    if hidden_row:
        sheet.row(hidden_row).hidden = sheet.col(hidden_column).hidden = True
    book.save(file := io.BytesIO())
    return file.getvalue()


def open_document(body):
    """Its styles are those of `looks`, and "heir", which inherits from "struck"."""
    names = ("office", "table", "text", "style", "drawing", "presentation")
    spaces = " ".join(f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"' for name in names)
    looks = {
        "struck": '<style:text-properties style:text-line-through-style="solid"/>',
        "hidden": '<style:text-properties text:display="none"/>',
        "raised": '<style:text-properties style:text-position="super 58%"/>',
        "white": '<style:text-properties style:color="#FFFFFF"/>',
        "shaded": '<style:paragraph-properties style:background-color="#003366"/>',
        "unshown": '<style:drawing-page-properties presentation:visibility="hidden"/>',
    }
    styles = "".join(f'<style:style style:name="{name}">{xml}</style:style>' for name, xml in looks.items())
    styles += '<style:style style:name="heir" style:parent-style-name="struck"/>'
    content = f"<office:automatic-styles>{styles}</office:automatic-styles><office:body>{body}</office:body>"
    return zipped({"content.xml": f"<office:document-content {spaces}>{content}</office:document-content>"})


def ods_of(table):
    return open_document(
        f'<office:spreadsheet><table:table table:name="S">{table}</table:table></office:spreadsheet>'
    )


def ods(rows, hidden_row=None, hidden_column=None):
    def element(value):
        if value is None:
            return "<table:table-cell/>"
        cell = value if isinstance(value, Cell) else Cell(value)
        pieces = cell.value if isinstance(cell.value, list) else [(cell.shown or str(cell.value), "")]
        text = "".join(f'<text:span text:style-name="{look}">{escape(t)}</text:span>' for t, look in pieces)
        about = f'table:style-name="{cell.look}" table:number-rows-spanned="{cell.height}"'
        if cell.shown:
            about += f' office:value-type="float" office:value="{cell.value}"'
        return f"<table:table-cell {about}><text:p>{text}</text:p></table:table-cell>"

    hide, table = 'table:visibility="collapse"', ""
    if hidden_row:
        table = "<table:table-column/>" * hidden_column + f"<table:table-column {hide}/>"
    for number, row in enumerate(rows):
        table += (
            f"<table:table-row {hide * (number == hidden_row)}>{''.join(map(element, row))}</table:table-row>"
        )
    blank = '<table:table-cell table:number-columns-repeated="16384"/>'
    return ods_of(f'{table}<table:table-row table:number-rows-repeated="1048000">{blank}</table:table-row>')


def record(kind, body=b""):
    def varint(number):
        return bytes([number]) if number < 128 else bytes([number % 128 + 128]) + varint(number // 128)

    return varint(kind) + varint(len(body)) + body


def wide(text):
    return struct.pack("<I", len(text)) + text.encode("utf-16-le")


def xlsb(rows, hidden_row=None, hidden_column=None):
    looks, cells = ["", "struck", "raised"], list(cells_of(rows))
    formats = styles = texts = data = merged = b""
    last_row, text_count = None, 0
    for number, (row, column, cell) in enumerate(cells, 1):
        formats += record(44, struct.pack("<H", 200 + number) + wide(cell.number_format))
        styles += record(47, struct.pack("<3H10x", 0, 200 + number, looks.index(cell.look)))
        if row != last_row:
            data += record(
                0, struct.pack("<IIHBBBI", last_row := row, 0, 300, 0, 16 * (row == hidden_row), 0, 0)
            )
        place = struct.pack("<II", column, number)
        if isinstance(cell.value, str | list):
            pieces = cell.value if isinstance(cell.value, list) else []
            starts = [len("".join(text for text, _ in pieces[:n])) for n in range(len(pieces))]
            runs = [struct.pack("<HH", at, looks.index(p[1])) for at, p in zip(starts, pieces, strict=True)]
            rich = struct.pack("<I", len(runs)) + b"".join(runs) if runs else b""
            texts += record(
                19, bytes([bool(runs)]) + wide("".join(t for t, _ in pieces) or cell.value) + rich
            )
            data += record(7, place + struct.pack("<I", text_count))
            text_count += 1
        else:
            data += record(5, place + struct.pack("<d", cell.value))
        if cell.height > 1:
            merged += record(176, struct.pack("<4I", row, row + cell.height - 1, column, column))

    def counted(kind, count, records):
        return record(kind, struct.pack("<I", count)) + records + record(kind + 1)

    fonts = b"".join(
        record(43, struct.pack("<4H13x", 220, 8 * (look == "struck"), 400, look == "raised") + wide("Arial"))
        for look in looks
    )
    columns = (
        record(390) + record(60, struct.pack("<4IH", *[hidden_column or 0] * 2, 2300, 0, 1)) + record(391)
    )
    sheet = record(129) + record(148, bytes(16)) + (columns if hidden_row else b"")
    sheet += record(145) + data + record(146) + (counted(177, 1, merged) if merged else b"") + record(130)
    link = f'<Relationship Id="{{0}}" Type="{RELATIONS}/{{0}}" Target="{{1}}"/>'.format
    parts = {
        "worksheet": "worksheets/sheet1.bin",
        "styles": "styles.bin",
        "sharedStrings": "sharedStrings.bin",
    }
    links = '<Relationships xmlns="http://schemas.openxmlformats.org/package/2006/relationships">{}</Relationships>'
    entry = record(156, struct.pack("<II", 0, 1) + wide("worksheet") + wide("S"))
    return zipped(
        {
            "_rels/.rels": links.format(link("officeDocument", "xl/workbook.bin")),
            "xl/_rels/workbook.bin.rels": links.format("".join(link(*part) for part in parts.items())),
            "xl/workbook.bin": record(131) + record(143) + entry + record(144) + record(132),
            "xl/styles.bin": record(278)
            + counted(615, len(cells), formats)
            + counted(611, len(looks), fonts)
            + counted(617, len(cells) + 1, record(47, bytes(16)) + styles)
            + record(279),
            "xl/sharedStrings.bin": record(159, struct.pack("<II", text_count, text_count))
            + texts
            + record(160),
            "xl/worksheets/sheet1.bin": sheet,
        }
    )


WRITERS = {"xlsx": xlsx, "xls": xls, "xlsb": xlsb, "ods": ods}
