"""Reciprocal rank fusion (Cormack, Clarke and Büttcher, 2009)."""

import math
from collections.abc import Hashable, Iterable
from typing import TypeVar

RRF_K = 60

Item = TypeVar("Item", bound=Hashable)


def fuse(rankings: Iterable[Iterable[Item]]) -> list[tuple[Item, float]]:
    """Items with their scores, best first. Each ranking gives an item 1 / (60 + rank), counting from 1.

    An item repeated in a ranking counts once. Ties go to the item that was met first.
    """
    shares: dict[Item, list[float]] = {}
    for ranking in rankings:
        for rank, item in enumerate(dict.fromkeys(ranking), 1):
            shares.setdefault(item, []).append(1 / (RRF_K + rank))
    # fsum, so that the same ranks give the same score in any order.
    return sorted(((item, math.fsum(parts)) for item, parts in shares.items()), key=lambda pair: -pair[1])
