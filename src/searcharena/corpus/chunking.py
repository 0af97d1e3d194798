"""Cuts a document into overlapping chunks that together cover every character."""

import bisect
import re
from collections.abc import Iterator, Sequence

from searcharena.core.task import Span
from searcharena.documents.document import Page
from searcharena.documents.long_tables import OPENING, PIECE_CHARS, last_mark

_LAST_SENTENCE_END = re.compile(r".*(?:[.!?][\"'”’)\]]?\s|\n|[。！？।])", re.DOTALL)
_LAST_SPACE = re.compile(r".*\s", re.DOTALL)
_SENTENCE_START = re.compile(r"(?:[.!?]\s|\n|[。！？।])\s*")
_WORD_START = re.compile(r"\s+")
_LAST_ROW_END = re.compile(r"(?s).*(?:\|[^\n|]*|[\d)%–—-] ?)\n")


def chunk_id(doc_id: str, part: int) -> str:
    return f"{doc_id}_chunk_{part}"


def split_chunk_id(name: str) -> tuple[str, int] | None:
    found = re.fullmatch(r"(.+)_chunk_([0-9]{1,9})", name, re.DOTALL)
    return (found[1], int(found[2])) if found else None


def chunk_spans(text: str, size: int, overlap: int) -> Iterator[Span]:
    """Spans of at most `size` characters. Each ends at a sentence in its second half, or else at a word.

    A table is cut only where its header is repeated.
    """
    start = end = 0
    while len(text) - start > size:
        limit = start + size
        mark = last_mark(text, end, limit)
        has_table = last_mark(text, start - 1, limit) is not None
        if mark is not None and mark + PIECE_CHARS > limit:
            yield start, mark
            # The sentence before a table often says what it shows.
            lead = min(overlap, size - PIECE_CHARS) if text.startswith(OPENING, mark) else 0
            start, end = _resume(text, max(mark - lead, start + 1), mark, after_rows=True), mark
            continue
        cut = _LAST_SENTENCE_END.match(text, max(end, start + size // 2), limit)
        cut = cut or _LAST_SPACE.match(text, end, limit)
        if not cut and start < end and _LAST_SPACE.match(text, end, end + size):
            start = end  # the next word fits only without the overlap
            continue
        end = cut.end() if cut else limit
        yield start, end
        start = _resume(text, max(end - overlap, start + 1), end, after_rows=has_table)
    if start == 0 or text[end:].strip():
        yield start, len(text)


def _resume(text: str, back: int, end: int, after_rows: bool) -> int:
    """The first start of a sentence, or else of a word, from `back` on. Rows stay with their header."""
    if after_rows and (row := _LAST_ROW_END.match(text, back - 1, end)):
        back = row.end()
    if after_rows and back >= end:
        return end
    found = _SENTENCE_START.search(text, back - 1, end - 1) or _WORD_START.search(text, back - 1, end)
    return found.end() if found else back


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
