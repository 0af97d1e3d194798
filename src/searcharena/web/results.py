"""What searches and fetches give, on the live web and on a closed one."""

from typing import NamedTuple


class Result(NamedTuple):
    title: str
    href: str
    body: str


class Download(NamedTuple):
    text: str
    is_html: bool = False
