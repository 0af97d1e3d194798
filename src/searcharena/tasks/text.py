"""Finding phrases and quotes in documents."""

import re
import unicodedata

from searcharena.task import Span

_PLAIN_MARKS = str.maketrans("‘’‚‛′“”„‟″‐‑‒–—―−", "'''''\"\"\"\"\"-------")


def has_words(text: str, phrase: str) -> bool:
    """Whether `phrase` is in `text` as whole words, whatever the case and the marks between them."""
    wanted = _words(phrase)
    return bool(wanted) and f" {wanted} " in f" {_words(text)} "


def _words(text: str) -> str:
    return " ".join(re.findall(r"\w+", unicodedata.normalize("NFKC", text).casefold()))


def locate(text: str, quote: str) -> list[Span]:
    """Every place where `quote` stands in `text`, up to white space and typographic marks."""
    text, pieces = text.translate(_PLAIN_MARKS), quote.translate(_PLAIN_MARKS).split()
    if not any(character.isalnum() for character in quote):
        return []
    whole, spans, at = " ".join(pieces), [], -1
    while (at := text.find(whole, at + 1)) >= 0:
        spans.append((at, at + len(whole)))
    return spans or [found.span() for found in re.finditer(r"\s+".join(map(re.escape, pieces)), text)]
