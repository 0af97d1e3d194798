"""A domain is data: its kinds of entity, their relations, and the words for both (domains/*.toml).

Wordings stand one to a line. Those above a line of `--` are the training split's, and those below it are
held out for the other two splits. With no such line, all splits share them. wording.py fills them.
"""

import re
import tomllib
from functools import cache
from importlib.resources import files
from typing import Annotated, Any

from pydantic import BeforeValidator, ValidationInfo

from searcharena.core.config import Config


def _of_the_split(text: str, info: ValidationInfo) -> list[str]:
    stocks = text.strip().split("\n--\n")
    return stocks[0 if info.context == "train" else -1].splitlines()


Lines = Annotated[tuple[str, ...], BeforeValidator(_of_the_split)]
Items = Annotated[tuple[str, ...], BeforeValidator(lambda text: re.split(r",\s+", text.strip()))]


class Names(Config):
    stems: str
    forms: Items


class Kind(Config):
    name: str
    noun: str
    plural: str = ""
    count: int
    """How many of them a district has."""
    documents: int = 0
    """How many documents are about each. A kind with none is only mentioned."""
    renamed: int = 0
    """How many of them change their name, which takes one more document each."""
    names: str
    article: str = ""
    short: str = ""
    """What a document calls its subject once it has named it."""
    openers: Lines = ()
    renaming: Lines = ()

    @property
    def nouns(self) -> str:
        return self.plural or f"{self.noun}s"


class Layout(Config):
    about: tuple[str, ...] = ()
    """The kinds of subject that it suits."""
    title: str
    text: str
    """`{body}` is the paragraphs, less the last where there is a `{last}`."""
    heading: str = ""
    """Stands before each paragraph."""
    site: str = ""
    """The host of its web address, if it has one."""


class Relation(Config):
    """A subject `{s}` has one object `{o}` at a time."""

    name: str
    subject: str
    object: str
    """A kind, a quantity with its range such as `year 1950 1990`, or a mark's wording with lists in it."""
    topic: str
    """A document gives each topic a paragraph."""
    groups: bool = False
    """Whether many subjects share an object, so that questions can ask for all of them."""
    post: str = ""
    """What a question calls the holder, where the object changes over time."""
    role: str = ""
    """The post alone, where one can say that the subject "had a different" one."""
    always_stated: bool = False
    """Set where silence would suggest an answer, as that a patent's applicant still owns it."""
    layout: Layout | None = None
    """Gives the statement a document of its own."""

    says: Lines
    near: Lines = ()
    """Near misses: sentences with the same words and kinds that state something else."""
    above: Lines = ()
    below: Lines = ()
    """Give the value only as a `{gap}` from that of an `{other}` subject."""
    same: Lines = ()
    """Give the object only as being that of an `{other}` subject."""
    then: Lines
    """Sentences that may end the paragraph of a statement or a near miss, and add no fact."""

    not_after: tuple[str, ...] = ()
    """Relations after which it would be a silly next step, such as where a site's manager works."""
    ask: Lines = ()
    """Questions for the object."""
    noun: Lines = ()
    """Noun phrases for the object."""
    intro: Lines = ()
    """Sentences that bring up the object without naming it."""
    called: str = ""
    """What the next sentence then calls it, if not "that" and its kind's noun."""
    which: Lines = ()
    """Verb phrases that pick out a subject by its object."""
    back_ask: Lines = ()
    back_intro: Lines = ()
    """Like `ask` and `intro`, from the object to its subject, where `which` would make a stiff passive."""
    plural: str = ""
    """The objects of several subjects."""
    most: Lines = ()
    least: Lines = ()
    """Questions that compare `{a}` with `{b}`."""
    total: Lines = ()


class Domain(Config):
    name: str
    years: tuple[int, int]
    """The first and the last in which documents are written."""
    authors: str
    """The kind that writes them."""
    marks: tuple[str, str, str]
    """Relations whose objects together tell a subject from all others, so that it needs no name."""
    preambles: Lines
    names: dict[str, Names]
    lists: dict[str, Items]
    kinds: dict[str, Kind]
    layouts: tuple[Layout, ...]
    renaming: Layout
    relations: dict[str, Relation]
    questions: dict[str, Lines]


@cache
def table(name: str) -> dict[str, Any]:
    return tomllib.loads((files(__package__) / "domains" / f"{name}.toml").read_text(encoding="utf-8"))


@cache
def load(name: str, split: str) -> Domain:
    own, common = table(name), table("common")
    merged = {part: common[part] | own.get(part, {}) for part in ("names", "lists", "questions")}
    for part in ("kinds", "relations"):
        merged[part] = {label: {"name": label, **entry} for label, entry in own[part].items()}
    return Domain.model_validate(own | merged | {"name": name}, context=split)
