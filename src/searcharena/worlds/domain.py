"""A domain is data: its kinds of entity, their relations, and the words for both (domains/*.toml).

In every wording, `[a|b]` is a choice and `{slot}` is filled in. `{s}` is the subject and `{o}` the object.
"""

import re
import tomllib
from collections.abc import Mapping
from functools import cache
from importlib.resources import files
from random import Random
from typing import Annotated, Any

from pydantic import BeforeValidator

from searcharena.core.config import Config

Lines = Annotated[tuple[str, ...], BeforeValidator(lambda text: text.strip().splitlines())]
Items = Annotated[tuple[str, ...], BeforeValidator(lambda text: re.split(r",\s+", text.strip()))]


class Kind(Config):
    noun: str
    count: int
    """How many of them one district has."""
    names: str
    """The list of name forms. Kinds that share one never share a name."""
    stems: str
    article: str = ""
    short: Lines = ()
    """What a document calls the entity that its title names."""
    titles: Lines = ()
    topics: tuple[str, ...] = ()
    traits: tuple[str, ...] = ()
    """Lists from which each entity keeps one item, so that its documents agree."""
    alike: tuple[str, ...] = ()
    """Traits that a whole district shares, so that a patent's prior art is of its own field."""
    rows: Lines = ()


class Relation(Config):
    """A subject has at most one true object."""

    name: str
    subject: str
    object: str
    """A kind, a list, or a quantity with its range, such as `year 1950 1990`."""
    topic: str
    back: str = ""
    """Its topic in documents about the object, if they may state it."""
    exclusive: bool = False
    broad: bool = False
    """True of many in real life, like living in a town, so it never identifies a subject by itself."""
    says: Lines
    """In version 1, the last wording is kept for the test split."""
    roles: tuple[str, ...] = ()
    """From version 2 on, what the object is to the subject, with a preposition: "founder of"."""
    row: str = ""
    swaps: Lines = ()
    """Wordings for a change from `{old}`. A relation that has them can be superseded."""
    fails: Lines = ()
    """Wordings for a plan that fell through, or a report that was wrong."""
    asks: Lines = ()
    calls: Lines = ()
    """Noun phrases for the object."""
    does: Lines = ()
    """Verb phrases that pick out the subject."""
    also: Lines = ()
    """Further ways to write the object as an answer."""
    least: Lines = ()
    most: Lines = ()
    """Questions that compare `{a}` with `{b}`."""

    def wordings(self, split: str) -> tuple[str, ...]:
        return self.says if split == "test" else self.says[:-1]


class Topic(Config):
    heading: str
    prose: Lines
    """Sentences that state no relation, in an order that reads well with any of them left out."""


class Domain(Config):
    name: str
    version: int = 1
    split: str = ""
    """From version 2 on, the split whose words and bystanders it has."""
    years: tuple[int, int]
    """When superseded facts were written down, and when current ones were. Version 2 shifts them."""
    general: tuple[str, ...]
    """Topics that suit any document."""
    kinds: dict[str, Kind]
    relations: dict[str, Relation]
    topics: dict[str, Topic]
    lists: dict[str, Items]
    phrases: dict[str, Lines]
    """The parts from which questions are composed, and from version 2 on statements and filler."""


@cache
def table(name: str) -> dict[str, Any]:
    return tomllib.loads((files(__package__) / "domains" / f"{name}.toml").read_text(encoding="utf-8"))


@cache
def load(name: str) -> Domain:
    """The domain in the words of version 1."""
    own, common = table(name), table("common")
    relations = {label: {**relation, "name": label} for label, relation in own["relations"].items()}
    shared = {"lists": common["lists"] | own["lists"], "phrases": common["phrases"]}
    return Domain.model_validate({**own, **shared, "name": name, "relations": relations})


@cache
def _choices(wording: str) -> list[list[str]]:
    return [part.split("|") for part in re.split(r"[\[\]]", wording)]


def choose(wording: str, rng: Random) -> str:
    """The wording with its choices made and its slots still open."""
    return "".join([part[0] if len(part) == 1 else rng.choice(part) for part in _choices(wording)])


def fill(wording: str, rng: Random, slots: Mapping[str, str]) -> str:
    return capital(choose(wording, rng).format_map(slots))


def capital(text: str) -> str:
    return text[:1].upper() + text[1:]
