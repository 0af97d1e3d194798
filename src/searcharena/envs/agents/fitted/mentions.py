"""Finds names and values by their shapes, which are the same in every split."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from searcharena.worlds.domain import Domain

_STEM = r"[A-Z][a-z]{2,}"
_SHORT = r"(?:[Tt]he (?:Company|Bank|Firm)|'\d{3} patent)\b"
_WORD = re.compile(r"[\w'-]+|[^\w\s]")


class Mention(NamedTuple):
    name: str
    type: str
    start: int
    end: int


class Recogniser:
    def __init__(self, domain: Domain) -> None:
        self.domain = domain
        self.months = domain.lists["month"]
        month = _either(self.months)
        shapes = {
            "date": rf"\d{{1,2}} {month} \d{{4}}",
            "month": rf"{month} \d{{4}}",
            "millions": r"\$[\d.]+ million",
            "thousands": r"\$\d+(?:,\d{3})*",
            "year": r"(?:19|20)\d\d\b",
            "count": r"\d+(?:,\d{3})*\b",
        }
        for kind in domain.kinds.values():
            forms = [form.split("{}") for form in domain.lists[kind.names]]
            before, after = [a for a, _ in forms if a], [b for a, b in forms if not a]
            named = [f"{_either(before)}{_STEM}"] * bool(before) + [_STEM + _either(after)] * bool(after)
            shapes[kind.names] = r"ZT\d+" if kind.stems == "number" else rf"(?:{'|'.join(named)})\b"
        for relation in domain.relations.values():
            if relation.object in domain.lists and relation.object not in domain.kinds:
                shapes[relation.object] = rf"(?i:{_either(domain.lists[relation.object])})\b"
        self._shapes = re.compile(rf"(?<![\w$'])(?:{'|'.join(f'(?P<{t}>{s})' for t, s in shapes.items())})")
        self.entity_types = {kind.names for kind in domain.kinds.values()}

    def type_of(self, end: str) -> str:
        """Of a relation's subject or object."""
        return self.domain.kinds[end].names if end in self.domain.kinds else end.split()[0]

    def find(self, text: str, topic: Mention | None = None) -> list[Mention]:
        """Short names count as mentions of `topic`, the entity in the document's title."""
        found = [Mention(m[0], m.lastgroup or "", *m.span()) for m in self._shapes.finditer(text)]
        if topic:
            words = [word for word in topic.name.split() if re.fullmatch(_STEM, word)]
            for short in re.finditer(rf"\b{_either(words or [topic.name])}\b|{_SHORT}", text):
                if not any(m.start < short.end() and short.start() < m.end for m in found):
                    found.append(topic._replace(start=short.start(), end=short.end()))
        return sorted(found, key=lambda mention: mention.start)

    def size(self, name: str) -> float:
        """An order for dates, and the value of an amount."""
        numbers = [float(number.replace(",", "")) for number in re.findall(r"\d[\d,]*(?:\.\d)?", name)]
        for month, word in enumerate(self.months):
            if word in name and numbers:
                return numbers[-1] + month / 12 + (numbers[0] / 400 if len(numbers) > 1 else 0)
        return numbers[0] if numbers else 0.0


def masked(text: str, mentions: Iterable[Mention], marks: dict[str, str]) -> list[str]:
    """The words of a text, with each mention replaced by its mark, or else by its type."""
    words, at = [], 0
    for mention in mentions:
        words += [
            *_WORD.findall(text[at : mention.start].lower()),
            marks.get(mention.name, mention.type.upper()),
        ]
        at = mention.end
    return words + _WORD.findall(text[at:].lower())


def _either(texts: Iterable[str]) -> str:
    return f"(?:{'|'.join(map(re.escape, texts))})"
