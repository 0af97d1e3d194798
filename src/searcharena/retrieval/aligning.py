"""Finds where a document has a passage that another program extracted from the same file.

Extractors differ in spaces, marks and letter case, so texts are compared by their letters and digits alone.
They also reorder tables, and keep or drop headers, so a near match goes by the short runs of letters that two
stretches share, in any order.
"""

import re
import unicodedata
from array import array
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import accumulate
from typing import NamedTuple

from searcharena.core.task import Span

GRAM_LETTERS = 8
COST_OF_A_LETTER = 0.4
"""A match reaches over letters that the passage lacks only to gain this many shared grams for each."""

_WORD = re.compile(r"[^\W_]+")
_NUMBER = re.compile(r"\d+")


class Match(NamedTuple):
    share: float
    """How much of the passage the span has."""
    span: Span


class Letters:
    """A text's letters and digits, and the way back to places in the text."""

    def __init__(self, text: str) -> None:
        self.text, self._starts, self._ends = text, array("q"), array("q")
        words = []
        for word in _WORD.finditer(text):
            words.append(_plain(word[0]))
            self._starts.append(word.start())
            self._ends.append(word.end())
        self.letters = "".join(words)
        self._offsets = array("q", accumulate(map(len, words), initial=0))

    def find(self, passage: "Letters") -> Span | None:
        """Where the text first has all the letters of `passage`."""
        start = self.letters.find(passage.letters) if passage.letters else -1
        return self._span(start, start + len(passage.letters)) if start >= 0 else None

    def nearest(self, passage: "Letters", around: Span) -> Match | None:
        """The stretch that is most like `passage`, of those that reach into `around`."""
        wanted = Counter(_grams(passage.letters))
        width = 2 * wanted.total() + 100
        first = max(self._letter_at(around[0]) - width, 0)
        grams = _grams(self.letters[first : self._letter_at(around[1]) + width])
        start = _best_window(grams, wanted, width)
        window = grams[start : start + width]
        skipped = _needless_lead(window, wanted)
        window = window[skipped:]
        window = window[: len(window) - _needless_lead(window[::-1], wanted)]
        if not (shared := (Counter(window) & wanted).total()):
            return None
        start += first + skipped
        span = self._span(self._at_a_word(start), self._at_a_word(start + len(window) + GRAM_LETTERS - 1))
        if _differ_in_figures(passage.text, self.text[slice(*span)]):
            return None
        return Match(shared / wanted.total(), span)

    def _letter_at(self, position: int) -> int:
        return self._offsets[bisect_left(self._starts, position)]

    def _at_a_word(self, letter: int) -> int:
        """A near match may end a few letters off by chance. Some scripts have no word's edge nearby."""
        after = bisect_left(self._offsets, letter)
        edge = min(self._offsets[max(after - 1, 0) : after + 1], key=lambda edge: abs(edge - letter))
        return edge if abs(edge - letter) < GRAM_LETTERS else letter

    def _span(self, start: int, end: int) -> Span:
        return self._cut_before(start), self._cut_before(end)

    def _cut_before(self, letter: int) -> int:
        """Marks stay with their word or line, and passages that follow each other leave nothing between."""
        if letter == 0 or letter >= len(self.letters):
            return len(self.text) if letter else 0
        word = bisect_right(self._offsets, letter) - 1
        if inside := letter - self._offsets[word]:
            return min(self._starts[word] + inside, self._ends[word])
        gap_start = self._ends[word - 1] if word else 0
        gap = self.text[gap_start : self._starts[word]]
        return gap_start + (gap.rfind("\n") + 1 or gap.rfind(" ") + 1 or len(gap))


def _plain(word: str) -> str:
    """In lower case, with no accents, and with ligatures spelled out."""
    if word.isascii():
        return word.lower()
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", word).casefold()))


def _grams(letters: str) -> list[str]:
    return [letters[at : at + GRAM_LETTERS] for at in range(len(letters) - GRAM_LETTERS + 1)]


def _best_window(grams: Sequence[str], wanted: Counter[str], width: int) -> int:
    """The start of the `width` grams in a row that have most of those `wanted`."""
    lacking = dict(wanted)
    shared = most = best_end = 0
    for end, gram in enumerate(grams):
        if gram in lacking:
            lacking[gram] -= 1
            shared += lacking[gram] >= 0
        if end >= width and (leaving := grams[end - width]) in lacking:
            lacking[leaving] += 1
            shared -= lacking[leaving] > 0
        if shared > most:
            most, best_end = shared, end
    return max(best_end + 1 - width, 0)


def _needless_lead(window: Sequence[str], wanted: Counter[str]) -> int:
    """How many of a window's first grams add less to the match than they cost."""
    have = Counter(window)
    shared = (have & wanted).total()
    lost, best_gain, best_count = 0, 0.0, 0
    for count, gram in enumerate(window, 1):
        have[gram] -= 1
        lost += have[gram] < wanted.get(gram, 0)
        if 2 * lost > shared:
            break
        if (gain := COST_OF_A_LETTER * count - lost) > best_gain:
            best_gain, best_count = gain, count
    return best_count


def _differ_in_figures(one: str, other: str) -> bool:
    """No extractor changes a figure, so like words around other figures are another passage."""

    def mostly_missing(numbers: Iterable[str], among: Iterable[str]) -> bool:
        own = set(numbers)
        return bool(own) and 2 * len(own.difference(among)) >= len(own)

    ours, theirs = _NUMBER.findall(one), _NUMBER.findall(other)
    return mostly_missing(ours, theirs) and mostly_missing(theirs, ours)
