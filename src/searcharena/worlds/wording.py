"""Fills a wording. `[a|b]` is a choice, `{slot}` is a slot, and `{slot:he}` is a form of a person's slot.

A statement may also have words such as `<of {s}>`, which a document leaves out once its subject is clear.
"""

import re
from collections.abc import Mapping
from functools import cache
from random import Random

_PLURAL_POSSESSIVE = re.compile(r"(?<=[^s]s)'s\b")


@cache
def _choices(wording: str) -> list[list[str]]:
    return [part.split("|") for part in re.split(r"[\[\]]", wording)]


def choose(wording: str, rng: Random) -> str:
    """The wording with its choices made and its slots still open."""
    return "".join([part[0] if len(part) == 1 else rng.choice(part) for part in _choices(wording)])


def fill(wording: str, rng: Random, slots: Mapping[str, object]) -> str:
    text = choose(wording, rng).format_map(slots)
    return _PLURAL_POSSESSIVE.sub("'", text) if "s's" in text else text


def capital(text: str) -> str:
    return text[:1].upper() + text[1:]
