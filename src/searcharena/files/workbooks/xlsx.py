"""The layout of an .xlsx file's sheets. Styles are read leniently, since many programs write them oddly."""

import re
import zipfile
from functools import lru_cache

from searcharena.files.packed import Element, attribute, local_name, parse_xml, relationships, stream_xml
from searcharena.files.runs import Look
from searcharena.files.workbooks.book import Place, Sheet, Style, Workbook
from searcharena.files.workbooks.layout import Layout, SharedText
from searcharena.files.workbooks.number_formats import BUILT_IN, GENERAL

_ON = ("1", "true")
_ESCAPE = re.compile("_x([0-9A-Fa-f]{4})_")


def read_layouts(archive: zipfile.ZipFile, main: str, book: Workbook) -> dict[str, Layout]:
    root, links = parse_xml(archive.read(main)), relationships(archive, main)
    members = {name.lower(): name for name in archive.namelist()}  # Excel finds a part in any letter case
    parts = {"styles": "xl/styles.xml", "sharedStrings": "xl/sharedStrings.xml"}
    parts |= {key: link.member for link in links for key in (link.kind, link.id)}
    found = {key: members[member.lower()] for key, member in parts.items() if member.lower() in members}

    styles = _styles(parse_xml(archive.read(found["styles"]))) if "styles" in found else {}
    items = stream_xml(archive, found["sharedStrings"], "si") if "sharedStrings" in found else ()
    reader = _SheetReader(archive, book, styles, list(map(_shared_text, items)))
    layouts = {
        entry.get("name"): reader.read(entry.get("name"), found[attribute(entry, "id")])
        for entry in root.iterfind("{*}sheets/{*}sheet")
        if attribute(entry, "id") in found
    }
    # Some libraries store 0 for every formula, and ask the spreadsheet program to compute them.
    asks_to_compute = any(setting.get("fullCalcOnLoad") in _ON for setting in root.iterfind("{*}calcPr"))
    if asks_to_compute and not reader.has_computed_formula:
        for layout, place in reader.zero_formulas:
            layout.uncomputed.add(place)
    return layouts


class _SheetReader:
    def __init__(
        self, archive: zipfile.ZipFile, book: Workbook, styles: dict[str, Style], shared: list[SharedText]
    ) -> None:
        self._archive, self._book, self._styles, self._shared = archive, book, styles, shared
        self.zero_formulas: list[tuple[Layout, Place]] = []
        self.has_computed_formula = False

    def read(self, name: str, member: str) -> Layout:
        layout, row = Layout(Sheet(name)), -1
        for element in stream_xml(self._archive, member, "row", "col"):
            is_hidden = element.get("hidden") in _ON
            if local_name(element) == "col":
                if is_hidden:
                    layout.sheet.hidden_columns.append(
                        range(int(element.get("min")) - 1, int(element.get("max")))
                    )
                continue
            row = int(element.get("r") or row + 2) - 1
            if is_hidden:
                layout.sheet.hidden_rows.add(row)
            place = (row, -1)
            for cell in element:
                reference = cell.get("r")
                place = _place(reference) if reference else (row, place[1] + 1)
                if len(cell):
                    self._read_cell(layout, place, cell)
        for link in relationships(self._archive, member):
            if link.kind == "comments" and link.member in self._archive.NameToInfo:
                for comment in stream_xml(self._archive, link.member, "comment"):
                    text = "".join(piece.text or "" for piece in comment.iter("{*}t"))
                    layout.sheet.comments[_place(comment.get("ref"))] = text
        return layout

    def _read_cell(self, layout: Layout, place: Place, cell: Element) -> None:
        kind, style = cell.get("t"), self._styles.get(cell.get("s", "0"), Style())
        stored, is_formula, text = None, False, None
        for child in cell:
            name = local_name(child)
            if name == "v":
                stored = child.text
            elif name == "f":
                is_formula = True
            elif name == "is":
                text = _shared_text(child)
        if kind == "s" and stored:
            text = self._shared[int(stored)]
        if is_formula and not stored and not text and kind != "str":  # "str" may be the computed text ""
            layout.uncomputed.add(place)
        elif is_formula and stored == "0":
            self.zero_formulas.append((layout, place))
        elif is_formula:
            self.has_computed_formula = True
        layout.add(self._book, place, style, text)


def _styles(root: Element) -> dict[str, Style]:
    """By the number that cells name them with."""
    formats = {str(number): code for number, code in BUILT_IN.items()}
    formats |= {entry.get("numFmtId"): entry.get("formatCode") for entry in root.iterfind("{*}numFmts/*")}
    fonts = {str(number): _look(font) for number, font in enumerate(root.iterfind("{*}fonts/{*}font"))}
    return {
        str(number): Style(
            formats.get(entry.get("numFmtId")) or GENERAL, fonts.get(entry.get("fontId"), Look())
        )
        for number, entry in enumerate(root.iterfind("{*}cellXfs/{*}xf"))
    }


def _look(font: Element) -> Look:
    settings = {local_name(setting): setting.get("val", "1") for setting in font}
    return Look(settings.get("strike") in _ON, settings.get("vertAlign") == "superscript")


def _shared_text(item: Element) -> SharedText:
    length, runs = 0, list[tuple[str, Look | None]]()
    for child in item:
        if local_name(child) == "t":
            length += len(child.text or "")
        elif local_name(child) == "r":
            text = _ESCAPE.sub(lambda code: chr(int(code[1], 16)), child.findtext("{*}t", ""))
            font = child.find("{*}rPr")
            runs.append((text, None if font is None else _look(font)))
            length += len(text)
    return SharedText(length, tuple(runs))


def _place(reference: str) -> Place:
    letters = reference.rstrip("0123456789")
    return int(reference[len(letters) :]) - 1, _column(letters)


@lru_cache(1024)
def _column(letters: str) -> int:
    number = 0
    for letter in letters.upper():
        number = number * 26 + ord(letter) - ord("A") + 1
    return number - 1
