"""The cells of CSV and Excel files as people save them, and where their header is."""

import csv
import datetime
import itertools
import logging
import re
from collections import deque
from collections.abc import Collection, Iterable, Iterator
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from searcharena.core.errors import UsageError
from searcharena.files.percentages import Percentages

EXCEL_SUFFIXES = (".xlsx", ".xlsm", ".xls", ".ods")

_LINES_ABOVE_HEADER = 20
_SEPARATORS = "|\t;,"
_SHARE = re.compile(r"-?0\.\d+")
_FORCED_TEXT = re.compile(r'="([^"]*)"')
"""How exports keep Excel from turning 007 into 7."""

log = logging.getLogger(__name__)


class Line(NamedTuple):
    cells: list[str]
    where: str


class NoHeader(UsageError):
    def __init__(self, path: Path, columns: Collection[str], found: list[str]) -> None:
        self.found = [cell.strip()[:40] for cell in found if cell.strip()]
        """The cells of the line that is most like a header."""
        super().__init__(
            f"{path}: found no header line with one of the columns {', '.join(columns)}. "
            f"Its columns seem to be {self.found[:12]}."
        )


@lru_cache(4096)
def column_key(name: str) -> str:
    """A column's name less what people vary: "Source file(s):" and "sourceFile" are both "sourcefile"."""
    plain = re.sub(r"\((s|optional|required)\)", "", name.strip().lower())
    return re.sub(r"\W|(?<!^)_", "", plain) or plain


def csv_lines(text: Iterable[str], path: Path, columns: Collection[str]) -> Iterator[Line]:
    """The header, which is the line with most of `columns`, and all that follows it."""
    csv.field_size_limit(2**31 - 1)
    lines = iter(text)
    top = list(itertools.islice(lines, _LINES_ABOVE_HEADER))
    readings = [(number, separator) for number in range(len(top)) for separator in _SEPARATORS]
    split = [next(csv.reader([top[n]], delimiter=s, skipinitialspace=True), []) for n, s in readings]
    chosen = _header_among(split, path, columns)
    above, separator = readings[chosen]
    rest = _Lines(itertools.chain(top[above:], lines), above)
    reader = csv.reader(rest, delimiter=separator, skipinitialspace=True, strict=True)
    while rest.peek() is not None:
        where = f"{path}, line {rest.number + 1}"
        try:
            is_literal = separator == "\t" and _quotes_are_text(rest, len(split[chosen]))
            cells = next(rest).split("\t") if is_literal else next(reader)
        except csv.Error as error:
            raise UsageError(f"{where}: {error}") from None
        yield Line([_unforced(cell.strip()) for cell in cells], where)


def excel_sheets(path: Path, columns: Collection[str]) -> dict[str, list[Line]]:
    """Each sheet's header and all that follows it. A sheet with no header has no lines."""
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        with CalamineWorkbook.from_path(path) as book:
            percentages = Percentages(path.read_bytes())
            grids = {name: _grid(book.get_sheet_by_name(name), percentages) for name in book.sheet_names}
    except CalamineError as error:
        raise UsageError(f"{path} is not a readable spreadsheet: {error}") from None
    tops = {name: grid[:_LINES_ABOVE_HEADER] for name, grid in grids.items()}
    _header_among([cells for top in tops.values() for cells in top], path, columns)
    most = max(_known(cells, columns) for top in tops.values() for cells in top)
    sheets: dict[str, list[Line]] = {name: [] for name in grids}
    for name, grid in grids.items():
        # A sheet of notes may have one cell that says "Question".
        if any(_known(cells, columns) >= min(most, 2) for cells in tops[name]):
            above = _header_among(tops[name], path, columns)
            numbered = enumerate(grid[above:], above + 1)
            sheets[name] = [Line(cells, f"{path}, sheet {name}, row {n}") for n, cells in numbered]
            if not percentages.known:
                _warn_of_percentages(sheets[name], columns)
    return sheets


def _warn_of_percentages(lines: list[Line], columns: Collection[str]) -> None:
    read = [number for number, name in enumerate(lines[0].cells) if _known([name], columns)]
    shares = [(line.where, line.cells[n]) for line in lines for n in read if _SHARE.fullmatch(line.cells[n])]
    if shares:
        log.warning(
            "%s holds %s. If the sheet shows that as a percentage, save it as CSV, which keeps the sign.",
            *shares[0],
        )


def _known(cells: list[str], columns: Collection[str]) -> int:
    return len(set(map(column_key, columns)).intersection(map(column_key, filter(_is_short, cells))))


def _is_short(cell: str) -> bool:
    return len(cell) < 100


def _header_among(lines: list[list[str]], path: Path, columns: Collection[str]) -> int:
    """The first line with most of `columns`. A whole line that spells one, as "doc;id" does, comes last."""
    ranks = [(_known(cells, columns), len(cells) > 1) for cells in lines]
    if not any(known for known, _ in ranks):
        raise NoHeader(path, columns, max(lines[:12], key=lambda cells: sum(map(bool, cells)), default=[]))
    return ranks.index(max(ranks))


class _Lines:
    """Counts lines, and shows the coming ones."""

    def __init__(self, lines: Iterator[str], number: int) -> None:
        self._lines, self._ahead, self.number = lines, deque[str](), number

    def __iter__(self) -> "_Lines":
        return self

    def __next__(self) -> str:
        self.number += 1
        return self._ahead.popleft() if self._ahead else next(self._lines)

    def peek(self, skip: int = 0) -> str | None:
        self._ahead.extend(itertools.islice(self._lines, max(skip + 1 - len(self._ahead), 0)))
        return self._ahead[skip] if skip < len(self._ahead) else None


def _quotes_are_text(lines: _Lines, width: int) -> bool:
    """Some programs quote a tab-separated cell as in CSV. Others write each line as it is, quotes and all."""
    line = lines.peek() or ""
    if '"' not in line or line.count("\t") != width - 1:
        return False
    try:
        next(csv.reader([line], delimiter="\t", skipinitialspace=True, strict=True))
    except csv.Error as error:
        is_open = "end of data" in str(error)
        following = lines.peek(1)
        return not is_open or following is None or following.count("\t") == width - 1
    return False


def _unforced(cell: str) -> str:
    return forced[1] if cell.startswith("=") and (forced := _FORCED_TEXT.fullmatch(cell)) else cell


def _grid(sheet: Any, percentages: Percentages) -> list[list[str]]:
    """A cell that is merged downward counts in each of its rows."""
    values = sheet.to_python(skip_empty_area=False)
    percentages.show(sheet.name, values)
    grid = [[_as_text(value) for value in row] for row in values]
    for (top, column), (bottom, _) in sheet.merged_cell_ranges or ():
        for row in grid[top + 1 : bottom + 1]:
            if column < len(row):
                row[column] = grid[top][column]
    return grid


def _as_text(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.15g}"  # the digits that Excel keeps
    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        return value.date().isoformat()
    if isinstance(value, datetime.time) and not value.second:
        return value.isoformat("minutes")
    return str(value).strip()
