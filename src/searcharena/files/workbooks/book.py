"""What every kind of workbook is read into, and the limits on its size.

A file of a few bytes can name a far cell, or repeat one text a million times. So each reader counts what a
sheet will take before anything is made of it.
"""

import bisect
import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from searcharena.files.runs import Look, Run, count_void, text_of_runs, void_notes
from searcharena.files.sheets import LINES_ABOVE_HEADER, Line
from searcharena.files.workbooks.number_formats import GENERAL, Value, as_shown

MAX_EMPTY_CELLS = 10_000_000
"""Between A1 and the last row and column, over all sheets. Each filled cell allows a few more."""
MAX_TEXT_CHARS = 200_000_000
MAX_TEXT_RATIO = 100

_EMPTY_CELLS_PER_FILLED = 5
_TEXT_ALWAYS_ALLOWED_CHARS = 5_000_000
_CHARS_PER_CELL = 10

Place = tuple[int, int]
"""A row and a column, from 0."""


class Style(NamedTuple):
    number_format: str = GENERAL
    look: Look = Look()


@dataclass
class Sheet:
    name: str
    is_hidden: bool = False
    cells: dict[int, dict[int, str]] = field(default_factory=dict)
    """The cells that have text, by row and then by column."""
    hidden_rows: set[int] = field(default_factory=set)
    hidden_columns: list[range] = field(default_factory=list)
    comments: dict[Place, str] = field(default_factory=dict)

    def columns(self) -> list[int]:
        """Those that have text."""
        return sorted({column for row in self.cells.values() for column in row})

    def lines(self) -> Iterator[Line]:
        """Each row that has text, with its cell in each of `columns`."""
        columns = self.columns()
        for number, row in sorted(self.cells.items()):
            yield Line(number + 1, [row.get(column, "") for column in columns])

    def top(self) -> list[list[str]]:
        """The cells of the first lines, among which its header is."""
        return [line.cells for line in itertools.islice(self.lines(), LINES_ABOVE_HEADER)]


class Workbook:
    def __init__(self, file_bytes: int) -> None:
        self.sheets: list[Sheet] = []
        self.uncomputed: list[str] = []
        """Where the formulas are that have no stored value."""
        self.void_count = 0
        self.unread: set[str] = set()
        """What it has besides cells, such as "charts"."""
        self._most_chars = min(_TEXT_ALWAYS_ALLOWED_CHARS + MAX_TEXT_RATIO * file_bytes, MAX_TEXT_CHARS)
        self._chars, self._copied_chars, self._spare_cells = 0, 0, MAX_EMPTY_CELLS

    def notes(self) -> tuple[str, ...]:
        """Sentences on what the cells lack."""
        notes = list(void_notes(self.void_count))
        if self.unread:
            notes.append(f"its {' and '.join(sorted(self.unread))} are not read")
        if count := len(self.uncomputed):
            formulas = "1 formula has" if count == 1 else f"{count:,} formulas have"
            advice = "Open it in a spreadsheet program, and save it"
            notes.insert(0, f"{formulas} no stored value, from {self.uncomputed[0]} on. {advice}")
        return tuple(notes)

    def count_text(self, chars: int, cells: int = 1) -> None:
        """Counts `cells` more cells of `chars` characters each."""
        self._chars += (chars + _CHARS_PER_CELL) * cells
        self._check_text(self._chars)

    def count_copy(self, chars: int) -> None:
        """Counts text that a library will copy into a cell, before `count_text` can see it."""
        self._copied_chars += chars
        self._check_text(self._copied_chars)

    def _check_text(self, chars: int) -> None:
        if chars > self._most_chars:
            raise ValueError(
                f"its cells hold over {self._most_chars / 1e6:,.0f} MB of text, "
                "which is the most for a file of its size"
            )

    def count_span(self, sheet: Sheet, last: Place, filled: int) -> None:
        """Counts a sheet that has `filled` cells, and reaches as far as the row and the column of `last`."""
        self._spare_cells -= (last[0] + 1) * (last[1] + 1) - filled * (1 + _EMPTY_CELLS_PER_FILLED)
        if self._spare_cells < 0:
            raise ValueError(
                f"its sheet {sheet.name} reaches {cell_name(last)}, which leaves over {MAX_EMPTY_CELLS:,} "
                "cells empty. Delete the stray cells"
            )

    def text_of(self, runs: Sequence[Run]) -> str:
        self.void_count += count_void(runs)
        return text_of_runs(runs).strip()

    def put(self, sheet: Sheet, place: Place, value: Value | list[Run], style: Style) -> None:
        """Fills a cell of an Excel file with its value as shown, or with text in several fonts."""
        if isinstance(value, list):
            text = self.text_of(value)
        elif style.look.is_void:
            text = self.text_of([Run(str(value), style.look)])
        else:
            text = as_shown(value, style.number_format)
            if not text and value and str(value).strip():  # the format ;;; hides it
                self.void_count += 1
        if text:
            self.count_text(len(text))
            sheet.cells.setdefault(place[0], {})[place[1]] = text

    def fill_merged(self, sheet: Sheet, merged: Sequence[tuple[Place, int]]) -> None:
        """A cell that is merged downward counts in each of its rows. Each is its place and its last row."""
        filled_rows = sorted(sheet.cells)
        for (top, column), bottom in merged:
            if text := sheet.cells.get(top, {}).get(column):
                below = range(bisect.bisect_right(filled_rows, top), bisect.bisect_right(filled_rows, bottom))
                self.count_text(len(text), len(below))
                for at in below:
                    sheet.cells[filled_rows[at]][column] = text


def cell_name(place: Place) -> str:
    """Such as B7."""
    row, column = place
    letters, rest = "", column + 1
    while rest:
        rest, letter = divmod(rest - 1, 26)
        letters = chr(ord("A") + letter) + letters
    return f"{letters}{row + 1}"


def split_by_font(text: str, fonts: Sequence[tuple[int, Look]]) -> list[tuple[str, Look | None]]:
    """Binary files say at which UTF-16 unit each font starts. Text before the first has the cell's."""
    units = text.encode("utf-16-le", "surrogatepass")
    starts: list[tuple[int, Look | None]] = [(0, None), *sorted(fonts)]
    ends = [*(start for start, _ in starts[1:]), len(units)]
    return [
        (units[2 * start : 2 * end].decode("utf-16-le", "replace"), look)
        for (start, look), end in zip(starts, ends, strict=True)
    ]
