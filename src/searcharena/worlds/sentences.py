"""From version 2 on, sentences are composed: a clause, a frame that reports it, and a verdict on it.

Facts, falsehoods and filler share the clauses' words and the frames. Only the verdict tells them apart.
"""

from searcharena.worlds.domain import Kind, capital, choose, table
from searcharena.worlds.facts import Claim, Entities, mention
from searcharena.worlds.slots import Slots
from searcharena.worlds.values import Value, month_and_year
from searcharena.worlds.wording import noun_of

PLAIN_FACTS = 0.35
"""The share of true clauses that are simply asserted, with no verdict."""
FRAMED_FILLER = 0.1
LINKED_PROSE = 0.3
REAL_NAMES_IN_FILLER = 0.2

_KEEPS_ITS_CAPITAL = ("{", "I ", "Judge ", "Examiner ", "Legal gave", "Figure ")
_LINKS_ITSELF = ('"', "[Overall", "[Separately", "On the commercial", "For comparison")


class Parts(dict[str, str]):
    """Fills a slot from the split's phrases, which have slots of their own. `{Slot}` begins a sentence."""

    def __init__(self, page: Slots, is_true: bool, **given: str) -> None:
        super().__init__(given)
        self.page, self.is_true = page, is_true

    def say(self, wording: str) -> str:
        return choose(wording, self.page.rng).format_map(self)

    def say_within(self, wording: str) -> str:
        """For a wording that was written to begin a sentence."""
        text = choose(wording, self.page.rng)
        return (text if text.startswith(_KEEPS_ITS_CAPITAL) else text[0].lower() + text[1:]).format_map(self)

    def __missing__(self, slot: str) -> str:
        if slot[0].isupper():
            return capital(self[slot.lower()])
        phrases = self.page.domain.phrases
        wordings = phrases.get(slot) or phrases.get(f"{slot}_if_{'true' if self.is_true else 'false'}")
        return self.say(self.page.rng.choice(wordings)) if wordings else self.page[slot]


def statement(claim: Claim, subject: str, page: Slots) -> str:
    rng, relation = page.rng, claim.relation
    parts = _parts(claim, page)
    parts.update(s=subject, role=f"the {rng.choice(relation.roles)} {subject}")
    if claim.since:
        tense = _tense(claim, page)
        can_be_planned = not relation.object.startswith(("count", "millions"))
        if tense == "began" and can_be_planned and rng.random() < 0.4:
            return parts["Plan"]
        is_figure = tense == "began" and isinstance(claim.object, Value)
        parts["clause"] = parts["figure_began" if is_figure else tense]
    elif (form := rng.random()) < 0.15:
        return parts["Two_sentences"]
    elif form < 0.27:
        return parts["Aside"]
    elif form < 0.75 and relation.says:
        parts["clause"] = parts.say_within(rng.choice(relation.says))
    else:
        parts["clause"] = parts["core"]
    return parts["Plain" if parts.is_true and rng.random() < PLAIN_FACTS else "Frame"]


def row(claim: Claim, page: Slots) -> str:
    """`label: value`, on a page about the claim's subject."""
    parts = _parts(claim, page)
    notes = [parts["note"]]
    if claim.since:
        notes.insert(0, parts["row_lasted" if _tense(claim, page) == "lasted" else "row_began"])
    label = capital(noun_of(page.rng.choice(claim.relation.roles)))
    return f"{label}: {claim.object.name} ({'; '.join(notes)})"


def prose(wording: str, page: Slots) -> str:
    """A sentence of a topic's prose, at times led in by a linking word."""
    parts = Parts(page, True)
    if wording.startswith(_LINKS_ITSELF) or page.rng.random() > LINKED_PROSE:
        return capital(parts.say(wording))
    return f"{parts['Link']}, {parts.say_within(wording)}"


def filler(page: Slots, entities: Entities) -> str:
    """A sentence that sets the page's entity beside another name or a figure, and relates them in no way."""
    rng, domain = page.rng, page.domain
    own = next(label for label, kind in domain.kinds.items() if kind is page.about.kind)
    pairs = [(r.subject, r.object) for r in domain.relations.values() if own in (r.subject, r.object)]
    subject, object_ = rng.choice(pairs)
    label = object_ if subject == own else subject
    parts = Parts(page, rng.random() < 0.5)
    if kind := domain.kinds.get(label):
        other = rng.choice(entities[label])
        is_real = (
            rng.random() < REAL_NAMES_IN_FILLER and other is not page.about and not page.confusable(other)
        )
        parts["other"] = mention(other) if is_real else page[label]
        parts["clause"] = parts[_beside(kind)]
    else:
        parts["clause"] = parts["beside_a_figure"]
    return parts["Frame" if rng.random() < FRAMED_FILLER else "Plain"]


def _beside(kind: Kind) -> str:
    sorts = table("common-2")["sorts"]
    return f"beside_{next((sort for sort, names in sorts.items() if kind.names in names), 'a_thing')}"


def _parts(claim: Claim, page: Slots) -> Parts:
    parts = Parts(page, claim.status != "failed", o=mention(claim.object))
    for slot, day in (("since", claim.since), ("until", claim.until)):
        if day:
            parts[slot] = month_and_year(day)
    return parts


def _tense(claim: Claim, page: Slots) -> str:
    """A page that is written after a place changed hands may still say only when the old holder began."""
    if claim.until and claim.until <= page.day:
        claim.end_is_stated = page.rng.random() < 0.6
        return "lasted" if claim.end_is_stated else "began"
    return page.rng.choice(("began", "ongoing"))
