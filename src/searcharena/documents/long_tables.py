"""A long table's header is repeated down it, since a row of figures says nothing in a chunk that lacks it."""

import re
from collections.abc import Sequence

HEADER_MARK = "[table header] "
"""Opens each repeated line. The chunker starts a chunk there, and a quote may skip it."""

REPEAT_EVERY_CHARS = 900
_LONGEST_HEADER_CHARS = REPEAT_EVERY_CHARS // 2
_REPEATED = re.compile(f"(?m)^{re.escape(HEADER_MARK)}.*")


def with_repeated_header(lines: Sequence[str], header: Sequence[str]) -> list[str]:
    """`lines` are the whole table, its header first."""
    repeated = [HEADER_MARK + line for line in header]
    header_chars = sum(len(line) + 1 for line in repeated)
    if not header or header_chars > _LONGEST_HEADER_CHARS:
        return list(lines)
    out, chars = list[str](), 0
    for number, line in enumerate(lines):
        if chars + len(line) > REPEAT_EVERY_CHARS and number > len(header):
            out += repeated
            chars = header_chars
        out.append(line)
        chars += len(line) + 1
    return out


def without_repeated_headers(text: str) -> str:
    """With spaces in their place, so that every offset stays."""
    return _REPEATED.sub(lambda line: " " * len(line[0]), text)
