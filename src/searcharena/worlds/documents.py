"""Writes a district's claims out as documents. Each is about one subject, and has a date.

A document knows only its own day: it uses the names of that day, and never hears of a later holder of a post.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from itertools import cycle, groupby
from random import Random

from searcharena.core.task import Place
from searcharena.documents.document import Document
from searcharena.worlds import values
from searcharena.worlds.domain import Domain, Layout
from searcharena.worlds.facts import Claim, Entity, by_subject, size_of
from searcharena.worlds.values import Value
from searcharena.worlds.wording import capital, fill

MONTHS_APART = 5
"""The least time between two documents about one subject, which keeps the holders of a post in order."""
FOLLOWED = 0.75
"""The share of paragraphs that end with a sentence which adds no fact."""

_OPTIONAL = re.compile(r" <[^>]*>")
_LATELY = {0: "earlier this month", 1: "last month"}
_PRONOUNS = {"he": ("he", "she"), "him": ("him", "her"), "his": ("his", "her")}


@dataclass
class Outline:
    subject: Entity
    day: date
    layout: Layout
    claims: Sequence[Claim] = ()
    """There are none in the document that announces the subject's new name."""


def outline(domain: Domain, claims: Sequence[Claim], rng: Random) -> list[Outline]:
    outlines = []
    first, last = 12 * domain.years[0], 12 * domain.years[1] + 11
    for subject, own in by_subject([claim for claim in claims if not claim.is_withheld]).items():
        slots = range(first + rng.randrange(MONTHS_APART), last, MONTHS_APART)
        days = [values.weekday_in(month, rng) for month in rng.sample(slots, subject.kind.documents)]
        for claim in own:
            if claim.relation.layout:
                outlines.append(Outline(subject, days.pop(), claim.relation.layout, [claim]))
        hands = _deal(domain, [claim for claim in own if not claim.relation.layout], len(days), rng)
        for day, hand in zip(days, hands, strict=True):
            layouts = [layout for layout in domain.layouts if _suits(layout, hand)]
            outlines.append(Outline(subject, day, rng.choice(layouts), hand))
        if subject.former:
            quarter = (last - first) // 4
            subject.renamed_on = values.weekday_in(rng.randint(first + quarter, last - quarter), rng)
            outlines.append(Outline(subject, subject.renamed_on, domain.renaming))
    rng.shuffle(outlines)
    return outlines


def _deal(domain: Domain, claims: list[Claim], documents: int, rng: Random) -> list[list[Claim]]:
    """Claims that are dealt in a row go to different documents: those of one relation, and the marks."""
    turn = {name: rng.random() for name in domain.relations} | dict.fromkeys(domain.marks, rng.random())
    claims.sort(key=lambda claim: (turn[claim.relation.name], claim.is_near_miss))
    hands: list[list[Claim]] = [[] for _ in range(documents)]
    # Of four documents, two get a double share, so that some are longer than a chunk.
    turns = [*hands[:3], *hands[:2], *hands[3:]] if documents > 3 else hands
    for claim, hand in zip(claims, cycle(turns), strict=False):
        hand.append(claim)
    order = list(domain.relations)
    return [sorted(hand, key=lambda claim: order.index(claim.relation.name)) for hand in hands]


def _suits(layout: Layout, claims: list[Claim]) -> bool:
    has_paragraphs = claims[0].relation.topic != claims[-1].relation.topic
    return claims[0].subject.kind.name in layout.about and (has_paragraphs or "{last}" not in layout.text)


@dataclass(frozen=True, slots=True)
class Mention:
    """An entity in a slot, which `{slot:first}`, `{slot:he}`, `{slot:him}` and `{slot:his}` also take."""

    entity: Entity
    text: str

    def __format__(self, form: str) -> str:
        if form == "first":
            return self.entity.name.text.split()[0]
        return _PRONOUNS[form][self.entity.is_woman] if form else self.text


class Slots(dict[str, object]):
    """A slot that was given no value takes an item from the list of its name, and keeps it."""

    def __init__(self, domain: Domain, rng: Random) -> None:
        super().__init__()
        self._lists, self._rng = domain.lists, rng

    def __missing__(self, name: str) -> object:
        return self.setdefault(name, self._rng.choice(self._lists[name]))


