"""What a run took in time and money."""

import math
from bisect import bisect_left
from collections import Counter
from collections.abc import Mapping
from itertools import accumulate
from typing import Any, NamedTuple

from searcharena.core.errors import UsageError
from searcharena.runs.records import Record


class Price(NamedTuple):
    """Dollars for a million tokens."""

    prompt_tokens: float
    completion_tokens: float

    @classmethod
    def parse(cls, text: str) -> "Price":
        try:
            given = [float(part.strip().removeprefix("$")) for part in text.split(",")]
        except ValueError:
            given = []
        if len(given) != 2 or not all(0 <= dollars < 1e9 for dollars in given):
            raise UsageError(
                "--price takes the dollars for a million tokens in and out, as in --price 1.25,10."
            )
        return cls(*given)


class Spending:
    """Faults are left out of all but the total cost, since their time and tokens say nothing of the model."""

    def __init__(self) -> None:
        self._seconds: Counter[float] = Counter()
        """Episodes by their seconds, to three digits, so that memory doesn't grow with the run."""
        self._total_seconds = 0.0
        self._tokens: Counter[str] = Counter()
        self._tokens_of_faults: Counter[str] = Counter()
        self._scored = self._solved = 0

    def add(self, record: Record) -> None:
        if record["reward"] is None:
            self._tokens_of_faults.update(record["usage"])
            return
        self._tokens.update(record["usage"])
        self._scored += 1
        self._solved += record["solved"]
        if (seconds := record.get("seconds")) is not None:  # older runs have none
            self._seconds[float(f"{seconds:.3g}")] += 1
            self._total_seconds += seconds

    def join(self, other: "Spending") -> None:
        """Add another run's."""
        self._seconds.update(other._seconds)
        self._total_seconds += other._total_seconds
        self._tokens.update(other._tokens)
        self._tokens_of_faults.update(other._tokens_of_faults)
        self._scored += other._scored
        self._solved += other._solved

    def figures(self, price: Mapping[str, float] | None) -> dict[str, Any]:
        """`latency` in seconds an episode and `cost` in dollars, each None where it is not known."""
        return {"latency": self._latency(), "cost": self._cost(price) if price else None}

    def _latency(self) -> dict[str, float] | None:
        if not (count := self._seconds.total()):
            return None
        times = sorted(self._seconds)
        so_far = list(accumulate(self._seconds[seconds] for seconds in times))

        def percentile(share: float) -> float:
            return times[bisect_left(so_far, math.ceil(share * count))]

        return {"mean": self._total_seconds / count, "median": percentile(0.5), "p95": percentile(0.95)}

    def _cost(self, price: Mapping[str, float]) -> dict[str, float | None] | None:
        if not self._tokens.total():
            return None
        scored, wasted = (
            sum(tokens[kind] * dollars for kind, dollars in price.items()) / 1e6
            for tokens in (self._tokens, self._tokens_of_faults)
        )
        return {
            "total": scored + wasted,
            "per_episode": scored / self._scored,
            "per_solved": scored / self._solved if self._solved else None,
        }
