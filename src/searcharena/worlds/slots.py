"""What fills the slots of a page's wordings: its own entity, bystanders, dates and stray figures."""

from datetime import date, timedelta
from random import Random

from searcharena.worlds.domain import Domain, Kind
from searcharena.worlds.facts import Entity, entity, mention
from searcharena.worlds.names import bystander_stems
from searcharena.worlds.values import Value, draw, written


def bystander(domain: Domain, kind: Kind, rng: Random) -> Entity:
    stem = rng.choice(bystander_stems(kind.stems, domain.split))
    return entity(domain, kind, rng.choice(domain.lists[kind.names]).format(stem), stem, rng)


class Slots(dict[str, str]):
    """Bystanders and stray figures keep a fact from standing out."""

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
