"""A chain: each fact names the entity that the next is about. A chain of one is a lookup."""

from searcharena.worlds.facts import mention
from searcharena.worlds.questions.graph import Draft, Graph, Hop
from searcharena.worlds.questions.phrasing import Phrasing


def chain(graph: Graph, size: int) -> Draft | None:
    hops = graph.walk(graph.rng.choice(graph.entities), size)
    return along(graph, hops) if hops else None


def along(graph: Graph, hops: list[Hop]) -> Draft:
    phrasing, start = Phrasing(graph), hops[0].start
    return Draft(phrasing.ask(mention(start), hops), hops, phrasing.phrases, [start], hops[-1])
