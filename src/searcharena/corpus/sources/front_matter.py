"""Rows of crawled pages, as in BrowseComp-Plus, have no title but the one in their text's front matter."""

import re
from collections.abc import Iterable, Iterator

from searcharena.documents.document import Document

_TITLE = re.compile(r"---\n(?:(?!---).+\n){0,10}?title: *(.{0,500})")


def title_in_front_matter(text: str) -> str:
    return found[1].strip() if (found := _TITLE.match(text)) else ""


def with_titles(documents: Iterable[Document]) -> Iterator[Document]:
    for document in documents:
        title = "" if document.title else title_in_front_matter(document.text)
        yield document._replace(title=title) if title else document
