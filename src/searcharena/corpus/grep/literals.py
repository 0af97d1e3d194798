"""The literal text that every match of an RE2 pattern must contain. When in doubt, nothing is required."""

import re
from itertools import groupby
from typing import TypeAlias

from searcharena.corpus.grep.patterns import Atom, Group, Node, Repeat

Needs: TypeAlias = list[list["str | Needs"]]
"""Alternatives, of which a match meets one. Each lists literals and nested needs, and it meets them all."""

ANYTHING: Needs = [[]]

# Unicode still adds case pairs in these blocks, so Python and RE2 may disagree on them.
_UNSETTLED = re.compile(
    "[\u0180-\u02af\u1c80-\u1c8f\u2c00-\u2c7f\ua640-\ua7ff\uab30-\uab6f\U00010000-\U0001ffff]"
)


def required(tree: Group) -> Needs:
    """What a pattern needs, letter case aside."""
    return [_joined(list(map(_needs, sequence))) for sequence in tree.alternatives]


def _needs(node: Node) -> str | Needs:
    match node:
        case Atom(literal=literal):
            return literal if literal and not _UNSETTLED.match(literal) else ANYTHING
        case Repeat(part, least):
            return [[_needs(part)]] if least else ANYTHING
        case Group():
            return required(node)


def _joined(sequence: list[str | Needs]) -> list[str | Needs]:
    """Neighbouring characters become one literal."""
    joined: list[str | Needs] = []
    for is_text, items in groupby(sequence, lambda item: isinstance(item, str)):
        run = [item for item in items if item != ANYTHING]
        joined += ["".join(map(str, run))] if is_text else run
    return joined
