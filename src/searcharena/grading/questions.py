"""What an English question says about its answer: a unit, yes or no, one thing or several.

What the matcher asks for every spelling of a label is remembered.
"""

import re
from functools import lru_cache
from typing import NamedTuple

from searcharena.grading.folding import fold
from searcharena.grading.quantities import Quantity
from searcharena.grading.units import MEANINGS
from searcharena.grading.values import parts_of

MAX_QUESTION_CHARS = 1000
"""A longer question puts what it asks last."""

_BEFORE_A_UNIT = re.compile(
    r"(?=\b(in (?:units of )?|how many (?:more |fewer )?)([^,.;:?()]{1,40})|\(([^()]{1,20})\))"
)
_SCALES = {"thousand": 3, "million": 6, "billion": 9, "trillion": 12, "mn": 6, "bn": 9}
_SCALE = re.compile(rf"\b({'|'.join(_SCALES)})s?\b(?: of\b)?")
_MONEY_SCALE = re.compile(r"(?<=[$£€])(k|m|mm|b|bn|mn|000s?)\b")
_MONEY_SCALES = {**_SCALES, "k": 3, "m": 6, "mm": 6, "b": 9, "000": 3, "000s": 3}
# These are units only after a number: "in second place", "in a degree course".
_ALSO_WORDS = {
    "in",
    "second",
    "degree",
    "year",
    "month",
    "week",
    "day",
    "minute",
    "hour",
    "foot",
    "yard",
    "rub",
}
_PERCENT = re.compile(r"\b(?:what|which|as a|in) (?:percent(?:age)?|per cent|%)(?! ?points?)")

_OPENING = r"(?:^|[.?!:,] )"
_YES_OR_NO = re.compile(
    rf"{_OPENING}(?:is|are|was|were|am|do|does|did|has|have|had|can|could|will|would|shall|should|may"
    r"|must)(?:nt)? "
    r"(?!you (?:tell|name|list|find|say|give|identify)\b)|\b(?:yes|true) ?(?:or|/) ?(?:no|false)\b|\by/n\b"
)
_SECOND_QUESTION = re.compile(
    r"\b(?:and|if so|if yes|if not),? (?:(?:in|at|on|by|for|to|from) )?(?:wh(?:at|ich|o|om|en|ere)|how)\b"
    r"|\?.+\?"
)
_FIGURE = re.compile(
    r"\bhow (?:many|much|long|old|far|often|big|large|high|tall|deep|wide|heavy|fast|quickly|soon)\b"
    r"|\bwhats? (?:\S+ ){1,5}(?:limit|cap|rate|allowance|entitlement|period|length|budget|margin|terms)\b"
    r"|\b(?:what|which) (?:percent|per cent|%|share|proportion|fraction|year)"
)
_DEADLINE = re.compile(r"\b(?:how (?:soon|quickly|fast)|deadline|terms|must|ha(?:ve|s) to)\b")
_LIMITS = {
    "at most": re.compile(
        r"\b(?:the most|max(?:imum)?|limit|cap(?:ped)?|ceiling|allow(?:ed|ance))\b"
        r"|\bhow .*\b(?:can|may)\b(?! you\b)"
    ),
    "at least": re.compile(
        r"\b(?:the least|minimum|notice)\b|\bhow .*\b(?:must|ha(?:ve|s) to|need|required)\b"
    ),
}
_COUNT = "two|three|four|five|six|seven|eight|nine|ten|[2-9]|10"
_SEVERAL = re.compile(
    rf"{_OPENING}(?:please )?(?:list|enumerate)\b"
    rf"|\b(?:name|give|find|identify) (?:all|every|both|the (?:{_COUNT}))\b"
    rf"|\b(?:which|what|who) (?:(?:are|were)(?! (?:you|we|they)\b)|{_COUNT})\b"
    r"|\b(?:which|what) (?!(?:is|was|has|does|as|its|this)\b)(?:[a-z]+ )??[a-z]+[^\Wsui]s "
    r"(?:are|were|do|does|did|have|had|can|will|must|[a-z]+ed)\b"
    r"|\bwhich (?:of the )?[a-z]+[^\Wsui]s\b"
)
_ONE_OF_SEVERAL = re.compile(r"\b(?:which|one|any) of\b|\b(?:called|known as|made of|named after)\W*$")
_ORDER = re.compile(
    r"\b(?:order(?:ed)?|sequence|rank(?:ed|ing)?|sort(?:ed)?|respectively|chronologic\w+|alphabeti\w+"
    r"|steps|stages"
    r"|(?:a|de)scending|first to last|\w+est to \w+est)\b"
)


