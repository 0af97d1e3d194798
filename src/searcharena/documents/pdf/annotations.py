"""What people add to a page: comments, entries in a form, and strokes through words."""

import ctypes
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import pypdfium2.raw as pdfium

from searcharena.documents.pdf.drawing import Rule

_NO_REMARK = (pdfium.FPDF_ANNOT_LINK, pdfium.FPDF_ANNOT_POPUP)
_HEIGHT_OF_STROKE = 0.45


def read_annotations(page: Any) -> tuple[list[str], list[Rule]]:
    """A line for each comment and each filled field, and the strokes."""
    remarks, strokes = [], list[Rule]()
    for number in range(pdfium.FPDFPage_GetAnnotCount(page.raw)):
        annotation = pdfium.FPDFPage_GetAnnot(page.raw, number)
        kind = pdfium.FPDFAnnot_GetSubtype(annotation)
        if (
            kind not in _NO_REMARK
            and not pdfium.FPDFAnnot_GetFlags(annotation) & pdfium.FPDF_ANNOT_FLAG_HIDDEN
        ):
            remarks.append(
                _field(page, annotation) if kind == pdfium.FPDF_ANNOT_WIDGET else _comment(annotation)
            )
            if kind == pdfium.FPDF_ANNOT_STRIKEOUT:
                strokes += _strokes(annotation)
        pdfium.FPDFPage_CloseAnnot(annotation)
    return list(dict.fromkeys(filter(None, remarks))), strokes


def _comment(annotation: Any) -> str:
    text = _string(partial(pdfium.FPDFAnnot_GetStringValue, annotation, b"Contents"))
    return text and f"Comment: {text}"


def _field(page: Any, annotation: Any) -> str:
    if not page.pdf.formenv:
        return ""
    label, name, value = (
        _string(partial(get, page.pdf.formenv.raw, annotation))
        for get in (
            pdfium.FPDFAnnot_GetFormFieldAlternateName,
            pdfium.FPDFAnnot_GetFormFieldName,
            pdfium.FPDFAnnot_GetFormFieldValue,
        )
    )
    return "" if value in ("", "Off") else f"{label or name}: {value}"  # "Off" is a box that isn't ticked


def _strokes(annotation: Any) -> Iterator[Rule]:
    corners = pdfium.FS_QUADPOINTSF()
    for number in range(pdfium.FPDFAnnot_CountAttachmentPoints(annotation)):
        pdfium.FPDFAnnot_GetAttachmentPoints(annotation, number, corners)
        xs, ys = ([getattr(corners, f"{axis}{n}") for n in range(1, 5)] for axis in "xy")
        yield Rule(min(ys) + _HEIGHT_OF_STROKE * (max(ys) - min(ys)), min(xs), max(xs))


def _string(get: Callable[[Any, int], int]) -> str:
    """PDFium first says how long a string is, and then fills a buffer with it."""
    buffer = ctypes.create_string_buffer(size := get(None, 0))
    get(ctypes.cast(buffer, ctypes.POINTER(pdfium.FPDF_WCHAR)), size)
    return " ".join(buffer.raw.decode("utf-16-le", "replace").strip("\0").split())
