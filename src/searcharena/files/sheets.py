"""The header of a sheet as people type it: in any spelling, and perhaps under a title."""

import re
from collections.abc import Collection, Sequence
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from searcharena.core.errors import UsageError

CSV_SUFFIXES = (".csv", ".tsv")
EXCEL_SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xltx", ".xls", ".ods")
LINES_ABOVE_HEADER = 20

_LONGEST_NAME = 100


class Line(NamedTuple):
    number: int
    """Of the line in a CSV file, or of the row in a sheet, from 1."""
    cells: list[str]


class NoHeader(UsageError):
    def __init__(self, path: Path, columns: Collection[str], top: Sequence[Sequence[str]]) -> None:
        fullest: Sequence[str] = max(top[:12], key=lambda cells: sum(map(bool, cells)), default=[])
        self.found = [cell.strip()[:40] for cell in fullest if cell.strip()]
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


def count_known(cells: Sequence[str], columns: Collection[str]) -> int:
    names = (column_key(cell) for cell in cells if len(cell) < _LONGEST_NAME)
    return len(set(map(column_key, columns)).intersection(names))


def find_header(lines: Sequence[Sequence[str]], columns: Collection[str]) -> int | None:
    """The first line with most of `columns`. A title that is only one of them comes last."""
    ranks = [(count_known(cells, columns), sum(map(bool, cells)) > 1) for cells in lines]
    return ranks.index(max(ranks)) if any(known for known, _ in ranks) else None
