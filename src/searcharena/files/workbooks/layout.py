"""What calamine doesn't tell of a sheet of an .xlsx or .xlsb file."""

from dataclasses import dataclass, field
from typing import NamedTuple

from searcharena.files.runs import Look, Run
from searcharena.files.workbooks.book import Place, Sheet, Style, Workbook


class SharedText(NamedTuple):
    """A text that a file stores once for all the cells that have it."""

    length: int
    runs: tuple[tuple[str, Look | None], ...] = ()
    """Its pieces, if it is in several fonts. One with no look of its own has the cell's."""


@dataclass
class Layout:
    sheet: Sheet
    """With its hidden rows and columns and its comments, and as yet no cells."""
    styles: dict[int, dict[int, Style]] = field(default_factory=dict)
    """Of each cell that has a value, by row and then by column."""
    runs: dict[Place, list[Run]] = field(default_factory=dict)
    """Of each cell whose text is in several fonts."""
    uncomputed: set[Place] = field(default_factory=set)

    def add(self, book: Workbook, place: Place, style: Style, text: SharedText | None) -> None:
        self.styles.setdefault(place[0], {})[place[1]] = style
        if text:
            book.count_copy(text.length + len(text.runs))  # calamine copies the text into each cell
            if text.runs:
                self.runs[place] = [Run(piece, look or style.look) for piece, look in text.runs]

    def span(self) -> tuple[Place, int]:
        """The last row and the last column that have a value, and how many cells have one."""
        last = max(self.styles, default=0), max(map(max, self.styles.values()), default=0)
        return last, sum(map(len, self.styles.values()))
