"""The steps that a question can take through a district. Each leads to exactly one entity or value."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from random import Random

from searcharena.worlds.domain import Domain, Relation
from searcharena.worlds.facts import Claim, Entity
from searcharena.worlds.names import Name
from searcharena.worlds.values import Value

DETOUR_WEIGHT = 6
"""How many times likelier each detour makes a step on an expert's route."""


@dataclass(frozen=True, slots=True)
class Step:
    claim: Claim
    backward: bool = False
    month: int = 0
    """The past month that is asked about, if any."""
    clue: Claim | None = None
    """The mark that picks the subject out of a group."""

    @property
    def start(self) -> Entity:
        start = self.claim.object if self.backward else self.claim.subject
        assert isinstance(start, Entity)
        return start

    @property
    def end(self) -> Entity | Value:
        return self.claim.subject if self.backward else self.claim.object


@dataclass(frozen=True, slots=True)
class Route:
    start: Entity
    name: Name | None
    """What the question calls the start. With none, it gives the start's marks."""
    steps: Sequence[Step]


class Graph:
    def __init__(self, domain: Domain, claims: Sequence[Claim]) -> None:
        self._marks = [domain.relations[label] for label in domain.marks]
        self._from: dict[tuple[str, Entity], list[Claim]] = {}
        self._to: dict[tuple[str, Entity | Value], list[Claim]] = {}
        for claim in sorted(claims, key=lambda claim: claim.since):
            self._from.setdefault((claim.relation.name, claim.subject), []).append(claim)
            self._to.setdefault((claim.relation.name, claim.object), []).append(claim)

        self.steps: list[Step] = []
        self.groups: dict[int, list[Claim]] = {}
        """By their size."""
        for claim in claims:
            if not claim.is_near_miss:
                self.steps += self._steps_along(claim)
        self._leaving: dict[Entity | Value, list[Step]] = defaultdict(list)
        self._arriving: dict[Entity | Value, list[Step]] = defaultdict(list)
        for step in self.steps:
            self._leaving[step.start].append(step)
            self._arriving[step.end].append(step)

    def about(self, relation: Relation, subject: Entity) -> list[Claim]:
        """All that is said of the subject in that relation's words, near misses too, oldest first."""
        return self._from.get((relation.name, subject), [])

    def towards(self, relation: Relation, target: Entity | Value) -> list[Claim]:
        return self._to.get((relation.name, target), [])

    def holders(self, relation: Relation, subject: Entity) -> list[Claim]:
        return [claim for claim in self.about(relation, subject) if not claim.is_near_miss]

    def is_contested(self, claim: Claim) -> bool:
        """Whether its post has had another holder, before or after."""
        return len(self.holders(claim.relation, claim.subject)) > 1

    def sharing(self, claim: Claim) -> list[Claim]:
        """The claims that give, or once gave, any subject the same object."""
        return [other for other in self.towards(claim.relation, claim.object) if not other.is_near_miss]

    def marks(self, subject: Entity) -> list[Claim]:
        return [claim for relation in self._marks for claim in self.holders(relation, subject)]

    def _steps_along(self, claim: Claim) -> Iterator[Step]:
        relation, holders = claim.relation, self.holders(claim.relation, claim.subject)
        if claim is not holders[-1]:
            if not claim.is_withheld:
                successor = holders[holders.index(claim) + 1]
                yield Step(claim, month=(claim.since + successor.since) // 2)
            return
        if relation.ask:
            yield Step(claim)
        if not relation.which or isinstance(claim.object, Value) or claim.is_withheld:
            return
        group = self.sharing(claim)
        if len(group) == 1:
            yield Step(claim, backward=True)
        elif relation.groups:
            self.groups[len(group)] = group
            rivals = {
                mark.object for other in group if other is not claim for mark in self.marks(other.subject)
            }
            clues = [mark for mark in self.marks(claim.subject) if mark.object not in rivals]
            if clues and len(group) > 2:
                yield Step(claim, backward=True, clue=clues[0])

    def extend(self, seed: Step, before: int, after: int, is_expert: bool, rng: Random) -> list[Step] | None:
        """A route through `seed`, on which no relation or entity comes twice.

        Its other steps are plain. An expert's route may have one with a month, and prefers detours.
        """
        steps = [seed]
        for is_before in [True] * before + [False] * after:
            visited = {steps[0].start, *(step.end for step in steps)}
            relations = {step.claim.relation.name for step in steps}
            may_date = is_expert and not any(step.month for step in steps)
            neighbour = steps[0 if is_before else -1]
            adjoining = self._arriving[neighbour.start] if is_before else self._leaving[neighbour.end]
            options = [
                step
                for step in adjoining
                if step.claim.relation.name not in relations
                and (may_date or not step.month)
                and not step.clue
                and (step.start if is_before else step.end) not in visited
            ]
            if not options:
                return None
            weights = None
            if is_expert:
                weights = [DETOUR_WEIGHT ** self._detours(step, neighbour) for step in options]
            steps.insert(0 if is_before else len(steps), rng.choices(options, weights)[0])
        is_silly = any(a.claim.relation.name in b.claim.relation.not_after for a, b in pairwise(steps))
        return None if is_silly else steps

    def _detours(self, step: Step, neighbour: Step) -> int:
        """One each for a base, for other holders, and for another name than the neighbour uses."""
        claim, shared = step.claim, step.start if step.start is neighbour.end else neighbour.start
        is_renamed = shared.name_on(claim.day) != shared.name_on(neighbour.claim.day)
        return bool(claim.base) + self.is_contested(claim) + is_renamed