class StatedUnit(NamedTuple):
    scale: int = 0
    """The power of ten, as in "in millions"."""
    unit: str = ""


@lru_cache(1024)
def folded_question(question: str) -> str:
    return fold(question[-MAX_QUESTION_CHARS:])


@lru_cache(1024)
def words_of(question: str) -> frozenset[object]:
    """Its words, and the values of its numbers."""
    parts = parts_of(question[-MAX_QUESTION_CHARS:])
    return frozenset(part.value if isinstance(part, Quantity) else part for part in parts)


@lru_cache(1024)
def stated_unit(question: str) -> StatedUnit:
    """The unit of "in USD millions", "(£k)" or "how many days". A question that states two states none."""
    text = folded_question(question)
    units = {_unit_opening(found[2] or found[3]) for found in _BEFORE_A_UNIT.finditer(text)}
    if _PERCENT.search(text):
        units.add(StatedUnit(unit="%"))
    scales = {unit.scale for unit in units if unit.scale}
    names = {tuple(MEANINGS[unit.unit].items()): unit.unit for unit in units if unit.unit}
    if len(scales) > 1 or len(names) > 1:
        return StatedUnit()
    return StatedUnit(next(iter(scales), 0), next(iter(names.values()), ""))


def _unit_opening(phrase: str) -> StatedUnit:
    """The scale and the unit with which a phrase begins, in either order."""
    words, scale = phrase, 0
    found = _MONEY_SCALE.search(phrase) or _SCALE.search(phrase)
    if found and ((before := phrase[: found.start()].strip()) in MEANINGS or not before):
        words, scale = before or phrase[found.end() :], _MONEY_SCALES[found[1]]
    for count in (3, 2, 1):
        name = " ".join(words.split()[:count])
        if name in MEANINGS and name not in _ALSO_WORDS and (len(name) > 1 or not name.isalpha()):
            return StatedUnit(scale, name)
    return StatedUnit(scale)


def asks_yes_or_no(question: str) -> bool:
    return bool(_YES_OR_NO.search(folded_question(question)))


def asks_for_a_name(question: str) -> bool:
    return bool(re.search(r"\b(?:what|which|who|whose|name)\b", folded_question(question)))


@lru_cache(1024)
def asks_two_things(question: str) -> bool:
    return bool(_SECOND_QUESTION.search(folded_question(question)))


def asks_for_a_date(question: str) -> bool:
    return bool(
        re.search(
            r"^(?:by )?when\b|\b(?:what|which)(?: \w+){0,4} (?:date|deadline)\b", folded_question(question)
        )
    )


@lru_cache(1024)
def asks_for_a_figure(question: str) -> bool:
    return bool(_FIGURE.search(folded_question(question)))


@lru_cache(1024)
def asks_for_a_deadline(question: str) -> bool:
    return bool(_DEADLINE.search(folded_question(question)))


@lru_cache(1024)
def asked_limit(question: str) -> str:
    """ "at most" for "What is the cap?", "at least" for "How much must we give?", and otherwise empty."""
    limits = [name for name, pattern in _LIMITS.items() if pattern.search(folded_question(question))]
    return limits[0] if len(limits) == 1 else ""


@lru_cache(1024)
def asks_for_several(question: str) -> bool:
    text = folded_question(question)
    return bool(_SEVERAL.search(text) and not _ONE_OF_SEVERAL.search(text))


def asks_for_an_order(question: str) -> bool:
    return bool(_ORDER.search(folded_question(question).replace("in order to", "to")))
