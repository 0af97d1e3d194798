"""A valid RE2 pattern as a tree, from which grep works out what a match needs and what a scan costs."""

import re
from typing import NamedTuple, TypeAlias

from searcharena.core.errors import UsageError

MAX_DEPTH = 100

OTHER_SPACES = "\u00a0\u2002\u2003\u2007\u2009\u200a\u202f\u3000"
"""No-break, thin and wide spaces. A reader can't tell them from plain ones, so a plain one matches them."""


class Atom(NamedTuple):
    """One character, or an assertion such as `\\b`."""

    source: str
    flags: str
    literal: str = ""
    """The character, where the atom stands for one alone, letter case aside."""

    @property
    def unicode_classes(self) -> int:
        """How many classes such as `\\pL` it has. Each is over a thousand instructions to RE2."""
        return self.source.lower().count(r"\p")


class Repeat(NamedTuple):
    part: "Node"
    least: int
    most: int | None


class Group(NamedTuple):
    alternatives: tuple[tuple["Node", ...], ...]


Node: TypeAlias = Atom | Repeat | Group


_ESCAPE = r"\\ (?: [pPx]\{[^}]*\} | [pP]. | x.. | [0-7]{1,3} | [a-zA-Z] )"
_MEMBER = rf"(?: {_ESCAPE} | \\. | [^\]] )"
_NAMED_CLASS = r"\[:\^?[a-z]+:\] | \\[dswDSW] | \\[pP] (?: \{[^}]*\} | . )"
_COUNT = "(?:0|[1-9][0-9]{0,8})"
_TOKEN = re.compile(
    rf"""(?P<flags>  \(\?[a-zA-Z-]*\) )
      | (?P<open>    \( (?: \?P?<[^>]*> | \?(?P<group_flags>[a-zA-Z-]*): )? )
      | (?P<close>   \) )
      | (?P<bar>     \| )
      | (?P<repeat>  (?: (?P<sign>[*+?]) | \{{ (?P<least>{_COUNT}) (?P<comma>,(?P<most>{_COUNT})?)? \}} )
                     \?? )
      | \\Q (?P<quoted> .*? ) (?: \\E | \Z )
      | (?P<other>   [.^$] | {_ESCAPE}
                   | \[ \^?+ (?: \] (?: -{_MEMBER} )? )?+
                     (?: {_NAMED_CLASS} | {_MEMBER} (?: -{_MEMBER} )? )*+ \] )
      | \\?(?P<literal> . )""",
    re.VERBOSE | re.DOTALL,
)
_HAS_SPACE = re.compile(r"(?:\[(?!\^)(?:\\.|[^\\])*?)?(?: |\\s|\\x20|\[:(?:space|blank):\])", re.DOTALL)
_SIGNS = {"*": (0, None), "+": (1, None), "?": (0, 1)}


def parse(pattern: str) -> Group:
    alternatives: list[list[Node]] = [[]]
    flags = ""
    outer: list[tuple[list[list[Node]], str]] = []
    for token in _TOKEN.finditer(pattern):
        sequence = alternatives[-1]
        match token.lastgroup:
            case "literal" | "quoted" as kind:
                sequence += [_literal(sign, flags) for sign in token[kind]]
            case "other":
                source = token[0]
                sequence.append(Atom(_or_other_spaces(source) if _HAS_SPACE.match(source) else source, flags))
            case "repeat":
                sequence[-1] = Repeat(sequence[-1], *_bounds(token))
            case "flags":
                flags = _changed(flags, token[0][2:-1])
            case "bar":
                alternatives.append([])
            case "open":
                outer.append((alternatives, flags))
                alternatives, flags = [[]], _changed(flags, token["group_flags"] or "")
            case "close":
                group = grouped(alternatives)
                alternatives, flags = outer.pop()
                alternatives[-1].append(group)
    tree = grouped(alternatives)
    _check_depth(tree, MAX_DEPTH)
    return tree


def _literal(sign: str, flags: str) -> Atom:
    if sign == " " or sign in OTHER_SPACES:
        return Atom(_or_other_spaces(" "), flags, " ")
    return Atom(rf"\x{{{ord(sign):x}}}", flags, sign)


def _or_other_spaces(source: str) -> str:
    return f"(?:{source}|[{OTHER_SPACES}])"


def grouped(alternatives: list[list[Node]]) -> Group:
    match alternatives:
        case [[Group() as only]]:
            return only
    return Group(tuple(map(tuple, alternatives)))


def _bounds(repeat: re.Match[str]) -> tuple[int, int | None]:
    if repeat["sign"]:
        return _SIGNS[repeat["sign"]]
    most = repeat["most"] if repeat["comma"] else repeat["least"]
    return int(repeat["least"]), int(most) if most else None


def _changed(flags: str, change: str) -> str:
    on, _, off = change.partition("-")
    return "".join(flag for flag in "ims" if flag in flags + on and flag not in off)


def _check_depth(node: Node, left: int) -> None:
    if left < 0:
        raise UsageError(f"The pattern nests groups and repeats more than {MAX_DEPTH} deep.")
    if isinstance(node, Repeat):
        _check_depth(node.part, left - 1)
    elif isinstance(node, Group):
        for sequence in node.alternatives:
            for part in sequence:
                _check_depth(part, left - 1)


def written(node: Node) -> str:
    """The tree as an RE2 pattern."""
    match node:
        case Atom(source, flags):
            return f"(?{flags}:{source})" if flags else source
        case Repeat(part, least, most):
            return f"(?:{written(part)}){{{least},{'' if most is None else most}}}"
        case Group(alternatives):
            return f"(?:{'|'.join(''.join(map(written, sequence)) for sequence in alternatives)})"


def trimmed(tree: Group) -> Group:
    """Without the optional parts at either end, as in `.{0,200}word.{0,200}`. The same texts match."""
    alternatives = []
    for sequence in tree.alternatives:
        needed = [
            at for at, part in enumerate(sequence) if not (isinstance(part, Repeat) and part.least == 0)
        ]
        alternatives.append(sequence[needed[0] : needed[-1] + 1] if needed else ())
    return Group(tuple(alternatives))
