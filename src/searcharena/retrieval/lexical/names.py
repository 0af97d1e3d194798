"""Terms for what plain words blur: versions, codes, numbers, joined spellings, and names such as "Vitamin A".

A chunk is indexed by its plain words and by these terms too. Each is written with letters and digits alone,
so that the analyzer keeps it whole: "14.2.1" is `14dot2dot1`, and "C++" is `cplusplus`.
"""

import re
from collections.abc import Iterator
from itertools import groupby, pairwise
from operator import itemgetter

from searcharena.retrieval.lexical.words import STOP_WORDS, fold_keeping_capitals

MAX_WORD_CHARS = 100

# Most words are plain letters or digits, and are passed over at once.
_PLAIN_WORD = re.compile(r'[("]?+(?:[A-Z]?+[a-z]*+|[0-9]++)[,.;:)"]*+')
_JOINER = "[-\u2010\u2013_.&:/]"
_COMPOUND = re.compile(rf"[^\W_]+(?:(?:{_JOINER}|(?<=\b[ODod])['’])[^\W_]+)*")
_PIECE = re.compile(r"[^\W_]+")
_CAMEL_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z0-9])(?=[A-Z][a-z]{2})")
_THOUSANDS = re.compile(r"(?<![\d.])\d{1,3}(?:(?:,\d\d)*[,'’_]\d{3})+(?!\d)")
_DIGIT = re.compile(r"\d")
_SPACED_NUMBERS = re.compile(
    r"[0-9](?<![0-9].)[0-9]*+(?:[-.][0-9]++){0,3}+(?:(?: \(?|\)[ -]?)[0-9]++(?:[-.][0-9]++){0,3}+)++"
)
_DIGITS_TO_ZERO = bytes.maketrans(b"123456789", b"000000000")
_ZEROS_APART = re.compile(rb"0[ )][ (-]?0")  # in every match of _SPACED_NUMBERS, once digits are zeros
_SPACED_THOUSANDS = re.compile(r"[0-9](?<![\w.,].)[0-9]{0,2}+(?: [0-9]{3}){1,5}\b")
_NUMBERS = re.compile(rf"\d+(?:{_JOINER}\d+)+")
_SIGNED = re.compile(r"\b([A-Za-z][A-Za-z\d]*)(\+\+|[+#](?![\w+#]))")
_SIGNED_LETTER = re.compile(r"\b([A-Za-z])(\+\+|#(?![^\W\d]|#))(?=(\d?))")
_SIGNS = {"++": "plusplus", "+": "plus", "#": "sharp"}
_DOTTED = re.compile(r"(?<![\w.])\.([A-Za-z]{2,})")
_INTERNATIONAL = re.compile(r"\+([0-9]{10,15})(?![0-9])")
_PHONE_DIGITS = 7
_PHONE_PARTS = 7
_COUNTRY_DIGITS = 3

_CAPITALS = sorted({form for word in STOP_WORDS - {"s"} for form in (word.title(), word.upper())})
# Most of them open a sentence before a small letter, and are part of no name. This goes after the initial.
_NOT_OPENING = "(?:(?<![.!?] .)|(?![a-z]*+ [a-z]))"
# `re` tries alternatives one by one, so they are grouped by their first letters.
_BY_INITIAL = [
    rf"{initial}(?=(?:{'|'.join(word[1:] for word in words)})\b)"
    for initial, words in groupby(_CAPITALS, itemgetter(0))
]
_CAPITAL_STOP_WORD = re.compile(f"(?:{'|'.join(_BY_INITIAL)}){_NOT_OPENING}[A-Za-z]*+")
_NEXT_WORD = re.compile(r"(?:[-\u2010]|\s{1,12}+)([^\W_]+)")
_LOOK_BACK = 50


def with_phrases(text: str) -> str:
    """A chunk as words: its own, and then the terms that reach across a space."""
    text = prepared(text)
    return " ".join([text, *map(str.lower, phrases(text))])


def with_further_terms(word: str) -> str:
    """A word as the analyzer is to read it."""
    if len(word) > MAX_WORD_CHARS or _PLAIN_WORD.fullmatch(word):
        return word
    return " ".join([word, *wholes(word), *camel_parts(word), *acronyms(word)])


def prepared(text: str) -> str:
    """Folded, and with "C++" and "C#" spelled out, since they are no mention of "C"."""
    text = fold_keeping_capitals(text).replace("♯", "#")
    return _SIGNED_LETTER.sub(_signed_letter, text) if "++" in text or "#" in text else text


