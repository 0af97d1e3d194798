"""Sets a district's tasks, by drawing drafts until one fits the plan."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from random import Random

from searcharena.core.task import NO_ANSWER, Fact, Place, Task
from searcharena.documents.document import Document
from searcharena.worlds.domain import Domain
from searcharena.worlds.evidence import Evidence
from searcharena.worlds.facts import Claim
from searcharena.worlds.phrasing import Phrasing, UnsayableError
from searcharena.worlds.questions import Draft, Drafter, Plan
from searcharena.worlds.routes import Graph

HOW_TO_ABSTAIN = f'If the documents don\'t say, answer "{NO_ANSWER}".'
"""Ends every question, so that it tells nothing about any one of them."""
UNANSWERABLE = 1 / 12
"""The same for every plan, so that a question's shape doesn't give it away."""
PREAMBLES = 0.25
"""The share of short questions that open with a few words of context."""
ATTEMPTS = 400
"""How many drafts are drawn for a task, at most."""
WORDINGS = 4
"""How often a draft is worded before it is given up."""

# What the default context of `context-1` holds, in characters.
CONTEXT, CHUNK = 12_000, 1200
MAX_EVIDENCE = 9500
"""Leaves room to search for the last fact."""
MAX_WIDE_FACTS = 26
"""More might not be found within the default limit of turns."""

# Each is a plan's kind, hops and detours.
_MEDIUM = (("chain", 2, 0), ("chain", 2, 1), ("dated", 2, 0), ("chain", 2, 0), ("chain", 2, 1))
_HARD = (
    (("chain", 3, 1), ("described", 1, 0), ("set", 1, 0), ("comparison", 4, 0), ("dated", 3, 0)),
    (("chain", 3, 0), ("constraint", 2, 0), ("count", 1, 0), ("sum", 4, 0), ("chain", 2, 2)),
)
_EXPERT = (
    *(("described", 2, 5), ("chain", 3, 7), ("comparison", 4, 7), ("described", 3, 5), ("constraint", 3, 6)),
    *(("described", 2, 5), ("dated", 3, 7), ("sum", 4, 7), ("described", 3, 5), ("count", 2, 7)),
    *(("described", 2, 5), ("chain", 3, 7), ("described", 3, 5), ("set", 2, 7), ("described", 2, 5)),
)
_MOST_HIDDEN = {"easy": 0, "medium": 1, "hard": 2}
EXPERT = [Plan("expert", *plan) for plan in _EXPERT]
WIDE = [Plan("wide", kind, 1) for kind in ("set", "sum", "count")]


def usual_plans(district: int) -> list[Plan]:
    """Any three tasks in a row span the difficulties."""
    plans = []
    for medium, hard in zip(_MEDIUM, _HARD[district % 2], strict=True):
        plans += [Plan("medium", *medium), Plan("hard", *hard), Plan("easy", "lookup", 1)]
    return plans


class Examiner:
    def __init__(
        self, domain: Domain, claims: Sequence[Claim], documents: Sequence[Document], rng: Random
    ) -> None:
        self.domain, self.graph, self.rng = domain, Graph(domain, claims), rng
        self._sizes = {document.id: min(len(document.text), CHUNK) for document in documents}
        self._asked: list[set[Place]] = []

    def task(self, plan: Plan) -> Task:
        wants_no_answer = self.rng.random() < UNANSWERABLE and plan.difficulty not in ("easy", "wide")
        drafter = Drafter(self.graph, plan, self.rng)
        task = (wants_no_answer and self._best(drafter, True)) or self._best(drafter, False)
        # A few districts have nothing of the planned kind.
        chains = [plan._replace(kind="chain", hops=hops) for hops in range(plan.hops, 0, -1)]
        for plain in [Plan("wide", "set", 0)] if plan in WIDE else chains:
            task = task or self._best(Drafter(self.graph, plain, self.rng), False)
        assert task
        self._asked.append({fact.places[0] for fact in task.facts})
        return task

    def _best(self, drafter: Drafter, wants_no_answer: bool) -> Task | None:
        """The first task that meets the plan, or else the nearest."""
        best, least = None, float("inf")
        for _ in range(ATTEMPTS):
            draft = drafter.draft()
            if not draft or bool(draft.evidence.missing) != wants_no_answer:
                continue
            if not self._is_sound(draft, drafter.plan):
                continue
            shortfall = self._shortfall(draft.evidence, drafter.plan)
            if shortfall < least and (task := self._task(draft, drafter.plan)):
                best, least = task, shortfall
                if not shortfall:
                    break
        return best

    def _is_sound(self, draft: Draft, plan: Plan) -> bool:
        evidence = draft.evidence
        places = {need.place for need in evidence.needs}
        if plan.difficulty == "wide":
            return bool(places)
        if not places or places in self._asked or evidence.revisits:
            return False
        if evidence.missing and not _ends_soon_after_the_missing_link(draft):
            return False
        most_hidden = _MOST_HIDDEN.get(plan.difficulty, len(places))
        is_too_long = evidence.hidden > most_hidden and plan.kind not in ("set", "count")
        shares_a_document = len({place.doc_id for place in places}) < len(places)
        return not (is_too_long or shares_a_document) and self._size(evidence) <= MAX_EVIDENCE

    def _shortfall(self, evidence: Evidence, plan: Plan) -> int:
        if plan.difficulty == "wide":
            too_many = max(len(evidence.needs) - MAX_WIDE_FACTS, 0)
            return max(CONTEXT + 1 - self._size(evidence), 0) + too_many
        # A post with several holders takes another search, to be sure of the right one.
        detours = evidence.hidden + (evidence.superseded if plan.difficulty == "expert" else 0)
        return max(plan.detours - detours - bool(evidence.missing), 0)

    def _size(self, evidence: Evidence) -> int:
        return sum(self._sizes[doc_id] for doc_id in {need.place.doc_id for need in evidence.needs})

    def _task(self, draft: Draft, plan: Plan) -> Task | None:
        evidence = draft.evidence
        if not (phrasing := self._phrasing(draft)):
            return None
        has_preamble = len(phrasing.sentences) < 3 and self.rng.random() < PREAMBLES
        preamble = [self.rng.choice(self.domain.preambles)] if has_preamble else []
        question = " ".join([*preamble, *phrasing.sentences, HOW_TO_ABSTAIN])
        if any(found in question for found in evidence.found):
            return None
        neutral = evidence.neutral()
        if evidence.missing:
            draft = replace(draft, answers=[NO_ANSWER], answering=None, labels={"unanswerable": True})
            neutral += self._places_along(draft)
        answering = draft.answering and draft.answering.place
        facts = []
        for place, name, asked in evidence.needs:
            keywords = [word for word in phrasing.keywords[asked].split() if word.lower() in question.lower()]
            lead = " ".join([name, *keywords]).strip()
            facts.append(Fact((place,), bears_answer=place == answering, lead=lead))
        return Task(
            id=f"{self.rng.getrandbits(64):016x}",
            question=question,
            answers=tuple(draft.answers),
            facts=tuple(facts),
            difficulty=plan.difficulty,
            tags={"kind": "unanswerable" if evidence.missing else plan.kind},
            labels={"subanswers": evidence.found, **draft.labels},
            neutral=tuple(dict.fromkeys(neutral)),
        )

    def _phrasing(self, draft: Draft) -> Phrasing | None:
        for _ in range(WORDINGS):
            with suppress(UnsayableError):
                draft.put_in_words(phrasing := Phrasing(self.domain, self.graph, self.rng))
                return phrasing
        return None

    def _places_along(self, draft: Draft) -> list[Place]:
        """The evidence on the whole side of a comparison or a sum whose other side has a missing link."""
        evidence = Evidence(self.graph)
        for route in draft.routes:
            if draft.evidence.missing not in route.steps:
                evidence.follow(route)
        return [*(need.place for need in evidence.needs), *evidence.neutral()]


def _ends_soon_after_the_missing_link(draft: Draft) -> bool:
    """Whether most of the work is still to be done, and no later clue would let a reader work backwards."""
    if sum(step.claim.is_withheld for route in draft.routes for step in route.steps) > 1:
        return False
    (steps,) = (route.steps for route in draft.routes if draft.evidence.missing in route.steps)
    beyond = steps[steps.index(draft.evidence.missing) + 1 :]
    return len(beyond) < 2 and not any(step.clue for step in beyond)
