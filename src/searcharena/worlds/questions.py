"""Tasks are walks over a district's graph, kept only if the documents leave no shorter way to the answer."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations
from random import Random
from typing import NamedTuple

from searcharena.corpus.document import Document
from searcharena.task import Fact, Place, Task
from searcharena.worlds.domain import capital, choose
from searcharena.worlds.facts import Claim, Entity, mention
from searcharena.worlds.values import Value

# The kind and the number of facts of each task of a district. Any three in a row span the difficulties.
PLAN = (
    *(("chain", 2), ("chain", 3), ("lookup", 1)),
    *(("chain", 2), ("constraint", 3), ("lookup", 1)),
    *(("chain", 2), ("chain", 4), ("lookup", 1)),
    *(("chain", 2), ("comparison", 4), ("lookup", 1)),
    *(("chain", 2), ("chain", 3), ("lookup", 1)),
)
ATTEMPTS = 300

_UNSEARCHED = re.compile(
    r"\{\w+\}|\b(?:a|an|and|are|as|at|by|did|do|does|for|from|has|have|how|in|is|it|its|many|much|of|on|or|"
    r"that|the|their|there|to|was|were|what|when|where|which|who|whom|whose|with|"
    # Documents don't say that they are the latest, or how they compare.
    r"current|currently|now|latest|recent|recently|figures?|things|stand|been|one|person|"
    r"more|most|less|fewer|higher|lower|larger|smaller|later|sooner|had|dollars|against)\b",
    re.IGNORECASE,
)


class Hop(NamedTuple):
    claim: Claim
    backward: bool = False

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
    phrases: list[str]
    """The question's words for each hop."""
    given: list[Entity | Value]
    """What the question names."""
    answering: Hop


