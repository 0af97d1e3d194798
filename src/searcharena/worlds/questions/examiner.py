"""Sets a district's tasks. A draft is kept only if the documents leave no shorter way to its answer."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import combinations
from random import Random

from searcharena.core.task import NO_ANSWER, Fact, Place, Task
from searcharena.documents.document import Document
from searcharena.worlds.domain import Domain
from searcharena.worlds.facts import Claim, Entity
from searcharena.worlds.questions.chain import chain
from searcharena.worlds.questions.comparison import comparison
from searcharena.worlds.questions.constraint import constraint
from searcharena.worlds.questions.dated import dated
from searcharena.worlds.questions.described import described
from searcharena.worlds.questions.graph import Draft, Graph, Hop
from searcharena.worlds.questions.members import members
from searcharena.worlds.questions.totals import count, total
from searcharena.worlds.questions.unanswerable import unanswerable

Plan = Sequence[tuple[str, int]]
"""The kind and the number of facts of each task of a district."""

KINDS: Mapping[str, Callable[[Graph, int], Draft | None]] = {
    "lookup": chain,
    "chain": chain,
    "constraint": constraint,
    "comparison": comparison,
    "described": described,
    "dated": dated,
    "set": members,
    "count": count,
    "sum": total,
    "unanswerable": unanswerable,
}
DISTRICT_TASKS = 15
ATTEMPTS = 300
HOW_TO_ABSTAIN = f'If the documents don\'t say, answer "{NO_ANSWER}".'
"""Ends every question from version 2 on, so that it tells nothing about any one of them."""

_FIRST_HARD = (("chain", 3), ("constraint", 3), ("chain", 4), ("comparison", 4), ("chain", 3))
_MEDIUM = (("chain", 2), ("chain", 2), ("dated", 2), ("chain", 2), ("unanswerable", 2))
_HARD = (
    (("chain", 3), ("described", 4), ("set", 4), ("comparison", 4), ("dated", 3)),
    (("chain", 4), ("constraint", 3), ("count", 4), ("sum", 4), ("unanswerable", 3)),
)
EXPERT: Plan = (
    *(("chain", 5), ("described", 6), ("comparison", 7), ("dated", 5), ("set", 6)),
    *(("sum", 6), ("unanswerable", 5), ("chain", 6), ("count", 5), ("comparison", 8)),
    *(("described", 5), ("dated", 6), ("sum", 7), ("constraint", 6), ("chain", 7)),
)
_EXPERT_FALLBACKS = (("chain", 5), ("comparison", 6), ("comparison", 5))

_UNSEARCHED = re.compile(
    r"\{\w+\}|\b(?:a|an|and|are|as|at|by|did|do|does|for|from|has|have|how|in|is|it|its|many|much|of|on|or|"
    r"that|the|their|there|to|was|were|what|when|where|which|who|whom|whose|with|"
    # Documents don't say that they are the latest, or how they compare.
    r"current|currently|now|latest|recent|recently|figures?|things|stand|been|one|person|"
    r"more|most|less|fewer|higher|lower|larger|smaller|later|sooner|had|dollars|against)\b",
    re.IGNORECASE,
)


def plan_for(version: int, district: int) -> Plan:
    """Any three tasks in a row span the difficulties."""
    medium, hard = ([("chain", 2)] * 5, _FIRST_HARD) if version == 1 else (_MEDIUM, _HARD[district % 2])
    return [task for pair in zip(medium, hard, strict=True) for task in (*pair, ("lookup", 1))]


def difficulty_of(facts: int) -> str:
    return {1: "easy", 2: "medium", 3: "hard", 4: "hard"}.get(facts, "expert")


class Examiner:
    def __init__(
        self, domain: Domain, claims: Sequence[Claim], documents: Sequence[Document], rng: Random
    ) -> None:
        self.graph, self.documents, self.rng = Graph(domain, claims, rng), documents, rng
        self.version = domain.version
        self.asked: list[Claim] = []
        self.used: set[Claim] = set()

    def tasks(self, plan: Plan) -> Iterator[Task]:
        return (self._task(draft, kind) for kind, draft in self.drafts(plan))

    def drafts(self, plan: Plan) -> Iterator[tuple[str, Draft]]:
        for wanted in plan:
            kind, draft = self._first_possible(*wanted)
            self.asked.append(_asked(draft))
            self.used.update(hop.claim for hop in draft.hops)
            yield kind, draft

    def _first_possible(self, kind: str, size: int) -> tuple[str, Draft]:
        if (level := difficulty_of(size)) == "expert":
            others = [(*other, 30 * ATTEMPTS) for other in _EXPERT_FALLBACKS]
            choices = [(kind, size, 4 * ATTEMPTS), *others]
        elif KINDS[kind] is chain:
            choices = [(kind, size, 100 * ATTEMPTS)]
        else:
            choices = [(kind, size, ATTEMPTS), ("chain", size, 100 * ATTEMPTS)]
        for name, facts, attempts in choices:
            for attempt in range(attempts):
                if not (draft := KINDS[name](self.graph, facts)):
                    continue
                fresh = level == "expert" or self.used.isdisjoint(hop.claim for hop in draft.hops)
                if (fresh or attempt > ATTEMPTS // 2) and self._sound(draft):
                    return name, draft
        raise AssertionError("Every domain has chains to spare.")

    def _sound(self, draft: Draft) -> bool:
        """Whether every hop is needed: no document holds two, or links what is given to a later one."""
        claims = [hop.claim for hop in draft.hops]
        if _asked(draft) in self.asked or len(set(claims)) < len(claims):
            return False
        if difficulty_of(len(claims)) == "expert" and not any(claim.crosses for claim in claims):
            return False
        found = [hop.end for hop in draft.hops if hop.end not in draft.given]
        distinct = len({thing.name for thing in [*found, *draft.given]})
        if distinct < len(draft.hops) + 1:
            return False
        if self.version > 1 and (distinct < len(found) + len(draft.given) or _returns(draft)):
            return False
        if any(getattr(thing, "stem", thing.name) in draft.question for thing in found):
            return False
        where = [{number for number, _, _ in claim.places} for claim in claims]
        if any(a & b for a, b in combinations(where, 2)):
            return False
        # From version 2 on, filler names all sorts of entities in passing. Only the last must stay out of it.
        hidden = [*draft.given, *found] if self.version == 1 else [(draft.answering or draft.hops[-1]).end]
        for hop, numbers in zip(draft.hops, where, strict=True):
            skipped = [thing for thing in hidden if thing not in (hop.start, hop.end)]
            texts = [self.documents[number].text for number in numbers]
            if any(thing.name in text for thing in skipped for text in texts):
                return False
        return True

    def _task(self, draft: Draft, kind: str) -> Task:
        facts = []
        for hop, phrase in zip(draft.hops, draft.phrases, strict=True):
            places = tuple(Place(self.documents[n].id, ((start, end),)) for n, start, end in hop.claim.places)
            facts.append(Fact(places, hop is draft.answering, self._lead(hop, phrase)))
        found = [hop.end for hop in draft.hops if hop.end not in draft.given]
        answers = draft.answers
        if last := draft.answering:
            forms = ("{}",) if last.backward else ("{}", *last.claim.relation.also)
            answers = tuple(f.format(name) for f in forms for name in (last.end.name, *last.end.spellings))
            found = [*(thing for thing in found if thing != last.end), last.end]
        return Task(
            id=f"{self.rng.getrandbits(64):016x}",
            question=draft.question if self.version == 1 else f"{draft.question} {HOW_TO_ABSTAIN}",
            answers=answers,
            facts=tuple(facts),
            difficulty=difficulty_of(len(facts)),
            tags={"kind": kind},
            labels={"subanswers": [thing.name for thing in found], **draft.labels},
        )

    def _lead(self, hop: Hop, phrase: str) -> str:
        """The name in hand and the question's words for the relation. More than two outweigh the name."""
        words = re.findall(r"[\w'-]+", _UNSEARCHED.sub(" ", phrase))
        if self.version > 1:  # the document may well use other words
            stated = " ".join(self.documents[n].text[start:end] for n, start, end in hop.claim.places)
            words = [word for word in words if word.lower() in re.findall(r"[\w'-]+", stated.lower())]
        nouns = " ".join(end.kind.noun for end in (hop.start, hop.end) if isinstance(end, Entity)).split()
        return " ".join([hop.start.name, *([word for word in words if word not in nouns] or words)[-2:]])


def _asked(draft: Draft) -> Claim:
    return (draft.answering or draft.hops[-1]).claim


def _returns(draft: Draft) -> bool:
    """Whether a chain comes back to an entity that the question starts from."""
    starts = {hop.start for hop in draft.hops}
    return any(hop.end in draft.given and hop.end in starts for hop in draft.hops)
