"""Comparing answers, and finding quotes in documents."""

import re
import string
import unicodedata
from collections import Counter
from collections.abc import Iterable

from searcharena.task import Span

_NO_PUNCTUATION = str.maketrans("", "", string.punctuation)
_ARTICLES = re.compile(r"\b(a|an|the)\b")
_PLAIN_MARKS = str.maketrans("‘’‚‛′“”„‟″‐‑‒–—―−", "'''''\"\"\"\"\"-------")


def normalise(answer: str) -> str:
    """SQuAD's normalisation: lower case, and no ASCII punctuation, articles or extra spaces."""
    return " ".join(_ARTICLES.sub(" ", answer.lower().translate(_NO_PUNCTUATION)).split())


def exact_match(answer: str, accepted: Iterable[str]) -> bool:
    # A label such as "A" or "+" normalises to nothing, and must not equal an empty answer.
    mine = normalise(answer) or answer.strip().lower()
    return any(mine == (normalise(label) or label.strip().lower()) for label in accepted)


def answer_f1(answer: str, accepted: Iterable[str]) -> float:
    mine = Counter(normalise(answer).split())
    labels = (Counter(normalise(label).split()) for label in accepted)
    return max((2 * (mine & w).total() / (mine.total() + w.total()) for w in labels if w), default=0.0)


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
