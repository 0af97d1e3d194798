"""Glyphs whose font doesn't say which characters they are. PDFium gives their codes as if they were text."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from searcharena.documents.pdf.characters import Characters

UNKNOWN = "\ufffd"

# Word stores a character of these fonts as U+F000 plus its code.
_PRIVATE = re.compile("[\uf020-\uf0ff]")
_SYMBOL = {
    **{chr(code): chr(code) for code in b" !#%&()+,./0123456789:;<=>?[]"},
    **dict(zip("abcdefghiklmnopqrstuwxyz", "αβχδεφγηικλμνοπθρστυωξψζ", strict=True)),
    **dict(zip("DFGLPQSW-", "ΔΦΓΛΠΘΣΩ-", strict=True)),
    **dict(zip("\xa3\xa5\xae\xb0\xb1\xb3\xb4\xb7\xb8\xb9\xbb", "≤∞→°±≥×•÷≠≈", strict=True)),
}
_WINGDINGS = dict(zip("oqx\xa7\xa8\xfb\xfc\xfd\xfe", "☐☐☒▪☐✗✓☒☑", strict=True))


class Unmapped(NamedTuple):
    font: str
    code: str
    is_dash: bool
    has_own_font: bool


def symbols(characters: "Characters") -> Iterator[tuple[int, str]]:
    """The place and the meaning of each sign in Symbol or Wingdings, such as a minus or a ticked box."""
    for found in _PRIVATE.finditer(characters.text):
        font = characters.font(found.start()).lower()
        signs = _WINGDINGS if re.search(r"wingdings(?! ?[23])", font) else _SYMBOL if "symbol" in font else {}
        if sign := signs.get(chr(ord(found[0]) - 0xF000)):
            yield found.start(), sign


def describe_unmapped(characters: "Characters", at: int) -> Unmapped:
    box, (_, baseline), size = characters.box(at), characters.origin(at), characters.size(at)
    is_flat = 0 < box.top - box.bottom < 0.13 * size and box.right - box.left > 0.2 * size
    is_dash = is_flat and 0.1 * size < box.bottom - baseline < 0.45 * size
    return Unmapped(characters.font(at), characters.text[at], is_dash, characters.has_own_font(at))


def resolve_unmapped(pages: Sequence[tuple[str, list[Unmapped]]]) -> list[str]:
    """Each page's text. A glyph stays UNKNOWN unless it has a dash's shape, or its font's codes are ASCII."""
    codes: defaultdict[str, list[str]] = defaultdict(list)
    for glyph in (glyph for _, unmapped in pages for glyph in unmapped):
        codes[glyph.font].append(glyph.code)
    plain_fonts = {font for font, found in codes.items() if _reads_as_words("".join(found))}

    def meaning(glyph: Unmapped) -> str:
        if glyph.font in plain_fonts and " " <= glyph.code <= "z":
            return glyph.code
        return "-" if glyph.is_dash else UNKNOWN

    texts = []
    for text, unmapped in pages:
        first, *rest = text.split(UNKNOWN)
        texts.append(first + "".join(meaning(g) + after for g, after in zip(unmapped, rest, strict=True)))
    return texts


def is_garbled(text: str) -> bool:
    """Whether more than a sign here and there is UNKNOWN."""
    return 5 * text.count(UNKNOWN) > len("".join(text.split()))


def _reads_as_words(codes: str) -> bool:
    """The bitmap fonts of older papers have no map, but their codes are the letters' own."""
    letters = re.sub("[^a-z]", "", codes)
    vowels = sum(map(letters.count, "aeiou"))
    return len(letters) >= max(20, len(codes) / 3) and 0.3 < vowels / len(letters) < 0.55
