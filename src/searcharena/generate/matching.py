"""Finds quotes and answers in a text, strictly: "5%" is not in "1.5%", and "15%" is not "1.5%"."""

import re
import unicodedata
from collections.abc import Iterable

from searcharena.core.task import Span
from searcharena.retrieval.lexical.words import fold
from searcharena.tasks.text import locate

_WORD = re.compile(r"\d+(?:[.,]\d+)*|[^\W\d_]+")
_THOUSANDS = re.compile(r"(?<=\d),(?=\d{3}\b)")
_ARTICLES = frozenset(("a", "an", "the"))
# Places that are inside a word or a number. Scripts from Thai on include those written without spaces.
_LETTER = r"[^\W_\u0e00-\U0010ffff]"
_INSIDE = re.compile(
    rf"(?<={_LETTER})(?={_LETTER})|(?<=\d)(?=[.,]\d)|(?<=\d[.,])(?=\d)|(?<=\s[-−.])(?=\d)|(?<=n)(?=['’]t\b)"
)


def quoted(text: str, quote: str) -> list[Span]:
    """Where `quote` stands in `text`, up to white space and typographic marks, cutting no word or number."""
    return [span for span in locate(text, quote) if not any(_INSIDE.match(text, edge) for edge in span)]


def words(text: str) -> list[str]:
    """Lower-case words and whole numbers, less articles."""
    # fold() also gives pairs of unspaced characters, which would break up a run.
    spaced = re.sub(r"[\u0e00-\U0010ffff]", r" \g<0> ", unicodedata.normalize("NFKC", text))
    found = _WORD.findall(_THOUSANDS.sub("", fold(spaced).lower()))
    return [word for word in found if word not in _ARTICLES] or found


def states(text: str, answers: Iterable[str]) -> bool:
    """Whether one of `answers` is in `text`."""
    line = f" {' '.join(words(text))} "
    return any(f" {' '.join(wanted)} " in line for wanted in map(words, answers) if wanted)
