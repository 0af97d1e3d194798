"""Invented names, unique in a world without a register of those already given.

A name is a stem in a form: "Harvell" in "{} Optics". Stems are dealt into four piles, one a split and one
for bystanders, so splits share no name whatever their seeds. Forms come in pairs, which makes namesakes.
"""

import re
from collections.abc import Sequence
from functools import cache
from math import gcd
from random import Random

from searcharena.worlds.domain import table

SPLITS = ("train", "validation", "test")
BYSTANDERS = len(SPLITS)

_CONSONANTS = "bcdfghjkmnpqrstvwxz"
_ID_CHARACTERS = _CONSONANTS + "23456789"

# Avoiding one more stem deals all the others anew. Respelling it leaves them be.
_RESPELLED = {"Koran": "Koryn"}


@cache
def stems(family: str, pile: int, long: bool = False) -> list[str]:
    """Long stems serve only once a large world has used up the short ones."""
    if family == "number":
        words = [f"ZT{n}" for n in range(410_000 + long, 990_000, 2 if long else 94)]
    else:
        parts = {name: text.split() for name, text in table("common")["stems"].items()}
        heads, tails = parts[f"{family}_heads"], parts[f"{family}_tails"]
        short = dict.fromkeys(_join(head, tail) for head in heads for tail in tails if head.lower() != tail)
        words = list(short)
        if long:
            longer = (_join(h + link, t) for h in heads for link in parts["links"] for t in tails)
            words = [word for word in dict.fromkeys(longer) if word not in short]
        avoided, unfit = set(parts["avoided"]), re.compile("|".join(parts["avoided_parts"]), re.IGNORECASE)
        words = [_RESPELLED.get(w, w) for w in words if w not in avoided and not unfit.search(w)]
    Random(family).shuffle(words)
    return words[pile :: BYSTANDERS + 1]


@cache
def bystander_stems(family: str, split: str) -> list[str]:
    """A split has bystanders of its own, or a name that training never showed would mark a real entity."""
    pile = stems(family, BYSTANDERS)
    return pile[SPLITS.index(split) :: len(SPLITS)] if split else pile


def short_id(key: str, serial: int) -> str:
    """Five characters that belong to `serial` alone. They begin with a letter, and spell no word."""
    size = len(_CONSONANTS) * len(_ID_CHARACTERS) ** 4
    step, start = _stride(f"{key}/ids", size)
    number, first = divmod((start + serial * step) % size, len(_CONSONANTS))
    characters = [_CONSONANTS[first]]
    for _ in range(4):
        number, digit = divmod(number, len(_ID_CHARACTERS))
        characters.append(_ID_CHARACTERS[digit])
    return "".join(characters)


def _join(head: str, tail: str) -> str:
    return head + tail.removeprefix(head[-1])


def coin(family: str, forms: Sequence[str], split: str, key: str, serial: int) -> tuple[str, list[str]]:
    """The stem and the two names that belong to `serial` alone, in an order that `key` decides."""
    pairs = len(forms) // 2
    for long in (False, True):
        pile = stems(family, SPLITS.index(split), long)
        size = len(pile) * pairs
        # A short stem serves once: many names on one stem would crowd each other out of a search.
        room = size if long else len(pile)
        if serial < room:
            step, start = _stride(key, size)
            pair, stem = divmod((start + serial * step) % size, len(pile))
            pair = (pair + stem) % pairs
            return pile[stem], [form.format(pile[stem]) for form in forms[2 * pair : 2 * pair + 2]]
        serial -= room
    raise OverflowError(f"No {family} names are left.")


@cache
def _stride(key: str, size: int) -> tuple[int, int]:
    rng = Random(key)
    while gcd(step := rng.randrange(size // 4, size), size) != 1:
        pass
    return step, rng.randrange(size)
