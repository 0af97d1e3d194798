"""Rows of cells as a table: a line for each row, with | between the cells."""

import itertools
import re
from collections.abc import Iterable, Sequence

from searcharena.documents.long_tables import with_repeated_header

_TOP_ROWS = 30
_FIGURE = re.compile(r"(?!(?:19|20)\d\d$)\W*\d[\d\W]*")
_DATE = re.compile(r"\d{1,4}[-/.]\d\d?[-/.]\d{1,4}|\d{1,4}[-/]\d{1,4}")


def grid_text(rows: Iterable[Sequence[str]]) -> str:
    """Empty rows and columns go, and the header is repeated down a long table."""
    grid = [row for row in rows if any(row)]
    if not grid:
        return ""
    used = sorted({column for row in grid for column, cell in enumerate(row) if cell})
    lines = []
    for row in grid:
        cells = [row[column] for column in itertools.takewhile(len(row).__gt__, used)]
        while not cells[-1]:
            cells.pop()
        lines.append(" ".join(" | ".join(cells).split()))
    header = _header_rows(grid[:_TOP_ROWS], used) if len(used) > 1 else range(0)
    table = with_repeated_header(lines[header.start :], lines[header.start : header.stop])
    return "\n".join([*lines[: header.start], *table])


def is_figure(cell: str) -> bool:
    """Whether it is a number, other than a year, which may head a column."""
    return bool(_FIGURE.fullmatch(cell))


def is_like_next_row(row: Sequence[str], below: Sequence[str]) -> bool:
    """Whether a first row has amounts just where the next has, and so is no header. Dates are no amounts."""
    own, others = (
        [is_figure(cell) and not _DATE.fullmatch(cell) for cell in cells] for cells in (row, below)
    )
    return any(own) and all(row) and own == others


def _header_rows(top: list[Sequence[str]], columns: list[int]) -> range:
    # A title above the header fills fewer cells than the rows do.
    filled = [sum(map(bool, row)) for row in top]
    first = next(at for at, count in enumerate(filled) if count >= min(max(filled), max(filled) // 2 + 1))
    below = top[first + 1] if first + 1 < len(top) else ()
    if is_like_next_row(top[first][columns[0] :], below[columns[0] :]):
        return range(0)
    # A header such as "2030" over "Q1" and "Q2" has gaps, which words in the next row fill.
    has_gaps = sum(map(bool, top[first][columns[0] + 1 :])) < sum(map(bool, below[columns[0] + 1 :]))
    has_figures_later = any(is_figure(cell) for row in top[first + 2 : first + 3] for cell in row)
    has_two_rows = has_gaps and has_figures_later and not any(map(is_figure, below))
    return range(first, first + (2 if has_two_rows else 1))
