"""The graph of one district: a few dozen entities, what is true of them, and what only seems so.

Only the next district may refer to a district's entities, and only to the open ones. So what is unique
among a district's other entities is unique in the world.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date, timedelta
from random import Random
from typing import Literal

from searcharena.worlds.domain import Domain, Kind, Relation
from searcharena.worlds.names import coin
from searcharena.worlds.values import Value, draw

SUPERSEDED = 0.5
FELL_THROUGH = 0.35

# From version 2 on.
WITHHELD = 0.06
FALSE_CLAIMS = (1, 1, 2)
EARLIER_HOLDERS = (0, 1, 1, 2)
HISTORY_YEARS = 8
OPEN_ONE_IN = 4


@dataclass(eq=False, slots=True)
class Entity:
    kind: Kind
    name: str
    stem: str
    traits: dict[str, str]
    has_namesake: bool = False
    is_open: bool = False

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
    status: Literal["true", "superseded", "failed", "withheld"] = "true"
    """A failed claim is stated and denied. A withheld one is true, but no document states it."""
    replaces: Entity | Value | None = None
    places: list[tuple[int, int, int]] = field(default_factory=list)
    """Each statement of it, once the documents are written: the document's number, start and end."""
    since: date | None = None
    until: date | None = None
    end_is_stated: bool = False
    crosses: bool = False
    """Whether its object belongs to the district before."""


Entities = Mapping[str, list[Entity]]
"""By kind."""


def mention(thing: Entity | Value) -> str:
    return f"{thing.kind.article} {thing.name}".lstrip() if isinstance(thing, Entity) else thing.name


def entity(domain: Domain, kind: Kind, name: str, stem: str, rng: Random) -> Entity:
    return Entity(kind, name, stem, {trait: rng.choice(domain.lists[trait]) for trait in kind.traits})


def populate(domain: Domain, split: str, key: str, district: int, rng: Random) -> Entities:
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
        if domain.version > 1 and kind.topics:
            for member in made[1::OPEN_ONE_IN]:
                member.is_open = True
        entities[label] = made
    return entities


def relate(domain: Domain, entities: Entities, neighbours: Entities, shift: int, rng: Random) -> list[Claim]:
    """`neighbours` are the entities of the district before, and `shift` moves every year."""

    def with_distractors(claim: Claim, candidates: Sequence[Entity | Value]) -> list[Claim]:
        others = list({o.name: o for o in candidates if o.name != claim.object.name}.values())
        if domain.version == 1:
            return _with_a_few_rivals(claim, others, rng)
        return _with_history_and_rivals(claim, others, domain.years[1] + shift, rng)

    claims = []
    spares = 2 if domain.version == 1 else max(FALSE_CLAIMS) + max(EARLIER_HOLDERS)
    posts: Counter[Entity | Value] = Counter()
    for relation in domain.relations.values():
        subjects = entities[relation.subject]
        abroad = [] if relation.exclusive else [e for e in neighbours.get(relation.object, ()) if e.is_open]
        if relation.object in entities:
            pool: list[Entity | Value] = [*entities[relation.object], *abroad]
        elif relation.object in domain.lists:
            pool = [Value(item) for item in rng.sample(domain.lists[relation.object], 3)]
        else:
            # Oldest first, as a relation within one kind always points back to an earlier entity.
            values = sorted((draw(relation.object, rng, shift) for _ in subjects), key=lambda v: v.size)
            if not relation.object.startswith("date"):
                rng.shuffle(values)
            for subject, value in zip(subjects, values, strict=True):
                others = [draw(relation.object, rng, shift) for _ in range(spares)]
                claims += with_distractors(Claim(relation, subject, value), others)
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
                chosen.append((Claim(relation, subject, holder, crosses=holder in abroad), allowed))
        for claim, allowed in chosen:
            claims += with_distractors(claim, rng.sample(allowed, len(allowed)))
    return claims


def _with_a_few_rivals(claim: Claim, others: list[Entity | Value], rng: Random) -> list[Claim]:
    relation = claim.relation
    claims = [claim]
    if relation.swaps and others and rng.random() < SUPERSEDED:
        claim.replaces = others.pop()
        claims.append(Claim(relation, claim.subject, claim.replaces, "superseded"))
    if relation.fails and others and rng.random() < FELL_THROUGH:
        claims.append(Claim(relation, claim.subject, others.pop(), "failed"))
    return claims


def _with_history_and_rivals(
    claim: Claim, others: list[Entity | Value], year: int, rng: Random
) -> list[Claim]:
    """A fact has false rivals. One that can change also has a date, and may have earlier holders."""
    relation, subject = claim.relation, claim.subject
    rivals = min(rng.choice(FALSE_CLAIMS), len(others))
    claims = [claim, *(Claim(relation, subject, others.pop(), "failed") for _ in range(rivals))]
    if rng.random() < WITHHELD:
        claim.status = "withheld"
    if relation.swaps:
        for dated in claims:
            dated.since = date(year, 6, 1) - timedelta(rng.randrange(365 * HISTORY_YEARS // 2))
        until = claim.since
        for _ in range(min(rng.choice(EARLIER_HOLDERS), len(others)) if claim.status == "true" else 0):
            assert until
            since = until - timedelta(rng.randint(200, 365 * HISTORY_YEARS // 4))
            claims.append(Claim(relation, subject, others.pop(), "superseded", since=since, until=until))
            until = since
    return claims
