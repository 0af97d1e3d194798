"""What searches and fetches give, on the live web and on a closed one."""

from typing import NamedTuple


class Result(NamedTuple):
    title: str
    href: str
    body: str
    doc_id: str = ""
    """On a closed web, the document of which `body` is the text from `start`."""
    start: int = 0


class Page(NamedTuple):
    text: str
    is_html: bool = False
    doc_id: str = ""
