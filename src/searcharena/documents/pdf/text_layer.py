"""The text of one page, less what is struck out or can't be seen, and with raised figures marked."""

import bisect
import itertools
import math
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from searcharena.documents.pdf.annotations import read_annotations
from searcharena.documents.pdf.characters import Characters
from searcharena.documents.pdf.drawing import Box, Drawing, Rule
from searcharena.documents.pdf.glyphs import UNKNOWN, Unmapped, describe_unmapped, is_garbled, symbols
from searcharena.files.runs import needs_raised_mark

_MOST_STAMP_CHARS = 100
"""A scan may have a little real text on it, such as a page number or the scanner's name."""
_STROKE_HEIGHTS = (0.18, 0.48)
"""A line strikes words out if it is this far above their baseline, in font sizes."""
_LINE = re.compile(r"\S[^\r\n]*")
_WORD = re.compile(r"\S+")
_MAY_BE_RAISED = re.compile(r"\d|(?<=\d)[^\W\d]|[-−+(](?=\d)")
_REST_AND_LINE_END = re.compile(r"\S+( ?\r\n *)(?=\S)")


class TextLayer(NamedTuple):
    text: str
    """With UNKNOWN for each of `unmapped`."""
    unmapped: list[Unmapped]
    remarks: list[str]
    void_count: int
    has_drawing: bool
    is_mostly_picture: bool

    def needs_ocr(self, text: str) -> bool:
        """`text` is the layer's, once its unmapped glyphs are resolved."""
        chars = len("".join(text.split()))
        if not chars:
            return self.has_drawing
        if is_garbled(text):  # without their font, the glyphs look as wrong as they read
            return self.is_mostly_picture or any(glyph.has_own_font for glyph in self.unmapped)
        return self.is_mostly_picture and chars < _MOST_STAMP_CHARS


def read_text_layer(page: Any) -> TextLayer:
    characters, drawing, paper = Characters(page), Drawing(page), Box(*page.get_bbox())
    remarks, strokes = read_annotations(page)
    void = {*_struck(characters, sorted([*drawing.rules, *strokes])), *_unseen(characters, drawing)}
    signs = dict(symbols(characters))
    unmapped = [at for at in characters.unmapped() if at not in void and at not in signs]

    pieces = list(characters.text.replace(UNKNOWN, "\0"))
    for at, sign in signs.items():
        pieces[at] = sign
    for base, at in _raised(characters):
        if base not in void:
            _mark_raised(pieces, characters, base, at)
    for at in void:
        pieces[at] = ""
    for at in unmapped:
        pieces[at] = UNKNOWN
    text = "".join(pieces).replace("\r\n", "\n").replace("\0", "")
    text = text.encode("utf-16", "surrogatepass").decode("utf-16", "ignore")
    if void:
        text = "\n".join(" ".join(line.split()) for line in text.split("\n") if line.strip())
    return TextLayer(
        text,
        [describe_unmapped(characters, at) for at in unmapped],
        remarks,
        void_count=_count_stretches(characters.text, void),
        has_drawing=not drawing.is_empty,
        is_mostly_picture=drawing.picture_area > paper.area / 2,
    )


def _raised(characters: Characters) -> Iterator[tuple[int, int]]:
    """Each character that starts raised text, after the one that it is raised above."""
    text = characters.text
    for found in _MAY_BE_RAISED.finditer(text):
        at = found.start()
        base = at - 1
        while base >= 0 and text[base].isspace():  # PDFium may take a raised figure for a new line
            base -= 1
        if base < 0 or abs(characters.origin(at)[1] - characters.origin(base)[1]) < 0.5:
            continue
        advance, rise = _offset(characters, base, at)
        if not (0.15 < rise < 0.75 and 0 < advance < 1.2):
            continue
        scale = characters.size(at) / characters.size(base)
        if scale < 0.9 or (scale < 1.01 and rise > 0.25):
            yield base, at


def _mark_raised(pieces: list[str], characters: Characters, base: int, at: int) -> None:
    """PDFium may start a new line where the text goes up, and where it comes down. Those line ends go."""
    text = characters.text
    before = text[base + 1 : at]
    pieces[base + 1 : at] = [""] * len(before)
    if needs_raised_mark(text[at : at + 9]):
        pieces[at] = "^" + pieces[at]
    elif " " in before:
        pieces[at] = " " + pieces[at]
    rest = _REST_AND_LINE_END.match(text, at)
    if rest and abs(_offset(characters, base, rest.end())[1]) < 0.1:
        line_end = rest[1]
        space = "" if text[rest.end()] in ".,;:)" and not line_end.endswith(" ") else " "
        pieces[rest.start(1) : rest.end(1)] = [space, *[""] * (len(line_end) - 1)]


def _offset(characters: Characters, base: int, at: int) -> tuple[float, float]:
    """How far along the line of `base` and above it a character is, in font sizes. The line may be turned."""
    (x, y), (base_x, base_y) = characters.origin(at), characters.origin(base)
    up_x, up_y = characters.upward(base)
    square = up_x**2 + up_y**2 or math.inf
    right, above = x - base_x, y - base_y
    return (right * up_y - above * up_x) / square, (right * up_x + above * up_y) / square


def _struck(characters: Characters, rules: list[Rule]) -> Iterator[int]:
    heights = [rule.y for rule in rules]
    for line in _LINE.finditer(characters.text) if rules else ():
        # A line may join cells of a table that stand at different heights.
        starts = (word.start() for word in _WORD.finditer(characters.text, *line.span()))
        baselines = {characters.origin(at)[1]: at for at in starts}
        for baseline, first in baselines.items():
            _, size = characters.upward(first)
            low, high = (bisect.bisect(heights, baseline + share * size) for share in _STROKE_HEIGHTS)
            if low < high:
                inked = (at for at in range(*line.span()) if not characters.text[at].isspace())
                level = (at for at in inked if abs(characters.origin(at)[1] - baseline) < size / 20)
                boxes = {at: characters.box(at) for at in level}
                for rule in rules[low:high]:
                    yield from _under(rule, boxes, size)


def _under(rule: Rule, boxes: dict[int, Box], size: float) -> range:
    """The characters that a line strikes out. A chart's grid or a table's border runs on past them."""
    under = [at for at, box in boxes.items() if rule.left <= (box.left + box.right) / 2 <= rule.right]
    if not under or boxes[under[0]].left - rule.left > size or rule.right - boxes[under[-1]].right > size:
        return range(0)
    return range(under[0], under[-1] + 1)


def _unseen(characters: Characters, drawing: Drawing) -> Iterator[int]:
    """Text with no ink on bare paper. Over a picture, such text is what an OCR program found there."""
    for word in _WORD.finditer(characters.text):
        if characters.is_inkless(word.start()) and not drawing.has_ink_at(characters.box(word.start())):
            yield from filter(characters.is_inkless, range(*word.span()))


def _count_stretches(text: str, places: set[int]) -> int:
    ordered = sorted(places)
    gaps = (text[one + 1 : other] for one, other in itertools.pairwise(ordered))
    return sum(bool(gap.strip()) for gap in gaps) + bool(places)
