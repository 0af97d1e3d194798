"""An answer that is one figure, with the words that people put round it: "about", "down", "per night".

A word that isn't known to be harmless makes the text no figure, and it is then compared word by word.
"""

import re
from dataclasses import dataclass, replace
from decimal import Decimal
from fractions import Fraction
from itertools import pairwise
from typing import NamedTuple

from searcharena.grading.directions import Direction, directions_in
from searcharena.grading.folding import fold
from searcharena.grading.qualifiers import QUALIFIER, stems
from searcharena.grading.quantities import Quantity
from searcharena.grading.questions import (
    StatedUnit,
    asked_limit,
    asks_for_a_deadline,
    asks_for_a_figure,
    folded_question,
    stated_unit,
    words_of,
)
from searcharena.grading.remembering import remembered_if_short
from searcharena.grading.units import MEANINGS, PERIODS, changes_a_number, counts_things
from searcharena.grading.values import Part, is_value, parts_of

MAX_COUNTED_WORDS = 4

_IN_BRACKETS = re.compile(r"(?<!\S)([$£€]?) ?\(([$£€]?\d[\d,.]* ?(?:%|[a-z]+)?)\)(?= ?%|[ a-z]*\.?$)")
_ROUGHLY = re.compile(
    r"[~≈]|\b(?:about|around|approx(?:imately)?|roughly|circa)\b\.?(?= ?\W{0,2}\d)|^ca?\. ?(?=\W?\d)"
)
_BOUNDS = {
    "at least": re.compile(r"\b(?:at least|not? less than|(?:a )?minimum(?: of)?(?= \W?\d)|or more)\b|>=|≥"),
    "at most": re.compile(
        r"\b(?:at most|up to|not? more than|(?:a )?max(?:imum)?(?: of)?(?= \W?\d)|or (?:less|fewer))\b|<=|≤"
    ),
    "over": re.compile(r"\b(?:over|above|more than)(?= \W?\d)|>"),
    "under": re.compile(r"\b(?:under|below|(?:less|fewer) than)(?= \W?\d)|<"),
    "plus": re.compile(r"(?<=[\w%])\+(?= [a-z]|\.?$)"),
}
_RATE = re.compile(
    rf"(?<=[\w%])(?: per (?!cent)| an? (?=(?:{PERIODS})\b)| each |/)([a-z]{{3,}})\b(?=\.?$| (?:in|for|of) )"
)
_MULTIPLIED = re.compile(r"\bfor (?:each|every)\b")
_KIND_OF_DAY = re.compile(r"\b(working|business|calendar) (?=days?\b)")
_GRAMMAR = frozenset(
    """the a an is are was were be been has have had it its there they their we our in on at of for total
    exactly""".split()
)
_NEVER_HARMLESS = frozenset(
    """and or nor not no never neither either but if than plus minus times twice half double before after
    since until between from to by over under above below more less fewer least most nearly almost except
    without maybe perhaps possibly probably bc ago extra additional further""".split()
)


class Tolerance(NamedTuple):
    """How far from its label a figure may be. The widest of the three counts."""

    absolute: float = 0
    """In the label's own unit and scale."""
    relative: float = 0
    rounding: bool = False
    """Whether the label is rounded, so that a figure within half of its last digit is right."""


EXACT = Tolerance()


@dataclass(frozen=True)
class Figure:
    quantity: Quantity
    is_rough: bool = False
    bound: str = ""
    counted: tuple[str, ...] = ()
    """The words after a bare number, such as "printed volumes"."""
    rate: str = ""
    """The night of "£90 per night"."""
    kind_of_day: str = ""
    other_words: frozenset[str] = frozenset()
    """Those that are neither grammar nor the question's."""
    modifiers: frozenset[str] = frozenset()
    """Those of them that describe the question's noun, as in "9 months' written notice"."""


def figures_agree(
    answer: str, label: str, whole_label: str, question: str, tolerance: Tolerance
) -> bool | None:
    """None unless both are figures. `label` may be the head of `whole_label`."""
    theirs = read_figure(label, question, is_label=True)
    if not theirs or (theirs.other_words and not asks_for_a_figure(question)):
        return None
    if not (mine := read_figure(answer, question)):
        return None
    is_qualified = theirs.other_words or theirs.counted or QUALIFIER.search(whole_label)
    new_words = mine.other_words if is_qualified else mine.other_words - mine.modifiers
    if not stems(" ".join(new_words)) <= stems(fold(whole_label)):
        return None
    may_be_million = theirs.quantity.doubtful and theirs.quantity.unit == "m" and not mine.quantity.unit
    if may_be_million and re.search("how many|how much|number of", folded_question(question)):
        theirs = replace(theirs, quantity=Quantity(theirs.quantity.number, 6))
    if not _same_qualifiers(mine, theirs, question):
        return False
    margin = _margin(theirs, tolerance)
    return any(_is_within(*pair, margin) for pair in _readings(mine.quantity, theirs.quantity, question))


