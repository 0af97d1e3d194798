"""Text whose formatting changes its meaning. Bare, a struck 30 before 60 reads 3060."""

import itertools
import re
from collections.abc import Iterable
from typing import NamedTuple

_NEEDS_NO_MARK = re.compile(r"(?i)\s*(?:$|(?:st|nd|rd|th|e|er|re|ème|tm|sm)\b|[^\w\s+−-])")


class Look(NamedTuple):
    is_void: bool = False
    """Struck out or hidden, and so no part of what the document says."""
    is_raised: bool = False


class Run(NamedTuple):
    text: str
    look: Look = Look()


def text_of_runs(runs: Iterable[Run]) -> str:
    """Without the void runs, and with the raised ones marked."""
    kept = (run for run in runs if not run.look.is_void)
    pieces = []
    for is_raised, alike in itertools.groupby(kept, lambda run: run.look.is_raised):
        text = "".join(run.text for run in alike)
        pieces.append(f"^{text}" if is_raised and needs_raised_mark(text) else text)
    return "".join(pieces)


def count_void(runs: Iterable[Run]) -> int:
    """How many stretches of text `text_of_runs` leaves out."""
    stretches = itertools.groupby((run for run in runs if run.text.strip()), lambda run: run.look.is_void)
    return sum(is_void for is_void, _ in stretches)


def needs_raised_mark(text: str) -> bool:
    """The "th" of 4th and a note's [1] are clear as they are."""
    return not _NEEDS_NO_MARK.match(text)


def void_notes(count: int) -> tuple[str, ...]:
    """What the account says of a file that had so many stretches of void text."""
    places = "1 place" if count == 1 else f"{count:,} places"
    return (f"text that is struck out or hidden is left out, in {places}",) if count else ()
