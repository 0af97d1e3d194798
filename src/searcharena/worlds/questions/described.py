"""A start that is described, not named. One clue leaves several candidates, and vague ones leave one.

The first clue names an entity, so that the candidates can be found and no other district has any.
"""

from datetime import date

from searcharena.worlds.facts import Claim, mention
from searcharena.worlds.questions.graph import Draft, Graph, Hop
from searcharena.worlds.questions.phrasing import Phrasing, the_one
from searcharena.worlds.values import Value
from searcharena.worlds.wording import noun_of

MAX_VAGUE_CLUES = 2
_WIDTHS = {"year": 10, "date": 1, "thousands": 200_000, "millions": 500, "count": 200}


def described(graph: Graph, size: int) -> Draft | None:
    rng = graph.rng
    if not (groups := graph.groups()):
        return None
    anchor, *rivals = rng.sample(group := rng.choice(groups), len(group))
    subject = anchor.subject
    clues = [hop.claim for hop in graph.hops[subject] if isinstance(hop.end, Value)]
    clues = rng.sample(clues, min(len(clues), MAX_VAGUE_CLUES, size - 2))
    rest = graph.walk(subject, size - 1 - len(clues))
    if not rest or not all(any(_rules_out(graph, clue, rival) for clue in clues) for rival in rivals):
        return None
    phrasing, noun = Phrasing(graph), subject.kind.noun
    someone = the_one(subject, phrasing.stock("some"))
    does = phrasing.pick(anchor.relation.does)
    phrasing.add(phrasing.stock("unnamed", one=f"{someone} {does.format(o=mention(anchor.object))}"))
    phrases = [does]
    for clue in clues:
        present = f"{phrasing.stock('present')} " if clue.relation.swaps else ""
        phrases.append(present + noun_of(phrasing.pick(clue.relation.roles)))
        phrasing.add(f"That {noun}'s {phrases[-1]} {_vaguely(phrasing, clue)}.")
    question = phrasing.ask(f"that {noun}", rest)
    hops = [Hop(anchor, backward=True), *map(Hop, clues), *rest]
    given = [anchor.object, *(clue.object for clue in clues if _unit(clue) not in _WIDTHS)]
    return Draft(question, hops, phrases + phrasing.phrases, given, rest[-1])


def _rules_out(graph: Graph, clue: Claim, rival: Claim) -> bool:
    """Whether the documents say something of the rival that the clue can't be read to cover."""
    for hop in graph.hops[rival.subject]:
        if hop.claim.relation is clue.relation:
            if _unit(clue) not in _WIDTHS:
                return hop.end.name != clue.object.name
            low, high = _range(clue)
            is_amount = _unit(clue) not in ("year", "date")
            return not low <= _size(hop.claim) < high + is_amount
    return False


def _unit(claim: Claim) -> str:
    return claim.relation.object.split()[0]


def _size(claim: Claim) -> int:
    assert isinstance(claim.object, Value)
    return date.fromordinal(claim.object.size).year if _unit(claim) == "date" else claim.object.size


def _range(claim: Claim) -> tuple[int, int]:
    width = _WIDTHS[_unit(claim)]
    low = _size(claim) // width * width
    return low, low + width


def _vaguely(phrasing: Phrasing, clue: Claim) -> str:
    if (unit := _unit(clue)) not in _WIDTHS:
        return f"is {clue.object.name}"
    low, high = _range(clue)
    if unit in ("year", "date"):
        return phrasing.stock("during", period=f"the {low}s" if unit == "year" else str(low))
    spelt = {
        end: {"thousands": f"${end:,}", "millions": f"${end // 10} million", "count": f"{end:,}"}[unit]
        for end in (low, high)
    }
    return phrasing.stock("between" if low else "below", low=spelt[low], high=spelt[high])
