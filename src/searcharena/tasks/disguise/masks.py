"""Rewrites a text with invented names and shifted years, and keeps every character in its place."""

import random
import re
from collections.abc import Mapping

from searcharena.tasks.disguise.names import WORD, key_of

# Whole decades, so that "the 1990s" stays a decade.
_SHIFTS = [years for years in range(-90, 100, 10) if years]
# A year, and perhaps the end of a span such as 1996-97. A date such as 1996-07-14 has no such end.
_YEAR = re.compile(
    r"(?<![^\W_])(?<!\d[.,])(1[1-9]\d\d|20\d\d)(?:([-–/])(\d\d)(?![-–/]?\d))?(?=s?(?![^\W_]))(?![.,]\d(?!\d{3}\b))"
)


class Mask:
    def __init__(self, names: Mapping[str, str], seed: int) -> None:
        """`names` has the invented name for each real one's key."""
        self._words = _Replacements(names)
        self._shift = random.Random(f"disguise years {seed}").choice(_SHIFTS)

    def __call__(self, text: str) -> str:
        pieces = WORD.split(_YEAR.sub(self._shifted, text))
        pieces[1::2] = map(self._words.__getitem__, pieces[1::2])
        return "".join(pieces)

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
