"""What is true in a district: its entities, and the claims that its documents will make about them."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from functools import cache
from itertools import cycle, product
from random import Random

from searcharena.core.task import Place
from searcharena.worlds import values
from searcharena.worlds.domain import Domain, Kind, Relation, load
from searcharena.worlds.names import Name, coin, shuffled
from searcharena.worlds.values import Value

GROUP_SIZES = ((11, 2), (9, 5), (8, 6), (7, 4, 3))
"""Each relation with groups has one of these, so that a district has one group of each size."""
HOLDERS = (1, 1, 2, 2, 3)
"""How many objects a changing relation has had."""
NEAR_MISSES = 0.6
"""For each relation that has wordings for them."""
WORKED_OUT = 0.35
"""The share of claims that rest on another subject's, where their relation has wordings for that."""
WITHHELD = 0.07
"""The chance that no document states a subject's relation. A subject has one such at most."""
SECOND_MARKS, THIRD_MARKS = 4, 2
"""How many values of each there are among the subjects that share a first mark."""


@dataclass(eq=False, slots=True)
class Entity:
    kind: Kind
    name: Name
    is_woman: bool
    former: Name | None = None
    renamed_on: date = date.min
    renaming: Place | None = None
    """Where a document explains its two names."""

    def name_on(self, day: date) -> Name:
        return self.former if self.former and day < self.renamed_on else self.name

    @property
    def names(self) -> list[Name]:
        return [self.name, self.former] if self.former else [self.name]


@dataclass(eq=False, slots=True)
class Claim:
    """One sentence of one document. Every claim is stated once, so how often tells nothing."""

    relation: Relation
    subject: Entity
    object: Entity | Value
    is_near_miss: bool = False
    is_withheld: bool = False
    base: "Claim | None" = None
    """The claim from whose value this one's is worked out."""

    # The documents decide the rest.
    day: date = date.min
    since: int = 0
    """The month from which it holds."""
    place: Place | None = None

    @property
    def mentioned(self) -> Entity | None:
        """The entity that its sentence names besides the subject."""
        if self.base:
            return self.base.subject
        return self.object if isinstance(self.object, Entity) else None


def populate(domain: Domain, split: str, key: str, district: int, rng: Random) -> dict[str, list[Entity]]:
    """The entities of each kind. Kinds that share their names' forms take turns at the serial numbers."""
    entities: dict[str, list[Entity]] = {}
    for label, names in domain.names.items():
        kinds = {name: kind for name, kind in domain.kinds.items() if kind.names == label}
        needed = sum(kind.count for kind in kinds.values())
        size = 2 * round(0.8 * needed)  # with names to spare, only some entities have a namesake
        serials = rng.sample(range(district * size, (district + 1) * size), needed)
        for name, kind in kinds.items():
            entities[name] = []
            for number in range(kind.count):
                serial = serials.pop()
                own, former = coin(names, split, f"{key}/{label}", serial)
                entity = Entity(kind, own, serial % 2 == 0, former if number < kind.renamed else None)
                entities[name].append(entity)
            rng.shuffle(entities[name])
    return entities


def relate(
    domain: Domain, entities: dict[str, list[Entity]], key: str, district: int, rng: Random
) -> list[Claim]:
    claims = list(_marks(domain, entities, key, district, rng))
    group_sizes = cycle(rng.sample(GROUP_SIZES, len(GROUP_SIZES)))
    related: dict[Entity, set[str]] = {
        entity: {entity.name.stem} for own in entities.values() for entity in own
    }
    for label, relation in domain.relations.items():
        subjects = entities[relation.subject]
        if relation.groups:
            claims += _grouped(relation, subjects, entities[relation.object], next(group_sizes), rng)
        elif relation.object in entities:
            dealt = list(_dealt(relation, subjects, entities[relation.object], related, rng))
            claims += _with_bases(dealt, related, rng) if relation.same else dealt
        elif label not in domain.marks:
            drawn = [Claim(relation, subject, values.draw(relation.object, rng)) for subject in subjects]
            claims += _with_bases(drawn, related, rng) if relation.above else drawn
    _withhold(domain, claims, rng)
    return claims + list(_near_misses(domain, claims, rng))


def _marks(
    domain: Domain, entities: dict[str, list[Entity]], key: str, district: int, rng: Random
) -> Iterator[Claim]:
    """A family of subjects shares its first mark, and it takes both of the others to tell its members apart.

    Few families share a first mark, and those differ in the second. So a description fits one subject, and
    leaves few candidates, in a world of any size.
    """
    relations = [domain.relations[label] for label in domain.marks]
    firsts, seconds, thirds = (_options(domain.name, relation.object) for relation in relations)
    subjects = entities[relations[0].subject]
    families = len(subjects) // (SECOND_MARKS * THIRD_MARKS)
    members = iter(subjects)
    for family in range(district * families, (district + 1) * families):
        repeat, number = divmod(family, len(firsts))
        first = firsts[shuffled(number, len(firsts), f"{key}/marks")]
        unused = Random(f"{key}/marks/{number}").sample(seconds, len(seconds))[repeat * SECOND_MARKS :]
        for second, third in product(unused[:SECOND_MARKS], rng.sample(thirds, THIRD_MARKS)):
            subject = next(members)
            for relation, mark in zip(relations, (first, second, third), strict=True):
                yield Claim(relation, subject, Value(mark))


