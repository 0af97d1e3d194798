"""All the members of a set: a chain leads to an entity, and several others have one relation to it."""

from searcharena.worlds.facts import Entity, mention
from searcharena.worlds.questions.graph import Draft, Graph, Hop
from searcharena.worlds.questions.phrasing import Phrasing, the_one, worded


def members(graph: Graph, size: int) -> Draft | None:
    if not (found := about_a_group(graph, size, "members")):
        return None
    draft, entities = found
    draft.answers = (", ".join(entity.name for entity in entities),)
    draft.labels = {"members": [[entity.name, *entity.spellings] for entity in entities]}
    return draft


def about_a_group(graph: Graph, size: int, phrase: str) -> tuple[Draft, list[Entity]] | None:
    """A question that lacks only its answer, and the members. At least one hop leads to them."""
    if not (groups := [group for group in graph.groups() if len(group) < size]):
        return None
    group = graph.rng.choice(groups)
    shared, relation = group[0].object, group[0].relation
    way = graph.approach(shared, size - len(group))
    if not way or way[-1].claim.relation is relation:
        return None
    assert isinstance(shared, Entity)
    phrasing = Phrasing(graph)
    known = phrasing.shorten(phrasing.follow(mention(way[0].start), way), shared)
    wording = f"{the_one(group[0].subject, phrasing.stock('every'))} {phrasing.pick(relation.does)}"
    question = phrasing.finish(phrasing.stock(phrase, members=worded(wording, known)))
    hops = [*way, *(Hop(claim, backward=True) for claim in group)]
    draft = Draft(question, hops, phrasing.phrases + [wording] * len(group), [way[0].start], None)
    return draft, [claim.subject for claim in group]
