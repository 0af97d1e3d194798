"""Cuts a document into overlapping chunks that together cover every character."""

import bisect
import re
from collections.abc import Iterator, Sequence

from searcharena.core.task import Span
from searcharena.documents.document import Page
from searcharena.documents.long_tables import HEADER_MARK

_LAST_SENTENCE_END = re.compile(r".*(?:[.!?][\"'”’)\]]?\s|\n|[。！？।])", re.DOTALL)
_LAST_SPACE = re.compile(r".*\s", re.DOTALL)
_SENTENCE_START = re.compile(r"(?:[.!?]\s|\n|[。！？।])\s*")
_WORD_START = re.compile(r"\s+")
_REPEATED_HEADER = re.compile(f"(?m)(?:^{re.escape(HEADER_MARK)}.*\n)+")


def chunk_id(doc_id: str, part: int) -> str:
    return f"{doc_id}_chunk_{part}"


def split_chunk_id(name: str) -> tuple[str, int] | None:
    found = re.fullmatch(r"(.+)_chunk_([0-9]{1,9})", name, re.DOTALL)
    return (found[1], int(found[2])) if found else None


def chunk_spans(text: str, size: int, overlap: int) -> Iterator[Span]:
    """Spans of at most `size` characters. Each ends at a sentence in its second half, or else at a word.

    In a long table, each starts at a repeat of the header.
    """
    start = end = 0
    while len(text) - start > size:
        limit = start + size
        if header := _last_repeated_header(text, end, limit):
            # A chunk that began among the rows ends with the header, which the next one begins with.
            shares = overlap > 0 and not text.startswith(HEADER_MARK, start)
            end = header.end() if shares else header.start()
            yield start, end
            start = header.start()
            continue
        cut = _LAST_SENTENCE_END.match(text, max(end, start + size // 2), limit)
        cut = cut or _LAST_SPACE.match(text, end, limit)
        if not cut and start < end and _LAST_SPACE.match(text, end, end + size):
            start = end  # the next word fits only without the overlap
            continue
        end = cut.end() if cut else limit
        yield start, end
        back = max(end - overlap, start + 1)
        resume = _SENTENCE_START.search(text, back - 1, end - 1) or _WORD_START.search(text, back - 1, end)
        start = resume.end() if resume else back
    if start == 0 or text[end:].strip():
        yield start, len(text)


def _last_repeated_header(text: str, after: int, limit: int) -> re.Match[str] | None:
    """The last one that starts past `after`, and ends by `limit`."""
    first = text.find(HEADER_MARK, after, limit)
    headers = [] if first < 0 else list(_REPEATED_HEADER.finditer(text, first, limit))
    whole = [h for h in headers if h.start() > after and not text.startswith(HEADER_MARK, h.end())]
    return whole[-1] if whole else None


def page_label(text: str, pages: Sequence[Page], start: int, end: int) -> str:
    """The pages on which `text` has words between `start` and `end`: "page 3", "pages 3-4", "sheet Q1"."""
    if not pages:
        return ""
    piece = text[start:end]
    first_char, last_char = end - len(piece.lstrip()), start + len(piece.rstrip()) - 1
    first, last = (
        pages[max(bisect.bisect_right(pages, at, key=lambda page: page.start) - 1, 0)].label
        for at in (first_char, last_char)
    )
    if first == last or not piece.strip():
        return first
    kind, _, low = first.partition(" ")
    high = last.removeprefix(f"{kind} ")
    return f"{kind}s {low}-{high}" if low.isdigit() and high.isdigit() else f"{first} to {last}"