@cache
def _options(world: str, mark: str) -> list[str]:
    """All the values of a mark, such as `{story} from {country}` or `year 1970 2009`."""
    if labels := re.findall(r"\{(\w+)\}", mark):
        choices = product(*(load(world, "train").lists[label] for label in labels))
        return [mark.format_map(dict(zip(labels, choice, strict=True))) for choice in choices]
    _, lowest, highest = mark.split()
    return [str(number) for number in range(int(lowest), int(highest) + 1)]


def _grouped(
    relation: Relation, subjects: list[Entity], objects: list[Entity], sizes: Sequence[int], rng: Random
) -> list[Claim]:
    """Groups of the given sizes. Each other subject has an object to itself."""
    targets = rng.sample(objects, len(objects))
    shared = [target for target, size in zip(targets, sizes, strict=False) for _ in range(size)]
    shared += targets[len(sizes) :]
    members = rng.sample(subjects, len(subjects))
    return [Claim(relation, member, target) for member, target in zip(members, shared, strict=False)]


def _dealt(
    relation: Relation,
    subjects: list[Entity],
    objects: list[Entity],
    related: dict[Entity, set[str]],
    rng: Random,
) -> Iterator[Claim]:
    """Objects take turns, so that few hold a post twice. `related` has the stems that each already knows."""
    deck = rng.sample(objects, len(objects))
    for subject in subjects:
        holders = min(rng.choice(HOLDERS), subject.kind.documents) if relation.post else 1
        for _ in range(holders):
            fresh = (target for target in deck if target.name.stem not in related[subject])
            if target := next(fresh, None):
                deck.append(deck.pop(deck.index(target)))
                related[subject].add(target.name.stem)
                if target.kind is subject.kind:  # or each might be the other's manager
                    related[target].add(subject.name.stem)
                yield Claim(relation, subject, target)


def _with_bases(claims: list[Claim], related: dict[Entity, set[str]], rng: Random) -> list[Claim]:
    """Some claims come to rest on one that is stated outright: its object is theirs, or differs by a gap."""
    rng.shuffle(claims)
    worked_out = round(WORKED_OUT * len(claims))
    for claim in claims[:worked_out]:
        strangers = [
            base for base in claims[worked_out:] if base.subject.name.stem not in related[claim.subject]
        ]
        if bases := [base for base in strangers if _can_rest_on(claim, base)]:
            claim.base = rng.choice(bases)
            related[claim.subject].add(claim.base.subject.name.stem)
    return claims


def _can_rest_on(claim: Claim, base: Claim) -> bool:
    return base.object is claim.object if claim.relation.same else abs(size_of(base) - size_of(claim)) > 1


def size_of(claim: Claim) -> int:
    assert isinstance(claim.object, Value)
    return claim.object.size


def _withhold(domain: Domain, claims: list[Claim], rng: Random) -> None:
    """Marks, bases and groups are always stated, since other questions rest on them."""
    bases = {claim.base for claim in claims}
    for own in by_subject(claims).values():
        chosen = rng.choice(own)
        relation = chosen.relation
        must_stay = (
            chosen in bases or relation.groups or relation.always_stated or relation.name in domain.marks
        )
        if not must_stay and rng.random() < WITHHELD * len(own):
            for claim in own:
                claim.is_withheld = claim.relation is relation


def _near_misses(domain: Domain, claims: list[Claim], rng: Random) -> Iterator[Claim]:
    """Their objects are borrowed from true claims, so that how often a name recurs tells nothing."""
    objects: dict[str, list[Entity | Value]] = {}
    for claim in claims:
        objects.setdefault(claim.relation.object, []).append(claim.object)
    for subject, own in by_subject(claims).items():
        relations = [r for r in domain.relations.values() if r.near and r.subject == subject.kind.name]
        known = [subject, *(c.object for c in own if isinstance(c.object, Entity))]
        stems = {entity.name.stem for entity in known}
        for relation in rng.sample(relations, round(NEAR_MISSES * len(relations))):
            if relation.object in domain.kinds:
                others = [
                    o for o in objects[relation.object] if isinstance(o, Entity) and o.name.stem not in stems
                ]
                if others:
                    other = rng.choice(others)
                    stems.add(other.name.stem)
                    yield Claim(relation, subject, other, is_near_miss=True)
            elif (value := values.draw(relation.object, rng)) not in [claim.object for claim in own]:
                yield Claim(relation, subject, value, is_near_miss=True)


def by_subject(claims: Sequence[Claim]) -> dict[Entity, list[Claim]]:
    grouped: dict[Entity, list[Claim]] = {}
    for claim in claims:
        grouped.setdefault(claim.subject, []).append(claim)
    return grouped
