"""Which facts a set of chunks establishes, and which chunks do the work."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from searcharena.core.steps import Passage
from searcharena.core.task import Fact, Place


@dataclass(frozen=True, slots=True)
class Evidence:
    established: tuple[bool, ...]
    """For each fact, whether the chunks cover all the spans of one of its places."""
    useful: frozenset[str]
    """The fewest chunks that carry each fact as far as it is carried. Other carriers only repeat."""
    junk: float
    """The number of chunks that carry no part of any fact, and none of a neutral place."""

    @property
    def recall(self) -> float:
        return sum(self.established) / len(self.established) if self.established else 0.0

    @property
    def precision(self) -> float:
        return len(self.useful) / (len(self.useful) + self.junk) if self.useful else 0.0

    @property
    def complete(self) -> bool:
        return self.recall == 1

    def f_beta(self, beta: float) -> float:
        precision, recall = self.precision, self.recall
        return (1 + beta**2) * precision * recall / (beta**2 * precision + recall) if recall else 0.0


def carries(passage: Passage, place: Place) -> bool:
    return passage.doc_id == place.doc_id and (
        not place.spans or any(passage.start < end and start < passage.end for start, end in place.spans)
    )


def weigh(facts: Sequence[Fact], passages: Iterable[Passage], neutral: Sequence[Place] = ()) -> Evidence:
    by_document: dict[str, list[Passage]] = {}
    for passage in sorted(passages, key=lambda passage: passage.start):
        by_document.setdefault(passage.doc_id, []).append(passage)

    established, useful, carriers = [], set[str](), set[str]()
    for fact in facts:
        covers = []
        for place in fact.places:
            if parts := [p for p in by_document.get(place.doc_id, ()) if carries(p, place)]:
                carriers.update(part.chunk_id for part in parts)
                covers.append(_cover(place, parts))
        whole, chosen = max(covers, key=lambda cover: (cover[0], -len(cover[1])), default=(False, set()))
        established.append(whole)
        useful |= chosen
    for place in neutral:
        carriers.update(p.chunk_id for p in by_document.get(place.doc_id, ()) if carries(p, place))
    junk = sum(map(len, by_document.values())) - len(carriers)
    return Evidence(tuple(established), frozenset(useful), junk)


def _cover(place: Place, parts: list[Passage]) -> tuple[bool, set[str]]:
    """Whether `parts` cover the place, and the fewest of them that cover as much."""
    if not place.spans:
        return True, {parts[0].chunk_id}
    whole, chosen = True, set[str]()
    for at, end in sorted(place.spans):
        while at < end:
            ahead = [part for part in parts if part.end > at and part.start < end]
            here = [part for part in ahead if part.start <= at]
            whole = whole and bool(here)
            if not ahead:
                break
            finishing = [part for part in here if part.chunk_id in chosen and part.end >= end]
            best = (finishing or here or ahead[:1])[-1]
            chosen.add(best.chunk_id)
            at = best.end
    return whole, chosen
