"""A count of the members of a set, or the sum of two amounts. No document states either."""

from searcharena.worlds.questions.comparison import two_sides
from searcharena.worlds.questions.graph import Draft, Graph
from searcharena.worlds.questions.members import about_a_group
from searcharena.worlds.questions.phrasing import Phrasing
from searcharena.worlds.values import AMOUNTS, amount


def count(graph: Graph, size: int) -> Draft | None:
    if not (found := about_a_group(graph, size, "count")):
        return None
    draft, members = found
    draft.answers = (
        str(len(members)),
        *(f"{len(members)} {noun}" for noun in _plurals(members[0].kind.noun)),
    )
    return draft


def _plurals(noun: str) -> list[str]:
    if noun == "person":
        return ["people", "persons"]
    return [f"{noun[:-1]}ies" if noun.endswith("y") else f"{noun}s"]


def total(graph: Graph, size: int) -> Draft | None:
    amounts = [claim for claim in graph.true if claim.relation.object.split()[0] in AMOUNTS]
    relation = graph.rng.choice(amounts).relation
    measures = graph.rng.sample([claim for claim in amounts if claim.relation is relation], 2)
    phrasing = Phrasing(graph)
    if not (sides := two_sides(graph, phrasing, measures, size)):
        return None
    one, other = sides
    wording = phrasing.pick(relation.calls)
    question = phrasing.stock("sum", a=wording.format(s=one.name), b=wording.format(s=other.name))
    answer = amount(relation.object, one.size + other.size)
    phrases = [*one.phrases, wording, *other.phrases, wording]
    given = [side.hops[0].start for side in sides]
    answers = (answer.name, *answer.spellings)
    return Draft(phrasing.finish(question), one.hops + other.hops, phrases, given, None, answers)
