"""An HTML or XML element as plain text: a line for each block, and a line for each row of a table."""

import bisect
import re
from collections.abc import Iterator
from typing import NamedTuple

from searcharena.documents.grids import is_figure
from searcharena.documents.long_tables import with_repeated_header
from searcharena.files.packed import Element, local_name
from searcharena.files.runs import needs_raised_mark

_BLOCKS = frozenset(
    """address article aside blockquote br caption center dd div dl dt figcaption figure footer h1 h2 h3 h4 h5
    h6 header hr li main nav ol p pre section table td th tr ul claim claim-text heading details summary
    legend option textarea""".split()
)
_ROWS, _CELLS = ("tr", "row"), ("td", "th", "entry")
_SET_APART = ("tab", "button", "text")
# Not "head": where a page leaves out <body>, the parser puts elements such as <main> there.
_UNSEEN = frozenset("script style template title xml ix:header".split())
_HIDDEN = re.compile(r"display\s*:\s*none", re.IGNORECASE)
_PAGE_END = re.compile(r"</(?:body|html)\s*>", re.IGNORECASE)
_EMPTY_RAW_TAG = re.compile(r"<(?:title|script|style|textarea|iframe)\b[^<>]*/>", re.IGNORECASE)
_SPACE = re.compile(r"\s+")
_LONGEST_MERGED_CHARS, _MOST_MERGED_PER_ROW = 200, 10
_CURRENCIES, _CLOSERS = ("$", "€", "£", "¥", "($"), (")", "%", ")%", "%)")


class _Cell(NamedTuple):
    first: int
    last: int
    text: str
    is_heading: bool


def parse_html(text: str) -> Element:
    from lxml import html

    parser = html.HTMLParser(encoding="utf-8", huge_tree=True, remove_comments=True)
    # The parser would drop what follows the page's end, and read XHTML's <title/> as a title that never ends.
    text = _PAGE_END.sub("", _EMPTY_RAW_TAG.sub("", text))
    root = html.document_fromstring(text.encode(errors="replace") + b"<p>", parser)
    _add_missing_rows(root)
    return root


def _add_missing_rows(root: Element) -> None:
    """As a browser does, for cells that lie in no <tr>. Headers are often written so."""
    for section in list(root.iter("table", "thead", "tbody", "tfoot")):
        row = None
        for child in list(section):
            if child.tag not in _CELLS:
                row = None
                continue
            if row is None:
                child.addprevious(row := section.makeelement("tr"))
            row.append(child)


def text_of(element: Element) -> str:
    """All the text that a reader would see."""
    lines = (" ".join(line.split()) for line in "".join(_pieces(element)).split("\n"))
    return "\n".join(filter(None, lines))


def line_of(element: Element | None) -> str:
    return "" if element is None else text_of(element).replace("\n", " ")


def mark_raised(root: Element) -> None:
    """Keeps 10 to the 6th from reading as 106, and a figure with a note's mark from reading as another."""
    for raised in root.iter("sup"):
        previous = raised.getprevious()
        goes_on = previous is not None and previous.tag == "sup" and not previous.tail
        if not goes_on and needs_raised_mark("".join(raised.itertext())):
            raised.text = "^" + (raised.text or "")


def _pieces(element: Element, verbatim: bool = False) -> Iterator[str]:
    name = local_name(element)
    if not name or name in _UNSEEN or _HIDDEN.search(element.get("style", "")):
        return
    edge = "\n" if name in _BLOCKS else " " if name in _SET_APART else ""
    yield edge
    if name == "table" and not any(local_name(inner) == name for inner in element.iterdescendants()):
        yield _table(element)
    else:
        verbatim = verbatim or name == "pre"
        parts = [_spaced(element.text, verbatim)]
        for child in element:
            parts += [*_pieces(child, verbatim), _spaced(child.tail, verbatim)]
        if name == "blockquote" and (element.get("type") == "cite" or "quote" in element.get("class", "")):
            parts = [f"> {line}\n" for line in "".join(parts).split("\n") if line.strip()]
        yield from parts
    yield edge


def _spaced(text: str | None, verbatim: bool) -> str:
    return (text or "") if verbatim else _SPACE.sub(" ", text or "")


