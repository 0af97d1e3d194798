"""How a query becomes weighted terms. A term counts as often as it is written, but is looked up once."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from functools import lru_cache
from itertools import pairwise

from searcharena.corpus import names
from searcharena.corpus.words import STOP_WORDS, analyzer, terms

MAX_TERMS = 256
"""Of a longer query, only the rarest terms are searched."""

Weights = tuple[tuple[str, float], ...]
"""Terms in order, each with the factor of its score."""

# The factors of each kind of term, where a plain word has 1.
_WHOLE = 0.6  # "sign-off" as one term; its pieces then count for less
_PIECE = 0.55
_GUESS = 0.3  # another way to write the words, which may be a coincidence
_NAME = 0.4  # a capitalised stop word with its neighbour

_PAIRED_WORDS = 100
_LONGEST_SPLIT = 24
_CACHED_WORDS = 1 << 14
_SIGNS_AROUND = re.compile(r"^\W+|\W+$")
_THOUSANDS = re.compile(r"\d[,'’_]\d{3}(?!\d)")


def plain_weights(query: str) -> Weights:
    """For an index of format 1, which has plain words alone."""
    return tuple(sorted(Counter(terms(query)).items()))


class QueryReader:
    def __init__(self, chunks_with: Callable[[str], int]) -> None:
        """`chunks_with` counts the chunks that hold a term."""
        self._chunks_with = chunks_with
        self._word = lru_cache(_CACHED_WORDS)(self._read_word)

    def weights(self, query: str) -> Weights:
        text = names.prepared(query)
        words = text.split()
        weights: defaultdict[str, float] = defaultdict(float)
        counts = Counter(words)
        for word, count in counts.items():
            read = self._word if len(word) <= names.MAX_WORD_CHARS else self._read_word
            for term, weight in read(word):
                weights[term] += count * weight
        if not weights:  # stop words are searched only when there is nothing else: "The Who"
            for word, count in counts.items():
                for term in analyzer().analyze(word):
                    weights[term] += count
        for phrase, weight in dict(_phrases(words[:_PAIRED_WORDS])).items():
            for term in analyzer().analyze(phrase):
                weights[term] = max(weights[term], weight)
        known = [term for term in weights if self._chunks_with(term)]
        if len(known) > MAX_TERMS:
            known = sorted(known, key=self._chunks_with)[:MAX_TERMS]
        return tuple((term, weights[term]) for term in sorted(known))

    def _read_word(self, word: str) -> Weights:
        plain = analyzer(True).analyze(word)
        if len(word) > names.MAX_WORD_CHARS:
            return tuple(Counter(plain).items())
        wholes = self._known(names.wholes(word))
        acronyms = self._known(names.acronyms(word))
        piece, whole = _PIECE if acronyms else 1.0, 0.0
        if wholes and _THOUSANDS.search(word):  # the "577" of "1,577" says next to nothing
            piece, whole = _GUESS, 1.0
        elif wholes:
            piece, whole = _PIECE, (_WHOLE if len(plain) > 1 else 1.0) / len(wholes) ** 0.5
        weights = {term: count * piece for term, count in Counter(plain).items()} | dict.fromkeys(
            wholes, whole
        )
        weights |= dict.fromkeys(acronyms, _GUESS if wholes else _WHOLE)
        guesses = names.camel_parts(word)
        if len(plain) == 1 and not wholes and not self._chunks_with(plain[0]):
            guesses += self._halves(_SIGNS_AROUND.sub("", word))
        for term in self._known(guesses):
            weights.setdefault(term, _GUESS)
        return tuple(weights.items())

    def _halves(self, word: str) -> list[str]:
        """Two known words that an unknown one is made of: "sign" and "off", or "AB" and "1234"."""
        if len(word) > _LONGEST_SPLIT or not (word.isascii() and word.isalnum()):
            return []
        for at in range(1, len(word)):
            halves = [word[:at], word[at:]]
            digits = word[at - 1].isdigit(), word[at].isdigit()
            is_seam = sum(digits) == 1 or (not any(digits) and min(map(len, halves)) >= 3)
            if is_seam and len(self._known(halves)) == 2:
                return halves
        return []

    def _known(self, words: list[str]) -> list[str]:
        found = analyzer(True).analyze(" ".join(words)) if words else []
        return [term for term in found if self._chunks_with(term)]


def _phrases(words: list[str]) -> Iterator[tuple[str, float]]:
    """The terms that neighbouring words make together."""
    text = " ".join(words)
    has_case = not text.islower()
    for first, second in dict.fromkeys(pairwise(words)):
        first, second = first.lstrip("\"'“‘(["), second.rstrip("\"'”’)].,;:?!")
        if not (first.isalnum() and second.isalnum()):
            continue
        begins, ends = first.lower() in STOP_WORDS, second.lower() in STOP_WORDS
        if ends and second[0].isupper():
            yield second, _GUESS
        if not begins and not ends and names.can_join(first, second):
            yield first + second, _GUESS
        # Whoever writes no capitals at all may mean "Will Smith", "IT" or "vitamin A".
        if begins and not has_case:
            yield names.name_beginning(first, second), _GUESS
            yield names.acronym(first), _GUESS
        if ends and not has_case:
            yield names.name_ending(first, second), _GUESS
    for phrase in names.phrases(text):
        yield phrase, 1.0 if phrase.isdigit() else _NAME
