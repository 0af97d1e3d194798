"""SQuAD's rules for comparing answers, kept for comparison with papers."""

import re
import string
from collections import Counter
from collections.abc import Iterable

_NO_PUNCTUATION = str.maketrans("", "", string.punctuation)
_ARTICLES = re.compile(r"\b(a|an|the)\b")


def normalise(answer: str) -> str:
    """SQuAD's normalisation: lower case, and no ASCII punctuation, articles or extra spaces."""
    return " ".join(_ARTICLES.sub(" ", answer.lower().translate(_NO_PUNCTUATION)).split())


def squad_em(answer: str, accepted: Iterable[str]) -> bool:
    return normalise(answer) in map(normalise, accepted)


def squad_f1(answer: str, accepted: Iterable[str]) -> float:
    mine = Counter(normalise(answer).split())
    labels = (Counter(normalise(label).split()) for label in accepted)
    return max((2 * (mine & w).total() / (mine.total() + w.total()) for w in labels if w), default=0.0)
