"""Answers that list several things, each of which has its own spellings."""

import re
from collections.abc import Callable, Sequence

from searcharena.core.task import Span

MAX_CHARS_A_MEMBER = 200

Members = Sequence[Sequence[str]]

_SEPARATOR = re.compile(r"(?<!\d),|,(?!\d{3}(?!\d))|[;&\n•→]|->| > |\b(?:and|then)\b", re.IGNORECASE)
_BRACKETS = re.compile(r"\([^()]{0,200}\)")
_DECORATION = re.compile(r"^(?:[\s\[\"'*•]|-(?!\d))*(?:\d{1,2}[.)]\s+)?|[\s\]\"'*.]*$")


def items_of(text: str) -> list[str]:
    return [_DECORATION.sub("", text[start:end]) for start, end in _parts(text)]


def find_members(answer: str, members: Members, names: Callable[[str, str], bool]) -> list[int | None]:
    """For each item of the answer, the number of the member that it `names`, or None."""
    if len(answer) > sum(MAX_CHARS_A_MEMBER + len(own[0]) for own in members):
        return [None]
    # A name such as "Harbow and Partners" is cut in parts like the list, so the longest are tried first.
    spellings = [(len(_parts(name)), name, number) for number, own in enumerate(members) for name in own]
    spellings.sort(key=lambda entry: -entry[0])
    parts, at = _parts(answer), 0
    named: list[int | None] = []
    while at < len(parts):
        fitting = []
        for size, name, number in spellings:
            # The answer may have a comma that the label lacks, as in "May 4, 2020".
            for item in (parts[at : at + size], parts[at : at + size + 1]):
                if item and names(_DECORATION.sub("", answer[item[0][0] : item[-1][1]]), name):
                    fitting.append((number, len(item)))
                    break
        # A list may have one value twice.
        unused = [(number, size) for number, size in fitting if number not in named and size == fitting[0][1]]
        member, size = (unused or fitting)[0] if fitting else (None, 1)
        named.append(member)
        at += size
    return named


def _parts(text: str) -> list[Span]:
    """Where the text has something between its separators. Those within brackets don't count."""
    outside = _BRACKETS.sub(lambda found: "x" * len(found[0]), text)
    cuts = [0, *(cut for found in _SEPARATOR.finditer(outside) for cut in found.span()), len(text)]
    spans = zip(cuts[::2], cuts[1::2], strict=True)
    return [(start, end) for start, end in spans if _DECORATION.sub("", text[start:end])]
