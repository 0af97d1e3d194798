"""How RE2 is run for a pattern, and the most that it can cost.

Work is counted, never timed, so that an episode repeats on any machine. Its unit is one byte of a plain scan.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from searcharena.corpus.automaton import size, steps_to_build
from searcharena.corpus.chunk_file import text_array
from searcharena.corpus.patterns import Atom, Group, Node, loosened, trimmed, written
from searcharena.errors import UsageError

# These lie above what benchmarks/costly_patterns.py finds.
_WORK_A_POSITION = 20
_WORK_A_STEP = 20
_WORK_AN_INSTRUCTION = 250
_UNICODE_CLASS_INSTRUCTIONS = 1500
_MAX_FAST_INSTRUCTIONS = 20_000  # a larger program leaves RE2 no room for a cache
_NOT_WORTH_PLANNING = 2_000_000


class Scan(NamedTuple):
    pattern: str
    work_to_start: int
    """Arrow compiles the pattern anew for each call, and RE2 then starts with an empty cache."""
    work_a_byte: int


def plan(tree: Group, text_bytes: int) -> list[Scan]:
    """Scans that a chunk must pass in turn. A slow pattern follows a looser, fast one if it can."""
    tree = trimmed(tree)
    positions = max(size(tree, lambda atom: 1 + 5 * atom.unicode_classes), 1)
    slow = Scan(written(tree), _WORK_AN_INSTRUCTION * size(tree, _instructions), _WORK_A_POSITION * positions)
    if slow.work_a_byte * text_bytes <= _NOT_WORTH_PLANNING:
        return [slow]
    for form in dict.fromkeys([tree, loosened(tree, everywhere=False), loosened(tree, everywhere=True)]):
        if fast := _fast_scan(form):
            return [fast] if form == tree else [fast, slow]
    return [slow]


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
