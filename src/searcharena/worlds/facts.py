"""The graph of one district: a few dozen entities, what is true of them, and what only seems so.

Districts share no entity, so what is unique in its district is unique in the world.
"""

from collections import Counter
from dataclasses import dataclass, field
from random import Random
from typing import Literal

from searcharena.worlds.domain import Domain, Kind, Relation
from searcharena.worlds.names import coin
from searcharena.worlds.values import Value, draw

SUPERSEDED = 0.5
FELL_THROUGH = 0.35


@dataclass(eq=False, slots=True)
class Entity:
    kind: Kind
    name: str
    stem: str
    traits: dict[str, str]
    has_namesake: bool = False

    @property
    def spellings(self) -> tuple[str, ...]:
        if self.kind.stems == "number":
            return (mention(self),)
        return () if self.has_namesake else (self.stem,)


@dataclass(eq=False, slots=True)
class Claim:
    relation: Relation
    subject: Entity
    object: Entity | Value
    status: Literal["true", "superseded", "failed"] = "true"
    replaces: Entity | Value | None = None
    places: list[tuple[int, int, int]] = field(default_factory=list)
    """Each statement of it, once the documents are written: the document's number, start and end."""


def mention(thing: Entity | Value) -> str:
    return f"{thing.kind.article} {thing.name}".lstrip() if isinstance(thing, Entity) else thing.name


def entity(domain: Domain, kind: Kind, name: str, stem: str, rng: Random) -> Entity:
    return Entity(kind, name, stem, {trait: rng.choice(domain.lists[trait]) for trait in kind.traits})


def populate(domain: Domain, split: str, key: str, district: int, rng: Random) -> dict[str, list[Entity]]:
    per_district: Counter[str] = Counter()
    for kind in domain.kinds.values():
        per_district[kind.names] += kind.count
    serials = {names: district * count for names, count in per_district.items()}
    entities = {}
    for label, kind in domain.kinds.items():
        made: list[Entity] = []
        shared = {trait: rng.choice(domain.lists[trait]) for trait in kind.alike}
        while len(made) < kind.count:
            forms = domain.lists[kind.names]
            stem, names = coin(kind.stems, forms, split, f"{key}/{kind.names}", serials[kind.names])
            serials[kind.names] += 1
            rng.shuffle(names)
            twins = len(made) + 2 <= kind.count and rng.random() < 0.4
            for name in names[: 1 + twins]:
                made.append(entity(domain, kind, name, stem, rng))
                made[-1].has_namesake = twins
                made[-1].traits |= shared
        rng.shuffle(made)
        entities[label] = made
    return entities


def relate(domain: Domain, entities: dict[str, list[Entity]], rng: Random) -> list[Claim]:
    claims = []
    posts: Counter[Entity | Value] = Counter()
    for relation in domain.relations.values():
        subjects = entities[relation.subject]
        if relation.object in entities:
            pool: list[Entity | Value] = [*entities[relation.object]]
        elif relation.object in domain.lists:
            pool = [Value(item) for item in rng.sample(domain.lists[relation.object], 3)]
        else:
            # Oldest first, as a relation within one kind always points back to an earlier entity.
            values = sorted((draw(relation.object, rng) for _ in subjects), key=lambda value: value.size)
            if not relation.object.startswith("date"):
                rng.shuffle(values)
            for subject, value in zip(subjects, values, strict=True):
                others: list[Entity | Value] = [draw(relation.object, rng) for _ in range(2)]
                claims += _with_distractors(Claim(relation, subject, value), others, rng)
            continue
        chosen: list[tuple[Claim, list[Entity | Value]]] = []
        for number, subject in enumerate(subjects):
            allowed = pool[:number] if relation.object == relation.subject else pool
            allowed = [o for o in allowed if not (isinstance(o, Entity) and o.stem == subject.stem)]
            taken = [claim.object for claim, _ in chosen] if relation.exclusive else []
            if free := [o for o in allowed if o not in taken]:
                # Exclusive posts are spread out, so that few people hold two.
                rng.shuffle(free)
                holder = min(free, key=lambda o: posts[o]) if relation.exclusive else free[0]
                posts[holder] += relation.exclusive
                chosen.append((Claim(relation, subject, holder), allowed))
        for claim, allowed in chosen:
            claims += _with_distractors(claim, rng.sample(allowed, len(allowed)), rng)
    return claims


def _with_distractors(claim: Claim, candidates: list[Entity | Value], rng: Random) -> list[Claim]:
    relation = claim.relation
    others = list({o.name: o for o in candidates if o.name != claim.object.name}.values())
    claims = [claim]
    if relation.swaps and others and rng.random() < SUPERSEDED:
        claim.replaces = others.pop()
        claims.append(Claim(relation, claim.subject, claim.replaces, "superseded"))
    if relation.fails and others and rng.random() < FELL_THROUGH:
        claims.append(Claim(relation, claim.subject, others.pop(), "failed"))
    return claims
