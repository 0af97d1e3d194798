"""Files that are one document each, and the reader for each suffix."""

import importlib
import re
import warnings
from collections.abc import Callable
from contextlib import closing
from functools import cache
from types import ModuleType

from searcharena.documents import filings
from searcharena.documents.file_text import FileText, paged
from searcharena.documents.grids import csv_text, read_workbook
from searcharena.documents.open_formats import notebook_text, read_epub, read_open_document
from searcharena.documents.packed import ENCRYPTED
from searcharena.documents.slides import read_slides
from searcharena.documents.webpages import read_page
from searcharena.documents.word import read_word
from searcharena.files import decoding

_HEADING = re.compile(
    r"""\A\s*---\n(?:(?!---).*\n)*?title: *["']?(.+?)["']? *$|\A\s*(?:---\n(?:.*\n)*?---\n\s*)?#+ +(.+)""",
    re.MULTILINE,
)
_NOT_TEXT = re.compile("[\x01-\x08\x0e-\x1a\ufffd]")
_RTF_MARGINS = re.compile(r"\{(?:\\\*)?\\(?:footnote|(?:head|foot)er[lrf]?|shptxt)(?![a-z])")


@cache
def trafilatura() -> ModuleType:
    with warnings.catch_warnings(action="ignore"):  # its downloader, which we don't use, warns on import
        return importlib.import_module("trafilatura")


def decode(data: bytes) -> str:
    text = decoding.decode(data).replace("\0", "")
    if len(_NOT_TEXT.findall(text, 0, 1000)) > 50:
        raise ValueError("it is not text")
    return re.sub(r"\r\n?", "\n", text)


def read_text(data: bytes) -> FileText:
    text = decode(data)
    if filings.is_submission(text):
        return FileText(*filings.read_submission(text))
    return FileText(text, _heading(text))


def _heading(text: str) -> str:
    found = _HEADING.match(text[:5000])
    return (found[1] or found[2]).strip() if found else ""


def read_html(data: bytes) -> FileText:
    return read_page(decode(data))


def read_csv(data: bytes) -> FileText:
    return FileText(csv_text(decode(data)))


def read_notebook(data: bytes) -> FileText:
    text = notebook_text(decode(data))
    return FileText(text, _heading(text))


def read_rtf(data: bytes) -> FileText:
    from striprtf.striprtf import rtf_to_text

    if not data.lstrip().startswith(b"{\\rtf"):
        raise ValueError("it is damaged, or not RTF")
    # striprtf passes over notes, headers and footers, unless they look like any other group.
    source = _RTF_MARGINS.sub(r"{\\par ", data.decode("cp1252", "replace"))
    source = re.sub(r"\\super(?![a-z]) ?(?=-?\d)", "^", source)
    source = re.sub(r"\\par(?=[\s}]*\\cell(?![a-z]))", " ", source)  # keeps a table's row on one line
    text = rtf_to_text(source, errors="replace").replace("\u2011", "-")  # type: ignore[no-untyped-call]
    text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")  # RTF counts in UTF-16
    lines = (" ".join(line.replace("|", " | ").split()).removesuffix(" |") for line in text.split("\n"))
    return FileText("\n".join(filter(None, lines)))


def read_pdf(data: bytes) -> FileText:
    import pypdfium2

    try:
        pdf = pypdfium2.PdfDocument(data)
    except pypdfium2.PdfiumError as error:
        locked = "password" in str(error) or "security" in str(error)
        raise ValueError(ENCRYPTED if locked else "it is damaged, or not a PDF") from None
    with closing(pdf):
        texts = [page.get_textpage().get_text_range() for page in pdf]
        title = pdf.get_metadata_value("Title")
    if not any(map(str.strip, texts)):
        raise ValueError("it has no text. If it is a scan, run OCR on it first")
    # PDFium puts one of these where a word was hyphenated at the end of a line.
    texts = [re.sub("[\x02\ufffe]", "", text).replace("\r\n", "\n") for text in texts]
    return paged(((f"page {number}", text) for number, text in enumerate(texts, 1)), title)


READERS: dict[str, Callable[[bytes], FileText]] = {
    **dict.fromkeys((".txt", ".text", ".md", ".markdown", ".mdx", ".rst"), read_text),
    **dict.fromkeys((".html", ".htm", ".xhtml"), read_html),
    **dict.fromkeys((".docx", ".docm", ".dotx"), read_word),
    **dict.fromkeys((".xlsx", ".xlsm", ".xlsb", ".xltx", ".xls", ".ods"), read_workbook),
    **dict.fromkeys((".csv", ".tsv"), read_csv),
    **dict.fromkeys((".pptx", ".pptm", ".ppsx", ".potx"), read_slides),
    **dict.fromkeys((".odt", ".odp"), read_open_document),
    ".pdf": read_pdf,
    ".rtf": read_rtf,
    ".epub": read_epub,
    ".ipynb": read_notebook,
}
