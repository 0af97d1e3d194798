"""Files that are one document each: text, Markdown, web pages, SEC filings, PDF and Word."""

import importlib
import io
import re
import warnings
import zipfile
from collections.abc import Callable, Iterable
from contextlib import closing
from functools import cache
from types import ModuleType
from typing import NamedTuple

from searcharena.corpus import decoding
from searcharena.corpus.document import Page
from searcharena.corpus.readers import filings
from searcharena.corpus.readers.markup import line_of, mark_exponents, parse_html, text_of

_HEADING = re.compile(
    r"""\A\s*---\n(?:(?!---).*\n)*?title: *["']?(.+?)["']? *$|\A\s*(?:---\n(?:.*\n)*?---\n\s*)?#+ +(.+)""",
    re.MULTILINE,
)
_NOT_TEXT = re.compile("[\x01-\x08\x0e-\x1a\ufffd]")
_WIKI_FURNITURE = "//*[@class='mw-editsection' or @id='toc'] | //sup[contains(@class, 'reference')]"


class FileText(NamedTuple):
    text: str
    title: str = ""
    url: str = ""
    pages: tuple[Page, ...] = ()


def paged(pages: Iterable[tuple[str, str]], title: str = "") -> FileText:
    """One text from each page's label and text."""
    texts, starts, length = [], [], 0
    for label, text in pages:
        texts.append(text)
        starts.append(Page(label, length))
        length += len(text) + len("\n\n")
    return FileText("\n\n".join(texts), title, pages=tuple(starts))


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
    heading = _HEADING.match(text[:5000])
    return FileText(text, (heading[1] or heading[2]).strip() if heading else "")


def read_html(data: bytes) -> FileText:
    root = parse_html(decode(data))
    mark_exponents(root)
    whole = text_of(root)
    if filings.is_filing(root, whole):
        return FileText(filings.without_page_breaks(whole), filings.title_of(root, whole))
    title = " ".join((root.findtext(".//title") or "").split()) or line_of(root.find(".//h1"))
    urls = root.xpath("//link[@rel='canonical']/@href | //meta[@property='og:url']/@content")
    for element in root.xpath(_WIKI_FURNITURE):
        element.drop_tree()
    for formula in root.xpath("//*[contains(@class, 'mwe-math-element')][.//math/@alttext]"):
        tex = formula.find(".//math").get("alttext")
        formula.clear(keep_tail=True)
        formula.text = re.sub(r"(?s)\A\{\\\w+style\s*(.*)\}\Z", r"\1", tex)
    # With no paragraph to go by, trafilatura puts each cell of a table on a line of its own.
    tabular = root.find(".//p") is None and root.find(".//table") is not None
    main = whole if tabular else trafilatura().extract(root, include_comments=False, favor_recall=True) or ""
    main = re.sub(r"(?m)^\|(---\|)+\n", "", main).replace("\xa0", " ")
    return FileText(main or whole, title, str(urls[0]) if urls else "")


def read_pdf(data: bytes) -> FileText:
    import pypdfium2

    with closing(pypdfium2.PdfDocument(data)) as pdf:
        texts = [page.get_textpage().get_text_range() for page in pdf]
        title = pdf.get_metadata_value("Title")
    if not any(map(str.strip, texts)):
        raise ValueError("it has no text. If it is a scan, run OCR on it first")
    # PDFium puts one of these where a word was hyphenated at the end of a line.
    texts = [re.sub("[\x02\ufffe]", "", text).replace("\r\n", "\n") for text in texts]
    return paged(((f"page {number}", text) for number, text in enumerate(texts, 1)), title)


def read_word(data: bytes) -> FileText:
    from lxml import etree

    with zipfile.ZipFile(io.BytesIO(data)) as archive, archive.open("word/document.xml") as body:
        return FileText(text_of(etree.parse(body, etree.XMLParser(resolve_entities=False)).getroot()))


READERS: dict[str, Callable[[bytes], FileText]] = {
    **dict.fromkeys((".txt", ".text", ".md", ".markdown", ".mdx", ".rst"), read_text),
    **dict.fromkeys((".html", ".htm", ".xhtml"), read_html),
    ".pdf": read_pdf,
    ".docx": read_word,
}
