"""The kinds of question. Each draws routes through a district, and gives their evidence, words and answer."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from random import Random
from typing import Any, NamedTuple

from searcharena.worlds import values
from searcharena.worlds.evidence import Evidence
from searcharena.worlds.facts import Claim, Entity, size_of
from searcharena.worlds.phrasing import Phrasing
from searcharena.worlds.routes import Graph, Route, Step
from searcharena.worlds.values import Value


class Plan(NamedTuple):
    difficulty: str
    kind: str
    hops: int
    """The relations that the question speaks of, besides those of a description or a group."""
    detours: int = 0
    """How many further searches it should take, of which it gives no hint."""


@dataclass
class Draft:
    routes: list[Route]
    evidence: Evidence
    put_in_words: Callable[[Phrasing], None]
    answers: Sequence[str]
    answering: Claim | None = None
    """The claim that states the answer, where one does."""
    labels: dict[str, Any] = field(default_factory=dict)


class Drafter:
    """Draws drafts for one task. It gives None where a draw leads nowhere."""

    def __init__(self, graph: Graph, plan: Plan, rng: Random) -> None:
        self.graph, self.plan, self.rng = graph, plan, rng
        self.is_expert = plan.difficulty == "expert"
        # Drawn once, or the sizes for which a draft comes easily would be commoner.
        self.group_size = rng.randint(2, 9)
        self.seeds = list(filter(_SEEDS.get(plan.kind, _is_plain), graph.steps))
        if plan.kind == "described":
            self.seeds = [step for step in self.seeds if graph.marks(step.start)]

    def draft(self) -> Draft | None:
        if self.plan.difficulty == "wide":
            return self._each_of_a_group()
        if self.plan.kind in ("set", "count"):
            return self._group()
        if not self.seeds:
            return None
        return self._pair() if self.plan.kind in ("comparison", "sum") else self._chain()

    def _chain(self) -> Draft | None:
        hops, is_described = self.plan.hops, self.plan.kind == "described"
        before = 0 if is_described else self.rng.randrange(hops)
        if not (route := self._route(self.rng.choice(self.seeds), before, hops - 1 - before, is_described)):
            return None
        last = route.steps[-1]

        def put_in_words(phrasing: Phrasing) -> None:
            phrasing.ask(last, phrasing.refer(_but_last(route)))

        answering = None if last.claim.base or last.clue else last.claim
        return Draft([route], self._evidence(route), put_in_words, _spellings(last.end), answering)

    def _pair(self) -> Draft | None:
        """Two values of one relation, compared or added. A phrase leads to each of their subjects."""
        one = self.rng.choice(self.seeds)
        relation, kind = one.claim.relation, one.start.kind
        other = self.rng.choice([step for step in self.seeds if step.claim.relation is relation])
        first, second = self._route(one, 1, 0), self._route(other, 1, 0)
        if not (first and second) or size_of(one.claim) == size_of(other.claim):
            return None
        is_sum, wants_most = self.plan.kind == "sum", self.rng.random() < 0.5

        def put_in_words(phrasing: Phrasing) -> None:
            a, b = (phrasing.refer(_but_last(route), in_one_phrase=True).text for route in (first, second))
            if is_sum:
                phrasing.say("sum", kind, a=a, b=b)
            wordings = relation.total if is_sum else relation.most if wants_most else relation.least
            phrasing.sentences.append(phrasing.word(one.claim, wordings, a=a, b=b, s="the two"))
            phrasing.keywords[other.claim] = phrasing.keywords[one.claim]
            if not is_sum:
                phrasing.say("by_name", kind)

        claims = (one.claim, other.claim)
        answer = _total(claims) if is_sum else (max if wants_most else min)(claims, key=size_of).subject
        evidence = self._evidence(first, second)
        return Draft([first, second], evidence, put_in_words, _spellings(answer))

    def _group(self) -> Draft | None:
        group = self.graph.groups[self.group_size]
        if not (found := self._members(group)):
            return None
        route, evidence = found

        def put_in_words(phrasing: Phrasing) -> None:
            self._word_the_group(phrasing, self.plan.kind, route, group)

        return self._listing(Draft([route], evidence, put_in_words, ()), [claim.subject for claim in group])

    def _each_of_a_group(self) -> Draft | None:
        """One more fact about every member of a large group, listed, counted or added up."""
        group = self.graph.groups[max(self.graph.groups)]
        kind, member = self.plan.kind, group[0].subject
        relations = [step.claim.relation for step in self.graph.steps if step.claim.subject is member]
        relation = self.rng.choice([r for r in relations if (r.total if kind == "sum" else r.plural)])
        claims = [claim for each in group for claim in self.graph.holders(relation, each.subject)[-1:]]
        is_stated = len(claims) == len(group) and not any(claim.is_withheld for claim in claims)
        if relation is group[0].relation or not is_stated or not (found := self._members(group)):
            return None
        route, evidence = found
        objects = list(dict.fromkeys(claim.object for claim in claims if isinstance(claim.object, Entity)))
        # A renaming would be counted as needed, only because the entity lies on the route too.
        if evidence.revisits or any(entity.former and evidence.knows(entity) for entity in objects):
            return None
        for claim in claims if not evidence.missing else ():
            evidence.need(claim, claim.subject, claims[0])

        def put_in_words(phrasing: Phrasing) -> None:
            self._word_the_group(phrasing, "several", route, group)
            if kind == "sum":
                total = phrasing.word(claims[0], relation.total, s=f"all those {member.kind.nouns}")
                phrasing.sentences.append(total)
            else:
                plural = phrasing.word(claims[0], [relation.plural])
                phrasing.say(f"{kind}_of_each", member.kind, plural=plural)

        draft = Draft([route], evidence, put_in_words, ())
        if kind == "sum":
            return replace(draft, answers=_spellings(_total(claims)))
        # Where nearly each has its own, the count is the group's size, which never changes.
        can_be_guessed = kind == "count" and len(objects) >= len(group) - 1
        return self._listing(draft, objects) if len(objects) > 1 and not can_be_guessed else None

    def _members(self, group: list[Claim]) -> tuple[Route, Evidence] | None:
        """A route to what the group has in common, and the evidence up to each member."""
        if not (route := self._route(Step(group[0], backward=True), self.plan.hops, 0)):
            return None
        hub, route = route.steps[-1].start, _but_last(route)
        evidence = self._evidence(route)
        for claim in group if not evidence.missing else ():
            evidence.need(claim, hub, group[0])
        return route, evidence

    def _word_the_group(self, phrasing: Phrasing, frame: str, route: Route, group: list[Claim]) -> None:
        phrasing.say(frame, group[0].subject.kind, which=phrasing.which(group[0], phrasing.refer(route)))

    def _listing(self, draft: Draft, members: list[Entity]) -> Draft:
        if self.plan.kind == "count":
            return replace(draft, answers=[str(len(members)), f"{len(members)} {members[0].kind.nouns}"])
        listed = ", ".join(member.name.text for member in members)
        return replace(draft, answers=[listed], labels={"members": list(map(_spellings, members))})

    def _route(self, seed: Step, before: int, after: int, described: bool = False) -> Route | None:
        if not (steps := self.graph.extend(seed, before, after, self.is_expert, self.rng)):
            return None
        start = steps[0].start
        name = None if described and self.graph.marks(start) else self.rng.choice(start.names)
        return Route(start, name, steps)

    def _evidence(self, *routes: Route) -> Evidence:
        """Where a route has a missing link, the others are not needed to see that there is no answer."""
        evidence = Evidence(self.graph)
        broken = [route for route in routes if any(step.claim.is_withheld for step in route.steps)]
        for route in broken[:1] or routes:
            evidence.follow(route)
        return evidence


def _is_plain(step: Step) -> bool:
    return not (step.month or step.clue)


_SEEDS: Mapping[str, Callable[[Step], object]] = {
    "dated": lambda step: step.month,
    "constraint": lambda step: step.clue,
    "comparison": lambda step: step.claim.relation.most,
    "sum": lambda step: step.claim.relation.total,
}


def _but_last(route: Route) -> Route:
    return replace(route, steps=route.steps[:-1])


def _total(claims: Sequence[Claim]) -> Value:
    return values.amount(claims[0].relation.object, sum(map(size_of, claims)))


def _spellings(answer: Entity | Value) -> list[str]:
    """An entity is right under either of its names, and under the short one that its documents use."""
    if isinstance(answer, Value):
        return [answer.text, *answer.spellings]
    articles = dict.fromkeys(["", answer.kind.article])
    short = [name.stem for name in answer.names if answer.kind.short == "{stem}"]
    return [article + name.text for name in answer.names for article in articles] + short
