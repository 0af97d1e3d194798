"""How a pattern is run, and what that costs.

Work is counted, never timed, so that an episode repeats on any machine. Its unit is one byte of a plain scan.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple, TypeAlias

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from searcharena.core.errors import UsageError
from searcharena.corpus.chunk_file import text_array
from searcharena.corpus.grep.automaton import size, steps_to_build
from searcharena.corpus.grep.patterns import Atom, Group, Node, loosened, trimmed, written
from searcharena.corpus.grep.streams import Streams

WORK_A_CHUNK = 60

# These lie above what benchmarks/costly_patterns.py finds.
_WORK_A_POSITION = 60
_WORK_A_STEP = 20
_WORK_AN_INSTRUCTION = 250
_WORK_A_CALL = 40_000
_WORK_A_LETTER = 200
_UNICODE_CLASS_INSTRUCTIONS = 1500
_MAX_INSTRUCTIONS = 600_000  # RE2 refuses more
_MAX_FAST_INSTRUCTIONS = 20_000  # a larger program leaves RE2 no room for a cache
_NOT_WORTH_PLANNING = 40_000_000
_WORK_AT_ONCE = 8_000_000
_STREAM_BYTES = 200_000  # their streams fit the processor's cache

Spend: TypeAlias = Callable[[int], None]
"""Is told of work before it is done, and raises if there is too much."""


class Re2Scan(NamedTuple):
    pattern: str
    work_to_start: int
    """Arrow compiles the pattern anew for each call, and RE2 then starts with an empty cache."""
    work_a_byte: int

    @property
    def bytes_at_once(self) -> int:
        return max(_WORK_AT_ONCE, 4 * self.work_to_start) // self.work_a_byte

    def run(self, texts: pa.Array, spend: Spend) -> NDArray[np.intp]:
        """The numbers of the texts that match."""
        spend(self.work_to_start + self.work_a_byte * int(bytes_before(texts)[-1]))
        return places(matching(texts, self.pattern))


class StreamScan(NamedTuple):
    tree: Group

    @property
    def bytes_at_once(self) -> int:
        return _STREAM_BYTES

    def run(self, texts: pa.Array, spend: Spend) -> NDArray[np.intp]:
        spend(_WORK_A_CALL + _WORK_A_LETTER * len(texts))
        return Streams(texts.to_pylist(), partial(_taken, spend), spend).matching(self.tree)


Scan: TypeAlias = Re2Scan | StreamScan


def plan(tree: Group, text_bytes: int, spend: Spend) -> list[Scan]:
    """Scans that a chunk must pass in turn. A costly pattern follows a looser, fast one if it can."""
    tree = trimmed(tree)
    at_worst = Re2Scan(
        written(tree), work_to_compile(tree), _WORK_A_POSITION * max(size(tree, _positions), 1)
    )
    if at_worst.work_to_start + at_worst.work_a_byte * text_bytes <= _NOT_WORTH_PLANNING:
        return [at_worst]
    exact = at_worst if _reads_bytes(tree) else StreamScan(tree)
    for form in dict.fromkeys([tree, loosened(tree, everywhere=False), loosened(tree, everywhere=True)]):
        if fast := _fast_scan(form, spend):
            return [fast] if form == tree else [fast, exact]
    return [exact]


def work_to_compile(tree: Node) -> int:
    return _WORK_AN_INSTRUCTION * min(size(tree, _instructions), _MAX_INSTRUCTIONS)


def bytes_before(texts: pa.Array) -> NDArray[np.int64]:
    """The work of a plain scan up to each text, and to the end."""
    offsets = np.frombuffer(texts.buffers()[1], np.int64, len(texts) + 1, 8 * texts.offset)
    before: NDArray[np.int64] = offsets - offsets[0] + WORK_A_CHUNK * np.arange(len(offsets))
    return before


def _reads_bytes(tree: Node) -> bool:
    """Whether it has `\\C`, which takes one byte of a character, as streams can't."""
    return size(tree, lambda atom: atom.source == r"\C") > size(tree, lambda atom: 0)


def _positions(atom: Atom) -> int:
    return 1 + 5 * atom.unicode_classes


def _fast_scan(tree: Node, spend: Spend) -> Re2Scan | None:
    if size(tree, _instructions) > _MAX_FAST_INSTRUCTIONS:
        return None
    if (steps := steps_to_build(tree, partial(_taken, spend))) is None:
        return None
    # Unless it must match the whole text, RE2 also keeps its positions in order, which takes more states.
    whole_text = rf"\A\C*{written(tree)}\C*\z"
    return Re2Scan(whole_text, work_to_compile(tree) + _WORK_A_STEP * steps, 1)


def _instructions(atom: Atom) -> int:
    if atom.literal:
        return 3
    return _UNICODE_CLASS_INSTRUCTIONS * atom.unicode_classes + 3 * len(atom.source.encode()) + 10


def _taken(spend: Spend, characters: Sequence[str], atom: Atom) -> list[int]:
    spend(_WORK_A_CALL + work_to_compile(atom) + _WORK_A_LETTER * len(characters))
    return list(places(matching(text_array(characters), written(atom))).tolist())


def places(mask: pa.BooleanArray) -> NDArray[np.intp]:
    bits = np.frombuffer(mask.buffers()[1], np.uint8)
    return np.flatnonzero(np.unpackbits(bits, count=len(mask), bitorder="little"))


def matching(texts: pa.Array, pattern: str) -> pa.BooleanArray:
    import pyarrow.compute as pc

    try:
        return pc.match_substring_regex(texts, pattern)
    except pa.ArrowInvalid as error:
        raise UsageError(
            f"{str(error)[:200]}. Patterns are RE2: a literal + * ? ( or [ needs a backslash, counts go up "
            r"to 1000, and there is no look-around, back-reference, \u or \Z."
        ) from None
