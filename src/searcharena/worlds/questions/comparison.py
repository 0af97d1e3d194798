"""Two entities, each reached by a chain, compared by one date or amount."""

from collections.abc import Sequence
from typing import NamedTuple

from searcharena.worlds.facts import Claim, mention
from searcharena.worlds.questions.graph import Draft, Graph, Hop
from searcharena.worlds.questions.phrasing import Phrasing
from searcharena.worlds.values import Value


class Side(NamedTuple):
    hops: list[Hop]
    """The last of them gives the quantity."""
    phrases: list[str]
    name: str
    """What the question calls the entity."""
    size: int


def comparison(graph: Graph, size: int) -> Draft | None:
    relation = graph.rng.choice([claim for claim in graph.true if claim.relation.most]).relation
    measures = graph.rng.sample([claim for claim in graph.true if claim.relation is relation], 2)
    wants_most = not relation.least or graph.rng.random() < 0.5
    phrasing = Phrasing(graph)
    wording = phrasing.pick(relation.most if wants_most else relation.least)
    sides = two_sides(graph, phrasing, measures, size)
    if not sides or sides[0].size == sides[1].size:
        return None
    one, other = sides
    kind = measures[0].subject.kind
    names = [side.name for side in sides]
    if (
        graph.domain.version == 1 or f"Which {kind.noun}" in wording
    ):  # it has said what kind of thing they are
        names = [name.replace(f"the {kind.noun} that", "the one that", 1) for name in names]
    request = f"{phrasing.stock('request')} the {'number' if kind.stems == 'number' else 'name'}."
    question = phrasing.finish(f"{wording.format(a=names[0], b=names[1])} {request}")
    winner = one if (one.size > other.size) == wants_most else other
    phrases = [*one.phrases, wording, *other.phrases, wording]
    given = [side.hops[0].start for side in sides]
    return Draft(question, one.hops + other.hops, phrases, given, winner.hops[-2])


def two_sides(graph: Graph, phrasing: Phrasing, measures: Sequence[Claim], size: int) -> list[Side] | None:
    """A way to the subject of each measure, so that there are `size` facts in all."""
    sides = []
    for measure, facts in zip(measures, (size // 2, size - size // 2), strict=True):
        if not (way := graph.approach(measure.subject, facts - 1)):
            return None
        phrasing.depth, phrasing.phrases = 0, []
        name = phrasing.follow(mention(way[0].start), way)
        if size > 4:
            name = phrasing.letter(name, measure.subject)
        assert isinstance(measure.object, Value)
        sides.append(Side([*way, Hop(measure)], phrasing.phrases, name, measure.object.size))
    return sides
