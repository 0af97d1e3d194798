"""Follows a route as a searcher would, and lists the facts that it takes.

A searcher knows an entity only by the names that the question and earlier facts gave. Where the next
document uses the other name, the document that explains it is needed too.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from searcharena.core.task import Place
from searcharena.worlds.facts import Claim, Entity
from searcharena.worlds.names import Name
from searcharena.worlds.routes import Graph, Route, Step
from searcharena.worlds.values import Value


class Need(NamedTuple):
    place: Place
    name: str
    """The name to search for. A described start has none at first."""
    asked: Claim
    """The claim whose words in the question go with that name."""


@dataclass
class Evidence:
    graph: Graph
    needs: list[Need] = field(default_factory=list)
    hidden: int = 0
    """How many of them the question gives no hint of: renamings, and the bases of values."""
    superseded: int = 0
    """How many of them have a rival: an earlier or a later holder of the post."""
    revisits: bool = False
    """Whether a fact leads to an entity that had come up already."""
    found: list[str] = field(default_factory=list)
    """The names and values that the facts bring up, as they are written there."""
    missing: Step | None = None
    """The step that no document states, where the route stops."""
    _known: set[Name] = field(default_factory=set)
    _nearby: list[Claim] = field(default_factory=list)

    def follow(self, route: Route) -> None:
        self.revisits |= self.knows(route.start)
        if route.name:
            self._known.add(route.name)
        else:
            first, *others = self.graph.marks(route.start)
            self.need(first, None)
            for mark in others:
                self.need(mark, route.start)
        for step in route.steps:
            if step.claim.is_withheld:
                self.missing = step
                self._nearby += self.graph.about(step.claim.relation, step.start)
                return
            self.need(step.claim, step.start)
            self.superseded += self.graph.is_contested(step.claim)
            if step.clue:
                self.need(step.clue, step.claim.subject)
                rivals = self.graph.sharing(step.claim)
                self._nearby += [mark for rival in rivals for mark in self.graph.marks(rival.subject)]

    def need(self, claim: Claim, start: Entity | None, asked: Claim | None = None) -> None:
        """`start` is the end of the claim that the searcher has already, if any."""
        assert claim.place
        asked = asked or claim
        if start:
            self._meet(start, claim, asked)
        if any(need.place == claim.place for need in self.needs):
            return
        self.needs.append(Need(claim.place, start.name_on(claim.day).text if start else "", asked))
        self._nearby += self.graph.about(claim.relation, claim.subject)
        if start is claim.object:
            self._nearby += self.graph.towards(claim.relation, claim.object)
        for entity in (claim.subject, claim.mentioned):
            if entity and entity is not start:
                self.revisits |= self.knows(entity)
                self._meet(entity, claim, asked)
        if isinstance(claim.object, Value) and claim.relation.ask and not claim.base:
            self.found.append(claim.object.text)
        if claim.base:
            self.hidden += 1
            self.need(claim.base, claim.base.subject, asked)

    def knows(self, entity: Entity) -> bool:
        return not self._known.isdisjoint(entity.names)

    def neutral(self) -> list[Place]:
        """Other holders of a post, near misses, rivals, and renamings: what a careful reader rules out."""
        places = [claim.place for claim in self._nearby]
        places += [entity.renaming for entity in _entities(self._nearby)]
        needed = {need.place for need in self.needs}
        return [place for place in dict.fromkeys(places) if place and place not in needed]

    def _meet(self, entity: Entity, claim: Claim, asked: Claim) -> None:
        """Learn what the claim's document calls the entity. A second name takes the renaming."""
        name = entity.name_on(claim.day)
        if name in self._known:
            return
        for in_hand in self._known.intersection(entity.names):
            assert entity.renaming
            self.needs.append(Need(entity.renaming, in_hand.text, asked))
            self.hidden += 1
        self._known.add(name)
        self.found.append(name.text)


def _entities(claims: Iterable[Claim]) -> list[Entity]:
    return [end for claim in claims for end in (claim.subject, claim.object) if isinstance(end, Entity)]
