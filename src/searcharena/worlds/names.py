"""Invented names and ids, unique in a world without a register of those already given.

A name is a stem in a form: "Harvell" in "{} Optics". Stems are dealt into two piles for each split, so splits
share no name whatever their seeds. The second pile gives the names that entities had before a renaming.
"""

import re
from collections.abc import Iterator
from functools import cache
from math import gcd
from random import Random
from typing import NamedTuple

from searcharena.worlds.domain import Names, table

SPLITS = ("train", "validation", "test")

_CONSONANTS = "bcdfghjkmnpqrstvwxz"
_ID_CHARACTERS = _CONSONANTS + "23456789"


class Name(NamedTuple):
    text: str
    stem: str


def coin(names: Names, split: str, key: str, serial: int) -> tuple[Name, Name]:
    """The name and the former name that belong to `serial` alone. 2n and 2n + 1 are namesakes."""
    number, twin = divmod(serial, 2)
    pairs = len(names.forms) // 2
    for long in (False, True):
        pile = stems(names.stems, split, long)
        # A short stem serves once: many names on one stem would crowd each other out of a search.
        room = len(pile) * pairs if long else len(pile)
        if number < room:
            pair, place = divmod(shuffled(number, len(pile) * pairs, key), len(pile))
            form = names.forms[2 * ((pair + place) % pairs) + twin]
            stem, former = pile[place]
            return Name(form.format(stem), stem), Name(form.format(former), former)
        number -= room
    raise OverflowError(f"No {names.stems} names are left.")


def short_id(key: str, serial: int) -> str:
    """Five characters that belong to `serial` alone. They begin with a letter, and spell no word."""
    size = len(_CONSONANTS) * len(_ID_CHARACTERS) ** 4
    number, first = divmod(shuffled(serial, size, f"{key}/ids"), len(_CONSONANTS))
    characters = [_CONSONANTS[first]]
    for _ in range(4):
        number, digit = divmod(number, len(_ID_CHARACTERS))
        characters.append(_ID_CHARACTERS[digit])
    return "".join(characters)


def shuffled(number: int, size: int, key: str) -> int:
    """Where `number` goes in a permutation of `range(size)` that `key` decides."""
    step, start = _stride(key, size)
    return (start + number * step) % size


@cache
def _stride(key: str, size: int) -> tuple[int, int]:
    rng = Random(key)
    while gcd(step := rng.randrange(size // 4, size), size) != 1:
        pass
    return step, rng.randrange(size)


@cache
def stems(family: str, split: str, long: bool) -> list[tuple[str, str]]:
    """Long stems serve only once a large world has used up the short ones."""
    words = list(_numbers(long) if family == "number" else _words(family, long))
    Random(family).shuffle(words)
    own = words[SPLITS.index(split) :: len(SPLITS)]
    return list(zip(own[::2], own[1::2], strict=False))


def _numbers(long: bool) -> Iterator[str]:
    return map(str, range(410_001, 990_000, 2) if long else range(410_000, 990_000, 94))


def _words(family: str, long: bool) -> Iterator[str]:
    parts = {name: text.split() for name, text in table("common")["stems"].items()}
    heads, tails = parts[f"{family}_heads"], parts[f"{family}_tails"]
    words = dict.fromkeys(_join(head, tail) for head in heads for tail in tails if head.lower() != tail)
    if long:
        longer = (_join(head + link, tail) for head in heads for link in parts["links"] for tail in tails)
        words = dict.fromkeys(word for word in longer if word not in words)
    avoided, unfit = set(parts["avoided"]), re.compile("|".join(parts["avoided_parts"]), re.IGNORECASE)
    return (word for word in words if word not in avoided and not unfit.search(word))


def _join(head: str, tail: str) -> str:
    return head + tail.removeprefix(head[-1])
