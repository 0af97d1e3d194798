"""Gives a tie to the earlier row, whichever engine scores the rows and however it orders equal ones."""

from collections.abc import Callable
from typing import TypeAlias

from searcharena.corpus.scopes import Scope, clipped
from searcharena.retrieval.retriever import Ranking

TIED = 1 - 2e-6
"""Scores are sums of 32-bit floats, whose last digits depend on the order of adding."""

_SPARE = 4

Search: TypeAlias = Callable[[int, Scope | None], Ranking]
"""Takes a limit and a scope, and gives that many of the best rows."""


def top(search: Search, k: int, scope: Scope | None) -> Ranking:
    """The best `k` rows.

    Where a tie runs past the rows found, only the rows before the last of the `k` can still get in. So the
    search is repeated on those alone, and costs the same however many rows tie.
    """
    limit = k + _SPARE
    found = search(limit, scope)
    ranked = _ranked(found)[:k]
    scores = dict(found)
    while len(found) == limit and found[-1][1] >= ranked[-1][1] * TIED:
        earlier = range(ranked[-1][0])
        if not (narrowed := clipped(scope or (earlier,), earlier)):
            break
        limit *= 2
        found = search(limit, narrowed)
        scores = dict(found) | scores
        ranked = _ranked(sorted(scores.items(), key=lambda pair: -pair[1]))[:k]
    return [(row, round(score, 4)) for row, score in ranked]


def _ranked(falling: Ranking) -> Ranking:
    """With the scores of each tie made equal, and its rows in order."""
    keys, best = [], float("inf")
    for row, score in falling:
        if score < best * TIED:
            best = score
        keys.append((-best, row))
    return [(row, -score) for score, row in sorted(keys)]
