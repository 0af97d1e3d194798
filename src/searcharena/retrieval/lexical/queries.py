"""How a query becomes weighted terms. A term counts as often as it is written, but is looked up once."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from functools import lru_cache
from itertools import pairwise

from searcharena.retrieval.lexical import names
from searcharena.retrieval.lexical.words import STOP_WORDS, analyzer

MAX_TERMS = 256
"""Of a longer query, only the rarest terms are searched."""

Weights = tuple[tuple[str, float], ...]
"""Terms in order, each with the factor of its score."""

# The factors of each kind of term, where a plain word has 1.
_WHOLE = 0.6  # "sign-off" as one term; its pieces then count for less
_PIECE = 0.55
_CAPITALS = 0.75  # "US" as it is written; "us" in any letter case then counts for less
_ANY_CASE = 0.4
_GUESS = 0.3  # another way to write the words, which may be a coincidence
_NAME = 0.4  # a capitalised stop word with its neighbour

_PAIRED_WORDS = 100
_LONGEST_SPLIT = 24
_CACHED_WORDS = 1 << 14
_SIGNS_AROUND = re.compile(r"^\W+|\W+$")
_LETTERS = re.compile(r"[^\W_]+")
_ALSO_NAMES = frozenset(["a", "s", "it", "who", "will"])
_THOUSANDS = re.compile(r"\d[,'’_]\d{3}(?!\d)")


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
        phrases = dict(_phrases(words[:_PAIRED_WORDS]))
        for weight in set(phrases.values()):
            for term in analyzer().analyze(
                " ".join([phrase for phrase in phrases if phrases[phrase] == weight])
            ):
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
        piece, whole = _ANY_CASE if acronyms else 1.0, 0.0
        if wholes and _THOUSANDS.search(word):  # the "577" of "1,577" says next to nothing
            piece, whole = _GUESS, 1.0
        elif wholes:
            piece, whole = _PIECE, (_WHOLE if len(plain) > 1 else 1.0) / len(wholes) ** 0.5
        weights = {term: count * piece for term, count in Counter(plain).items()} | dict.fromkeys(
            wholes, whole
        )
        weights |= dict.fromkeys(acronyms, _GUESS if wholes else _CAPITALS)
        guesses = self._known(names.camel_parts(word))
        if not wholes:
            guesses += self._spaced(_SIGNS_AROUND.sub("", word), plain)
        for term in guesses:
            weights.setdefault(term, _GUESS)
        return tuple(weights.items())

    def _spaced(self, word: str, plain: list[str]) -> list[str]:
        """The terms of "log in", for a "login" or "log-in" that no chunk has. Stop words count here."""
        if word.isalnum():
            pieces = self._halves(word) if plain and not self._chunks_with(plain[0]) else []
        else:
            pieces = word.split("-") if "-" in word else []
        spaced = " ".join(pieces)
        return analyzer().analyze(" ".join([spaced, *names.phrases(spaced.upper())])) if pieces else []

    def _halves(self, word: str) -> list[str]:
        """The commonest two words that an unknown one is made of: "set" and "up", or "AB" and "1234"."""
        if len(word) > _LONGEST_SPLIT or not word.isascii():
            return []
        best, most = [], 0
        for at in range(1, len(word)):
            first, second = word[:at], word[at:]
            if not names.can_join(first, second) or (len(second) == 1 and word[at - 1 :].isalpha()):
                continue
            first_term, second_term = analyzer().analyze(f"{first} {second}")
            count = self._chunks_with(first_term)
            if count and (count := count * self._chunks_with(second_term)) > most:
                best, most = [first, second], count
        return best

    def _known(self, words: list[str]) -> list[str]:
        found = analyzer(True).analyze(" ".join(words)) if words else []
        return [term for term in found if self._chunks_with(term)]


def _phrases(words: list[str]) -> Iterator[tuple[str, float]]:
    """The terms that neighbouring words make together."""
    text = " ".join(words)
    has_case = text[1:] != text[1:].lower()  # a capital at the start may be the keyboard's
    for first, second in dict.fromkeys(pairwise(words)):
        first, letters = first.lstrip("\"'“‘(["), _LETTERS.match(second)
        if not (first.isalnum() and letters):
            continue
        second = letters[0]
        begins, ends = first.lower() in STOP_WORDS, second.lower() in STOP_WORDS
        if ends and second[0].isupper():
            yield second, _GUESS
        if names.can_join(first, second):
            yield first + second, _GUESS
        # "will smith", "it" and "vitamin a" may be names, and so may any stop word where capitals are unused.
        if begins and (not has_case or first.lower() in _ALSO_NAMES):
            yield names.name_beginning(first, second), _GUESS
            yield names.acronym(first), _GUESS
        if ends and (not has_case or second.lower() in _ALSO_NAMES):
            yield names.name_ending(first, second), _GUESS
    for phrase in names.phrases(text):
        yield phrase, 1.0 if phrase.isdigit() else _NAME
