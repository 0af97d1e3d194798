"""Fetches a page, and turns its HTML into the text that a model reads."""

import copy
import importlib
import re
import threading
import warnings
from email.message import Message
from functools import cache
from typing import Any

from searcharena.core.text import encodable
from searcharena.files.decoding import declared_encoding, decode
from searcharena.web.client import Client, Failed, status_line, web_url
from searcharena.web.results import Download

MAX_TAGS = 30_000
"""Finding the main text takes more than linear time, so a page with more tags gives all its text."""

_TEXT_TYPE = re.compile(r"text/.*|.*[/+](json|xml|javascript)")
_CONTROL = re.compile("[\x00-\x08\x0e-\x1a]")
_NOT_XML = re.compile("[\x00-\x1f\ufffe\uffff]")
# Footnote marks, and MediaWiki's "citation needed" and "edit".
_MARKS = "//sup[a[starts-with(@href, '#')] or contains(@class, 'noprint')] | //span[@class='mw-editsection']"
# trafilatura shares one lxml parser among all its callers.
_EXTRACTING = threading.Lock()


def download(client: Client, url: str) -> Download:
    """Raises Failed."""
    reply, header = client.get(web_url(url)), Message()
    if not 200 <= reply.status < 300:
        raise Failed(status_line(reply.status))
    header["content-type"] = reply.headers.get("content-type", "")
    kind = header.get_content_type()
    if not _TEXT_TYPE.fullmatch(kind):
        raise Failed(f"The page is binary content ({kind[:60]}), not text.")
    text = decode(reply.body, declared_encoding(header.get_content_charset()))
    if len(_CONTROL.findall(text[:2000])) > len(text[:2000]) / 50:
        raise Failed("The page is binary content, not text.")
    untyped_html = "content-type" not in reply.headers and text.lstrip().startswith("<")
    return Download(encodable(text), "html" in kind or untyped_html)


@cache
def trafilatura() -> Any:
    with warnings.catch_warnings(action="ignore"):  # its downloader, which we don't use, warns on import
        return importlib.import_module("trafilatura")


def readable(html: str, markdown: bool) -> str:
    """A page's main text, without its menus, scripts, footnote marks and footers."""
    from lxml import etree
    from lxml.html import HTMLParser

    parser = HTMLParser(encoding="utf-8", remove_comments=True, remove_pis=True)
    if (tree := etree.fromstring(html.encode() or b" ", parser)) is None:
        return ""
    etree.strip_elements(tree, "script", "style", with_tail=False)
    if html.count("<") <= 2 * MAX_TAGS:
        _tidy(main := copy.deepcopy(tree))
        extract, form = trafilatura().extract, "markdown" if markdown else "txt"
        with _EXTRACTING:
            if text := extract(main, output_format=form, include_comments=False):
                return str(text)
    return " ".join(" ".join(tree.itertext()).split())


def _tidy(tree: Any) -> None:
    from lxml import etree

    for mark in tree.xpath(_MARKS):
        mark.tag = "script"
    etree.strip_elements(tree, "script", with_tail=False)
    # trafilatura drops a list in a table's cell, and that is where infoboxes keep their names and dates.
    for cell in tree.xpath("//td[.//li and not(.//table or .//p)]"):
        for item in cell.xpath(".//li[following-sibling::li]"):
            item.tail = "; "
        text = " ".join(_NOT_XML.sub(" ", cell.text_content()).split())
        cell[:], cell.text = [], text
