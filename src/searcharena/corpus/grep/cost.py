"""What a scan may cost at worst: the pattern's size times the bytes read.

Work is counted, never timed, so that an episode repeats on any machine. Its unit is about a nanosecond, and
the factors lie above what benchmarks/costly_patterns.py finds.
"""

import math
from collections.abc import Iterator, Sequence
from itertools import groupby

from searcharena.corpus.grep.patterns import Atom, Group, Node, Repeat

SMALL = 8
"""A pattern of this size has so few states that RE2 reads any text at full speed."""
LONGEST_RUN = 64

_WORK_A_PLAIN_BYTE = 2.5
_WORK_A_BYTE_AND_SIZE = 100
_WORK_A_STATE = 30_000
_WORK_A_CALL = 100_000
_WORK_TO_COMPILE_AN_ATOM = 5_000
_WORK_TO_COMPILE_A_UNICODE_CLASS = 700_000
_WORDS_A_SIZE = 8


class Cost:
    def __init__(self, tree: Group) -> None:
        self.to_start = _WORK_A_CALL + work_to_compile(tree)
        """Arrow compiles the pattern anew for each call."""
        self.a_byte = _WORK_A_BYTE_AND_SIZE * size(tree, thin_gaps=True)
        letters = sum(map(len, _words(tree)))  # a list of words has only a state for each letter
        self.is_small = size(tree) <= SMALL or _is_one_run(tree) or letters > 0
        self._states = max(2 ** min(size(tree), SMALL), letters)

    def of(self, text_bytes: int) -> int:
        work = self.a_byte * text_bytes
        if self.is_small:
            work = min(work, _WORK_A_STATE * self._states + int(_WORK_A_PLAIN_BYTE * text_bytes))
        return self.to_start + work


def _is_one_run(tree: Group) -> bool:
    """Such as `[0-9a-f]{32}`, which has only a state for each count."""
    match tree.alternatives:
        case [[Repeat(Atom(unicode_classes=0), least, most)]]:
            return least == most and least <= LONGEST_RUN
    return False


def work_to_compile(node: Node) -> int:
    match node:
        case Atom():
            return _WORK_TO_COMPILE_AN_ATOM + _WORK_TO_COMPILE_A_UNICODE_CLASS * node.unicode_classes
        case Repeat(part, least, most):
            return work_to_compile(part) * max(least, most or 1)
        case Group(alternatives):
            return sum(work_to_compile(part) for sequence in alternatives for part in sequence)


def size(node: Node, thin_gaps: bool = False) -> int:
    """How many places in the pattern a scan may have to follow at once. A word counts as about one.

    With `thin_gaps`, the gap in `total.{0,100}` counts as 25, since that word can't begin at every character.
    """
    match node:
        case Atom():
            return 2 if node.unicode_classes else 1
        case Repeat(part, least, most):
            return size(part, thin_gaps) * max(least, most or 1)
        case Group(alternatives):
            if words := _words(node):
                return max(map(_word_size, words)) + len(words) // _WORDS_A_SIZE
            return sum(max(sum(_sizes(sequence, thin_gaps)), 1) for sequence in alternatives)


def _sizes(sequence: Sequence[Node], thin_gaps: bool) -> Iterator[int]:
    words_before: list[str] = []
    for part in _with_words_joined(sequence):
        share = 1.0
        if thin_gaps and words_before and isinstance(part, Repeat) and isinstance(part.part, Atom):
            share = min(sum(1 / len(set(word)) for word in words_before), 1)
        yield math.ceil(size(part, thin_gaps) * share)
        words_before = _words(part)


def _with_words_joined(sequence: Sequence[Node]) -> Iterator[Node]:
    for is_word, run in groupby(sequence, _is_letter):
        parts = tuple(run)
        yield from [Group((parts,))] if is_word else parts


def _is_letter(node: Node) -> bool:
    return isinstance(node, Atom) and bool(node.literal)


def _words(node: Node) -> list[str]:
    """The alternatives of a group, if it has nothing but plain words."""
    if not isinstance(node, Group):
        return []
    if not all(sequence and all(map(_is_letter, sequence)) for sequence in node.alternatives):
        return []
    letters = ([part.literal for part in parts if isinstance(part, Atom)] for parts in node.alternatives)
    return ["".join(word).casefold() for word in letters]


def _word_size(word: str) -> int:
    """While "tot" of "total" is being read, another match may have begun at its second "t"."""
    return word.count(word[0])
