"""How RE2 is run for a pattern, and the most that it can cost.

Work is counted, never timed, so that an episode repeats on any machine. Its unit is one byte of a plain scan.
"""

from collections.abc import Sequence
from itertools import takewhile
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from searcharena.corpus.automaton import size, steps_to_build
from searcharena.corpus.chunk_file import text_array
from searcharena.corpus.patterns import (
    ENDLESS,
    Atom,
    Group,
    Node,
    Repeat,
    longest,
    loosened,
    trimmed,
    written,
)
from searcharena.errors import UsageError

WORK_A_CHUNK = 60

# These lie above what benchmarks/costly_patterns.py finds.
_WORK_A_POSITION = 20
_POSITIONS_A_STATE = 20  # what making any new state costs
_WORK_A_STEP = 20
_WORK_AN_INSTRUCTION = 250
_UNICODE_CLASS_INSTRUCTIONS = 1500
_MAX_FAST_INSTRUCTIONS = 20_000  # a larger program leaves RE2 no room for a cache
_NOT_WORTH_PLANNING = 40_000_000


class Scan(NamedTuple):
    pattern: str
    work_to_start: int
    """Arrow compiles the pattern anew for each call, and RE2 then starts with an empty cache."""
    work_a_byte: int
    opening: str = ""
    """Words with which every match begins, if the scan is slow only for a stretch after each of them."""
    work_an_opening: int = 0

    def work_before(self, texts: pa.Array) -> NDArray[np.int64]:
        """The most work that reading takes, up to each text and to the end."""
        import pyarrow.compute as pc

        offsets = np.frombuffer(texts.buffers()[1], np.int64, len(texts) + 1, 8 * texts.offset)
        sizes = np.diff(offsets) + WORK_A_CHUNK
        work = sizes * self.work_a_byte
        if self.opening:
            openings = np.array(pc.count_substring_regex(texts, self.opening).to_pylist(), np.int64)
            work = np.minimum(work, 3 * sizes + openings * self.work_an_opening)
        return np.concatenate([[0], work.cumsum()])


def plan(tree: Group, text_bytes: int) -> list[Scan]:
    """Scans that a chunk must pass in turn. A slow pattern follows a looser, fast one if it can."""
    tree = trimmed(tree)
    slow = _slow_scan(tree)
    if slow.work_a_byte * text_bytes <= _NOT_WORTH_PLANNING:
        return [slow]
    for form in dict.fromkeys([tree, loosened(tree, everywhere=False), loosened(tree, everywhere=True)]):
        if fast := _fast_scan(form):
            return [fast] if form == tree else [fast, slow]
    return [slow]


def _slow_scan(tree: Group) -> Scan:
    work_to_start = _WORK_AN_INSTRUCTION * size(tree, _instructions)
    scan = Scan(written(tree), work_to_start, _WORK_A_POSITION * max(size(tree, _positions), 1))
    # In `word.{0,200}other`, each "word" keeps only one position of the gap alive, and not for long.
    parts = tree.alternatives[0] if len(tree.alternatives) == 1 else ()
    words = tuple(takewhile(_is_wording, parts))
    opening = Group((tuple(part for part in words if not (isinstance(part, Atom) and part.is_assertion)),))
    match parts[len(words) :]:
        case [Repeat(Atom() as gap), *rest] if opening.alternatives[0] and longest(tree) < ENDLESS:
            alive = 2 * size(opening) * _positions(gap) + size(Group((tuple(rest),)), _positions)
            work = _WORK_A_POSITION * (alive + _POSITIONS_A_STATE) * longest(tree)
            return scan._replace(opening=written(opening), work_an_opening=work)
    return scan


def _is_wording(node: Node) -> bool:
    """Whether it is a letter, a word's boundary, or a choice among plain words."""
    if isinstance(node, Group):
        return all(
            parts and all(isinstance(p, Atom) and p.literal for p in parts) for parts in node.alternatives
        )
    return isinstance(node, Atom) and bool(node.literal or node.source == r"\b")


def _positions(atom: Atom) -> int:
    return 1 + 5 * atom.unicode_classes


def _fast_scan(tree: Node) -> Scan | None:
    instructions = size(tree, _instructions)
    if instructions > _MAX_FAST_INSTRUCTIONS or (steps := steps_to_build(tree, _matching_strings)) is None:
        return None
    # Unless it must match the whole text, RE2 also keeps its positions in order, which takes more states.
    whole_text = rf"\A\C*{written(tree)}\C*\z"
    return Scan(whole_text, _WORK_AN_INSTRUCTION * instructions + _WORK_A_STEP * steps, 1)


def _instructions(atom: Atom) -> int:
    if atom.literal:
        return 3
    return _UNICODE_CLASS_INSTRUCTIONS * atom.unicode_classes + 3 * len(atom.source.encode()) + 10


def _matching_strings(texts: Sequence[str], pattern: str) -> list[int]:
    return list(places(matching(text_array(texts), pattern)).tolist())


def places(mask: pa.BooleanArray) -> NDArray[np.intp]:
    bits = np.frombuffer(mask.buffers()[1], np.uint8)
    return np.flatnonzero(np.unpackbits(bits, count=len(mask), bitorder="little"))


def matching(texts: pa.Array, pattern: str) -> pa.BooleanArray:
    import pyarrow.compute as pc

    try:
        return pc.match_substring_regex(texts, pattern)
    except pa.ArrowInvalid as error:
        raise UsageError(
            f"{str(error)[:200]}. Patterns are RE2: there is no look-around or back-reference, "
            "and a literal bracket needs a backslash."
        ) from None
