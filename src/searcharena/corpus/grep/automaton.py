"""Whether RE2 can scan for a pattern at full speed, whatever the text.

RE2 reads a byte in one step, as long as the states of the pattern's automaton fit its cache. A pattern such
as `[a-m].{300}` has more states than any cache holds, and a byte then costs a step for each position of the
pattern. So the states are counted here, by Glushkov's construction. A set of positions is the bits of an int.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from searcharena.corpus.grep.patterns import Atom, Group, Node, Repeat

Matcher = Callable[[Sequence[str], Atom], list[int]]
"""The places of the characters that an atom takes."""

_MAX_POSITIONS = 1200
_MAX_STEPS = 150_000
_CACHE_BYTES = 600_000  # a quarter of RE2's, which also has states inside a character of several bytes
_UNICODE_CLASS_WEIGHT = 30

_ASCII = "".join(map(chr, range(128)))
# Letters, digits, marks and signs of many scripts stand for the members of Unicode classes.
_SAMPLES = (
    "éÉßǅʰªαΩжЖաשعकকதกაᄀሀあア中한٣Ⅳ½\u0301\u0903\u20dd‿–「」«»…±€˘©\u00a0\u2028\u2029\u0085\u00ad\ue000😀"
)
_NUMBERED = re.compile(r"\\x\{([0-9a-fA-F]+)\}|\\x([0-9a-fA-F]{2})")

_START, _WORD, _LINE_END, _OTHER = range(4)


class _Ends(NamedTuple):
    """The positions at which a part may begin and end, and whether it may be empty."""

    first: int
    last: int
    optional: bool


_NOTHING = _Ends(0, 0, True)


def size(node: Node, of_atom: Callable[[Atom], int] = lambda atom: 1) -> int:
    """The number of positions, once counted repeats are written out."""
    match node:
        case Atom():
            return of_atom(node)
        case Repeat(part, least, most):
            return (size(part, of_atom) + 1) * max(least, most or 1)
        case Group(alternatives):
            return (
                sum(size(part, of_atom) for parts in alternatives for part in parts) + len(alternatives) - 1
            )


def steps_to_build(tree: Node, matches: Matcher) -> int | None:
    """The steps in which RE2 can build the whole automaton, or None if its cache may not hold it."""
    return _Automaton(tree).explore(matches) if size(tree) <= _MAX_POSITIONS else None


class _Automaton:
    def __init__(self, tree: Node) -> None:
        self._atoms: list[Atom] = []
        self._follow: list[int] = []
        whole = self._add(tree)
        self._accept = 1 << len(self._atoms)
        self._link(whole.last, self._accept)
        self._start = whole.first | (self._accept if whole.optional else 0)
        self._positions: dict[Atom, int] = {}
        for at, atom in enumerate(self._atoms):
            self._positions[atom] = self._positions.get(atom, 0) | 1 << at

    def explore(self, matches: Matcher) -> int | None:
        letters = self._letters(matches)
        holding = {(before, kind): self._holding(before, kind) for before in range(4) for _, kind in letters}
        unicode_classes = sum(
            positions for atom, positions in self._positions.items() if atom.unicode_classes
        )
        waiting = [(self._start, _START)]
        seen, steps, memory = set(waiting), 0, 0
        while waiting:
            state, before = waiting.pop()
            weight = _UNICODE_CLASS_WEIGHT if state & unicode_classes else 1
            steps += weight * len(letters) * (state.bit_count() + 4)
            memory += weight * (16 * len(letters) + 8 * state.bit_count() + 200)
            if steps > _MAX_STEPS or memory > _CACHE_BYTES:
                return None
            for taking, kind in letters:
                reached = self._past_assertions(state, holding[before, kind])
                following = (self._start | self._after(reached & taking) | reached & self._accept, kind)
                if following not in seen:
                    seen.add(following)
                    waiting.append(following)
        return steps

    def _add(self, node: Node) -> _Ends:
        match node:
            case Atom():
                position = 1 << len(self._atoms)
                self._atoms.append(node)
                self._follow.append(0)
                return _Ends(position, position, False)
            case Repeat():
                return self._add_repeat(node)
            case Group(alternatives):
                either = _Ends(0, 0, False)
                for parts in alternatives:
                    one = self._in_order([self._add(part) for part in parts])
                    either = _Ends(
                        either.first | one.first, either.last | one.last, either.optional or one.optional
                    )
                return either

    def _add_repeat(self, repeat: Repeat) -> _Ends:
        part, least, most = repeat
        if most is None:
            copies = [self._add(part) for _ in range(max(least, 1))]
            self._link(copies[-1].last, copies[-1].first)
            whole = self._in_order(copies)
            return whole._replace(optional=whole.optional or not least)
        tail = _NOTHING
        for _ in range(most - least):  # as RE2 does, x{0,3} becomes (x(x(x)?)?)?
            tail = self._in_order([self._add(part), tail])._replace(optional=True)
        return self._in_order([*(self._add(part) for _ in range(least)), tail])

    def _in_order(self, parts: list[_Ends]) -> _Ends:
        first, last, optional = _NOTHING
        for part in parts:
            self._link(last, part.first)
            first |= part.first if optional else 0
            last = part.last | (last if part.optional else 0)
            optional = optional and part.optional
        return _Ends(first, last, optional)

    def _link(self, positions: int, following: int) -> None:
        for at in _bits(positions if following else 0):
            self._follow[at] |= following

    def _after(self, positions: int) -> int:
        following = 0
        for at in _bits(positions):
            following |= self._follow[at]
        return following

    def _past_assertions(self, state: int, holding: int) -> int:
        while passing := state & holding:
            state |= self._after(passing)
            holding &= ~passing
        return state

    def _holding(self, before: int, after: int) -> int:
        """The assertions that hold between two kinds of character."""
        holding = 0
        for atom, positions in self._positions.items():
            by_line, is_boundary = "m" in atom.flags, (before == _WORD) != (after == _WORD)
            holds = {
                "^": before == _START or (by_line and before == _LINE_END),
                "$": by_line and after == _LINE_END,
                r"\A": before == _START,
                r"\b": is_boundary,
                r"\B": not is_boundary,
            }
            holding |= positions if holds.get(atom.source) else 0
        return holding

    def _letters(self, matches: Matcher) -> list[tuple[int, int]]:
        """The characters that the pattern tells apart, each as the positions that take it, and its kind."""
        sources = "".join(atom.source for atom in self._positions)
        named = [chr(int(long or short, 16)) for long, short in _NUMBERED.findall(sources)]
        alphabet = [
            c for c in dict.fromkeys([*_ASCII, *_SAMPLES, *sources, *named]) if not "\ud800" <= c < "\ue000"
        ]
        taking = [0] * len(alphabet)
        for atom, positions in self._positions.items():
            for at in () if atom.is_assertion else matches(alphabet, atom):
                taking[at] |= positions
        has_assertions = any(atom.is_assertion for atom in self._positions)
        kinds = [_kind(character) if has_assertions else _OTHER for character in alphabet]
        return list(dict.fromkeys(zip(taking, kinds, strict=True)))


def _kind(character: str) -> int:
    if character.isascii() and (character.isalnum() or character == "_"):
        return _WORD
    return _LINE_END if character == "\n" else _OTHER


def _bits(positions: int) -> Iterator[int]:
    while positions:
        at = positions.bit_length() - 1
        yield at
        positions ^= 1 << at
