"""Rewrites a text with invented names and shifted years, and keeps every character in its place."""

import random
import re
from collections.abc import Collection, Mapping

from searcharena.tasks.disguise.names import WORD, key_of

# Enough to make a remembered year wrong, and too little to move an event out of its age.
_SHIFTS = (-3, -2, -1, 1, 2, 3)
# A year, and perhaps the end of a span such as 1996-97. A date such as 1996-07-14 has no such end.
_YEAR = re.compile(
    r"(?:(?<![^\W_])|(?<=\b[FC]Y))(?<!\d[.,])(1[1-9]\d\d|20\d\d)(?:([-–/])(\d\d)(?![-–/]?\d))?"
    r"(?:(?![^\W_])|(?=Q[1-4]\b))(?!(?<=0)['’]s\b)(?![.,]\d(?!\d{3}\b))"
)
_SHORT_FISCAL_YEAR = re.compile(r"\b[FC]Y ?['’]?\d\d(?:[-–/]\d\d)?(?=\b|Q[1-4]\b)")
# No shift leads from one leap year to another.
_LEAP_DAY = re.compile(
    r"\b29(?=(?:th)? Feb(?:ruary)?,? \d{4})|(?:(?<=February )|(?<=Feb\. )|(?<=Feb ))29(?=(?:th)?,? \d{4})"
    r"|(?<=\d{4}-02-)29"
)
_DECADE = re.compile(r"\b(1[1-9]\d0|20\d0)['’]?s\b")
_JOINS_AN_ADDRESS = frozenset("._@/")


class Mask:
    def __init__(self, names: Mapping[str, str], seed: int, also_words: Collection[str] = ()) -> None:
        """`names` has the invented name for each real one's key. `also_words` are keys such as "bush"."""
        self._words = _Replacements(names)
        self._also_words = frozenset(also_words)
        self._shift = random.Random(f"disguise years {seed}").choice(_SHIFTS)

    def __call__(self, text: str) -> str:
        old = WORD.split(self._with_dates_moved(text))
        new = old.copy()
        new[1::2] = map(self._words.__getitem__, old[1::2])
        if not self._also_words.isdisjoint(old):
            for at in range(1, len(old), 2):
                if old[at] in self._also_words and not self._is_part_of_a_name(old, at):
                    new[at] = old[at]
        return "".join(new)

    def _with_dates_moved(self, text: str) -> str:
        text = _YEAR.sub(self._shifted, text)
        if "FY" in text or "CY" in text:
            text = _SHORT_FISCAL_YEAR.sub(lambda found: re.sub(r"\d\d", self._short_shifted, found[0]), text)
        return _LEAP_DAY.sub("28", text) if "29" in text else text

    def _short_shifted(self, found: re.Match[str]) -> str:
        return f"{(int(found[0]) + self._shift) % 100:02}"

    def _is_part_of_a_name(self, pieces: list[str], at: int) -> bool:
        """As "bush" is in "george bush" and in bush@example.org. Words and gaps alternate in `pieces`."""
        for side in (-1, 1):
            if 0 < at + 2 * side < len(pieces):
                gap, word = pieces[at + side], pieces[at + 2 * side]
                beside_a_name = gap == " " and word.islower() and self._words[word] != word
                if beside_a_name or gap in _JOINS_AN_ADDRESS:
                    return True
        return False

    def _shifted(self, found: re.Match[str]) -> str:
        year, dash, end = int(found[1]), found[2], found[3]
        if end is None:
            return str(year + self._shift)
        is_month = dash != "–" and 1 <= int(end) <= 12 and int(end) != (year + 1) % 100
        return f"{year + self._shift}{dash}{int(end) if is_month else (int(end) + self._shift) % 100:02}"


class _Replacements(dict[str, str]):
    """Each word's replacement, with the word's own capitals, worked out when it is first met."""

    def __init__(self, names: Mapping[str, str]) -> None:
        super().__init__()
        self._names = names

    def __missing__(self, word: str) -> str:
        new = word
        if name := self._names.get(key_of(word)):
            new = "".join(b.upper() if a.isupper() else b for a, b in zip(word, name, strict=True))
        self[word] = new
        return new


def years_in(text: str) -> set[str]:
    return {found[1] for found in _YEAR.finditer(text)}


def decades_in(text: str) -> set[str]:
    return set(_DECADE.findall(text))
