"""A row of figures says nothing without its header. So a table is marked where it may be cut."""

import re
from collections.abc import Sequence

TABLE_MARK = "[table"
"""Opens each line that is added to a table. A quote may skip such lines."""
OPENING = "[table]"
REPEAT = "[table header] "

PIECE_CHARS = 900
"""From one mark to the next, or to the table's end."""
_UNMARKED_CHARS = 200
"""A table so small lies whole in one of two overlapping chunks."""
_LONGEST_HEADER_CHARS = PIECE_CHARS // 2
_MARK = re.compile(rf"(?m)^{re.escape(OPENING)}$|^{re.escape(REPEAT)}.*(?:\n{re.escape(REPEAT)}.*)*")


def with_repeated_header(lines: Sequence[str], header: Sequence[str]) -> list[str]:
    """`lines` are the whole table, its header first."""
    repeated = [REPEAT + line for line in header]
    header_chars = sum(len(line) + 1 for line in repeated)
    if not header or sum(len(line) + 1 for line in lines) <= _UNMARKED_CHARS:
        return list(lines)
    out, chars = [] if lines[0] == repeated[0] else [OPENING], len(OPENING) + 1
    for number, line in enumerate(lines):
        if (
            chars + len(line) >= PIECE_CHARS
            and number > len(header)
            and header_chars <= _LONGEST_HEADER_CHARS
        ):
            out += repeated
            chars = header_chars
        out.append(line)
        chars += len(line) + 1
    return out


def last_mark(text: str, after: int, limit: int) -> int | None:
    """Where the last piece of a table starts that does so past `after`, and by `limit`."""
    first = text.find(TABLE_MARK, max(after, 0), limit + len(TABLE_MARK))
    marks = () if first < 0 else _MARK.finditer(text, first, limit + len(REPEAT))
    return max((mark.start() for mark in marks if after < mark.start() <= limit), default=None)


def without_repeated_headers(text: str) -> str:
    """With spaces in place of the added lines, so that every offset stays."""
    return _MARK.sub(lambda mark: " " * len(mark[0]), text)
