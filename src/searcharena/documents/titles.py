"""A document's title, where its source doesn't simply give one."""

import re
from pathlib import PurePosixPath

from searcharena.documents import filings

_LONGEST_TITLE = 200
_MACHINE_MADE = re.compile(
    r"(?i)\s*$|microsoft (word|powerpoint) - |(untitled( document)?|document ?\d*|powerpoint presentation)$"
)


def title_of(contents: str) -> str:
    """FlashRAG and Search-R1 put a passage's title on its first line, most often in double quotes.

    It is empty if that line is all there is, or is a part of the prose.
    """
    line, _, rest = contents.partition("\n")
    return title_in(line) if rest.strip() else ""


def title_in(line: str) -> str:
    line = " ".join(line.split())
    if len(line) > _LONGEST_TITLE:
        return ""
    if len(line) > 1 and line[0] == line[-1] == '"':
        return line[1:-1].replace('""', '"').strip()
    is_sentence = line.endswith((".", ",", ":", ";")) and len(line.split()) > 5
    return "" if is_sentence else line


def file_title(stated: str, path: str, text: str) -> str:
    """The title of a file's document: the one that it states, a filing's company, or else its name."""
    if not _MACHINE_MADE.match(stated) and not filings.has_accession_number(stated):
        return stated
    if filings.has_cover(text) and (company := filings.title_of(text)):
        return company
    name = PurePosixPath(path.removesuffix(".gz")).stem
    if not filings.has_accession_number(name):
        return name
    lines = (line.strip() for line in text[:2000].split("\n") if not filings.has_accession_number(line))
    return next((line[:_LONGEST_TITLE] for line in lines if any(map(str.isalpha, line))), "SEC filing")
