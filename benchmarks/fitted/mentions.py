"""Finds names and values by their shapes, which the generator's tables give away."""

import re
from collections import defaultdict
from datetime import datetime
from functools import cache
from typing import NamedTuple

from searcharena.worlds.domain import Domain
from searcharena.worlds.names import SPLITS, stems
from searcharena.worlds.values import MONTHS

_MONTH = f"(?:{'|'.join(MONTHS)})"
_VALUES = re.compile(
    rf"(?P<date>\b\d\d? {_MONTH} \d{{4}})|(?P<month>{_MONTH} \d{{4}})|(?P<millions>\$[\d.]+ million)"
    r"|(?P<thousands>\$[\d,]+\d)|(?P<year>\b(?:1\d|20)\d\d\b)|(?P<count>\b\d{1,3}\b)"
)


class Mention(NamedTuple):
    start: int
    end: int
    name: str
    type: str


class Recogniser:
    def __init__(self, domain: Domain) -> None:
        self.domain = domain
        self.find = cache(self._find)
        self._tables = defaultdict(list)
        for label in dict.fromkeys(kind.names for kind in domain.kinds.values()):
            for split in SPLITS:
                for pair in stems(domain.names[label].stems, split, False):
                    for stem in pair:
                        self._tables[stem].append(label)

    def type_of(self, end: str) -> str:
        """Of a relation's subject or object."""
        return self.domain.kinds[end].names if end in self.domain.kinds else end.split()[0]

    def _find(self, text: str) -> list[Mention]:
        found = [Mention(*match.span(), match[0], match.lastgroup) for match in _VALUES.finditer(text)]
        for stem in set(re.findall(r"[A-Z][a-z]+|\d{6}\b", text)):
            for label in self._tables.get(stem, ()):
                for name in (form.format(stem) for form in self.domain.names[label].forms):
                    if (at := text.find(name)) >= 0:
                        found.append(Mention(at, at + len(name), name, label))
        outermost = []
        for mention in sorted(found, key=lambda mention: (mention.start, -mention.end)):
            if not outermost or mention.start >= outermost[-1].end:
                outermost.append(mention)
        return outermost

    def names(self, text: str) -> list[Mention]:
        return [mention for mention in self.find(text) if mention.type in self.domain.names]

    def masked(self, text: str) -> list[str]:
        """The words of a text, with each mention replaced by its type."""
        for mention in reversed(self.find(text)):
            text = f"{text[: mention.start]} _{mention.type} {text[mention.end :]}"
        return re.findall(r"[\w'-]+|[^\w\s]", text.lower())


def size(value: str) -> float:
    """An order for dates and months, and the size of an amount."""
    if found := re.search(rf"(?:(\d+) )?({_MONTH} \d{{4}})", value):
        return datetime.strptime(found[2], "%B %Y").toordinal() + int(found[1] or 0)
    return float(re.sub(r"[^\d.]", "", value) or 0)
