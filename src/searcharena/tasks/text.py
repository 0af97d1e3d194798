"""Finding phrases and quotes in documents."""

import re
import unicodedata
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import accumulate, islice

from searcharena.core.task import Span

_PLAIN_MARKS = dict(zip("‘’‚‛′“”„‟″‐‑‒–—―−", "'''''\"\"\"\"\"-------", strict=True))
_MARK = re.compile(f"[{''.join(_PLAIN_MARKS)}]")
_LETTERS = re.compile(r"[^\W_]+")
_SPACE = re.compile(r"\s")
_BLOCK_CHARS = 2**14
_SCANS_BEFORE_INDEXING = 32
_WORDS_TESTED = 4
_MAX_LOOSE_MATCHES = 16


def has_words(text: str, phrase: str) -> bool:
    """Whether `phrase` is in `text` as whole words, whatever the case and the marks between them."""
    return Text(text).has_words(phrase)


def locate(text: str, quote: str) -> list[Span]:
    """Every place where `quote` stands in `text`, up to white space and typographic marks."""
    return Text(text).locate(quote)


class Text:
    """A text in which many phrases are looked up. It is normalised once."""

    def __init__(self, text: str) -> None:
        self._text = text

    def has_words(self, phrase: str) -> bool:
        if not (wanted := _words(phrase)):
            return False
        words, needle = self._words, f" {wanted} "
        return any(
            words.text.find(needle, *region) >= 0 for region in words.near(wanted.split(), len(needle))
        )

    def locate(self, quote: str, loosely: bool = False) -> list[Span]:
        return self._locate_exactly(quote) or (self._locate_loosely(quote) if loosely else [])

    def _locate_exactly(self, quote: str) -> list[Span]:
        if not any(character.isalnum() for character in quote):
            return []
        plain, pieces = self._plain, _with_plain_marks(quote).split()
        whole = " ".join(pieces)
        # The first and the last piece may be parts of words.
        regions = plain.near(pieces[1:-1], 2 * len(whole) + _BLOCK_CHARS // 4)
        starts = [at for region in regions for at in _starts(plain.text, whole, *region)]
        if starts or not regions:
            return [(at, at + len(whole)) for at in starts]
        spaced = re.compile(r"\s+".join(map(re.escape, pieces)))
        return [found.span() for region in regions for found in spaced.finditer(plain.text, *region)]

    def _locate_loosely(self, quote: str) -> list[Span]:
        """By its letters and digits alone, since PDF readers and people differ on spaces, marks and case."""
        letters, offsets, starts = self._letters
        wanted = "".join(_LETTERS.findall(lower(unicodedata.normalize("NFKC", quote))))

        def in_text(at: int) -> int:
            run = bisect_right(offsets, at) - 1
            return starts[run] + at - offsets[run]

        found = islice(_starts(letters, wanted, 0, len(letters)), _MAX_LOOSE_MATCHES) if wanted else ()
        return [(in_text(at), in_text(at + len(wanted) - 1) + 1) for at in found]

    @cached_property
    def _words(self) -> "_Haystack":
        return _Haystack(f" {_words(self._text)} ")

    @cached_property
    def _plain(self) -> "_Haystack":
        return _Haystack(_with_plain_marks(self._text))

    @cached_property
    def _letters(self) -> tuple[str, list[int], list[int]]:
        """The letters and digits, and where each run of them begins there and in the text."""
        lowered = lower(self._text)
        runs = _LETTERS.findall(lowered)
        starts = [found.start() for found in _LETTERS.finditer(lowered)]
        return "".join(runs), list(accumulate(map(len, runs), initial=0)), starts


class _Haystack:
    """A long text that is searched often gets an index of the blocks in which each word stands."""

    def __init__(self, text: str) -> None:
        self.text, self._scans = text, 0

    def near(self, words: Sequence[str], reach: int) -> list[Span]:
        """The regions that may hold a phrase of up to `reach` characters that has all of `words`."""
        self._scans += 1
        if not words or self._scans <= _SCANS_BEFORE_INDEXING or len(self.text) <= 4 * _BLOCK_CHARS:
            return [(0, len(self.text))]
        rarest, *others = sorted((self._blocks.get(word, []) for word in set(words)), key=len)[:_WORDS_TESTED]
        regions: list[Span] = []
        for start, end in rarest:
            start = max(start - reach, 0)
            if not all(_reaches_into(blocks, start, end + reach) for blocks in others):
                continue
            if regions and start <= regions[-1][1]:
                start = regions.pop()[0]
            regions.append((start, end + reach))
        return regions

    @cached_property
    def _blocks(self) -> dict[str, list[Span]]:
        blocks: dict[str, list[Span]] = {}
        start = 0
        while start < len(self.text):
            space = _SPACE.search(self.text, start + _BLOCK_CHARS)
            block = (start, space.end() if space else len(self.text))
            for word in set(self.text[slice(*block)].split()):
                blocks.setdefault(word, []).append(block)
            start = block[1]
        return blocks


def _reaches_into(blocks: Sequence[Span], start: int, end: int) -> bool:
    after = bisect_right(blocks, (end,))
    return after > 0 and blocks[after - 1][1] > start


def _starts(text: str, phrase: str, start: int, end: int) -> Iterator[int]:
    at = start - 1
    while (at := text.find(phrase, at + 1, end)) >= 0:
        yield at


def _words(text: str) -> str:
    return " ".join(re.findall(r"\w+", unicodedata.normalize("NFKC", text).casefold()))


def _with_plain_marks(text: str) -> str:
    return _MARK.sub(lambda mark: _PLAIN_MARKS[mark[0]], text)


def lower(text: str) -> str:
    """Lower case of the same length. Only İ would become two characters."""
    return text.replace("İ", "i").lower()
