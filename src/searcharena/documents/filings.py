"""SEC filings. They are kept whole, since a main-text extractor takes their tables for page furniture."""

import re

from searcharena.documents.file_text import FileText
from searcharena.documents.long_tables import without_repeated_headers
from searcharena.documents.markup import line_of, mark_raised, parse_html, text_of
from searcharena.documents.web_styles import apply_styles
from searcharena.files.packed import Element
from searcharena.files.runs import void_notes

_COVER_CHARS = 5000
_COVER = re.compile(r"(?i)securities\s+and\s+exchange\s+commission\s+washington,?\s+d\.?\s?c\.?,?\s+20549")
_COMPANY = re.compile(r"(?im)^\s*(\w[^\n]*?)[\s_=-]*\(exact\s+name\s+of\s+(?:the\s+)?registrant")
_ACCESSION_NUMBER = re.compile(r"(?<!\d)\d{10}-?\d\d-?\d{6}(?!\d)")
_FORM = re.compile(r"(?im)^ *form\s+(\w{1,3}-\S+)")
_PERIOD = re.compile(r"(?i)(?:year|period)\s+ended:?\s+(\w+\s+\d+\s*,\s*\d{4})")
_PART = re.compile(r"(?s)<DOCUMENT>\s*<TYPE>([^\n]*).*?<TEXT>(.*?)</TEXT>")
_NOT_PROSE = re.compile(r"GRAPHIC|ZIP|EXCEL|JSON|XML|PDF|EX-10[014]\b")


def is_filing(root: Element, text: str) -> bool:
    return "inlineXBRL" in root.get("xmlns:ix", "") or has_cover(text)


def has_cover(text: str) -> bool:
    return bool(_COVER.search(text[:_COVER_CHARS]))


def title_of(text: str, root: Element | None = None) -> str:
    """The company, the form and its period, from XBRL tags or the cover page. Empty without the company."""
    words = []
    for tag, pattern in (
        ("EntityRegistrantName", _COMPANY),
        ("DocumentType", _FORM),
        ("DocumentPeriodEndDate", _PERIOD),
    ):
        tagged = "" if root is None else line_of(root.find(f".//*[@name='dei:{tag}']"))
        found = pattern.search(without_repeated_headers(text[:_COVER_CHARS]))
        words.append(tagged or (found[1] if found else ""))
    return " ".join(" ".join(words).split()) if words[0] else ""


def has_accession_number(title: str) -> bool:
    """EDGAR's number for a filing, such as 0001065280-18-000069, which says nothing to a reader."""
    return bool(_ACCESSION_NUMBER.search(title))


def without_page_breaks(text: str) -> str:
    """Less the page numbers and links back to the contents, which fall in the middle of sentences."""
    lines, page = [], 0
    for line in text.split("\n"):
        if re.fullmatch("[0-9]{1,3}", line) and page < int(line) <= page + 3:
            page = int(line)
        elif line.lower() != "table of contents":
            lines.append(line)
    return "\n".join(lines)


def is_submission(text: str) -> bool:
    """Whether this is EDGAR's "complete submission text file", which wraps a filing and its exhibits."""
    return bool(re.search(r"(?m)^<SEC-(DOCUMENT|HEADER)>", text[:1000]))


def read_submission(text: str) -> FileText:
    parts, void_count = [], 0
    for body in (body for kind, body in _PART.findall(text) if not _NOT_PROSE.match(kind)):
        if html := re.search(r"(?i)<html", body):
            root = parse_html(body[html.start() :])
            void_count += apply_styles(root)
            mark_raised(root)
            body = text_of(root)
        parts.append(without_page_breaks(body.strip()))
    fields = ("COMPANY CONFORMED NAME", "CONFORMED SUBMISSION TYPE", "CONFORMED PERIOD OF REPORT")
    header = [
        found[1].strip() for field in fields if (found := re.search(f"{field}:(.+)", text[:_COVER_CHARS]))
    ]
    title = re.sub(r"(\d{4})(\d\d)(\d\d)$", r"\1-\2-\3", " ".join(header))
    return FileText("\n\n".join(parts), title, notes=void_notes(void_count))
