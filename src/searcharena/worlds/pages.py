"""Claims become pages: each is given to a document about one of its two ends, and set among other sentences.

A statement of a true claim is wrapped in marks while its page is laid out. Whatever a layout does with it,
such as quoting it in a reply, every copy is found and labelled when the marks are taken out.
"""

import re
from dataclasses import dataclass
from datetime import date, timedelta
from random import Random

from searcharena.worlds.domain import Domain, Kind, fill
from searcharena.worlds.facts import Claim, Entity, entity, mention
from searcharena.worlds.names import BYSTANDERS, stems
from searcharena.worlds.values import Value, draw, weekday_in, written

RESTATED = 0.25
ROUTINE = 30
"""Documents of a district that are about bystanders and state no fact."""

_MARKED = re.compile("\x02(\\d+)\x03(.*?)\x04")


def bystander(domain: Domain, kind: Kind, rng: Random) -> Entity:
    stem = rng.choice(stems(kind.stems, BYSTANDERS))
    return entity(domain, kind, rng.choice(domain.lists[kind.names]).format(stem), stem, rng)


class Slots(dict[str, str]):
    """Fills the slots of a page's wordings. Bystanders and stray figures keep a fact from standing out."""

    def __init__(self, domain: Domain, about: Entity, day: date, rng: Random) -> None:
        first, tail = about.name.split()[0], about.name[-3:]
        super().__init__(about.traits, name=about.name, stem=about.stem, first=first, tail=tail)
        self.update(full=mention(about), today=written(day), this_year=str(day.year))
        self.update(last_year=str(day.year - 1))
        self.domain, self.about, self.day, self.rng = domain, about, day, rng

    def confusable(self, other: Entity | Value | None) -> bool:
        """Whether a short name for the page's entity could also mean `other`."""
        if not isinstance(other, Entity) or other is self.about:
            return False
        if other.kind.stems == "number":
            return other.name.endswith(self["tail"])
        return other.stem == self.about.stem or other.name.split()[0] == self["first"]

    def __missing__(self, slot: str) -> str:
        rng, domain = self.rng, self.domain
        if slot in domain.lists:
            return rng.choice(domain.lists[slot])
        if slot in domain.kinds:
            other = bystander(domain, domain.kinds[slot], rng)
            return self[slot] if self.confusable(other) else mention(other)
        match slot:
            case "s":
                return rng.choice(("{full}", *self.about.kind.short)).format_map(self)
            case "past" | "soon":
                day = self.day + timedelta(rng.randint(7, 60) if slot == "soon" else -rng.randint(5, 90))
                return written(day - timedelta(max(0, day.weekday() - 4)))
            case "year":
                return str(self.day.year - rng.randint(1, 6))
            case "num":
                return str(rng.randint(12, 480))
            case "pct":
                return f"{rng.randint(2, 19)}.{rng.randrange(10)}%"
            case "money":
                return draw("thousands 2 90", rng).name
            case "millions":
                return draw("millions 1 60", rng).name
        raise KeyError(slot)


@dataclass(slots=True)
class Outline:
    """What a layout arranges."""

    slots: Slots
    title: str
    sections: list[tuple[str, str]]
    """Headings with their paragraphs."""
    rows: list[str]
    """Lines of `label: value`, for a table."""
    main: bool
    """Whether this is the one chief document about its entity, such as the text of a patent."""

    def say(self, wording: str) -> str:
        return fill(wording, self.slots.rng, self.slots)


def assign(
    domain: Domain, claims: list[Claim], count: int, rng: Random
) -> list[tuple[Entity, int, list[Claim]]]:
    """For each of `count` documents: whom it is about, its era, and its claims."""
    groups: dict[tuple[Entity, int], list[Claim]] = {}
    for claim in claims:
        relation = claim.relation
        for _ in range(1 + (claim.status == "true" and rng.random() < RESTATED)):
            about = claim.subject
            if relation.back and isinstance(claim.object, Entity) and rng.random() < 0.35:
                about = claim.object
            era = int(claim.status != "superseded") if relation.swaps else rng.randrange(2)
            group = groups.setdefault((about, era), [])
            if claim not in group:
                group.append(claim)
    plans = [(about, era, rng.sample(group, len(group))) for (about, era), group in groups.items()]
    while len(plans) < count - ROUTINE:
        about, era, largest = max(plans, key=lambda plan: len(plan[2]))
        plans.append((about, era, [largest.pop() for _ in range(len(largest) // 2)]))
    kinds = [kind for kind in domain.kinds.values() if kind.topics]
    while len(plans) < count:
        plans.append((bystander(domain, rng.choice(kinds), rng), rng.randrange(2), []))
    rng.shuffle(plans)
    return plans


def compose(
    domain: Domain, split: str, about: Entity, era: int, claims: list[Claim], main: bool, rng: Random
) -> Outline:
    slots = Slots(domain, about, weekday_in(domain.years[era], domain.years[era], rng), rng)
    if any(
        slots.confusable(end) for claim in claims for end in (claim.subject, claim.object, claim.replaces)
    ):
        slots["s"] = mention(about)
    rows = [fill(row, rng, slots) for row in about.kind.rows if rng.random() < 0.7]
    stated: dict[str, list[str]] = {}
    for number, claim in enumerate(claims):
        relation, own = claim.relation, claim.subject is about
        if own and relation.row and claim.status != "failed" and rng.random() < 0.2:
            text, among = f"{relation.row}: {claim.object.name}", rows
        else:
            text = _sentence(claim, split, slots["s"] if own else mention(claim.subject), rng)
            among = stated.setdefault(relation.topic if own else relation.back, [])
        among.insert(rng.randint(0, len(among)), f"\x02{number}\x03{text}\x04")
    topics = [topic for topic in about.kind.topics if topic in stated or rng.random() < 0.75]
    topics += [topic for topic in domain.general if rng.random() < 0.4]
    sections = []
    for label in topics or about.kind.topics:
        topic = domain.topics[label]
        kept = sorted(rng.sample(range(len(topic.prose)), rng.randint(4, min(7, len(topic.prose)))))
        sentences = [fill(topic.prose[number], rng, slots) for number in kept]
        for text in stated.get(label, ()):
            sentences.insert(rng.randint(0, len(sentences)), text)
        sections.append((fill(topic.heading, rng, slots), " ".join(sentences)))
    titles = about.kind.titles
    return Outline(
        slots, fill(titles[0] if main else rng.choice(titles[1:]), rng, slots), sections, rows, main
    )


def _sentence(claim: Claim, split: str, subject: str, rng: Random) -> str:
    relation = claim.relation
    slots = {"s": subject, "o": mention(claim.object)}
    wordings = relation.fails if claim.status == "failed" else relation.wordings(split)
    if claim.replaces and rng.random() < 0.4:
        wordings, slots["old"] = relation.swaps, mention(claim.replaces)
    return fill(rng.choice(wordings), rng, slots)


def unmark(text: str, claims: list[Claim], document: int) -> str:
    """The text without its marks. Each claim learns where it was stated."""
    removed = 0

    def note(match: re.Match[str]) -> str:
        nonlocal removed
        start = match.start() - removed
        claims[int(match[1])].places.append((document, start, start + len(match[2])))
        removed += len(match[0]) - len(match[2])
        return match[2]

    return _MARKED.sub(note, text)
