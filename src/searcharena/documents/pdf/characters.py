"""A page's characters, and what PDFium knows of each by its place in the text.

A call costs about a microsecond, as much as PDFium takes to read a character. So callers ask only about the
characters that matter.
"""

import ctypes
import itertools
import math
from typing import Any

import pypdfium2.raw as pdfium

from searcharena.documents.pdf import calls
from searcharena.documents.pdf.drawing import Box
from searcharena.documents.pdf.hyphens import BREAK


class Characters:
    def __init__(self, page: Any) -> None:
        self._page = page.get_textpage()  # which must live as long as its handle is used
        self._raw = self._page.raw
        self._address = calls.address_of(self._raw)
        self._point = [ctypes.c_double() for _ in "xy"]
        self._colour = [ctypes.c_uint() for _ in "rgba"]
        self._to_point = list(map(ctypes.addressof, self._point))
        self._to_colour = list(map(ctypes.addressof, self._colour))
        count = self._page.count_chars()
        self.text: str = self._page.get_text_range(errors="replace")
        if len(self.text) != count:  # it has left out control codes, or joined surrogates
            codes = (pdfium.FPDFText_GetUnicode(self._raw, at) for at in range(count))
            self.text = "".join(
                BREAK if code == 2 and pdfium.FPDFText_IsHyphen(self._raw, at) else chr(min(code, 0x10FFFF))
                for at, code in enumerate(codes)
            )

    def unmapped(self) -> list[int]:
        """Those whose font doesn't say what they are. The text has their codes in that font."""
        places = range(len(self.text))
        errors = map(calls.is_unmapped, itertools.repeat(self._address), places)
        return list(itertools.compress(places, errors))

    def origin(self, at: int) -> tuple[float, float]:
        calls.get_origin(self._address, at, *self._to_point)
        return self._point[0].value, self._point[1].value

    def upward(self, at: int) -> tuple[float, float]:
        """The vector from its baseline up by its font's size, in the page's units."""
        pdfium.FPDFText_GetMatrix(self._raw, at, matrix := pdfium.FS_MATRIX())
        size = pdfium.FPDFText_GetFontSize(self._raw, at)
        return matrix.c * size, matrix.d * size

    def size(self, at: int) -> float:
        return math.hypot(*self.upward(at))

    def box(self, at: int) -> Box:
        """Round its ink."""
        return Box(*self._page.get_charbox(at))

    def font(self, at: int) -> str:
        name = ctypes.create_string_buffer(128)
        pdfium.FPDFText_GetFontInfo(self._raw, at, name, len(name), None)
        return name.value.decode("ascii", "replace")

    def has_own_font(self, at: int) -> bool:
        """Whether the file holds its font. A font that is drawn by the page's own commands has no name."""
        font = pdfium.FPDFTextObj_GetFont(pdfium.FPDFText_GetTextObject(self._raw, at))
        return pdfium.FPDFFont_GetIsEmbedded(font) == 1 or not self.font(at)

    def is_inkless(self, at: int) -> bool:
        """Whether it is drawn in white, or not at all."""
        mode = calls.render_mode(calls.text_object(self._address, at))
        if mode != pdfium.FPDF_TEXTRENDERMODE_FILL:
            return bool(mode == pdfium.FPDF_TEXTRENDERMODE_INVISIBLE)
        red, green, blue, alpha = self._colour
        if not calls.get_fill_colour(self._address, at, *self._to_colour):
            return False
        return red.value == green.value == blue.value == 255 or not alpha.value
