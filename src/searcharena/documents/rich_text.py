"""RTF files, by striprtf. It knows no formatting, so what formatting means is first written into the text."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from searcharena.documents.file_text import FileText
from searcharena.documents.grids import grid_text
from searcharena.files.runs import needs_raised_mark, void_notes

_MARGINS = re.compile(r"\{(?:\\\*)?\\(?:footnote|(?:head|foot)er[lrf]?|shptxt)(?![a-z])")
_GROUND = re.compile(r"\\(?:(?:cb|highlight|(?:cl|ch|tr)?cbpat|(?:cl|ch)?shdng|shading)[1-9]|shp|background)")
_TOKEN = re.compile(r"(?s)\\(?P<word>[a-zA-Z]+)(?P<number>-?\d+)? ?|\\'[0-9a-fA-F]{2}|\\.|[{}]|[^\\{}]+")
_CHARACTERS = frozenset("u emdash endash bullet lquote rquote ldblquote rdblquote".split())
_NOT_BODY = frozenset("stylesheet fonttbl info pict fldinst xe tc listtable".split())
# Characters of no text, which striprtf passes on.
_END_OF_CELL, _AS_ABOVE = "\ue000", "\ue001"


class _Format(NamedTuple):
    struck: bool = False
    hidden: bool = False
    deleted: bool = False
    white: bool = False
    raised: bool = False
    is_body: bool = True


def read_rich_text(source: str) -> FileText:
    from striprtf.striprtf import rtf_to_text

    if not source.lstrip().startswith("{\\rtf"):
        raise ValueError("it is damaged, or not RTF")
    # striprtf passes over notes, headers and footers, unless they look like any other group.
    source = _MARGINS.sub(r"{\\par ", source)
    source = re.sub(r"\\par(?=[\s}]*\\cell(?![a-z]))", " ", source)  # keeps a table's row on one line
    formatting = _Formatting(_unseen_colours(source))
    text = rtf_to_text("".join(formatting.applied_to(source)), errors="replace")  # type: ignore[no-untyped-call]
    text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")  # RTF counts in UTF-16
    blocks = _blocks(text.replace("\u2011", "-"))
    return FileText("\n".join(filter(None, blocks)), notes=void_notes(formatting.void_count))


def _unseen_colours(source: str) -> set[str]:
    """The numbers that the file gives to white, unless something in it is shaded."""
    table = re.search(r"\\colortbl([^}]*)", source)
    colours = table[1].split(";") if table and not _GROUND.search(source) else ()
    return {str(n) for n, colour in enumerate(colours) if r"\red255\green255\blue255" in colour}


class _Formatting:
    def __init__(self, unseen_colours: set[str]) -> None:
        self._unseen_colours, self.void_count = unseen_colours, 0
        self._groups = [_Format()]
        self._was_void = self._was_raised = False
        self._merged: list[bool] = []
        """Whether each cell of the row is merged with the one above."""
        self._next_is_merged, self._column = False, 0

    def applied_to(self, source: str) -> Iterator[str]:
        for found in _TOKEN.finditer(source):
            token, word = found[0], found["word"]
            if token == "{":
                self._groups.append(self._groups[-1])
            elif token == "}":
                if len(self._groups) > 1:
                    self._groups.pop()
            elif token == "\\*" or word in _NOT_BODY:
                self._groups[-1] = self._groups[-1]._replace(is_body=False)
            elif word and word not in _CHARACTERS:
                token = self._control(word, found["number"]) or token
            elif token.strip("\n"):
                token = self._text(token)
            yield token

    def _control(self, word: str, number: str | None) -> str | None:
        """Follows a control word, and gives what takes its place, if anything does."""
        current, is_on = self._groups[-1], number != "0"
        if word in ("strike", "striked"):
            self._groups[-1] = current._replace(struck=is_on)
        elif word == "v":
            self._groups[-1] = current._replace(hidden=is_on)
        elif word == "cf":
            self._groups[-1] = current._replace(white=number in self._unseen_colours)
        elif word == "deleted":
            self._groups[-1] = current._replace(deleted=is_on)
        elif word in ("super", "sub", "nosupersub"):
            self._groups[-1] = current._replace(raised=word == "super" and is_on)
        elif word == "up":  # in half points. Lines are nudged by one or two
            self._groups[-1] = current._replace(raised=int(number or 6) > 3)
        elif word == "plain":
            self._groups[-1] = _Format(is_body=current.is_body)
        elif word == "trowd":
            self._merged = []
        elif word == "clvmrg":
            self._next_is_merged = True
        elif word == "cellx":
            self._merged.append(self._next_is_merged)
            self._next_is_merged = False
        elif word == "row":
            self._column = 0
        elif word == "cell":
            self._column += 1
            is_merged = self._column <= len(self._merged) and self._merged[self._column - 1]
            return "{}" + (_AS_ABOVE if is_merged else "") + _END_OF_CELL
        return None

    def _text(self, token: str) -> str:
        current = self._groups[-1]
        is_void = current.struck or current.hidden or (current.white and not token.isspace())
        if current.is_body and token.strip():
            self.void_count += is_void and not self._was_void
            self._was_void = is_void
        if is_void or current.deleted:
            return "{}"  # keeps the control word before it from running into the text after it
        starts_raised, self._was_raised = current.raised and not self._was_raised, current.raised
        return f"^{token}" if starts_raised and needs_raised_mark(token) else token


def _blocks(text: str) -> Iterator[str]:
    """Each paragraph, and each table."""
    table: list[list[str]] = []
    for line in text.split("\n"):
        *cells, rest = (" ".join(part.split()) for part in line.split(_END_OF_CELL))
        if cells:
            above = dict(enumerate(table[-1])) if table else {}
            table.append([above.get(at, "") if _AS_ABOVE in cell else cell for at, cell in enumerate(cells)])
        if rest:
            yield from (grid_text(table), rest)
            table = []
    yield grid_text(table)
