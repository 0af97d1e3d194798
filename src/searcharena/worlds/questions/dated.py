"""As of a date: one hop of a chain asks who or what held a place in a month that is past."""

from datetime import timedelta

from searcharena.worlds.facts import Entity
from searcharena.worlds.questions.chain import along
from searcharena.worlds.questions.graph import Draft, Graph, Hop
from searcharena.worlds.values import month_and_year

MARGIN_DAYS = 62
"""The month that is asked about is never one in which the place changed hands."""


def dated(graph: Graph, size: int) -> Draft | None:
    rng = graph.rng
    if not (past := [claim for claim in graph.claims if claim.end_is_stated]):
        return None
    claim = rng.choice(past)
    assert claim.since and claim.until
    days = rng.randint(MARGIN_DAYS, (claim.until - claim.since).days - MARGIN_DAYS)
    hop = Hop(claim, when=month_and_year(claim.since + timedelta(days)))
    later = rng.randrange(size) if isinstance(claim.object, Entity) else 0
    before, after = graph.approach(claim.subject, size - 1 - later), graph.walk(claim.object, later)
    if before is None or after is None:
        return None
    if any(other.claim.relation is claim.relation for other in before[-1:] + after[:1]):
        return None
    return along(graph, [*before, hop, *after])
