"""Puts routes into words. A phrase holds one relation, so a longer route takes several sentences."""

import re
from collections.abc import Sequence
from random import Random
from typing import NamedTuple

from searcharena.retrieval.lexical.words import STOP_WORDS
from searcharena.worlds.domain import Domain, Kind
from searcharena.worlds.facts import Claim, Entity
from searcharena.worlds.routes import Graph, Route, Step
from searcharena.worlds.values import Value, written_month
from searcharena.worlds.wording import capital, fill

NEW_SENTENCE = 0.2
"""The chance of beginning a sentence where the phrase could have gone on."""
MAX_KEYWORDS = 2
"""More would outweigh the name in a search."""

_PLURAL_VERBS = {"is": "are", "was": "were", "has": "have"}
_SLOT = re.compile(r"\{\w+\}(?:'s)?")
_CLAUSE = re.compile(r" (?:that|who|where|by) |(?:ed|shot|set|run) (?:in|at|from|to) ")
_UNSEARCHED = STOP_WORDS | set(
    """current currently now these days one our ours us we here someone many much more less fewer all
    person colleague colleagues company firm before being big can should each total combined own also once
    between them most single small large real well-known outside independent entirely only another about
    after under using uses used gets than others law altogether""".split()
)


class UnsayableError(Exception):
    """The route has no wording that a reader could follow."""


class Phrase(NamedTuple):
    text: str
    has_relation: bool = False


