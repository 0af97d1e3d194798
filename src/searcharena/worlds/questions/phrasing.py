"""Puts hops into words. Phrases nest two deep at most, and then a new sentence begins."""

import re
from collections.abc import Sequence
from random import Random

from searcharena.worlds.domain import capital, choose
from searcharena.worlds.facts import Entity
from searcharena.worlds.questions.graph import Graph, Hop

MAX_DEPTH = 2
_LETTERS = "XYZWVUTS"


class Phrasing:
    """One question while it is written."""

    def __init__(self, graph: Graph) -> None:
        self.domain, self.rng = graph.domain, graph.rng
        self.phrases: list[str] = []
        """The words for each hop so far."""
        self.depth = 0
        self._sentences: list[str] = []
        self._passed: list[str] = []
        self._letters = iter(_LETTERS)

    def pick(self, wordings: Sequence[str]) -> str:
        return choose(self.rng.choice(wordings), self.rng)

    def stock(self, name: str, **slots: str) -> str:
        """One of the split's own phrases."""
        wordings = self.domain.phrases[name]
        wording = self.pick(wordings) if len(wordings) > 1 else choose(wordings[0], self.rng)
        return wording.format(**slots)

    def add(self, sentence: str) -> None:
        self._sentences.append(capital(sentence))

    def finish(self, sentence: str) -> str:
        return " ".join([*self._sentences, capital(sentence)])

    def letter(self, known: str, entity: Entity) -> str:
        """Give a description a sentence of its own, and a letter that no other can be mistaken for."""
        label = f"{entity.kind.noun} {next(self._letters)}"
        self.add(self.stock("define", label=label, known=known))
        self.depth = 0
        return label

    def shorten(self, known: str, entity: Entity) -> str:
        """Give a description a sentence of its own, and return what the next sentence calls it."""
        noun = entity.kind.noun
        if noun in self._passed and self.domain.version > 1:
            return self.letter(known, entity)
        self.add(f"{self.stock('opening')} {known}.")
        self.depth = 0
        return f"the {noun} you found" if noun in self._passed else f"that {noun}"

    def follow(self, known: str, hops: Sequence[Hop]) -> str:
        """A noun phrase for where the hops end."""
        for hop in hops:
            known = self._before(hop, known)
            relation = hop.claim.relation
            if hop.backward:
                wording = f"{the_one(hop.claim.subject)} {self.pick(relation.does)}"
            elif hop.when:
                assert isinstance(hop.end, Entity)
                wording = f"{the_one(hop.end)} {self._as_of('was_then', hop)}"
            else:
                wording = self.pick(relation.calls)
            self.phrases.append(wording)
            self.depth += MAX_DEPTH if hop.when else 1
            known = worded(wording, known)
        return known

    def ask(self, known: str, hops: Sequence[Hop]) -> str:
        """The whole question, along the hops from what is `known`."""
        last = hops[-1]
        known = self._before(last, self.follow(known, hops[:-1]))
        if last.backward:
            noun = last.claim.subject.kind.noun
            wording = self.stock("who") if noun == "person" else self.stock("which", noun=noun)
            wording = f"{wording} {self.pick(last.claim.relation.does)}?"
        elif last.when:
            wording = self._as_of("ask_then", last)
        else:
            # A verb stranded after a long description is hard to read.
            asks = last.claim.relation.asks
            ending = [ask for ask in asks if ask[:-1].endswith("{s}")]
            wording = self.pick(ending if ending and self.depth and len(known) > 45 else asks)
            if "you found" in known and not wording.endswith("{s}?"):  # "the patent you found founded?"
                wording = choose(ending[0], Random(known))
        self.phrases.append(wording)
        return self.finish(worded(wording, known))

    def _before(self, hop: Hop, known: str) -> str:
        if isinstance(hop.start, Entity):
            # A date must not seem to govern the hops before it.
            if self.depth >= (1 if hop.when else MAX_DEPTH):
                known = self.shorten(known, hop.start)
            self._passed.append(hop.start.kind.noun)
        return known

    def _as_of(self, phrase: str, hop: Hop) -> str:
        what = "who" if isinstance(hop.end, Entity) and hop.end.kind.names == "people" else "what"
        role = self.pick(hop.claim.relation.roles)
        return self.stock(phrase, role=f"the {role} {{s}}", when=hop.when, what=what)


def worded(wording: str, known: str) -> str:
    """A description with a clause of its own goes last: "has as its mayor the person who ..."."""
    if re.search(r"\w (?:who|that) (?:\w+ ){2}", known):
        wording = re.sub(r"\{o\} (as [\w -]+)", r"\1 {o}", wording)
    return wording.format(s=known, o=known)


def the_one(entity: Entity, article: str = "the") -> str:
    noun = entity.kind.noun
    return f"{article} {noun} {'who' if noun == 'person' else 'that'}"
