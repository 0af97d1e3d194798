"""No answer in the corpus: a chain, worded like any other, with one link that no document states."""

from dataclasses import replace

from searcharena.core.task import NO_ANSWER
from searcharena.worlds.questions.chain import along
from searcharena.worlds.questions.graph import Draft, Graph, Hop


def unanswerable(graph: Graph, size: int) -> Draft | None:
    """The `size` facts that are needed are those that lead up to the missing link."""
    if not (withheld := [claim for claim in graph.claims if claim.status == "withheld"]):
        return None
    missing = graph.rng.choice(withheld)
    way = graph.approach(missing.subject, size)
    if not way or way[-1].claim.relation is missing.relation:
        return None
    beyond = graph.walk(missing.object, graph.rng.randrange(2)) or []
    if any(hop.claim.relation is missing.relation for hop in beyond):
        return None
    whole = along(graph, [*way, Hop(missing), *beyond])
    labels = {"unanswerable": True}
    return replace(
        whole, hops=way, phrases=whole.phrases[:size], answering=None, answers=(NO_ANSWER,), labels=labels
    )
