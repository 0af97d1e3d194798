"""Excel stores a typed 15% as 0.15 and a format. calamine gives only the value, so openpyxl is asked too."""

import io
import re
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from decimal import ROUND_HALF_UP, Decimal, localcontext
from typing import Any

Grid = list[list[Any]]

_MAY_HOLD_ONE = re.compile(rb"""%|numFmtId=["'](?:9|10)["']""")
_LITERAL = re.compile(r'"[^"]*"|[\\_*].|\[[^\]]*\]')
_DECIMALS = re.compile(r"\.([0#?]+)")


class Percentages:
    def __init__(self, workbook: bytes) -> None:
        self._book = None
        self.known = True
        """False for .xls and .ods files, and for those that openpyxl refuses. Those keep their values."""
        with self._reading(), zipfile.ZipFile(io.BytesIO(workbook)) as archive:
            if _MAY_HOLD_ONE.search(archive.read("xl/styles.xml")):  # openpyxl is ten times slower
                import openpyxl

                self._book = openpyxl.load_workbook(io.BytesIO(workbook), read_only=True, keep_links=False)

    def show(self, sheet: str, grid: Grid, top: int = 0, left: int = 0) -> None:
        """Writes each percentage into `grid`, which starts `top` rows down and `left` columns across."""
        if not (self._book and grid):
            return
        with self._reading():
            rows = self._book[sheet].iter_rows(top + 1, top + len(grid), left + 1, left + len(grid[0]))
            for values, cells in zip(grid, rows, strict=False):
                for column, value in enumerate(values):
                    if type(value) in (int, float):
                        values[column] = _as_shown(value, cells[column].number_format or "")

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            with warnings.catch_warnings(action="ignore"):  # of features that openpyxl would drop on saving
                yield
        except Exception:  # its errors share no class
            self.known = False


def _as_shown(value: float, number_format: str) -> float | str:
    digits = _LITERAL.sub("", number_format).split(";")[0]
    if "%" not in digits:
        return value
    decimals = len(found[1]) if (found := _DECIMALS.search(digits)) else 0
    with localcontext(rounding=ROUND_HALF_UP):
        return format(Decimal(f"{value:.15g}"), f".{decimals}%")
