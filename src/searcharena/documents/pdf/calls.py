"""PDFium's functions that are called for each character or object, with plain integers as their handles.

pypdfium2's own bindings make a Python object of each handle, which takes longer than the call itself.
"""

import ctypes
from typing import Any

import pypdfium2.raw as pdfium

_HANDLE, _INT = ctypes.c_void_p, ctypes.c_int


def _bound(function: Any, result: Any, *arguments: Any) -> Any:
    return ctypes.cast(function, ctypes.PYFUNCTYPE(result, *arguments))


def address_of(handle: Any) -> int | None:
    return ctypes.cast(handle, _HANDLE).value


page_object = _bound(pdfium.FPDFPage_GetObject, _HANDLE, _HANDLE, _INT)
form_object = _bound(pdfium.FPDFFormObj_GetObject, _HANDLE, _HANDLE, ctypes.c_ulong)
kind_of_object = _bound(pdfium.FPDFPageObj_GetType, _INT, _HANDLE)
is_unmapped = _bound(pdfium.FPDFText_HasUnicodeMapError, _INT, _HANDLE, _INT)
text_object = _bound(pdfium.FPDFText_GetTextObject, _HANDLE, _HANDLE, _INT)
render_mode = _bound(pdfium.FPDFTextObj_GetTextRenderMode, _INT, _HANDLE)
get_origin = _bound(pdfium.FPDFText_GetCharOrigin, _INT, _HANDLE, _INT, _HANDLE, _HANDLE)
get_fill_colour = _bound(pdfium.FPDFText_GetFillColor, _INT, _HANDLE, _INT, *[_HANDLE] * 4)