def _table(table: Element) -> str:
    """Rows with | between the cells. The header is repeated, so that every chunk of a long table has it."""
    rows = [row for row in _rows(table) if row]
    # Filings space their figures with dozens of empty columns. Keep the fewest that give every cell one.
    columns: list[int] = []
    for cell in sorted((cell for row in rows for cell in row), key=lambda cell: cell.last):
        if not columns or cell.first > columns[-1]:
            columns.append(cell.last)
    if not rows:
        return "\n".join(map(text_of, table))
    lines = []
    for row in rows:
        texts = {bisect.bisect_left(columns, cell.first): cell.text for cell in row}
        line = " | ".join(texts.get(column, "") for column in range(max(texts) + 1))
        lines.append(line.replace("\n", " ") if len(columns) > 1 else line)

    header = lines[: _header_height(rows, columns)]
    return "\n".join([*_outside_cells(table), *with_repeated_header(lines, header)])


def _header_height(rows: list[list[_Cell]], columns: list[int]) -> int:
    if len(columns) < 2:
        return 0
    # A statement's header leaves the column of labels empty.
    above_labels = next((n for n, row in enumerate(rows) if row[0].first <= columns[0]), 0)
    marked = next((n for n, row in enumerate(rows) if not all(cell.is_heading for cell in row)), 1)
    names_each_column = len(rows[0]) == len(columns) and not any(is_figure(c.text) for c in rows[0])
    return above_labels or marked or int(names_each_column or rows[0][0].is_heading)


def _outside_cells(element: Element) -> Iterator[str]:
    """A table's caption, and any stray text between its cells, which a browser shows above it."""
    yield element.text or ""
    for child in element:
        if local_name(child) not in _CELLS:
            has_cells = any(local_name(inner) in _CELLS for inner in child.iter())
            yield from _outside_cells(child) if has_cells else [line_of(child)]
        yield child.tail or ""


def _rows(table: Element) -> Iterator[list[_Cell]]:
    """Each row's cells that have text, with "$" and ")" joined to their figures.

    A cell that is merged downward counts in each of its rows, unless it is as long as a page's sidebar.
    """
    taken: dict[int, int] = {}  # the last row that a tall cell takes of a column
    tall: list[tuple[_Cell, int]] = []
    for number, row in enumerate(row for row in table.iter() if local_name(row) in _ROWS):
        tall = [(cell, last_row) for cell, last_row in tall if last_row >= number][:_MOST_MERGED_PER_ROW]
        from_above = [cell for cell, _ in tall]
        cells: list[_Cell] = []
        column = 0
        for element in (cell for cell in row.iter() if local_name(cell) in _CELLS):
            while taken.get(column, -1) >= number:
                column += 1
            first, column = column, column + _span(element, "colspan")
            if (last_row := number + _span(element, "rowspan") - 1) > number:
                taken.update(dict.fromkeys(range(first, column), last_row))
            if not (text := text_of(element)):
                continue
            if cells and _belong_together(cells[-1].text, text):
                cells[-1] = cells[-1]._replace(last=column - 1, text=cells[-1].text + text)
                continue
            is_heading = local_name(element) == "th" or local_name(row.getparent()) == "thead"
            cells.append(_Cell(first, column - 1, text, is_heading))
            if last_row > number and len(text) <= _LONGEST_MERGED_CHARS:
                tall.append((cells[-1], last_row))
        # In a malformed table, a wide cell may run over a tall one.
        free = [up for up in from_above if all(c.last < up.first or up.last < c.first for c in cells)]
        yield sorted([*cells, *free]) if cells else []


def _belong_together(left: str, right: str) -> bool:
    if right == "%" and re.fullmatch(r"\([\d.,]+\)|[—–]", left):
        return True
    return left in _CURRENCIES or (right in _CLOSERS and left[-1].isdigit())


def _span(cell: Element, attribute: str) -> int:
    value = cell.get(attribute, "").strip()
    span = max(int(value), 1) if re.fullmatch(r"[0-9]{1,5}", value) else 1
    return min(span, 1000) if attribute == "colspan" else span  # as browsers limit it
