"""PDF files, by PDFium: each page's text as a reader sees it, and by OCR where it has none that is usable."""

import logging
import re
from contextlib import closing
from typing import Any

from searcharena.documents.file_text import FileText, paged
from searcharena.documents.pdf import ocr
from searcharena.documents.pdf.glyphs import UNKNOWN, is_garbled, resolve_unmapped
from searcharena.documents.pdf.hyphens import BREAK, join_broken_words
from searcharena.documents.pdf.statements import with_statement_headers
from searcharena.files.packed import ENCRYPTED
from searcharena.files.runs import void_notes

OCR_MARK = "(read by OCR)"

_HOW_TO_OCR = 'To have scans read by OCR, run pip install ".[ocr]" in the searcharena folder'

log = logging.getLogger(__name__)


def read_pdf(data: bytes) -> FileText:
    from searcharena.documents.pdf.text_layer import read_text_layer  # loads PDFium

    with closing(_open(data)) as pdf:
        title = pdf.get_metadata_value("Title")
        pdf.init_forms()
        layers = [read_text_layer(page) for page in pdf]
        texts = resolve_unmapped([(layer.text, layer.unmapped) for layer in layers])
        scans = [n for n, layer in enumerate(layers) if layer.needs_ocr(texts[n])]
        recognised = _recognise(pdf, scans, texts) if scans and ocr.is_installed() else []

    advice = "" if ocr.is_installed() else _HOW_TO_OCR
    garbled = [n for n, text in enumerate(texts) if is_garbled(text)]
    flawed = [n for n, text in enumerate(texts) if UNKNOWN in text and n not in garbled]
    pictures = [n for n in scans if advice and texts[n].strip() and n not in garbled]
    findings = [
        (recognised, "read by OCR, which can misread"),
        (garbled, f"unreadable, as a font has no Unicode map. {advice}"),
        (flawed, f"missing some characters, which read {UNKNOWN}, as a font has no Unicode map"),
        (pictures, f"mostly a picture, whose words are not read. {advice}"),
    ]
    notes = [f"{_pages(pages)} {finding}".strip() for pages, finding in findings if pages]
    notes += void_notes(sum(layer.void_count for layer in layers))
    for n in garbled:
        if not re.search(r"\w", texts[n]):
            texts[n] = ""
    texts = with_statement_headers(join_broken_words(texts))
    for n, layer in enumerate(layers):
        texts[n] = "\n".join(filter(None, [texts[n], *layer.remarks]))
    if not any(map(str.strip, texts)):
        raise ValueError(notes[0] if notes else f"it has no text. {advice}".strip())
    return paged("page", enumerate(texts, 1), advice)._replace(title=title).with_notes(*notes)


def _recognise(pdf: Any, scans: list[int], texts: list[str]) -> list[int]:
    """Puts what OCR finds on the pages `scans` into `texts`, and says on which it found something."""
    log.info("Reading %d of a PDF's %d pages by OCR, at some seconds each.", len(scans), len(texts))
    recognised = []
    for n in scans:
        text = ocr.read(pdf[n])
        if len(text) > len("".join(texts[n].replace(UNKNOWN, "").split())):
            texts[n] = f"{OCR_MARK}\n{text}"
            recognised.append(n)
    return recognised


def bare_text(data: bytes) -> str:
    """The text just as PDFium gives it, for ids that must not change as the reading gets better."""
    with closing(_open(data)) as pdf:
        text = "\n\n".join(page.get_textpage().get_text_range() for page in pdf)
    return re.sub(f"[\x02{BREAK}]", "", text).replace("\r\n", "\n")


def _open(data: bytes) -> Any:
    import pypdfium2

    try:
        return pypdfium2.PdfDocument(data)
    except pypdfium2.PdfiumError as error:
        locked = "password" in str(error) or "security" in str(error)
        raise ValueError(ENCRYPTED if locked else "it is damaged, or not a PDF") from None


def _pages(indexes: list[int]) -> str:
    numbers = ", ".join(str(index + 1) for index in indexes)
    return f"page {numbers} is" if len(indexes) == 1 else f"pages {numbers} are"
