"""A hyphen at a line's end may be the word's own (fixed-price) or the typesetter's (main-tenance)."""

import itertools
import re
from collections import Counter

BREAK = "\ufffe"
"""What PDFium gives in place of such a hyphen and its line end."""

_BROKEN = re.compile(rf"\b(\w*){BREAK}(\w*)")
_RANGE = re.compile(r"(?<=\d)-\n(?=\w)")
_WORD = re.compile(r"\w+(?:-\w+)*")
# English syllables that are no words, for where the document gives no hint.
_OPENS_A_WORD = re.compile(
    r"a[bcdfglnprst]|be|co[lmnr]|de|di[fs]?|e[flmnx]|i[lmnr]|inter|mis|o[bcfp]|per|pro|re|su[bcfgpr]|trans|un"
    r"|\w+[aiou]"
)
_ENDS_A_WORD = re.compile(
    r"[^aeiou]{0,2}(?:a?tion|[aeiu]?ment|[ae]nce|[ae]n[ct]y?|ing|i?ty|ly|[ai]?ble|ness|i?ous|ive|i?al|ic|ture|"
    r"ion|ate|ize|ise|[aeo]ry|ful|less|ship|[eo]r|ed|ies|es)(?:s|d|al|ly)?|\w+(?:ance|ence|ity|ation)"
)
_KEEPS_ITS_HYPHEN = frozenset("non anti self semi multi quasi co ex pre post two".split())


def join_broken_words(pages: list[str]) -> list[str]:
    pages = [_RANGE.sub("-", page) for page in pages]
    if not any(BREAK in page for page in pages):
        return pages
    spellings = _Spellings("\n".join(pages))
    return [_BROKEN.sub(spellings.mended, page) if BREAK in page else page for page in pages]


class _Spellings:
    """How a document spells its words where they aren't broken."""

    def __init__(self, text: str) -> None:
        broken = []
        self._uses: Counter[str] = Counter()
        for piece, count in Counter(text.lower().split()).items():
            if BREAK in piece:
                broken += _BROKEN.findall(piece)
                continue
            for word in _WORD.findall(piece):
                parts = word.split("-")
                for spelling in (*parts, *map("-".join, itertools.pairwise(parts))):
                    self._uses[spelling] += count
        joined = sum(self._uses[left + right] > self._uses[f"{left}-{right}"] for left, right in broken)
        hyphened = sum(self._uses[left + right] < self._uses[f"{left}-{right}"] for left, right in broken)
        self._breaks_words = joined > hyphened
        self._keeps_words_whole = hyphened >= 3 and hyphened > 4 * joined

    def mended(self, broken: re.Match[str]) -> str:
        left, right = broken[1], broken[2]
        if right in ("and", "or", "to") and not self._uses[(left + right).lower()]:  # as in pre- and post-war
            return f"{left}- {right}"
        return f"{left}-{right}" if self._has_hyphen(left, right) else left + right

    def _has_hyphen(self, left: str, right: str) -> bool:
        if not (left + right).isalpha() or (right[:1].isupper() and not (left + right).isupper()):
            return True
        left, right = left.lower(), right.lower()
        joined, hyphened = self._uses[left + right], self._uses[f"{left}-{right}"]
        if joined != hyphened:
            return hyphened > joined
        if self._keeps_words_whole or left in _KEEPS_ITS_HYPHEN:
            return True
        if min(len(left), len(right)) > 2 and self._uses[left] and self._uses[right]:
            return True
        return not (self._breaks_words or _OPENS_A_WORD.fullmatch(left) or _ENDS_A_WORD.fullmatch(right))
