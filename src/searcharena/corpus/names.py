"""Terms for what plain words blur: versions, codes, numbers, joined spellings, and names such as "Vitamin A".

A chunk is indexed by its plain words and by these terms too. Each is written with letters and digits alone,
so that the analyzer keeps it whole: "14.2.1" is `14dot2dot1`, and "C++" is `cplusplus`. Indexes store these
terms, so a change to `indexed_text` needs a new index format.
"""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise

from searcharena.corpus.words import STOP_WORDS, fold

MAX_WORD_CHARS = 100

# Most words are plain letters or digits, and are passed over at once.
_UNUSUAL_WORD = re.compile(r' (?![("]?+(?:[A-Z]?+[a-z]*+|[0-9]++)[,.;:)"]*+ )([^ ]+)')
_JOINER = "[-\u2010\u2013_.&:/]"
_COMPOUND = re.compile(rf"[^\W_]+(?:(?:{_JOINER}|(?<=\b[ODod])['’])[^\W_]+)*")
_PIECE = re.compile(r"[^\W_]+")
_CAMEL_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z0-9])(?=[A-Z][a-z]{2})")
_THOUSANDS = re.compile(r"(?<![\d.])\d{1,3}(?:(?:,\d\d)*[,'’_]\d{3})+(?!\d)")
_SPACED_THOUSANDS = re.compile(r"[0-9](?<![\w.,].)[0-9]{0,2}+(?: [0-9]{3}){1,5}\b")
_NUMBERS = re.compile(rf"\d+(?:{_JOINER}\d+)+")
_SIGNED = re.compile(r"\b([A-Za-z][A-Za-z\d]*)(\+\+|[+#](?![\w+#]))")
_SIGNED_LETTER = re.compile(r"\b([A-Za-z])(\+\+|#(?![\w#]))")
_SIGNS = {"++": "plusplus", "+": "plus", "#": "sharp"}
_DOTTED = re.compile(r"(?<![\w.])\.([A-Za-z]{2,})")
_PHONE_DIGITS = 7

_CAPITALS = "|".join(sorted({form for word in STOP_WORDS - {"s"} for form in (word.title(), word.upper())}))
_CAPITAL_STOP_WORD = re.compile(rf"(?:{_CAPITALS})\b")
_LAST_WORD = re.compile(r"[^\W_]+(?=[ -]\Z)")
_NEXT_WORD = re.compile(r"[ -]([^\W_]+)")


def indexed_text(text: str) -> str:
    """The text for the analyzer, with the further terms after it."""
    text = prepared(text)
    unusual = " ".join(_UNUSUAL_WORD.findall(f" {text} ")).split()
    short_enough = (word for word in unusual if len(word) <= MAX_WORD_CHARS)
    return " ".join([text, *map(_further_terms, short_enough), *phrases(text)])


def with_phrases(text: str) -> str:
    """For a build that analyzes word by word. With each word's further terms, this is `indexed_text`."""
    text = prepared(text)
    return " ".join([text, *map(str.lower, phrases(text))])


def with_further_terms(word: str) -> str:
    is_unusual = len(word) <= MAX_WORD_CHARS and _UNUSUAL_WORD.match(f" {word} ")
    return f"{word} {_further_terms(word)}" if is_unusual else word


def prepared(text: str) -> str:
    """Folded, and with "C++" and "C#" spelled out, since they are no mention of "C"."""
    text = fold(text)
    return _SIGNED_LETTER.sub(_spelled_out, text) if "++" in text or "#" in text else text


@lru_cache(1 << 16)
def _further_terms(word: str) -> str:
    return " ".join([*wholes(word), *camel_parts(word), *acronyms(word)])


def wholes(word: str) -> list[str]:
    """The terms that keep together what the analyzer would cut apart. `word` has no spaces."""
    found = [_digits(number) for number in _THOUSANDS.finditer(word)]
    word = _THOUSANDS.sub(_digits, word)
    for numbers in _NUMBERS.findall(word):
        groups = _PIECE.findall(numbers)
        # With its beginnings, so that "3.11" finds "3.11.4".
        found += ["dot".join(groups[:end]) for end in range(2, len(groups) + 1)]
        if len(digits := "".join(groups)) >= _PHONE_DIGITS:
            found.append(digits)
    for compound in _COMPOUND.findall(word):
        pieces = _PIECE.findall(_CAMEL_HUMP.sub(" ", compound))
        if len(pieces) > 2 and not compound.isalnum() and not _NUMBERS.fullmatch(compound):
            found.append("".join(pieces))
        if len(pieces) > 2 or not compound.isalnum():
            found += [first + second for first, second in pairwise(pieces) if can_join(first, second)]
    found += map(_spelled_out, _SIGNED.finditer(word))
    found += ["dot" + name for name in _DOTTED.findall(word)]
    return list(dict.fromkeys(found))


def can_join(first: str, second: str) -> bool:
    """Whether two pieces may be one word written apart. "5" and "3" are not "53"."""
    return not (first[-1].isdigit() and second[0].isdigit())


def camel_parts(word: str) -> list[str]:
    split = (_CAMEL_HUMP.split(piece) for piece in _PIECE.findall(word))
    return [part for parts in split if len(parts) > 1 for part in parts]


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
    """Terms that reach across a space: "1 577", and a capitalised stop word with its neighbours."""
    yield from map(_digits, _SPACED_THOUSANDS.finditer(text))
    for found in _CAPITAL_STOP_WORD.finditer(text):
        start, end = found.span()
        if start and text[start - 1].isalnum():
            continue
        if text[start - 2 : start - 1].isalnum() and (
            last := _LAST_WORD.search(text[max(start - 30, 0) : start])
        ):
            yield name_ending(last[0], found[0])
        if (following := _NEXT_WORD.match(text, end)) and following[1][0].isupper():
            yield name_beginning(found[0], following[1])


def name_ending(word: str, stop_word: str) -> str:
    """The term for "vitamin A". The other word comes last, where the analyzer stems it."""
    return f"{stop_word}0{word}"


def name_beginning(stop_word: str, word: str) -> str:
    """The term for "Will Smith"."""
    return f"{stop_word}1{word}"


def _digits(number: re.Match[str]) -> str:
    return "".join(filter(str.isdigit, number[0]))


def _spelled_out(signed: re.Match[str]) -> str:
    return f"{signed[1]}{_SIGNS[signed[2]]} "
