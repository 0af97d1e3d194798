"""Answers that list several things, each of which has its own spellings."""

import re
from collections.abc import Callable, Iterator, Sequence

from searcharena.core.task import Span

MAX_CHARS_A_MEMBER = 200

Members = Sequence[Sequence[str]]

_SEPARATOR = re.compile(r"(?<!\d),|,(?!\d{3}(?!\d))|[;&\n•→]|->| > |\b(?:and|then)\b", re.IGNORECASE)
_BRACKETS = re.compile(r"\([^()]{0,200}\)")
_DECORATION = re.compile(r"^(?:[\s\[\"'*•]|-(?!\d))*(?:\d{1,2}[.)]\s+)?|[\s\]\"'*.]*$")


def items_of(text: str) -> list[str]:
    return [_DECORATION.sub("", text[start:end]) for start, end in _parts(text)]


def find_members(answer: str, members: Members, names: Callable[[str, str], bool]) -> Iterator[int | None]:
    """For each item of the answer, the number of the member that it `names`, or None."""
    if len(answer) > sum(MAX_CHARS_A_MEMBER + len(own[0]) for own in members):
        yield None
        return
    # A name such as "Harbow and Partners" is cut in parts like the list, so the longest are tried first.
    spellings = [(len(_parts(name)), name, number) for number, own in enumerate(members) for name in own]
    spellings.sort(key=lambda entry: -entry[0])
    parts = _parts(answer)
    named: list[int | None] = []

    def next_member(at: int) -> tuple[int | None, int]:
        """Its number, and how many parts it takes. A list may have one value twice."""
        repeated: tuple[int | None, int] | None = None
        for size, name, number in spellings:
            # The answer may have a comma that the label lacks, as in "May 4, 2020".
            sizes = (size, size + 1) if re.search(r"\d", name) else (size,)
            for item in (parts[at : at + count] for count in sizes):
                if item and names(_DECORATION.sub("", answer[item[0][0] : item[-1][1]]), name):
                    if number not in named:
                        return number, len(item)
                    repeated = repeated or (number, len(item))
        return repeated or (None, 1)

    at = 0
    while at < len(parts) and len(named) < 2 * len(members) + 10:  # by then it is wrong, whatever follows
        member, size = next_member(at)
        named.append(member)
        at += size
        yield member


def _parts(text: str) -> list[Span]:
    """Where the text has something between its separators. Those within brackets don't count."""
    outside = _BRACKETS.sub(lambda found: "x" * len(found[0]), text)
    cuts = [0, *(cut for found in _SEPARATOR.finditer(outside) for cut in found.span()), len(text)]
    spans = zip(cuts[::2], cuts[1::2], strict=True)
    return [(start, end) for start, end in spans if _DECORATION.sub("", text[start:end])]