class Writer:
    """Writes one document, and tells each of its claims where it stands."""

    def __init__(self, domain: Domain, page: Outline, authors: Sequence[Entity], rng: Random) -> None:
        self.page, self.rng, self.slots = page, rng, Slots(domain, rng)
        self._is_named, self._opened_with_the_subject = "{opener}" in page.layout.text, False
        subject, name = page.subject, page.subject.name_on(page.day)
        others = [other for claim in page.claims if (other := claim.mentioned)]
        author, reader = rng.sample([a for a in authors if a is not subject and a not in others], 2)
        first, title = name.text.split()[0], "Ms" if subject.is_woman else "Mr"
        short = subject.kind.short.format(stem=name.stem, first=first, title=title)
        names = " ".join(other.name_on(page.day).text for other in [*others, author, reader])
        self.full = self._mention(subject)
        is_shared = any(word in names.split() for word in short.split() if word in (first, name.stem))
        self.short = self.full if is_shared else Mention(subject, short)
        self.slots.update(
            name=name.text, named=self.full.text, s=self.full, date=values.written_day(page.day)
        )
        self.slots.update(author=self._mention(author), reader=self._mention(reader))

    def write(self, doc_id: str) -> Document:
        page, layout, slots = self.page, self.page.layout, self.slots
        if self._is_named:
            slots["opener"] = self._sentence(self.rng.choice(page.subject.kind.openers))
        statements: list[str] = []
        paragraphs: list[str] = []
        for topic, group in groupby(page.claims, lambda claim: claim.relation.topic):
            claims = list(group)
            sentences = [self._statement(claim, claims[:number]) for number, claim in enumerate(claims)]
            statements += sentences
            if self.rng.random() < FOLLOWED:
                sentences.append(self._afterthought(claims[-1]))
            heading = layout.heading.format(topic=capital(topic), number=len(paragraphs) + 1)
            paragraphs.append(heading + " ".join(sentences))
            slots.setdefault("topic", topic)
        if not page.claims:
            statements = paragraphs = [self._renaming()]
        if "{last}" in layout.text:
            slots["last"] = paragraphs.pop()
        slots["body"] = "\n\n".join(paragraphs)
        text, title = fill(layout.text, self.rng, slots), capital(fill(layout.title, self.rng, slots))

        places = [Place(doc_id, ((at := text.index(said), at + len(said)),)) for said in statements]
        for claim, place in zip(page.claims, places, strict=False):
            claim.place = place
        if not page.claims:
            page.subject.renaming = places[0]
        slug = "-".join(re.findall(r"[a-z0-9]+", str(slots["name"]).lower()))
        url = f"https://{layout.site}.example/{page.day.year}/{slug}-{doc_id}" if layout.site else ""
        return Document(doc_id, text, title, url)

    def _statement(self, claim: Claim, earlier: Sequence[Claim]) -> str:
        """`earlier` are the claims before it in its paragraph."""
        relation = claim.relation
        wordings = relation.near if claim.is_near_miss else relation.says
        if claim.base:
            wordings, self.slots["other"] = relation.same, self._mention(claim.base.subject)
            if not relation.same:
                gap = size_of(claim) - size_of(claim.base)
                wordings = relation.above if gap > 0 else relation.below
                self.slots["gap"] = values.amount(relation.object, abs(gap)).text
        elif isinstance(claim.object, Value):
            self.slots["o"] = claim.object.text
        else:
            self.slots["o"] = self._mention(claim.object)
        wording = self.rng.choice(wordings)

        months_ago = self.rng.randrange(3) + ("{month}" in wording)
        claim.day, claim.since = self.page.day, values.month_of(self.page.day) - months_ago
        month = values.written_month(claim.since)
        self.slots.update(month=month, lately=_LATELY.get(months_ago, f"in {month}"))
        return self._sentence(self._naming_the_subject(wording, claim, earlier))

    def _afterthought(self, claim: Claim) -> str:
        wording = self.rng.choice(claim.relation.then)
        if claim.mentioned and claim.mentioned.kind is claim.subject.kind:  # "she" could mean either
            self.slots["s"], wording = self.short, wording.replace("{s:he} ", "{s} ", 1)
        return self._sentence(wording)

    def _naming_the_subject(self, wording: str, claim: Claim, earlier: Sequence[Claim]) -> str:
        """Once it has been named, the subject is shortened, left out or a pronoun, where that is clear."""
        subject, is_person = claim.subject, claim.subject.kind.noun == "person"
        # Beside another of its kind, "the film" or "it" could mean either.
        is_alone = not any(c.mentioned and c.mentioned.kind is subject.kind for c in [*earlier, claim])
        is_short = self._is_named and (is_alone or "{" in subject.kind.short)
        self.slots["s"] = self.short if is_short else self.full
        if self._is_named and is_alone:
            wording = _OPTIONAL.sub("", wording)
        may_be_a_pronoun = earlier and self._opened_with_the_subject and (is_alone or is_person)
        self._is_named, self._opened_with_the_subject = True, wording.startswith("{s} ")
        if may_be_a_pronoun:
            it, its = ("{s:he} ", "{s:his}") if is_person else ("it ", "its")
            wording = re.sub(r"^{s} ", it, re.sub(r"^{s}'s", its, wording))
        return wording.replace("<", "").replace(">", "")

    def _renaming(self) -> str:
        subject = self.page.subject
        new, old = (subject.kind.article + name.text for name in subject.names)
        self.slots.update(old=old, new=new)
        return self._sentence(self.rng.choice(subject.kind.renaming))

    def _mention(self, entity: Entity) -> Mention:
        return Mention(entity, entity.kind.article + entity.name_on(self.page.day).text)

    def _sentence(self, wording: str) -> str:
        return capital(fill(wording, self.rng, self.slots))
