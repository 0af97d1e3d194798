"""The words that qualify a figure: "incl. VAT", "for members". One side may leave them out."""

import re

from searcharena.grading.folding import fold
from searcharena.grading.questions import folded_question

EXTRAS = r"(?:\bplus|\+) ?(?=(?:\w+ ){0,3}(?:holidays|vat|tax(?:es)?|expenses|postage|shipping|delivery)\b)"
"""The "plus" before what is not counted in a figure. Any other adds to the figure."""

_OPENINGS = {
    "including": r"\binc(?:l|luding|ludes|lusive of)?\b\.?",
    "excluding": rf"\b(?:ex(?:cl?|cluding|cludes|clusive of)?|net of|without)\b\.?|{EXTRAS}",
    **{word: rf"\b{word}\b" for word in ("before", "after", "for", "in", "of", "from", "since")},
}
_OPPOSITES = [{"including", "excluding"}, {"before", "after"}]
_ANY_OPENING = "|".join(f"(?P<{name}>{pattern})" for name, pattern in _OPENINGS.items())
_FILLERS = frozenset("the a an and of our their all".split())

QUALIFIER = re.compile(
    rf",? (?=(?:{_ANY_OPENING}) ?(?!each\b|every\b)[a-z]|(?:from|since) \d|{EXTRAS})(?!.* per )",
    re.IGNORECASE,
)
"""Where one begins. "For each year" is none, since it multiplies the figure."""


def qualifiers_clash(answer: str, label: str, question: str) -> bool:
    """As "incl. VAT" does with "ex VAT", and "for guests" with "for members"."""
    mine, theirs = _qualifiers(answer), _qualifiers(label)
    asked = stems(folded_question(question))
    for opening, wanted in theirs.items():
        if opening in mine and not mine[opening] & wanted and not mine[opening] <= asked:
            return True
        if any({opening, other} in _OPPOSITES and words & wanted for other, words in mine.items()):
            return True
    return False


def stems(folded: str) -> set[str]:
    """Enough of each word to take "written" for "writing"."""
    return {word[:4] for word in re.findall(r"[^\W\d_]+", folded) if word not in _FILLERS}


def _qualifiers(text: str) -> dict[str, set[str]]:
    """The words after each kind of opening."""
    found: dict[str, set[str]] = {}
    for opening in re.finditer(_ANY_OPENING, plain := fold(text)):
        words = re.split(rf"[,.;:()]|(?!of\b)(?:{_ANY_OPENING})", plain[opening.end() :], maxsplit=1)[0]
        found.setdefault(str(opening.lastgroup), set()).update(stems(words))
    return {opening: words for opening, words in found.items() if words}
