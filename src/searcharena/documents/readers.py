"""The reader for each kind of file that is one document."""

import re
from collections.abc import Callable

from searcharena.documents.books import read_book
from searcharena.documents.file_text import FileText
from searcharena.documents.notebooks import read_notebook
from searcharena.documents.open_document import read_open_document
from searcharena.documents.pdf import read_pdf
from searcharena.documents.plain_text import read_text
from searcharena.documents.rich_text import read_rich_text
from searcharena.documents.sheets import read_csv, read_sheets
from searcharena.documents.slides import read_slides
from searcharena.documents.webpages import read_page
from searcharena.documents.word import read_word
from searcharena.files.decoding import decode
from searcharena.files.sheets import CSV_SUFFIXES, EXCEL_SUFFIXES

_OF_TEXT: dict[str, Callable[[str], FileText]] = {
    **dict.fromkeys((".txt", ".text", ".md", ".markdown", ".mdx", ".rst"), read_text),
    **dict.fromkeys((".html", ".htm", ".xhtml"), read_page),
    ".rtf": read_rich_text,
    ".ipynb": read_notebook,
}
_OF_BYTES: dict[str, Callable[[bytes], FileText]] = {
    **dict.fromkeys((".docx", ".docm", ".dotx"), read_word),
    **dict.fromkeys((".pptx", ".pptm", ".ppsx", ".potx"), read_slides),
    **dict.fromkeys((".odt", ".odp"), read_open_document),
    ".pdf": read_pdf,
    ".epub": read_book,
}
SUFFIXES = frozenset([*_OF_TEXT, *_OF_BYTES, *CSV_SUFFIXES, *EXCEL_SUFFIXES])

_NOT_TEXT = re.compile("[\x01-\x08\x0e-\x1a\ufffd]")


def read_file(path: str, data: bytes, encoding: str | None = None) -> FileText:
    """`path` ends in one of SUFFIXES. A ValueError says why the file can't be read."""
    suffix = "." + path.rpartition(".")[2].lower()
    if suffix in _OF_BYTES:
        return _OF_BYTES[suffix](data)
    if suffix in EXCEL_SUFFIXES:
        return read_sheets(data, path)
    notes: list[str] = []
    text = re.sub(r"\r\n?", "\n", decode(data, encoding, notes.append).replace("\0", ""))
    refuse_if_binary(text)
    found = read_csv(text, path) if suffix in CSV_SUFFIXES else _OF_TEXT[suffix](text)
    return found.with_notes(*notes)


def refuse_if_binary(text: str) -> None:
    if len(_NOT_TEXT.findall(text, 0, 1000)) > 50:
        raise ValueError("it is damaged, or not text")
