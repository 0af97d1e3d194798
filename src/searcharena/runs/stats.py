"""Means with 95% intervals. Rollouts of one task are not independent, so tasks are the clusters."""

import math
from collections.abc import Collection, Sequence
from functools import cache
from typing import NotRequired, TypedDict

Range = tuple[float, float]
Cluster = tuple[float, int]
"""A metric's sum over the episodes of one question, and their number."""

UNBOUNDED: Range = (-math.inf, math.inf)


class Estimate(TypedDict):
    mean: float
    ci95: list[float] | None
    """None where there is only one task."""
    with_faults: NotRequired[list[float]]
    """The mean if every fault had scored the least, and the most. It is there only where there are faults."""


def mean_of(clusters: Collection[Sequence[float]]) -> float:
    return math.fsum(total for total, _ in clusters) / sum(count for _, count in clusters)


def estimate(clusters: Collection[Sequence[float]], within: Range = UNBOUNDED) -> Estimate:
    """Each cluster is one task's (sum, count). The interval rests on the cluster-robust standard error.

    It is Wilson's where the metric lies `within` two bounds, and otherwise Student's, cut at any one bound.
    """
    tasks, episodes = len(clusters), sum(count for _, count in clusters)
    mean = mean_of(clusters)
    if tasks < 2:
        return {"mean": mean, "ci95": None}
    spread = math.fsum((total - count * mean) ** 2 for total, count in clusters)
    error, t = math.sqrt(spread * tasks / (tasks - 1)) / episodes, student_quantile(tasks - 1)
    least, most = min(within[0], mean), max(within[1], mean)

    if math.isinf(most - least):
        low, high = mean - t * error, mean + t * error
    elif error < 1e-12 or mean in (least, most):
        # Every task gave the same, yet this share of further tasks could give anything.
        unseen = t**2 / (tasks + t**2)
        low, high = mean - unseen * (mean - least), mean + unseen * (most - mean)
    else:
        # The tasks are worth as many trials as would give a proportion this standard error.
        trials = (mean - least) * (most - mean) / error**2
        pull = t**2 / (trials + t**2)
        centre = mean + pull * ((least + most) / 2 - mean)
        half = math.hypot((1 - pull) * t * error, pull * (most - least) / 2)
        low, high = centre - half, centre + half
    return {"mean": mean, "ci95": [max(low, least), min(high, most)]}


@cache
def student_quantile(freedom: int) -> float:
    """The t within which 95% of Student's distribution lies."""
    if freedom > 1000:
        z = 1.959963984540054
        return z + (z**3 + z) / (4 * freedom) + (5 * z**5 + 16 * z**3 + 3 * z) / (96 * freedom**2)
    low, high = 1.0, 13.0
    for _ in range(45):
        middle = (low + high) / 2
        low, high = (middle, high) if _share_within(middle, freedom) < 0.95 else (low, middle)
    return low


def _share_within(t: float, freedom: int) -> float:
    """The finite series for whole degrees of freedom (Abramowitz and Stegun, 26.7.3 and 26.7.4)."""
    angle, odd = math.atan(t / math.sqrt(freedom)), freedom % 2
    total, term = 0.0, math.cos(angle) if odd else 1.0
    for power in range(odd, freedom - 1, 2):
        total += term
        term *= math.cos(angle) ** 2 * (power + 1) / (power + 2)
    total *= math.sin(angle)
    return 2 / math.pi * (angle + total) if odd else total
