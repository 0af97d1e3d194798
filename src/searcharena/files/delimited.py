"""The one reader of CSV files, with any of the separators that spreadsheets save."""

import csv
import itertools
import re
from collections import Counter, deque
from collections.abc import Collection, Iterable, Iterator

from searcharena.files.sheets import LINES_ABOVE_HEADER, Line, count_known, find_header

_SEPARATORS = "\t;,|"
_NAMED_SEPARATOR = re.compile(r'"?sep=(.)"?\s*')
"""A first line that tells Excel the separator."""
_CODE_FENCE = re.compile(r"```\w*\s*")
"""Stands round a table that was copied from a chat."""
_FORCED_TEXT = re.compile(r'="([^"]*)"')
"""How exports keep Excel from turning 007 into 7."""


class CsvFile:
    """Its separator is the one that gives most of `columns`, or else the most lines of one width."""

    def __init__(self, text: Iterable[str], columns: Collection[str] = ()) -> None:
        csv.field_size_limit(2**31 - 1)
        self._rest = iter(text)
        self._top = list(itertools.islice(self._rest, LINES_ABOVE_HEADER))
        named = _NAMED_SEPARATOR.fullmatch(self._top[0]) if self._top else None
        self._first = 1 if named else 0

        def merit(separator: str) -> tuple[int, int]:
            known = max((count_known(cells, columns) for cells in self._split(separator)), default=0)
            records = csv.reader(self._top, delimiter=separator, skipinitialspace=True)
            widths = Counter(len(cells) for cells in records if len(cells) > 1)
            return known, max(widths.values(), default=0)

        self._separator = named[1] if named else max(_SEPARATORS, key=merit)
        self.top = self._split(self._separator)
        """The cells of the first lines."""
        self.header = find_header(self.top, columns)
        """Which of those has most of `columns`, if any has one."""

    def rows(self) -> Iterator[Line]:
        """The header and all that follows it. Raises csv.Error for quotes that don't pair."""
        assert self.header is not None
        return self._lines(self.header, len(self.top[self.header]), is_strict=True)

    def table(self) -> Iterator[list[str]]:
        """Every line, however it is quoted."""
        widths = Counter(map(len, filter(None, self.top))).most_common(1)
        lines = self._lines(self._first, widths[0][0] if widths else 0, is_strict=False)
        return (line.cells for line in lines)

    def _split(self, separator: str) -> list[list[str]]:
        return [
            next(csv.reader([line], delimiter=separator, skipinitialspace=True), []) for line in self._top
        ]

    def _lines(self, start: int, width: int, is_strict: bool) -> Iterator[Line]:
        rest = _Lookahead(itertools.chain(self._top[start:], self._rest), start)
        reader = csv.reader(rest, delimiter=self._separator, skipinitialspace=True, strict=is_strict)
        while rest.peek() is not None:
            number = rest.number + 1
            try:
                is_literal = self._separator == "\t" and _quotes_are_text(rest, width)
                cells = next(rest).split("\t") if is_literal else next(reader)
            except csv.Error as error:
                raise csv.Error(f"line {number}: {error}") from None
            if not (len(cells) == 1 and _CODE_FENCE.fullmatch(cells[0])):
                yield Line(number, [_unforced(cell.replace("\0", "").strip()) for cell in cells])


class _Lookahead:
    """Counts lines, and shows the coming ones."""

    def __init__(self, lines: Iterator[str], number: int) -> None:
        self._lines, self._ahead, self.number = lines, deque[str](), number

    def __iter__(self) -> "_Lookahead":
        return self

    def __next__(self) -> str:
        self.number += 1
        return self._ahead.popleft() if self._ahead else next(self._lines)

    def peek(self, skip: int = 0) -> str | None:
        self._ahead.extend(itertools.islice(self._lines, max(skip + 1 - len(self._ahead), 0)))
        return self._ahead[skip] if skip < len(self._ahead) else None


def _quotes_are_text(lines: _Lookahead, width: int) -> bool:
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
