"""From version 2 on, training has one stock of words, and the held-out splits have another.

Training keeps the questions and clauses of version 1. domains/*-2.toml adds the rest.
"""

from collections.abc import Mapping
from functools import cache
from typing import Any

from searcharena.worlds.domain import Domain, Relation, load, table
from searcharena.worlds.values import AMOUNTS

_NOT_CLAUSES = ("Please ", "If ", "Pick ", "To reach ", "Unless ")
"""Sentences of version 1 that begin so can't follow "It is said that"."""
_DIVIDED_LISTS = {"opener", "reply"}

Phrases = Mapping[str, tuple[str, ...]]


@cache
def reworded(name: str, split: str) -> Domain:
    first, own = load(name), table(f"{name}-2")
    stock, half = ("train", slice(0, None, 2)) if split == "train" else ("held_out", slice(1, None, 2))
    phrases = {label: _lines(text) for label, text in table("common-2")[stock].items()}
    phrases |= {label: phrases.get(label, ()) + _lines(text) for label, text in own[stock].items()}
    relations = {
        label: _relation(first, relation, own["relations"][label], stock, phrases)
        for label, relation in first.relations.items()
    }
    changes = {
        "version": 2,
        "split": split,
        "phrases": phrases,
        "relations": relations,
        "topics": {label: t.model_copy(update={"prose": t.prose[half]}) for label, t in first.topics.items()},
        "kinds": {label: k.model_copy(update={"rows": k.rows[half]}) for label, k in first.kinds.items()},
        "lists": first.lists
        | {name: first.lists[name][half] for name in _DIVIDED_LISTS & first.lists.keys()},
    }
    return first.model_copy(update=changes)


def noun_of(role: str) -> str:
    """The role without its preposition."""
    return role.rpartition(" ")[0]


def _lines(text: str) -> tuple[str, ...]:
    return tuple(text.strip().splitlines())


def _relation(domain: Domain, first: Relation, own: dict[str, Any], stock: str, phrases: Phrases) -> Relation:
    roles = tuple(own[stock].split(", "))
    words = _from_roles(domain, first, roles, phrases)
    if stock == "held_out":
        words["says"] = _lines(own.get("says", ""))
        words["also"] = first.also + _lines(own.get("also", ""))
        words["asks"] += _lines(own["asks"]) * len(roles)
    elif own.get("keeps_version_1", True):
        words = {field: getattr(first, field) + made for field, made in words.items()}
        words["says"] = tuple(says[:-1] for says in first.says if not says.startswith(_NOT_CLAUSES))
    return first.model_copy(update={"says": (), **words, "roles": roles})


def _from_roles(
    domain: Domain, relation: Relation, roles: tuple[str, ...], phrases: Phrases
) -> dict[str, tuple[str, ...]]:
    """The questions, noun phrases and comparisons that follow from what the object is to the subject."""
    if relation.swaps:
        roles = tuple(f"{phrases['present'][0]} {role}" for role in roles)
    kind = domain.kinds.get(relation.object)
    what = "Who" if kind and kind.names == "people" else "What"
    its = "their" if domain.kinds[relation.subject].noun == "person" else "its"
    order = "amount" if relation.object.split()[0] in AMOUNTS else "date"

    def each(phrase: str) -> tuple[str, ...]:
        open_slots = {slot: f"{{{slot}}}" for slot in "soab"}
        return tuple(
            wording.format(**open_slots, role=role, noun=noun_of(role), what=what, its=its)
            for wording in phrases[phrase]
            for role in roles
        )

    return {
        "asks": each("asks"),
        "calls": tuple(f"the {role} {{s}}" for role in roles),
        "does": each("does") if relation.does else (),
        "most": each(f"greater_{order}") if relation.most else (),
        "least": each(f"lesser_{order}") if relation.least else (),
    }
