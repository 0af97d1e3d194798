"""Tells a corpus's proper names from its ordinary words, and invents a name of the same shape for each."""

import random
import re
import string
import tomllib
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable
from functools import cache
from importlib.resources import files
from typing import NamedTuple

from searcharena.documents.document import Document
from searcharena.retrieval.lexical.words import terms

WORD = re.compile(r"([^\W\d_]+(?:(?<=[nN])['’][tT]\b)?)")
"""The "Don" of "Don't" is no word of its own, but that of "Don's" is."""
MAX_LOWER_CASE_SHARE = 0.1
"""A word that is in lower case more often than this is an ordinary one."""

_MID_SENTENCE = re.compile(r"[^\W\d_A-Z][,;]? [(\"“]?(?=([^\W\d_a-z][^\W\d_]+))")
_ADDRESS = re.compile(r"(?<!\S)\S*(?:@|://|www\.|\.com\b)\S*")
_ROMAN = re.compile(r"x{0,4}(?:ix|iv|v?i{0,3})|xl[ivx]*|l[xvi]{2,}")
_OPENING_WORD = re.compile(r"\w{5,}(?:ly|ing|ed)")
_ONSETS = "b br c ch cr d dr f fl g gr h j k l m n p pr r s sh st t th tr v w z".split()
_VOWELS = "a a e e i i o o u ai ea ia ou".split()
_MIDDLES = (
    "b d f g k l l m n n p r r s t v z ld ll lm lv mb nd nn nt rb rd rk rl rm rn rt rv ss st th".split()
)
_ENDINGS = ["", "", "", *"b d f g k l m n n p r r t v x z ck ld lm nd nk nt rd rk rn rt sh sk th".split()]


class Vocabulary(NamedTuple):
    """The keys of a corpus's words."""

    names: list[str]
    also_words: set[str]
    """Names that are ordinary words in lower case, as "bush" is."""
    words: set[str]


def key_of(word: str) -> str:
    """A word without case or accents, letter for letter, so that all its spellings get one replacement."""
    if word.isascii():
        return word.lower()
    return "".join(unicodedata.normalize("NFD", letter)[0].lower()[0] for letter in word)


def find_names(documents: Iterable[Document]) -> Vocabulary:
    words: Counter[str] = Counter()
    telling: set[str] = set()  # capitalised where no sentence begins, or in a title
    ordinary: set[str] = set()  # in lower case in a document that never capitalises them
    for document in documents:
        # Mail and web addresses have names in lower case.
        text = _ADDRESS.sub(" ", document.text)
        title = [word for word in WORD.findall(document.title) if word[0].isupper()]
        own = WORD.findall(text) + title
        words.update(own)
        distinct = set(own)
        ordinary.update(word for word in distinct - ordinary if word.capitalize() not in distinct)
        telling.update(_MID_SENTENCE.findall(text), title)

    lower: Counter[str] = Counter()
    capitalised: Counter[str] = Counter()
    for word, count in words.items():
        (capitalised if word[0].isupper() else lower)[key_of(word)] += count
    lower_by_stem: Counter[str] = Counter()
    for key, count in lower.items():
        lower_by_stem[_stem(key)] += count

    told = set(map(key_of, telling))
    names = [
        key
        for key, count in capitalised.items()
        if (key in told or not (_stem(key) in lower_by_stem or _OPENING_WORD.fullmatch(key)))
        and lower_by_stem[_stem(key)] <= MAX_LOWER_CASE_SHARE * count
        and not _is_kept(key)
    ]
    return Vocabulary(sorted(names), ordinary.intersection(names), {*lower, *capitalised})


def invent_names(names: Collection[str], vocabulary: Collection[str], seed: int) -> dict[str, str]:
    """Each is as long as its original, and no search would confuse it with another word of the corpus."""
    draw = random.Random(f"disguise names {seed}")
    taken = {*map(_stem, vocabulary), *_kept_stems()}
    invented: dict[str, str] = {}
    for name in sorted(names):
        if name.endswith("s") and name[:-1] in invented:
            invented[name] = invented[name[:-1]] + "s"
        elif new := _unused_name(name, draw, taken):
            invented[name] = new
    return invented


def _unused_name(real: str, draw: random.Random, taken: set[str]) -> str | None:
    """None where a large corpus has used up the words of two or three letters."""
    for attempt in range(200):
        if attempt < 100:
            name = _pronounceable(len(real), real[0] in "aeiou", draw)
        else:
            name = "".join(draw.choices(string.ascii_lowercase, k=len(real)))
        if _stem(name) not in taken and not _ROMAN.fullmatch(name) and not _unwanted().search(name):
            taken.add(_stem(name))
            return name
    return None


def _pronounceable(length: int, opens_with_a_vowel: bool, draw: random.Random) -> str:
    """It opens as the real name does, so that an "a" or "an" before it still fits."""
    while True:
        name = ("" if opens_with_a_vowel else draw.choice(_ONSETS)) + draw.choice(_VOWELS)
        while len(name) < length - draw.randint(1, 2):
            name += draw.choice(_MIDDLES) + draw.choice(_VOWELS)
        name += draw.choice(_ENDINGS)
        if len(name) == length:
            return name


def _stem(key: str) -> str:
    return "".join(terms(key)) or key


def _is_kept(key: str) -> bool:
    if len(key) < 2 or _ROMAN.fullmatch(key) or key.endswith(("n't", "n’t")):
        return True
    return key in _kept() or key.removesuffix("s") in _kept()


@cache
def _lists() -> dict[str, str]:
    return tomllib.loads(files(__package__).joinpath("kept.toml").read_text("utf-8"))


@cache
def _kept() -> frozenset[str]:
    lists = (words for name, words in _lists().items() if name != "unwanted")
    return frozenset(key_of(word) for words in lists for word in words.split())


def _kept_stems() -> set[str]:
    return set(map(_stem, _kept()))


@cache
def _unwanted() -> re.Pattern[str]:
    return re.compile("|".join(_lists()["unwanted"].split()))
