"""The one answer matcher. When in doubt it refuses, since a false reward harms more than a missed one."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping

from searcharena.grading.choices import choices_agree
from searcharena.grading.dates import with_full_years
from searcharena.grading.figures import EXACT, Tolerance, figures_agree, without_restating
from searcharena.grading.markers import final_answer
from searcharena.grading.qualifiers import qualifiers_clash
from searcharena.grading.quantities import Quantity
from searcharena.grading.questions import asks_for_a_figure, asks_for_several, asks_two_things
from searcharena.grading.remarks import (
    heads_of_answer,
    heads_of_label,
    heads_with_the_same_working,
    is_one_value,
    without_honorific,
    without_legal_form,
)
from searcharena.grading.rivals import is_job_title
from searcharena.grading.values import is_date, is_value, parts_of, same

__all__ = ["answer_f1", "bfcl_correct", "final_answer", "matches"]

# No spelling of a label is this much longer than the label, so such an answer is refused unread.
MAX_GROWTH, MAX_EXTRA_CHARS = 4, 500
MAX_F1_CHARS = 10_000
NEAR_MISS_F1 = 0.1
"""Low, since a sentence that has the label has many other words."""

_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\U00020000-\U0003ffff"
_F1_TOKEN = re.compile(f"[{_UNSPACED}]|[^{_UNSPACED}]+")
_BFCL_DELETED = re.compile(r"[,./\-_*^()]")


def matches(answer: str, accepted: Iterable[str], question: str = "", tolerance: Tolerance = EXACT) -> bool:
    """Whether `answer`, which may be a whole reply, says the same as one of `accepted`.

    The question may state a unit, and its words may be repeated round a figure.
    """
    said = final_answer(answer)
    for label in filter(None, map(str.strip, accepted)):
        if label in (answer.strip(), said):
            return True
        if (agrees := choices_agree(answer, label, question)) is not None:
            if agrees:
                return True
        elif len(said) <= MAX_GROWTH * len(label) + MAX_EXTRA_CHARS:
            pairs = _pairs(said, label, question)
            if any(_says_the_same(mine, theirs, label, question, tolerance) for mine, theirs in pairs):
                return True
    return False


def _pairs(answer: str, label: str, question: str) -> Iterator[tuple[str, str]]:
    """The two as they stand, and then without what either adds to the answer itself."""
    # A label has no thinking or hedges, but may have markers and entities, which an answer would lose.
    labels = {label, final_answer(label)} if "&" in label or "\\" in label else {label}
    labels.update(with_full_years(label))
    yield from ((answer, spelling) for spelling in labels)
    yield from heads_with_the_same_working(answer, label)
    if any(map(is_value, parts_of(label))) and qualifiers_clash(answer, label, question):
        return
    heads = list(dict.fromkeys(heads_of_answer(answer, question)))
    yield from ((head, spelling) for head in heads for spelling in labels)
    if asks_two_things(question) or (asks_for_several(question) and not asks_for_a_figure(question)):
        return  # the label's note may be part of what is asked
    for short in heads_of_label(label, question):
        # Two names with different notes may be two things: Paris (Texas) and Paris (France).
        is_same_thing = is_one_value(short) or is_job_title(label.removeprefix(short))
        for mine in [answer, *heads] if is_same_thing else [answer]:
            yield mine, short


def _says_the_same(answer: str, label: str, whole_label: str, question: str, tolerance: Tolerance) -> bool:
    answer, label = " ".join(answer.split()), " ".join(label.split())
    if (agrees := figures_agree(answer, label, whole_label, question, tolerance)) is not None:
        return agrees
    if is_date(label) and "?" not in answer and without_restating(answer, question) == parts_of(label):
        return True
    pairs = {(answer, label)}
    for shortened in (without_legal_form, without_honorific):
        pairs |= {(shortened(answer), label), (answer, shortened(label))}
    return any(same(*pair) for pair in pairs)


def answer_f1(answer: str, accepted: Iterable[str]) -> float:
    """The best overlap of words and values with a label. Scripts without spaces count by characters."""
    labels = list(accepted)
    if matches(answer, labels):
        return 1.0
    mine = _tokens(final_answer(answer))
    return max((_f1(mine, _tokens(label)) for label in labels), default=0.0)


def is_near_miss(metrics: Mapping[str, float]) -> bool:
    """Whether an episode's answer was refused, with no judge, though it shares words with its label."""
    is_right = metrics.get("exact_match", metrics.get("exact_match_reward"))
    return "matched" not in metrics and is_right == 0 and NEAR_MISS_F1 <= metrics.get("answer_f1", 0) < 1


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