def without_restating(answer: str, question: str) -> list[Part]:
    """The answer less the words of "The mill opened on …", where the question asks when the mill opened."""
    asked, stems = words_of(question), {str(word)[:4] for word in words_of(question) if str(word).isalpha()}
    return [
        part
        for part in _without_numbers_of_question(parts_of(answer), asked)
        if is_value(part) or part in _NEVER_HARMLESS or not (part in _GRAMMAR or str(part)[:4] in stems)
    ]


@remembered_if_short
def read_figure(text: str, question: str, is_label: bool = False) -> Figure | None:
    asked = words_of(question)
    rest, is_rough = _take(_ROUGHLY, _with_signs(fold(text), is_label))
    bounds = []
    for name, pattern in _BOUNDS.items():
        rest, found = _take(pattern, rest)
        bounds += [name] if found else []
    if _MULTIPLIED.search(rest) and not asked & {"each", "every", "per"}:
        return None
    if asks_for_a_deadline(question):
        rest = rest.removeprefix("within ")
    rest, kind_of_day = _take(_KIND_OF_DAY, rest)
    rest, rate = _take(_RATE, rest)
    if rest == fold(text):
        rest = text  # its letter case may tell mW from MW

    parts = _without_numbers_of_question(parts_of(rest), asked)
    values = [at for at, part in enumerate(parts) if is_value(part)]
    if len(values) != 1 or len(bounds) > 1 or ("?" in text) or not isinstance(parts[values[0]], Quantity):
        return None
    quantity, words = parts[values[0]], [part for part in parts if isinstance(part, str)]
    assert isinstance(quantity, Quantity)
    if words and quantity.value in asked:  # the words may tell which of the question's figures is meant
        return None

    if directions := directions_in(" ".join(words)):
        if not (signed := _signed(quantity, directions, question)):
            return None
        quantity = signed
    is_change = directions or (directions_in(folded_question(question)) and not quantity.is_year)
    words = [word for word in words if not (is_change and (word == "by" or directions_in(word)))]
    if not all(_may_be_harmless(word, word in asked) for word in words):
        return None
    counted = () if quantity.unit or directions else _counted(parts[values[0] + 1 :], text)
    other_words = frozenset(word for word in words if word not in {*_GRAMMAR, *asked, *counted})
    if (before := parts[: values[0]])[-1:] == ["of"] and other_words.intersection(before[-2:]):
        return None  # "best of seven"
    modifiers = _modifiers(parts[values[0] + 1 :], asked) if quantity.unit else frozenset()
    return Figure(
        quantity, bool(is_rough), "".join(bounds), counted, rate, kind_of_day, other_words, modifiers
    )


def _take(pattern: re.Pattern[str], text: str) -> tuple[str, str]:
    """The text without the first match, and that match's group."""
    if not (found := pattern.search(text)):
        return text, ""
    return f"{text[: found.start()]} {text[found.end() :]}".strip(), found[found.lastindex or 0]


def _with_signs(folded: str, is_label: bool) -> str:
    """Accounts write a loss in brackets. Round a bare number in an answer, they may be only brackets."""
    found = _IN_BRACKETS.match(folded)
    if not found or not (is_label or re.search("[$£€%,]", folded)):
        return folded
    return f"-{found[1]}{found[2]}{folded[found.end() :]}"


def _without_numbers_of_question(parts: list[Part], asked: frozenset[object]) -> list[Part]:
    """Drops the year of "$5m in 2024", where the question names it."""
    kept = parts[:1]
    for before, part in pairwise(parts):
        is_asked = is_value(part) and (part.value if isinstance(part, Quantity) else part) in asked
        if not is_asked or is_value(before):
            kept.append(part)
        elif before in ("q", "h"):
            kept.pop()
    return kept


def _signed(quantity: Quantity, directions: set[Direction], question: str) -> Quantity | None:
    """ "Down 5%" is -5%, unless the question asks by how much something went down."""
    asked = directions_in(folded_question(question)) & {Direction.UP, Direction.DOWN}
    if directions == asked and len(asked) == 1:
        return quantity
    if (
        quantity.number < 0
        or directions not in ({Direction.UP}, {Direction.DOWN})
        or asked == {Direction.DOWN}
    ):
        return None
    return (
        replace(quantity, number=quantity.number.copy_negate()) if Direction.DOWN in directions else quantity
    )


def _may_be_harmless(word: str, is_asked: bool) -> bool:
    if word in _GRAMMAR:
        return True
    is_word = len(word) > 1 and word.isalpha() and word not in _NEVER_HARMLESS
    return is_word and (is_asked or not changes_a_number(word))