def wholes(word: str) -> list[str]:
    """The terms that keep together what the analyzer would cut apart. `word` has no spaces."""
    if word.isalnum():
        parts = _between_humps(word)
        return list(dict.fromkeys(_joined_pairs(parts))) if len(parts) > 2 else []
    found: list[str] = []
    if _DIGIT.search(word):
        found += map(_digits, _THOUSANDS.finditer(word))
        word = _THOUSANDS.sub(_digits, word)
        for numbers in _NUMBERS.findall(word):
            groups = _PIECE.findall(numbers)
            # With its beginnings, so that "3.11" finds "3.11.4".
            found += ["dot".join(groups[:end]) for end in range(2, len(groups) + 1)]
            found += _phone_numbers(groups)
        for digits in _INTERNATIONAL.findall(word):  # nothing says where the country's code ends
            found += [digits[start:] for start in range(1, _COUNTRY_DIGITS + 1)]
    for compound in _COMPOUND.findall(word):
        if compound.isalnum():
            found += wholes(compound)
            continue
        pieces = [part for piece in _PIECE.findall(compound) for part in _between_humps(piece)]
        if len(pieces) > 2 and not _NUMBERS.fullmatch(compound):
            found.append("".join(pieces))
        found += _joined_pairs(pieces)
    if "+" in word or "#" in word:
        found += [name + _SIGNS[sign] for name, sign in _SIGNED.findall(word)]
    if "." in word:
        found += ["dot" + name for name in _DOTTED.findall(word)]
    return list(dict.fromkeys(found))


def _joined_pairs(pieces: list[str]) -> list[str]:
    return [first + second for first, second in pairwise(pieces) if can_join(first, second)]


def _phone_numbers(groups: list[str]) -> list[str]:
    """The digits of what may be one, also without what may be its country's code."""
    numbers = ["".join(groups)]
    if len(groups) > 2 and len(groups[0]) <= _COUNTRY_DIGITS:
        numbers.append("".join(groups[1:]))
    return [number for number in numbers if len(number) >= _PHONE_DIGITS]


def can_join(first: str, second: str) -> bool:
    """Whether two pieces may be one word written apart. "5" and "3" are not "53"."""
    return not (first[-1].isdigit() and second[0].isdigit())


def camel_parts(word: str) -> list[str]:
    split = map(_between_humps, _PIECE.findall(word))
    return [part for parts in split if len(parts) > 1 for part in parts]


def _between_humps(piece: str) -> list[str]:
    if piece.islower() or piece.isdigit() or (piece.isalpha() and piece.istitle()):
        return [piece]
    if piece.isascii():
        return _CAMEL_HUMP.split(piece)
    # `re` has no class for the capitals of every script.
    shape = "".join("A" if sign.isupper() else "a" if sign.islower() else sign for sign in piece)
    humps = [hump.start() for hump in _CAMEL_HUMP.finditer(shape)]
    return [piece[start:end] for start, end in pairwise([0, *humps, len(piece)])]


def acronyms(word: str) -> list[str]:
    """Terms that tell "IT", "US" and "U.S." from "it" and "us"."""
    pieces = _PIECE.findall(word)
    if "." in word and all(len(piece) == 1 for piece in pieces):
        pieces = ["".join(pieces)]
    short = (piece for piece in pieces if 2 <= len(piece) <= 4)
    return [acronym(piece) for piece in short if piece.isalpha() and piece.isupper()]


def acronym(letters: str) -> str:
    return f"0{letters}0"


def phrases(text: str) -> Iterator[str]:
    """Terms that reach across a space: "1 577", "(555) 123-4567", and names with a stop word in them."""
    for numbers in _SPACED_NUMBERS.finditer(text) if _may_have_spaced_numbers(text) else ():
        start, end = numbers.span()
        found = list(map(_digits, _SPACED_THOUSANDS.finditer(text, start, end + 1)))
        if len(parts := numbers[0].split()) <= _PHONE_PARTS:
            found += _phone_numbers(_PIECE.findall(numbers[0]))
            if len(parts) > 2:  # the last may be another number: "(555) 123-4567 24 hours a day"
                found += _phone_numbers(_PIECE.findall(" ".join(parts[:-1])))
        yield from dict.fromkeys(found)
    for capital in _CAPITAL_STOP_WORD.finditer(text):
        stop_word, (start, end) = capital[0], capital.span()
        backwards = text[max(start - _LOOK_BACK, 0) : start][::-1]
        if backwards[:1].isalnum():
            continue
        if last := _NEXT_WORD.match(backwards):
            yield name_ending(last[1][::-1], stop_word)
        if following := _NEXT_WORD.match(text, end):
            initial = following[1][0]
            if initial.isupper() or (initial.isdigit() and stop_word.isupper()):  # "A 380", not "In 1990"
                yield name_beginning(stop_word, following[1])


def _may_have_spaced_numbers(text: str) -> bool:
    """Few texts do, and this says so in a fraction of the time that the pattern takes."""
    return bool(_ZEROS_APART.search(text.encode("ascii", "replace").translate(_DIGITS_TO_ZERO)))


def name_ending(word: str, stop_word: str) -> str:
    """The term for "vitamin A". The other word comes last, where the analyzer stems it."""
    return f"{stop_word}0{word}"


def name_beginning(stop_word: str, word: str) -> str:
    """The term for "Will Smith"."""
    return f"{stop_word}1{word}"


def _digits(number: re.Match[str]) -> str:
    return "".join(filter(str.isdigit, number[0]))


def _signed_letter(signed: re.Match[str]) -> str:
    """A hyphen makes "C++17" one word as well as two."""
    letter, sign, digit = signed.groups()
    return letter + _SIGNS[sign] + ("-" if digit else " ")
