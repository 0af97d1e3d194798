"""Where sentences end. A line or a table's row counts as one, and an initial's full stop ends none."""

import re
from itertools import pairwise

_END = re.compile(r"[.!?](?<=[^\sA-Z].)\s+|[\n。！？]")


def sentence_ends(text: str) -> list[int]:
    """Where each sentence ends, after the space that follows it. The last is the end of the text."""
    return [*map(re.Match.end, _END.finditer(text)), len(text)]


def sentences(text: str) -> list[str]:
    pieces = (text[start:end].strip() for start, end in pairwise([0, *sentence_ends(text)]))
    return [piece for piece in pieces if piece]