class Examiner:
    def __init__(self, claims: Sequence[Claim], documents: Sequence[Document], rng: Random) -> None:
        self.documents, self.rng = documents, rng
        self.true = [claim for claim in claims if claim.status == "true"]
        self.asked: list[Claim] = []
        self.used: set[Claim] = set()
        self.holders: dict[tuple[int, str], list[Claim]] = {}
        for claim in claims:
            if claim.status != "failed":
                self.holders.setdefault((id(claim.relation), claim.object.name), []).append(claim)
        self.hops: dict[Entity, list[Hop]] = {}
        for claim in self.true:
            self.hops.setdefault(claim.subject, []).append(Hop(claim))
            identifies = claim.relation.does and not claim.relation.broad and len(self._sharing(claim)) == 1
            if identifies and isinstance(claim.object, Entity):
                self.hops.setdefault(claim.object, []).append(Hop(claim, backward=True))
        self.entities = list(self.hops)

    def tasks(self) -> Iterator[Task]:
        for kind, size in PLAN:
            makers: dict[str, Callable[[int], Draft | None]] = {
                "constraint": self._constraint,
                "comparison": self._comparison,
            }
            draft = self._find(makers[kind], size, ATTEMPTS) if kind in makers else None
            if draft is None:
                kind = "chain" if size > 1 else kind
                draft = self._find(self._chain, size, 100 * ATTEMPTS)
            assert draft, "Every domain has chains to spare."
            self.asked.append(draft.answering.claim)
            self.used.update(hop.claim for hop in draft.hops)
            yield self._task(draft, kind)

    def _find(self, make: Callable[[int], Draft | None], size: int, attempts: int) -> Draft | None:
        for attempt in range(attempts):
            if not (draft := make(size)):
                continue
            fresh = self.used.isdisjoint(hop.claim for hop in draft.hops)
            if (fresh or attempt > ATTEMPTS // 2) and self._sound(draft):
                return draft
        return None

    def _sharing(self, claim: Claim) -> list[Claim]:
        """The claims, true now or once, that give any subject this relation to this object."""
        return self.holders[id(claim.relation), claim.object.name]

    def _walk(self, start: Entity | Value, length: int) -> list[Hop] | None:
        hops: list[Hop] = []
        for left in reversed(range(length)):
            options = [
                hop
                for hop in (self.hops.get(start, ()) if isinstance(start, Entity) else ())
                if (hop.backward or (hop.claim.relation.calls if left else hop.claim.relation.asks))
                and not any(hop.claim.relation is earlier.claim.relation for earlier in hops)
            ]
            if not options:
                return None
            hops.append(self.rng.choice(options))
            start = hops[-1].end
        return hops

    def _pick(self, wordings: Sequence[str]) -> str:
        return choose(self.rng.choice(wordings), self.rng)

    def _describe(self, hop: Hop, known: str) -> tuple[str, str]:
        """A noun phrase for where the hop ends, and the wording that it came from."""
        if hop.backward:
            wording = f"{_the_one(hop.claim.subject)} {self._pick(hop.claim.relation.does)}"
        else:
            wording = self._pick(hop.claim.relation.calls)
        return _worded(wording, known), wording

    def _ask(self, known: str, hops: list[Hop], depth: int = 0) -> tuple[str, list[str]]:
        """A question along the hops. Phrases nest two deep at most, and then a new sentence begins."""
        preamble, phrases = "", []
        for number, hop in enumerate(hops):
            last = number == len(hops) - 1
            if depth >= 2 and isinstance(hop.start, Entity):
                opening = self.rng.choice(("Consider", "Find", "Start with", "Identify", "Look up", "Take"))
                noun = hop.start.kind.noun
                passed = [h.start.kind.noun for h in hops[:number] if isinstance(h.start, Entity)]
                preamble, depth = f"{opening} {known}. ", 0
                known = f"the {noun} you found" if noun in passed else f"that {noun}"
            if not last:
                known, wording = self._describe(hop, known)
                depth += 1
            elif hop.backward:
                noun = hop.claim.subject.kind.noun
                wording = (
                    f"{'Who' if noun == 'person' else f'Which {noun}'} {self._pick(hop.claim.relation.does)}?"
                )
            else:
                # A verb stranded after a long description is hard to read.
                asks = hop.claim.relation.asks
                ending = [ask for ask in asks if depth and len(known) > 45 and ask.endswith("{s}?")]
                wording = self._pick(ending or asks)
                if "you found" in known and not wording.endswith("{s}?"):  # "the patent you found founded?"
                    wording = choose(next(ask for ask in asks if ask.endswith("{s}?")), Random(known))
            phrases.append(wording)
        return preamble + capital(_worded(phrases[-1], known)), phrases

    def _chain(self, size: int) -> Draft | None:
        start = self.rng.choice(self.entities)
        if not (hops := self._walk(start, size)):
            return None
        question, phrases = self._ask(mention(start), hops)
        return Draft(question, hops, phrases, [start], hops[-1])

    def _constraint(self, size: int) -> Draft | None:
        """Two conditions, each met by several entities and both by one, and then a hop from that one."""
        subject = self.rng.choice(self.entities)
        shared = [
            hop.claim
            for hop in self.hops[subject]
            if not hop.backward and hop.claim.relation.does and not hop.claim.relation.swaps
            if len(self._sharing(hop.claim)) > 1
        ]
        if len(shared) < 2:
            return None
        first, second = self.rng.sample(shared, 2)
        both = {c.subject for c in self._sharing(first)} & {c.subject for c in self._sharing(second)}
        rest = self._walk(subject, size - 2)
        if len(both) > 1 or not isinstance(first.object, Entity) or not rest:
            return None
        conditions = [self._pick(claim.relation.does) for claim in (first, second)]
        one, two = (
            c.format(o=mention(claim.object)) for c, claim in zip(conditions, (first, second), strict=True)
        )
        question, phrases = self._ask(f"{_the_one(subject)} {one} and {two}", rest, depth=2)
        hops = [Hop(first, backward=True), Hop(second), *rest]
        return Draft(question, hops, conditions + phrases, [first.object, second.object], rest[-1])

    def _comparison(self, size: int) -> Draft | None:
        """Two entities, each reached by a hop, and one quantity of both."""
        relation = self.rng.choice([claim for claim in self.true if claim.relation.most]).relation
        measures = self.rng.sample([claim for claim in self.true if claim.relation is relation], 2)
        wants_most = not relation.least or self.rng.random() < 0.5
        wording = self._pick(relation.most if wants_most else relation.least)
        hops, phrases, sides, sizes = [], [], [], []
        for measure in measures:
            ways = [
                hop
                for hops_from in self.hops.values()
                for hop in hops_from
                if hop.end is measure.subject and (hop.backward or hop.claim.relation.calls)
            ]
            if not ways:
                return None
            way = self.rng.choice(ways)
            side, phrase = self._describe(way, mention(way.start))
            assert isinstance(measure.object, Value)
            hops += [way, Hop(measure)]
            phrases += [phrase, wording]
            sides.append(side.replace(f"the {measure.subject.kind.noun} that", "the one that", 1))
            sizes.append(measure.object.size)
        if sizes[0] == sizes[1]:
            return None
        form = "number" if measures[0].subject.kind.stems == "number" else "name"
        question = (
            f"{wording.format(a=sides[0], b=sides[1])} {self._pick(('Give', 'Answer with'))} the {form}."
        )
        winner = hops[0 if (sizes[0] > sizes[1]) == wants_most else 2]
        return Draft(question, hops, phrases, [hops[0].start, hops[2].start], winner)

    def _sound(self, draft: Draft) -> bool:
        """Whether every hop is needed: no document holds two, or links what is given to a later one."""
        claims = [hop.claim for hop in draft.hops]
        if draft.answering.claim in self.asked or len(set(claims)) < len(claims):
            return False
        found = [hop.end for hop in draft.hops if hop.end not in draft.given]
        if len({thing.name for thing in [*found, *draft.given]}) < len(draft.hops) + 1:
            return False
        if any(getattr(thing, "stem", thing.name) in draft.question for thing in found):
            return False
        where = [{number for number, _, _ in claim.places} for claim in claims]
        if any(a & b for a, b in combinations(where, 2)):
            return False
        for hop, numbers in zip(draft.hops, where, strict=True):
            ends = (hop.start, hop.end)
            skipped = [thing for thing in [*draft.given, *found] if thing not in ends]
            texts = [self.documents[number].text for number in numbers]
            if any(thing.name in text for thing in skipped for text in texts):
                return False
        return True

    def _task(self, draft: Draft, kind: str) -> Task:
        facts = []
        for hop, phrase in zip(draft.hops, draft.phrases, strict=True):
            places = tuple(Place(self.documents[n].id, ((start, end),)) for n, start, end in hop.claim.places)
            facts.append(Fact(places, hop is draft.answering, _lead(hop, phrase)))
        answer = draft.answering.end
        also = () if draft.answering.backward else draft.answering.claim.relation.also
        spellings = [form.format(name) for form in ("{}", *also) for name in (answer.name, *answer.spellings)]
        found = [hop.end.name for hop in draft.hops if hop.end not in (*draft.given, answer)]
        return Task(
            id=f"{self.rng.getrandbits(64):016x}",
            question=draft.question,
            answers=tuple(spellings),
            facts=tuple(facts),
            difficulty={1: "easy", 2: "medium"}.get(len(facts), "hard"),
            tags={"kind": kind},
            labels={"subanswers": [*found, answer.name]},
        )


def _worded(wording: str, known: str) -> str:
    """A description with a clause of its own goes last: "has as its mayor the person who ..."."""
    if re.search(r"\w (?:who|that) (?:\w+ ){2}", known):
        wording = re.sub(r"\{o\} (as [\w ]+)", r"\1 {o}", wording)
    return wording.format(s=known, o=known)


def _lead(hop: Hop, phrase: str) -> str:
    """The name in hand and the question's words for the relation. More than two would outweigh the name."""
    words = re.findall(r"[\w'-]+", _UNSEARCHED.sub(" ", phrase))
    nouns = " ".join(end.kind.noun for end in (hop.start, hop.end) if isinstance(end, Entity)).split()
    return " ".join([hop.start.name, *([word for word in words if word not in nouns] or words)[-2:]])


def _the_one(entity: Entity) -> str:
    return "the person who" if entity.kind.noun == "person" else f"the {entity.kind.noun} that"
