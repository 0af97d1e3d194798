"""Learns which relation a sentence states, and whether it is a near miss.

Its signals are the two types, the length, a date, the place in the paragraph and the document, and how often
the pair recurs. With `words`, it memorises the training split's words and phrases too.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from fitted.linear import Classifier, ngrams
from fitted.mentions import Mention, Recogniser, size
from searcharena.worlds.build import District
from searcharena.worlds.facts import size_of

RENAMING = "renaming"


class Sentence(NamedTuple):
    subject: Mention
    """What the document's title names."""
    others: list[Mention]
    at: int
    time: float
    stems: set[str]
    features: tuple[str, ...]


class SentenceModel:
    def __init__(self, recogniser: Recogniser, districts: Iterable[District], words: bool) -> None:
        self._recogniser, self._words = recogniser, words
        examples = [example for district in districts for example in self._examples(district)]
        self.logits = Classifier(examples, epochs=4).logits

    def _examples(self, district: District) -> Iterator[tuple]:
        labels = {}
        for claim in district.claims:
            if claim.place and not claim.is_near_miss:
                label = [claim.relation.name]
                if claim.base and claim.relation.above:
                    label.append("above" if size_of(claim) > size_of(claim.base) else "below")
                labels[claim.place.doc_id, claim.place.spans[0][0]] = label
            if place := claim.subject.renaming:
                labels[place.doc_id, place.spans[0][0]] = [RENAMING]
        for document in district.documents:
            starts = [at for doc_id, at in labels if doc_id == document.id]
            sentences = list(self.sentences(document.title, document.text))
            for sentence, following in zip(sentences, [*sentences[1:], None], strict=False):
                own = [at for at in starts if sentence.at <= at < (following.at if following else 10**6)]
                yield sentence.features, frozenset(labels[document.id, own[0]] if own else ())

    def sentences(self, title: str, text: str) -> Iterator[Sentence]:
        recogniser = self._recogniser
        subject, written = recogniser.names(title)[0], size(title)
        recurring = Counter(mention.name for mention in recogniser.find(text))
        for paragraph, line in enumerate(re.finditer(".+", text)):
            for place, found in enumerate(re.finditer(r"\S.*?(?:\.(?= )|$)", line[0])):
                mentions = recogniser.find(found[0])
                others = [m for m in mentions if m.name != subject.name and m.type != "month"]
                months = [size(m.name) for m in mentions if m.type == "month"]
                words = recogniser.masked(found[0])
                types = " ".join([subject.type, *sorted(m.type for m in others)])
                signals = [
                    f"length {len(words) // 3}",
                    f"dated {bool(months)}",
                    f"place {place}",
                    f"paragraph {paragraph // 2}",
                    f"commas {words.count(',')}",
                    f"opens with a name {words[0].startswith('_')}",
                    f"stated {max((recurring[m.name] for m in others), default=0)}",
                    f"document {len(text) // 150}",
                ]
                features = [types, *(f"{types} {signal}" for signal in signals)]
                if self._words:
                    features += [*ngrams(words, 3), *(f"{types} {word[:5]}" for word in words)]
                stems = {word[:5] for word in words if word.isalpha() and len(word) > 3}
                at = line.start() + found.start()
                yield Sentence(subject, others, at, months[0] if months else written, stems, tuple(features))
