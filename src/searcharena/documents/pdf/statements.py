"""Finds the tables of figures among a PDF's lines, which nothing marks as tables, to repeat their headers."""

import re
from collections.abc import Iterator

from searcharena.documents.grids import is_figure
from searcharena.documents.long_tables import REPEAT, with_repeated_header

_MOST_LABEL_LINES = 4
"""Between two rows of one table, such as a subheading and a label that wraps."""
_LONGEST_HEADER_CHARS = 300
_SHORTEST_SENTENCE_CHARS = 50
_NO_FIGURE = ("-", "–", "—", "N/A", "n/a", "NM")
_UNITS = ("$", "€", "£", "¥", "%", ")")
_YEAR = re.compile(r"\b(?:FY ?)?(?:19|20)\d\d\b")
_HEADS_COLUMNS = re.compile(r"(?i)(?:\b(?:19|20)\d\d|\btotal)$|\bin (?:thousands|millions|billions)\b")


def with_statement_headers(pages: list[str]) -> list[str]:
    texts = []
    open_header, open_width = "", 0  # of a table that ran to the foot of the page before
    for page in pages:
        lines = page.split("\n")
        widths = list(map(_count_figures, lines))
        carried, open_header = open_header, ""
        out, done = list[str](), 0
        for rows in _tables(lines, widths):
            start, header = _header(lines, done, rows.start)
            goes_on = carried and rows.start <= 1 and widths[rows.start] == open_width
            if goes_on and not _YEAR.search(header):
                start, header = rows.start, carried
                table = [REPEAT + header, *lines[start : rows.stop]]
            else:
                table = lines[start : rows.stop]
            out += [*lines[done:start], *with_repeated_header(table, [header] if header else [])]
            done = rows.stop
            if len(lines) - rows.stop <= 1:
                open_header, open_width = header, widths[rows.stop - 1]
        texts.append("\n".join([*out, *lines[done:]]))
    return texts


def _count_figures(line: str) -> int:
    """How many the line ends in."""
    count = 0
    for word in reversed(line.split()):
        if word in _NO_FIGURE or (word[-1] not in ",.;:" and is_figure(word.partition("^")[0])):
            count += 1
        elif word not in _UNITS:
            break
    return count


def _tables(lines: list[str], widths: list[int]) -> Iterator[range]:
    """Each from its first row to its last. A row starts a table if it has two figures."""
    first = last = None
    for number, width in enumerate(widths):
        if first is not None and last is not None and not width:
            line = lines[number].strip()
            if number - last > _MOST_LABEL_LINES or _is_sentence(line) or _HEADS_COLUMNS.search(line):
                yield range(first, last + 1)
                first = last = None
        elif width >= 2 or (width and first is not None):
            first, last = number if first is None else first, number if width >= 2 else last
    if first is not None and last is not None:
        yield range(first, last + 1)


def _header(lines: list[str], earliest: int, first_row: int) -> tuple[int, str]:
    """The lines above a table that give its title, units and periods: where they start, and their text."""
    start, chars = first_row, 0
    while start > earliest and not _is_sentence(line := lines[start - 1].strip()):
        chars += len(line) + 1
        if chars > _LONGEST_HEADER_CHARS or line.lower() == "table of contents":
            break
        start -= 1
    above = [line.strip() for line in lines[start:first_row]]
    # A subheading under the periods, such as "Assets", is true of the first rows only.
    # More such lines are the names of columns, each wrapped in its narrow cell.
    has_periods = any(map(_YEAR.search, above)) and any(map(_names_columns, above[-_MOST_LABEL_LINES:]))
    while above and (above[-1].endswith(":") or (has_periods and not _names_columns(above[-1]))):
        above.pop()
    return start, " ".join(" ".join(above).split())


def _names_columns(line: str) -> bool:
    words = line.split()
    return bool(_YEAR.search(line) or _HEADS_COLUMNS.search(line)) or len(set(words)) < len(words) * 3 / 4


def _is_sentence(line: str) -> bool:
    is_long = len(line) >= _SHORTEST_SENTENCE_CHARS
    return (line.endswith(".") and (is_long or line.split()[-1].islower())) or (
        line.endswith(":") and bool(re.search(r"follow|below", line))
    )