class Phrasing:
    def __init__(self, domain: Domain, graph: Graph, rng: Random) -> None:
        self._domain, self._graph, self._rng = domain, graph, rng
        self.sentences: list[str] = []
        self._used: set[str] = set()
        self.keywords: dict[Claim, str] = {}
        """The question's words for each claim that it asks about."""

    def refer(self, route: Route, in_one_phrase: bool = False) -> Phrase:
        """A phrase for the end of the route. It may rest on sentences that are added here."""
        kind = route.start.kind
        if route.name:
            phrase = Phrase(kind.article + route.name.text)
        else:
            first, second, third = (self.which(mark) for mark in self._graph.marks(route.start))
            self.say("described", kind, first=first, second=second, third=third)
            phrase = self._pointing(f"that {kind.noun}")
        for step in route.steps:
            nouns = () if phrase.has_relation else self._nouns(step)
            intro = step.claim.relation.role if step.month else step.claim.relation.intro
            can_break = not in_one_phrase and (step.backward or intro)
            if can_break and (not nouns or self._rng.random() < NEW_SENTENCE):
                phrase = self._introduce(step, phrase)
            elif nouns:
                phrase = Phrase(self.word(step.claim, nouns, s=phrase.text, o=phrase.text), has_relation=True)
            else:
                raise UnsayableError
        return phrase

    def ask(self, step: Step, known: Phrase) -> None:
        """The closing question, about the last step of a route."""
        claim = step.claim
        if step.clue:
            self._introduce(step, known)
            self.sentences.append("Which one?")
        elif step.backward and claim.relation.back_ask:
            self._add(self.word(claim, _fitting(claim.relation.back_ask, known), o=known.text))
        elif step.backward:
            self.say("which_one", claim.subject.kind, which=self.which(claim, known))
        elif step.month:
            assert isinstance(claim.object, Entity)
            post = self.word(claim, [claim.relation.post], s=known.text)
            self.say("who_was", claim.object.kind, post=post, month=written_month(step.month))
        else:
            self._add(self.word(claim, _fitting(claim.relation.ask, known), s=known.text))

    def which(self, claim: Claim, target: Phrase | None = None) -> str:
        """What the claim says of its subject, such as "was shot in Port Aldwick"."""
        if target:
            return self.word(claim, _fitting(claim.relation.which, target), o=target.text)
        assert isinstance(claim.object, Value)
        words = self.word(claim, claim.relation.which, o=claim.object.text)
        self.keywords[claim] = re.sub("^an? ", "", claim.object.text)
        return words

    def say(self, frame: str, kind: Kind, **slots: str) -> None:
        """Add a sentence in one of the frames that all domains share."""
        who = "who" if kind.noun == "person" else f"which {kind.noun}"
        slots |= {"noun": kind.noun, "nouns": kind.nouns, "who": who}
        if "which" in slots:
            slots["which_all"] = _plural(slots["which"])
        self._once(frame)
        sentence = fill(self._rng.choice(self._domain.questions[frame]), self._rng, slots)
        self._add(sentence, may_repeat=frame in ("sum", "described"))

    def word(self, claim: Claim, wordings: Sequence[str], **slots: str) -> str:
        """Fills one of the wordings, and notes its keywords."""
        wording = self._rng.choice(wordings)
        nouns = {kind.noun for kind in self._domain.kinds.values()}
        words = re.findall(r"[\w-]+", re.sub(r"in \w+ \d{4}$", "", _SLOT.sub(" ", wording)).lower())
        telling = [word for word in words if word not in _UNSEARCHED and word.removesuffix("s") not in nouns]
        longest = sorted(telling, key=len)[-MAX_KEYWORDS:]
        self.keywords[claim] = " ".join(word for word in telling if word in longest)
        return fill(wording, self._rng, slots)

    def _add(self, sentence: str, may_repeat: bool = False) -> None:
        """A reader stumbles at "Which company brought the case brought against that company?"."""
        stems = [word[:4] for word in re.findall(r"\b[a-z]{4,}", sentence) if word not in STOP_WORDS]
        if " that that " in sentence or (len(set(stems)) < len(stems) and not may_repeat):
            raise UnsayableError
        self.sentences.append(capital(sentence))

    def _nouns(self, step: Step) -> Sequence[str]:
        """Wordings for the end of the step, with a slot for its start."""
        relation = step.claim.relation
        if step.clue:
            return ()
        if step.backward:
            noun = step.claim.subject.kind.noun
            return [f"the {noun} {_relative(which, noun)}" for which in relation.which]
        if step.month:
            assert isinstance(step.end, Entity)
            noun = step.end.kind.noun
            return [f"the {noun} {_pronoun(noun)} was {relation.post} in {written_month(step.month)}"]
        return relation.noun

    def _introduce(self, step: Step, known: Phrase) -> Phrase:
        claim, end = step.claim, step.end
        assert isinstance(end, Entity)
        if known.has_relation and _CLAUSE.search(known.text):
            raise UnsayableError
        if step.clue:
            self.say("narrowed", end.kind, which=self.which(claim, known), clue=self.which(step.clue))
        elif step.month:
            role, month = self.word(claim, [claim.relation.role]), written_month(step.month)
            self.say("earlier_holder", end.kind, subject=known.text, role=role, month=month)
        elif step.backward and claim.relation.back_intro:
            self._add(self.word(claim, claim.relation.back_intro, o=known.text))
        elif step.backward:
            self.say("only_one", end.kind, which=self.which(claim, known))
        else:
            self._add(self.word(claim, claim.relation.intro, s=known.text))
            if claim.relation.called:
                return self._pointing(claim.relation.called)
        return self._pointing(f"that {end.kind.noun}")

    def _pointing(self, words: str) -> Phrase:
        """Words such as "that film" may stand for only one entity in a question."""
        self._once(words)
        return Phrase(words)

    def _once(self, words: str) -> None:
        if words in self._used:
            raise UnsayableError
        self._used.add(words)


def _fitting(wordings: Sequence[str], inner: Phrase) -> list[str]:
    """Words that trail a long phrase are hard to attach to the right verb."""
    if not inner.has_relation:
        return list(wordings)
    most = 0 if _CLAUSE.search(inner.text) else 2
    if fitting := [
        wording for wording in wordings if len(_SLOT.split(wording)[-1].strip("?").split()) <= most
    ]:
        return fitting
    raise UnsayableError


def _pronoun(noun: str) -> str:
    return "who" if noun == "person" else "that"


def _relative(which: str, noun: str) -> str:
    """Gives "shot in" for "was shot in", and "that uses" for "uses"."""
    verb, _, rest = which.partition(" ")
    return rest if verb in ("is", "was") else f"{_pronoun(noun)} {which}"


def _plural(which: str) -> str:
    verb, _, rest = which.partition(" ")
    return f"{_PLURAL_VERBS.get(verb, verb.removesuffix('s'))} {rest}"
