"""A grep that is repeated goes on where it stopped. Each step logs that place, so the log alone tells it."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from searcharena.core.errors import listing
from searcharena.core.steps import Step

NEXT_START = "next_start"
"""The key in a step's `data` of the row at which its grep goes on. It is null after the last match."""

MORE = "More chunks match. The same call again gives the next ones."
NOT_ALL_SEARCHED = "Or the same call again searches on."
NO_MATCH = "No match to show. Try a looser pattern. (?i) ignores letter case. A title is matched by itself."
LAST = "No more chunks match."


class Progress(NamedTuple):
    start: int | None
    """None if every match has been listed."""
    listed: list[str]


def progress_of(steps: Sequence[Step], pattern: str, is_same_scope: Callable[[str | None], bool]) -> Progress:
    """How far the earlier calls with this pattern and scope have got."""
    earlier = [
        step
        for step in steps
        if NEXT_START in step.data
        and step.arguments["pattern"] == pattern
        and is_same_scope(step.arguments.get("within"))
    ]
    start = earlier[-1].data[NEXT_START] if earlier else 0
    return Progress(start, [name for step in earlier for name in step.chunk_ids])


def all_listed(names: Sequence[str]) -> str:
    return f"{LAST} You can read the earlier ones again: {listing(names)}." if names else NO_MATCH
