"""What a page draws besides its text: the lines that may strike words out, and what words may lie on."""

import ctypes
import itertools
from collections.abc import Iterator
from typing import Any, NamedTuple

import pypdfium2
import pypdfium2.raw as pdfium

from searcharena.documents.pdf import calls

_THICKEST_RULE = 3.0
_DEEPEST_FORM = 15


class Box(NamedTuple):
    left: float
    bottom: float
    right: float
    top: float

    def meets(self, other: "Box") -> bool:
        is_beside = self.right < other.left or other.right < self.left
        return not (is_beside or self.top < other.bottom or other.top < self.bottom)

    @property
    def area(self) -> float:
        return (self.right - self.left) * (self.top - self.bottom)


class Rule(NamedTuple):
    """A horizontal line."""

    y: float
    left: float
    right: float


class Drawing:
    def __init__(self, page: Any) -> None:
        self.rules: list[Rule] = []
        self.picture_area = 0.0
        self.is_empty = True
        self._shapes: list[tuple[Any, int, Box]] = []
        count = pdfium.FPDFPage_CountObjects(page.raw)
        objects = map(calls.page_object, itertools.repeat(calls.address_of(page.raw)), range(count))
        for shape, kind, box in _shapes(list(objects), None, 0):
            self.is_empty = False
            if kind == pdfium.FPDF_PAGEOBJ_IMAGE:
                self.picture_area += box.area
            if kind == pdfium.FPDF_PAGEOBJ_PATH and box.top - box.bottom <= _THICKEST_RULE:
                self.rules.append(Rule((box.top + box.bottom) / 2, box.left, box.right))
            else:
                self._shapes.append((shape, kind, box))

    def has_ink_at(self, place: Box) -> bool:
        """Whether there is anything there but white paper."""
        return any(box.meets(place) and not _is_blank(shape, kind) for shape, kind, box in self._shapes)


def _shapes(objects: list[int], matrix: Any, depth: int) -> Iterator[tuple[Any, int, Box]]:
    """Each object that is no text, with its kind and its box on the page. A form is a group of objects."""
    edges = [ctypes.c_float() for _ in range(4)]
    for address, kind in zip(objects, map(calls.kind_of_object, objects), strict=True):
        if kind == pdfium.FPDF_PAGEOBJ_TEXT:
            continue
        shape = ctypes.cast(address, pdfium.FPDF_PAGEOBJECT)
        if kind != pdfium.FPDF_PAGEOBJ_FORM:
            if pdfium.FPDFPageObj_GetBounds(shape, *edges):
                box = [edge.value for edge in edges]
                yield shape, kind, Box(*(matrix.on_rect(*box) if matrix else box))
        elif depth < _DEEPEST_FORM:
            pdfium.FPDFPageObj_GetMatrix(shape, raw := pdfium.FS_MATRIX())
            own = pypdfium2.PdfMatrix.from_raw(raw)
            inner = [calls.form_object(address, n) for n in range(pdfium.FPDFFormObj_CountObjects(shape))]
            yield from _shapes(inner, own.multiply(matrix) if matrix else own, depth + 1)


def _is_blank(shape: Any, kind: int) -> bool:
    """Whether it is a path that is only an outline, or is filled with white."""
    if kind != pdfium.FPDF_PAGEOBJ_PATH:
        return False
    fill, stroke = ctypes.c_int(), ctypes.c_int()
    red, green, blue, alpha = (ctypes.c_uint() for _ in range(4))
    pdfium.FPDFPath_GetDrawMode(shape, fill, stroke)
    has_colour = pdfium.FPDFPageObj_GetFillColor(shape, red, green, blue, alpha)
    return fill.value == pdfium.FPDF_FILLMODE_NONE or (
        has_colour and red.value == green.value == blue.value == 255
    )
