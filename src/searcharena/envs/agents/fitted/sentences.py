"""Learns which sentences state which relation, and whether they affirm it, from skeletons and n-grams."""

import math
import re
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator
from typing import NamedTuple

from searcharena.envs.agents.fitted.linear import Classifier, Example, ngrams
from searcharena.envs.agents.fitted.mentions import Mention, Recogniser, masked
from searcharena.retrieval.lexical.words import STOP_WORDS
from searcharena.worlds.build import District

_SENTENCE = re.compile(r"\S.*?(?:[.!?]\"?(?= )|$)", re.MULTILINE)


class Pair(NamedTuple):
    """Two things that a sentence may relate."""

    subject: Mention
    object: Mention
    features: tuple[str, ...]
    words: list[str]
    months: list[float]
    at: int


class SentenceModel:
    def __init__(self, recogniser: Recogniser, districts: Iterable[District]) -> None:
        self._recogniser = recogniser
        relations = recogniser.domain.relations.values()
        self._types = {(recogniser.type_of(r.subject), recogniser.type_of(r.object)) for r in relations}
        self._words: dict[Hashable, Counter[str]] = {relation.name: Counter() for relation in relations}
        examples = dict.fromkeys(example for district in districts for example in self._examples(district))
        self._classifier = Classifier(examples, epochs=4)
        everywhere = sum(self._words.values(), Counter[str]())
        self.keywords = {relation: _telling(own, everywhere) for relation, own in self._words.items()}

    def _examples(self, district: District) -> Iterator[Example]:
        stated: dict[tuple[int, str, str], list[tuple[int, int, set[Hashable]]]] = {}
        for claim in district.claims:
            labels: set[Hashable] = {claim.relation.name}
            labels |= {"true": {"affirmed", "current"}, "superseded": {"affirmed"}}.get(claim.status, set())
            for number, start, end in claim.places:
                key = (number, claim.subject.name, claim.object.name.lower())
                stated.setdefault(key, []).append((start, end, labels))
        for number, document in enumerate(district.documents):
            for pair in self.pairs(document.title, document.text):
                places = stated.get((number, pair.subject.name, pair.object.name.lower()), ())
                found = next((labels for start, end, labels in places if start <= pair.at < end), set())
                for relation in found & self._words.keys():
                    self._words[relation].update(w for w in pair.words if w.islower() and w not in STOP_WORDS)
                yield pair.features, frozenset(found)

    def belief(self, pair: Pair, relation: str, now: bool) -> float:
        """The log-probability that the pair's sentence affirms the relation."""
        logits = self._classifier.logits(pair.features)
        labels = (relation, "current" if now else "affirmed")
        return -sum(math.log1p(math.exp(-max(logits.get(label, -30), -30))) for label in labels)

    def pairs(self, title: str, text: str) -> Iterator[Pair]:
        recogniser = self._recogniser
        titled = recogniser.find(title)
        topic = next((mention for mention in titled if mention.type in recogniser.entity_types), None)
        year = [f"written {mention.name[-4:]}" for mention in titled if mention.type == "date"]
        sentences = [(m[0], m.start(), recogniser.find(m[0], topic)) for m in _SENTENCE.finditer(text)]
        for number, (sentence, at, mentions) in enumerate(sentences):
            before, _, earlier = sentences[number - 1] if number else ("", 0, [])
            subjects = {m.name: (m, "title") for m in filter(None, [topic])}
            subjects |= {m.name: (m, "before") for m in earlier if before.endswith((".", "?"))}
            subjects |= {m.name: (m, "here") for m in mentions}
            months = [recogniser.size(mention.name) for mention in mentions if mention.type == "month"]
            for subject, where in subjects.values():
                for other in mentions:
                    if other.name == subject.name or (subject.type, other.type) not in self._types:
                        continue
                    marks = {subject.name: "SUBJECT", other.name: "OBJECT"}
                    words = masked(sentence, mentions, marks)
                    if where == "before":
                        words = masked(before, earlier, marks) + words
                    if sentence.endswith('"') and number + 1 < len(sentences):
                        words += masked(sentences[number + 1][0], sentences[number + 1][2], marks)
                    types = f"{subject.type} {other.type} {where}"
                    grams = ngrams(words, 3, "" if where == "here" else f"{where} ")
                    features = (types, f"length {len(words) // 4} {where}", " ".join(words), *year, *grams)
                    yield Pair(subject, other, features, words, months, at + other.start)


def _telling(own: Counter[str], everywhere: Counter[str]) -> list[str]:
    """The words that best tell one relation's sentences from those of the others."""
    return sorted(own, key=lambda word: -(own[word] ** 2) / everywhere[word])[:4]
