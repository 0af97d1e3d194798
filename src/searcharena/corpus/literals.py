"""The literal text that every match of an RE2 pattern must contain. When in doubt, nothing is required."""

import re
from itertools import groupby
from typing import TypeAlias

Needs: TypeAlias = list[list["str | Needs"]]
"""Alternatives, of which a match meets one. Each lists literals and nested needs, and it meets them all."""

ANYTHING: Needs = [[]]

_TOKEN = re.compile(
    r"""(?P<flags>  \(\?[a-zA-Z-]*\) )
      | (?P<open>   \( (?: \?P?<[^>]*> | \?[a-zA-Z-]*: )? )
      | (?P<close>  \) )
      | (?P<bar>    \| )
      | (?P<plus>   \+\?? )
      | (?P<repeat> (?: [*?] | \{[0-9,]+\} ) \?? )
      | (?P<other>  [.^$] | \[ \^?+ \]?+ (?: \\. | [^\]] )*+ \]
                  | \\ (?: [pPx]\{[^}]*\} | [pP]. | x.. | [0-9]+ | [a-zA-Z] )
                  # Unicode still adds case pairs in these blocks, so Python and RE2 may disagree on them.
                  | [\u0180-\u02af\u1c80-\u1c8f\u2c00-\u2c7f\ua640-\ua7ff\uab30-\uab6f\U00010000-\U0001ffff] )
      | \\?(?P<literal> . )""",
    re.VERBOSE | re.DOTALL,
)
_MAX_DEPTH = 50


def required(pattern: str) -> Needs:
    """What a valid pattern needs, letter case aside."""
    if "\\Q" in pattern or "[:" in pattern:
        return ANYTHING
    stack: list[Needs] = [[[]]]
    for token in _TOKEN.finditer(pattern):
        sequence = stack[-1][-1]
        match token.lastgroup:
            case "literal":
                sequence.append(token["literal"])
            case "other":
                sequence.append(ANYTHING)
            case "repeat":
                sequence[-1:] = [ANYTHING]
            case "plus":
                sequence[-1:] = [[sequence[-1:]]]
            case "bar":
                stack[-1].append([])
            case "open":
                stack.append([[]])
                if len(stack) > _MAX_DEPTH:
                    return ANYTHING
            case "close":
                group = _joined(stack.pop())
                stack[-1][-1].append(group)
    return _joined(stack[0])


def _joined(alternatives: Needs) -> Needs:
    """Neighbouring characters become one literal."""
    joined: Needs = []
    for sequence in alternatives:
        joined.append([])
        for is_text, items in groupby(sequence, lambda item: isinstance(item, str)):
            run = [item for item in items if item != ANYTHING]
            joined[-1] += ["".join(map(str, run))] if is_text else run
    return joined
