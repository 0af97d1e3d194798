"""English number words, rewritten as digits."""

import re

_SMALL = """zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen
    sixteen seventeen eighteen nineteen""".split()
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety".split()
_SMALL_ORDINALS = """zeroth first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth
    thirteenth fourteenth fifteenth sixteenth seventeenth eighteenth nineteenth""".split()

_CARDINALS = {word: n for n, word in enumerate(_SMALL)} | {word: 10 * n for n, word in enumerate(_TENS, 2)}
_ORDINALS = {word: n for n, word in enumerate(_SMALL_ORDINALS)}
_ORDINALS |= {word[:-1] + "ieth": _CARDINALS[word] for word in _TENS}
_VALUES = {**_CARDINALS, **_ORDINALS, "a": 1, "and": 0}
_SCALES = {"trillion": 10**12, "billion": 10**9, "million": 10**6, "thousand": 10**3}

_DIGIT, _TEN = "|".join(_SMALL[1:10]), "|".join(_TENS)
_BELOW_100 = rf"(?:(?:{_TEN})(?:[ -](?:{_DIGIT})\b)?|{'|'.join(_SMALL)})\b"
_GROUP = rf"(?:(?:{_BELOW_100}|a)[ -]hundred\b(?:(?: and)?[ -]{_BELOW_100})?|{_BELOW_100})"
_SCALE = rf"[ -](?:{'|'.join(_SCALES)})\b"
_CARDINAL = re.compile(
    rf"\b(?:(?P<whole>{_GROUP}) point(?P<decimals>(?: (?:zero|{_DIGIT})\b)+)"
    rf"|(?:{_GROUP}|a(?={_SCALE}))(?:{_SCALE}(?:,? (?:and )?{_GROUP})?){{0,4}})"
)
_COMPOUND_ORDINAL = re.compile(rf"\b(?:{_TEN})[ -](?:{'|'.join(_SMALL_ORDINALS[1:10])})\b")
# "Second" after a number or "per" is the unit.
_ORDINAL = re.compile(rf"\b(?!(?:(?<=\d[ -])|(?<=per ))second)(?:{'|'.join(_ORDINALS)})\b")


def with_digits(folded: str) -> str:
    """ "twenty-one" becomes 21, and "twenty-first" 21th."""
    folded = _CARDINAL.sub(_cardinal, _COMPOUND_ORDINAL.sub(_ordinal, folded))
    return _ORDINAL.sub(_ordinal, folded)


def _ordinal(found: re.Match[str]) -> str:
    return f"{_value(found[0])}th"


def _cardinal(found: re.Match[str]) -> str:
    if found["decimals"]:
        decimals = "".join(str(_CARDINALS[word]) for word in found["decimals"].split())
        return f"{_value(found['whole'])}.{decimals}"
    scales = [_SCALES[word] for word in re.findall(r"\w+", found[0]) if word in _SCALES]
    if scales != sorted(set(scales), reverse=True):  # "one million, two million" is a list
        return found[0]
    # A lone scale stays a word, which the other end of a range may share.
    *number, last = re.findall(r"\w+", found[0])
    if len(scales) == 1 and last in _SCALES:
        return f"{_value(' '.join(number))} {last}"
    return str(_value(found[0]))


def _value(words: str) -> int:
    total = group = 0
    for word in re.findall(r"\w+", words):
        if word in _SCALES:
            total, group = total + group * _SCALES[word], 0
        elif word == "hundred":
            group *= 100
        else:
            group += _VALUES[word]
    return total + group
