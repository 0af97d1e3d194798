"""Matching by bit streams, for the patterns that RE2 reads slowly.

Many texts are laid end to end, and a set of places in them is the bits of one int: bit i is the place before
character i. One AND and one shift then take every place past an atom, so `.{0,100}` costs the same however
many matches are under way. RE2 still says which characters an atom takes.
"""

from collections.abc import Callable, Sequence
from itertools import count

import numpy as np
from numpy.typing import NDArray

from searcharena.corpus.grep.automaton import Matcher
from searcharena.corpus.grep.patterns import Atom, Group, Node, Repeat

_END = "\ud800"  # follows each text. No stored text has a surrogate.
_WORD_CHARACTER = Atom(r"\w", "")
_LINE_BREAK = Atom(r"\n", "")

# In the units of scans.py.
_WORK_A_CHARACTER = 5
_WORK_TO_LOOK_UP = 2
_WORK_A_STEP = 1000
_CHARACTERS_A_WORK = 20


class Streams:
    def __init__(self, texts: Sequence[str], matches: Matcher, spend: Callable[[int], None]) -> None:
        """`spend` is told of all work before it is done, and may raise."""
        self._matches, self._spend = matches, spend
        joined = _END.join([*texts, ""])
        spend(_WORK_A_CHARACTER * len(joined))
        self._codes = np.array([joined]).view(np.uint32).astype(np.intp)
        self._present = np.bincount(self._codes).astype(bool)
        self._present[ord(_END)] = False
        self._alphabet = np.flatnonzero(self._present)
        self._characters = list(map(chr, self._alphabet.tolist()))
        self._is_end = self._codes == ord(_END)
        self._everywhere = (1 << len(joined)) - 1
        self._work_a_step = _WORK_A_STEP + len(joined) // _CHARACTERS_A_WORK
        self._places_of: dict[Atom, int] = {}

    def matching(self, tree: Node) -> NDArray[np.intp]:
        """The numbers of the texts that hold a match."""
        reached = self._after(tree, self._everywhere).to_bytes(len(self._codes) // 8 + 1, "little")
        bits = np.unpackbits(np.frombuffer(reached, np.uint8), bitorder="little")
        starts = [0, *np.flatnonzero(self._is_end)[:-1] + 1]
        return np.flatnonzero(np.bitwise_or.reduceat(bits, starts))

    def _after(self, node: Node, places: int) -> int:
        """Where the matches of `node` end that begin at `places`."""
        self._spend(self._work_a_step)
        match node:
            case Atom():
                passing = places & self._places(node)
                return passing if node.is_assertion else passing << 1
            case Repeat():
                return self._after_repeat(node, places)
            case Group(alternatives):
                reached = 0
                for parts in alternatives:
                    reached |= self._after_each(parts, places)
                return reached

    def _after_each(self, parts: Sequence[Node], places: int) -> int:
        self._spend(self._work_a_step // 2)
        for part in parts:
            if not (places := self._after(part, places)):
                break
        return places

    def _after_repeat(self, repeat: Repeat, places: int) -> int:
        part, least, most = repeat
        reached = newest = self._after_each([part] * least, places)
        if most is None and isinstance(part, Atom) and not part.is_assertion:
            run = self._places(part)
            return reached | ((reached & run) + run) ^ run  # the carry travels to the end of each run
        for _ in count() if most is None else range(most - least):
            self._spend(self._work_a_step // 2)
            widened = reached | self._after(part, newest)
            if not (newest := widened ^ reached):
                break
            reached = widened
        return reached

    def _places(self, atom: Atom) -> int:
        """Before the characters that an atom takes, or where an assertion holds."""
        if atom not in self._places_of:
            self._spend(_WORK_TO_LOOK_UP * len(self._codes))
            self._places_of[atom] = self._holding(atom) if atom.is_assertion else self._taking(atom)
        return self._places_of[atom]

    def _taking(self, atom: Atom) -> int:
        takes = np.zeros_like(self._present)
        takes[self._alphabet[self._matches(self._characters, atom)]] = True
        return _as_int(takes.take(self._codes))

    def _holding(self, assertion: Atom) -> int:
        if assertion.source in (r"\b", r"\B"):
            in_word = self._places(_WORD_CHARACTER)
            boundaries = in_word ^ (in_word << 1)
            return boundaries if assertion.source == r"\b" else self._everywhere ^ boundaries
        ends = _as_int(self._is_end)
        if "m" in assertion.flags and assertion.source in ("^", "$"):
            ends |= self._places(_LINE_BREAK)
        return ends if assertion.source in ("$", r"\z") else (ends << 1) | 1


def _as_int(bits: NDArray[np.bool_]) -> int:
    return int.from_bytes(np.packbits(bits, bitorder="little").tobytes(), "little")
