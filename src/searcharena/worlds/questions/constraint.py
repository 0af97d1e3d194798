"""Two conditions, each met by several entities and both by one, and then a chain from that one."""

from searcharena.worlds.facts import mention
from searcharena.worlds.questions.graph import Draft, Graph, Hop
from searcharena.worlds.questions.phrasing import MAX_DEPTH, Phrasing, the_one


def constraint(graph: Graph, size: int) -> Draft | None:
    subject = graph.rng.choice(graph.entities)
    shared = [
        hop.claim
        for hop in graph.hops[subject]
        if not hop.backward and hop.claim.relation.does and not hop.claim.relation.swaps
        if len(graph.sharing(hop.claim)) > 1
    ]
    if len(shared) < 2:
        return None
    first, second = graph.rng.sample(shared, 2)
    both = {c.subject for c in graph.sharing(first)} & {c.subject for c in graph.sharing(second)}
    rest = graph.walk(subject, size - 2)
    if len(both) > 1 or not graph.can_reverse(first) or not rest:
        return None
    phrasing = Phrasing(graph)
    conditions = [phrasing.pick(claim.relation.does) for claim in (first, second)]
    one, two = conditions[0].format(o=mention(first.object)), conditions[1].format(o=mention(second.object))
    phrasing.depth = MAX_DEPTH
    question = phrasing.ask(f"{the_one(subject)} {one} and {two}", rest)
    hops = [Hop(first, backward=True), Hop(second), *rest]
    return Draft(question, hops, conditions + phrasing.phrases, [first.object, second.object], rest[-1])
