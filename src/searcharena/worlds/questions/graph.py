"""The steps that a question may take: from a subject to its object, and back where only one subject fits."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from random import Random
from typing import Any, NamedTuple

from searcharena.worlds.domain import Domain
from searcharena.worlds.facts import Claim, Entity
from searcharena.worlds.values import Value


class Hop(NamedTuple):
    claim: Claim
    backward: bool = False
    when: str = ""
    """The month that the question asks about, where that is not the present."""

    @property
    def start(self) -> Entity | Value:
        return self.claim.object if self.backward else self.claim.subject

    @property
    def end(self) -> Entity | Value:
        return self.claim.subject if self.backward else self.claim.object


@dataclass
class Draft:
    question: str
    hops: list[Hop]
    """One for each fact that is needed."""
    phrases: list[str]
    """The question's words for each hop."""
    given: list[Entity | Value]
    """What the question names."""
    answering: Hop | None
    """The hop that ends at the answer. There is none where the answer takes all the facts together."""
    answers: tuple[str, ...] = ()
    """The spellings of an answer that no hop ends at."""
    labels: dict[str, Any] = field(default_factory=dict)


class Graph:
    def __init__(self, domain: Domain, claims: Sequence[Claim], rng: Random) -> None:
        self.domain, self.claims, self.rng = domain, claims, rng
        self.true = [claim for claim in claims if claim.status == "true"]
        self._holders: dict[tuple[str, str], list[Claim]] = {}
        for claim in claims:
            if claim.status in ("true", "superseded"):
                self._holders.setdefault((claim.relation.name, claim.object.name), []).append(claim)
        self.hops: dict[Entity, list[Hop]] = {}
        for claim in self.true:
            self.hops.setdefault(claim.subject, []).append(Hop(claim))
            if self.can_reverse(claim) and not claim.relation.broad and len(self.sharing(claim)) == 1:
                assert isinstance(claim.object, Entity)
                self.hops.setdefault(claim.object, []).append(Hop(claim, backward=True))
        self.entities = list(self.hops)
        self._arriving: dict[Entity | Value, list[Hop]] = {}
        for hops in self.hops.values():
            for hop in hops:
                if hop.backward or hop.claim.relation.calls:
                    self._arriving.setdefault(hop.end, []).append(hop)

    def can_reverse(self, claim: Claim) -> bool:
        """Whether a question can go from the object to its subjects, and this graph knows them all."""
        return bool(claim.relation.does) and isinstance(claim.object, Entity) and not claim.object.is_open

    def sharing(self, claim: Claim) -> list[Claim]:
        """The claims, true now or once, that give any subject this relation to this object."""
        return self._holders[claim.relation.name, claim.object.name]

    def groups(self) -> list[list[Claim]]:
        """The sets of subjects that share a lasting relation to one entity."""
        return [
            claims
            for claims in self._holders.values()
            if len(claims) > 1 and self.can_reverse(claims[0]) and not claims[0].relation.swaps
        ]

    def walk(self, start: Entity | Value, length: int) -> list[Hop] | None:
        """Hops that lead on from `start`. No relation comes twice in any four."""
        hops: list[Hop] = []
        for left in reversed(range(length)):
            options = [
                hop
                for hop in (self.hops.get(start, ()) if isinstance(start, Entity) else ())
                if (hop.backward or (hop.claim.relation.calls if left else hop.claim.relation.asks))
                and not any(hop.claim.relation is earlier.claim.relation for earlier in hops[-3:])
            ]
            if not options:
                return None
            hops.append(self.rng.choice(options))
            start = hops[-1].end
        return hops

    def approach(self, end: Entity | Value, length: int) -> list[Hop] | None:
        """Hops that lead up to `end`."""
        hops: list[Hop] = []
        for _ in range(length):
            options = [
                hop
                for hop in self._arriving.get(end, ())
                if not any(hop.claim.relation is later.claim.relation for later in hops[:3])
            ]
            if not options:
                return None
            hops.insert(0, self.rng.choice(options))
            end = hops[0].start
        return hops
