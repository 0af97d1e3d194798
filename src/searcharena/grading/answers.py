"""The one answer matcher. When in doubt it refuses, since a false reward harms more than a missed one."""

import re
from collections import Counter
from collections.abc import Iterable

from searcharena.grading.markers import final_answer
from searcharena.grading.quantities import Quantity
from searcharena.grading.values import parts_of, same

__all__ = ["answer_f1", "bfcl_correct", "final_answer", "matches"]

# No spelling of a label is this much longer than the label, so such an answer is refused unread.
MAX_GROWTH, MAX_EXTRA_CHARS = 4, 500
MAX_F1_CHARS = 10_000

_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\U00020000-\U0003ffff"
_F1_TOKEN = re.compile(f"[{_UNSPACED}]|[^{_UNSPACED}]+")
_BFCL_DELETED = re.compile(r"[,./\-_*^()]")


def matches(answer: str, accepted: Iterable[str]) -> bool:
    """Whether `answer`, which may be a whole reply, says the same as one of `accepted`."""
    said = " ".join(final_answer(answer).split())
    for label in filter(None, map(str.strip, accepted)):
        if answer.strip() == label:
            return True
        # A label has no thinking or hedges, but may have markers and entities, which an answer would lose.
        spellings = (
            {label, " ".join(final_answer(label).split())} if "&" in label or "\\" in label else {label}
        )
        if len(said) <= MAX_GROWTH * len(label) + MAX_EXTRA_CHARS and any(same(said, s) for s in spellings):
            return True
    return False


def answer_f1(answer: str, accepted: Iterable[str]) -> float:
    """The best overlap of words and values with a label. Scripts without spaces count by characters."""
    labels = list(accepted)
    if matches(answer, labels):
        return 1.0
    mine = _tokens(final_answer(answer))
    return max((_f1(mine, _tokens(label)) for label in labels), default=0.0)


def _tokens(text: str) -> Counter[object]:
    tokens: Counter[object] = Counter()
    for part in parts_of(text[:MAX_F1_CHARS]):
        if isinstance(part, Quantity):
            tokens.update([part.value, part.unit] if part.unit else [part.value])
        else:
            tokens.update(_F1_TOKEN.findall(part))
    return tokens


def _f1(mine: Counter[object], theirs: Counter[object]) -> float:
    # As in HotpotQA, yes and no earn no partial credit.
    if not mine or not theirs or any(set(side) in ({"yes"}, {"no"}) for side in (mine, theirs)):
        return 0.0
    return 2 * (mine & theirs).total() / (mine.total() + theirs.total())


def bfcl_correct(reply: str, accepted: Iterable[str]) -> bool:
    """The leaderboard's rule: a label anywhere in the reply."""

    def standard(text: str) -> str:
        return _BFCL_DELETED.sub("", text).lower()

    text = standard(reply)
    return any(re.search(rf"\b{re.escape(standard(label))}\b", text) for label in accepted)
