"""Means with 95% intervals. Rollouts of one task are not independent, so tasks are the clusters."""

import math
from collections.abc import Collection, Sequence
from typing import TypedDict


class Estimate(TypedDict):
    mean: float
    ci95: list[float] | None
    """None where there is only one task."""


def estimate(clusters: Collection[Sequence[float]]) -> Estimate:
    """Each cluster is one task's (sum, count). The interval is Student's, on the cluster-robust error."""
    from scipy.special import stdtrit

    tasks, episodes = len(clusters), sum(count for _, count in clusters)
    mean = math.fsum(total for total, _ in clusters) / episodes
    if tasks < 2:
        return {"mean": mean, "ci95": None}
    spread = math.fsum((total - count * mean) ** 2 for total, count in clusters)
    half = float(stdtrit(tasks - 1, 0.975)) * math.sqrt(spread * tasks / (tasks - 1)) / episodes
    return {"mean": mean, "ci95": [mean - half, mean + half]}
