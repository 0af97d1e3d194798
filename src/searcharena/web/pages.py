"""Fetches a page, and turns its HTML into the text that a model reads."""

import re
import threading
from email.message import Message

from searcharena.tools import clean
from searcharena.web.client import Client, Failed, status_line, web_url
from searcharena.web.results import Page

MAX_TAGS = 30_000
"""Finding the main text takes more than linear time, so a page with more tags gives all its text."""

_TEXT_TYPE = re.compile(r"text/.*|.*[/+](json|xml|javascript)")
_CONTROL = re.compile("[\x00-\x08\x0e-\x1a]")
# trafilatura shares one lxml parser among all its callers.
_EXTRACTING = threading.Lock()


def download(client: Client, url: str) -> Page:
    """Raises Failed."""
    reply, header = client.get(web_url(url)), Message()
    if not 200 <= reply.status < 300:
        raise Failed(status_line(reply.status))
    header["content-type"] = reply.headers.get("content-type", "")
    kind = header.get_content_type()
    if not _TEXT_TYPE.fullmatch(kind):
        raise Failed(f"The page is binary content ({kind[:60]}), not text.")
    text = _decoded(reply.body, header.get_content_charset())
    if len(_CONTROL.findall(text[:2000])) > len(text[:2000]) / 50:
        raise Failed("The page is binary content, not text.")
    untyped_html = "content-type" not in reply.headers and text.lstrip().startswith("<")
    return Page(clean(text), "html" in kind or untyped_html)


def _decoded(body: bytes, charset: str | None) -> str:
    from trafilatura.utils import decode_file

    try:
        return body.decode(charset or "", "replace")
    except (LookupError, ValueError):  # none is stated, or it is no charset
        return str(decode_file(body))


def readable(html: str, markdown: bool) -> str:
    """A page's main text, without its menus, scripts and footers."""
    import trafilatura

    with _EXTRACTING:
        text = None
        if html.count("<") <= 2 * MAX_TAGS:
            text = trafilatura.extract(
                html, output_format="markdown" if markdown else "txt", include_comments=False
            )
        return text or _all_text(html)


def _all_text(html: str) -> str:
    from lxml import etree

    parser = etree.HTMLParser(encoding="utf-8", remove_comments=True, remove_pis=True)
    if (tree := etree.fromstring(html.encode() or b" ", parser)) is None:
        return ""
    etree.strip_elements(tree, "script", "style", "template", with_tail=False)
    return " ".join(" ".join(tree.itertext()).split())