def _counted(after: list[Part], text: str) -> tuple[str, ...]:
    """The words up to the first plural. "12 Monkeys" is a name, and counts nothing."""
    words = [str(part) for part in after[:MAX_COUNTED_WORDS]]
    for count, word in enumerate(words, 1):
        if word in _GRAMMAR:
            break
        if counts_things(word) and word.capitalize() not in text:
            return tuple(words[:count])
    return ()


def _modifiers(after: list[Part], asked: frozenset[object]) -> frozenset[str]:
    words = [str(part) for part in after if part != "of"]
    is_noun_phrase = 1 < len(words) <= 3 and words[-1] in asked and _GRAMMAR.isdisjoint(words)
    return frozenset(word for word in words if is_noun_phrase and not word.startswith(("un", "non")))


def _same_qualifiers(mine: Figure, theirs: Figure, question: str) -> bool:
    """One side may leave out what was counted or a rate, and neither may contradict the other."""
    bounds = {figure.bound or asked_limit(question) for figure in (mine, theirs)}
    if len(bounds) > 1 and bounds not in ({"plus", "over"}, {"plus", "at least"}):
        return False
    quantity = mine.quantity
    is_count_or_year = not (quantity.unit or quantity.scale) and quantity.number.as_tuple().exponent == 0
    if (
        mine.is_rough
        and not theirs.is_rough
        and is_count_or_year
        and not str(quantity.number).endswith("000")
    ):
        return False
    asked_rate = re.search(r"\bper ([a-z]+)", folded_question(question))
    for one, other in (
        (mine.rate, theirs.rate or (asked_rate[1] if asked_rate else "")),
        (mine.kind_of_day.replace("business", "working"), theirs.kind_of_day.replace("business", "working")),
    ):
        if one and other and one != other:
            return False
    if (mine.counted and theirs.quantity.unit) or (theirs.counted and mine.quantity.unit):
        return False
    nouns = {figure.counted[-1] for figure in (mine, theirs) if figure.counted} - words_of(question)
    return len(nouns) < 2


def _readings(mine: Quantity, theirs: Quantity, question: str) -> list[tuple[Quantity, Quantity]]:
    """The answer and the label as written, and with the unit and the scale that the question states."""
    stated = stated_unit(question)
    is_share_or_percent = stated.unit and "share" in MEANINGS[stated.unit] and abs(theirs.number) < 1
    if stated.unit and not is_share_or_percent and _measures_the_same(theirs, stated):
        mine, theirs = (replace(side, unit=side.unit or stated.unit) for side in (mine, theirs))
    pairs = [(mine, theirs)]
    if stated.scale and not theirs.scale:
        pairs.append((mine, replace(theirs, scale=stated.scale)))
    if stated.scale and not mine.scale and (theirs.scale or abs(theirs.number) >= 10**stated.scale):
        pairs.append((replace(mine, scale=stated.scale), theirs))
    return pairs


def _measures_the_same(label: Quantity, stated: StatedUnit) -> bool:
    return not label.unit or bool(MEANINGS[label.unit].keys() & MEANINGS[stated.unit].keys())


def _margin(label: Figure, tolerance: Tolerance) -> Fraction:
    """In the label's own unit and scale."""
    number = label.quantity.number
    margins = [Fraction(str(tolerance.absolute)), Fraction(str(tolerance.relative)) * abs(Fraction(number))]
    if label.is_rough or tolerance.rounding:
        margins.append(Fraction(10) ** _last_place(number, label.is_rough) / 2)
    return max(margins)


def _last_place(number: Decimal, is_rough: bool) -> int:
    """The power of ten of the last digit that counts. The zeros of "about 164,000" don't."""
    _, digits, exponent = number.as_tuple()
    assert isinstance(exponent, int)
    if not is_rough or exponent < 0:
        return exponent
    zeros = len(digits) - len("".join(map(str, digits)).rstrip("0"))
    return exponent + max(min(zeros, len(digits) - 2), 0)


def _is_within(mine: Quantity, theirs: Quantity, margin: Fraction) -> bool:
    margin *= 10**theirs.scale
    return any(
        abs(Fraction(mine.value) * factor - Fraction(theirs.value)) <= margin
        for factor in _factors(mine, theirs)
    )


def _factors(mine: Quantity, theirs: Quantity) -> list[Fraction]:
    """What turns the answer's unit into the label's. One side may leave its unit out."""
    if mine.unit and theirs.unit:
        sizes, wanted = MEANINGS[mine.unit], MEANINGS[theirs.unit]
        return [Fraction(sizes[name]) / Fraction(wanted[name]) for name in sizes.keys() & wanted.keys()]
    adds_percent = "share" in MEANINGS.get(mine.unit, {})  # it may be a scale
    return [] if adds_percent or mine.doubtful or theirs.doubtful else [Fraction(1)]
