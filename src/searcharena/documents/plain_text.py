"""Text and Markdown files."""

import re

from searcharena.documents import filings
from searcharena.documents.file_text import FileText
from searcharena.documents.long_tables import with_repeated_header

_HEADING = re.compile(
    r"""\A\s*---\n(?:(?!---).*\n)*?title: *["']?(.+?)["']? *$|\A\s*(?:---\n(?:.*\n)*?---\n\s*)?#+ +(.+)""",
    re.MULTILINE,
)
# A line with bars, a line of dashes and bars, and the lines with bars that follow.
_TABLE = re.compile(r"(?m)^(?=.*\|).*\n(?=.*\|)(?=.*-)[ \t|:+-]+(?:\n(?=.*\|).*)+")


def read_text(text: str) -> FileText:
    if filings.is_submission(text):
        return filings.read_submission(text)
    return FileText(with_table_headers(text), heading_of(text))


def heading_of(text: str) -> str:
    found = _HEADING.match(text[:5000])
    return (found[1] or found[2]).strip() if found else ""


def with_table_headers(markdown: str) -> str:
    def repeat(table: re.Match[str]) -> str:
        lines = table[0].split("\n")
        return "\n".join(with_repeated_header(lines, [" ".join(lines[0].split())]))

    return _TABLE.sub(repeat, markdown) if "|" in markdown else markdown
