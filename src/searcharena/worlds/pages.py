"""Claims become pages: each is given to a document about one of its two ends, and set among other sentences.

A statement of a true claim is wrapped in marks while its page is laid out. Whatever a layout does with it,
such as quoting it in a reply, every copy is found and labelled when the marks are taken out.
"""

import re
from dataclasses import dataclass
from datetime import date, timedelta
from random import Random

from searcharena.worlds import sentences
from searcharena.worlds.domain import Domain, Topic, fill
from searcharena.worlds.facts import HISTORY_YEARS, Claim, Entities, Entity, mention
from searcharena.worlds.slots import Slots, bystander
from searcharena.worlds.values import weekday_in

RESTATED = 0.25
AT_THE_OBJECT = {1: 0.35, 2: 0.2}
"""By version, the share of statements that stand in a document about their object, where they may."""
ROUTINE = {1: 30, 2: 10}
"""By version, the documents of a district that are about bystanders and state no fact."""

_MARKED = re.compile("\x02(\\d+)\x03(.*?)\x04")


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
    domain: Domain, entities: Entities, claims: list[Claim], count: int, rng: Random
) -> list[tuple[Entity, int, list[Claim]]]:
    """For each of `count` documents: whom it is about, its era, and its claims."""
    subjects = {entity for kind in entities.values() for entity in kind}
    groups: dict[tuple[Entity, int], list[Claim]] = {}
    for claim in claims:
        if claim.status == "withheld":
            continue
        relation = claim.relation
        for _ in range(1 + (claim.status == "true" and rng.random() < RESTATED)):
            about = claim.subject
            if relation.back and claim.object in subjects and rng.random() < AT_THE_OBJECT[domain.version]:
                assert isinstance(claim.object, Entity)
                about = claim.object
            in_its_era = relation.swaps and domain.version == 1
            era = int(claim.status != "superseded") if in_its_era else rng.randrange(2)
            group = groups.setdefault((about, era), [])
            if claim not in group:
                group.append(claim)
    plans = [(about, era, rng.sample(group, len(group))) for (about, era), group in groups.items()]
    while len(plans) < count - ROUTINE[domain.version]:
        about, era, largest = max(plans, key=lambda plan: len(plan[2]))
        plans.append((about, era, [largest.pop() for _ in range(len(largest) // 2)]))
    kinds = [kind for kind in domain.kinds.values() if kind.topics]
    while len(plans) < count:
        plans.append((bystander(domain, rng.choice(kinds), rng), rng.randrange(2), []))
    rng.shuffle(plans)
    return plans


def day_of(domain: Domain, era: int, claims: list[Claim], shift: int, rng: Random) -> date:
    """From version 2 on, a document may be written at any time after what it reports."""
    if domain.version == 1:
        return weekday_in(domain.years[era], domain.years[era], rng)
    year = domain.years[1] + shift
    earliest = max([date(year - HISTORY_YEARS, 1, 1), *(claim.since for claim in claims if claim.since)])
    day = earliest + timedelta(rng.randint(35, (date(year, 12, 20) - earliest).days))
    return day - timedelta(max(0, day.weekday() - 4))


def compose(slots: Slots, entities: Entities, split: str, claims: list[Claim], main: bool) -> Outline:
    domain, about, rng = slots.domain, slots.about, slots.rng
    if any(
        slots.confusable(end) for claim in claims for end in (claim.subject, claim.object, claim.replaces)
    ):
        slots["s"] = mention(about)
    rows = [fill(row, rng, slots) for row in about.kind.rows if rng.random() < 0.7]
    stated: dict[str, list[str]] = {}
    for number, claim in enumerate(claims):
        relation, own = claim.relation, claim.subject is about
        if own and (row := _row(claim, slots)):
            text, among = row, rows
        else:
            subject = slots["s"] if own else mention(claim.subject)
            if domain.version == 1:
                text = _sentence(claim, split, subject, rng)
            else:
                text = sentences.statement(claim, subject, slots)
            among = stated.setdefault(relation.topic if own else relation.back, [])
        among.insert(rng.randint(0, len(among)), f"\x02{number}\x03{text}\x04")
    own_share, general_share = (0.75, 0.4) if domain.version == 1 else (0.1, 0.05)
    topics = [topic for topic in about.kind.topics if topic in stated or rng.random() < own_share]
    topics += [topic for topic in domain.general if rng.random() < general_share]
    sections = []
    for label in topics or about.kind.topics:
        topic = domain.topics[label]
        paragraph = _filler(topic, slots, entities)
        for text in stated.get(label, ()):
            paragraph.insert(rng.randint(0, len(paragraph)), text)
        sections.append((fill(topic.heading, rng, slots), " ".join(paragraph)))
    titles = about.kind.titles
    return Outline(
        slots, fill(titles[0] if main else rng.choice(titles[1:]), rng, slots), sections, rows, main
    )


def _filler(topic: Topic, slots: Slots, entities: Entities) -> list[str]:
    rng, is_first = slots.rng, slots.domain.version == 1
    count = rng.randint(4, min(7, len(topic.prose))) if is_first else rng.choice((1, 1, 1, 2))
    kept = sorted(rng.sample(range(len(topic.prose)), count))
    if is_first:
        return [fill(topic.prose[number], rng, slots) for number in kept]
    prose = [sentences.prose(topic.prose[number], slots) for number in kept]
    return prose + [sentences.filler(slots, entities) for _ in range(rng.choice((1, 2, 2)))]


def _row(claim: Claim, slots: Slots) -> str | None:
    """The claim as a row of the page's table, for some claims."""
    if slots.domain.version > 1:
        return sentences.row(claim, slots) if slots.rng.random() < 0.12 else None
    if claim.relation.row and claim.status != "failed" and slots.rng.random() < 0.2:
        return f"{claim.relation.row}: {claim.object.name}"
    return None


def _sentence(claim: Claim, split: str, subject: str, rng: Random) -> str:
    """Version 1 picks a whole sentence."""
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
