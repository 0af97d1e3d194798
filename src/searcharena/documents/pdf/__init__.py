"""PDF files, by PDFium: each page's text as a reader sees it, and by OCR where it has none that is usable."""

import re
from contextlib import closing
from typing import Any

from searcharena.documents.file_text import FileText, paged
from searcharena.documents.pdf import ocr
from searcharena.documents.pdf.glyphs import UNKNOWN, resolve_unmapped
from searcharena.documents.pdf.hyphens import BREAK, join_broken_words
from searcharena.documents.pdf.statements import with_statement_headers
from searcharena.files.packed import ENCRYPTED
from searcharena.files.runs import void_notes

OCR_MARK = "(read by OCR)"

_HOW_TO_OCR = 'To have scans read by OCR, run pip install ".[ocr]" in the searcharena folder'


def read_pdf(data: bytes) -> FileText:
    from searcharena.documents.pdf.text_layer import read_text_layer  # loads PDFium

    with closing(_open(data)) as pdf:
        title = pdf.get_metadata_value("Title")
        pdf.init_forms()
        layers = [read_text_layer(page) for page in pdf]
        texts = resolve_unmapped([(layer.text, layer.unmapped) for layer in layers])
        scans = [n for n, layer in enumerate(layers) if layer.needs_ocr(texts[n])]
        recognised = {n: ocr.read(pdf[n]) for n in scans} if ocr.is_installed() else {}
    recognised = {
        n: text for n, text in recognised.items() if len(text) > len(texts[n].replace(UNKNOWN, "")) / 2
    }
    for n, text in recognised.items():
        texts[n] = f"{OCR_MARK}\n{text}"
    garbled = [n for n, text in enumerate(texts) if UNKNOWN in text]
    texts = [text if re.search(r"\w", text) or UNKNOWN not in text else "" for text in texts]
    pictures = [n for n in scans if texts[n].strip() and n not in recognised and n not in garbled]
    texts = with_statement_headers(join_broken_words(texts))
    texts = [
        "\n".join(filter(None, [text, *layer.remarks])) for text, layer in zip(texts, layers, strict=True)
    ]

    advice = "" if ocr.is_installed() else _HOW_TO_OCR
    notes = []
    if recognised:
        notes.append(f"{_pages(list(recognised))} read by OCR, which can misread")
    if garbled:
        notes.append(f"{_pages(garbled)} partly or wholly unreadable, as a font has no Unicode map. {advice}")
    if pictures and advice:
        notes.append(f"{_pages(pictures)} mostly a picture, whose words are not read. {advice}")
    if not any(map(str.strip, texts)):
        raise ValueError(notes[0] if notes else f"it has no text. {advice}")
    found = paged("page", enumerate(texts, 1), advice)._replace(title=title)
    return found.with_notes(*map(str.strip, notes), *void_notes(sum(layer.void_count for layer in layers)))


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
