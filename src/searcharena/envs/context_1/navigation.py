"""What `context-1` adds for a folder of files: `within`, `page`, and the list of documents.

Other corpora keep the short schemas, which every training sample repeats.
"""

from collections.abc import Callable
from functools import cache
from typing import Annotated, Any, TypeVar

from pydantic import Field, WithJsonSchema, create_model

from searcharena.core.tools import Arguments
from searcharena.corpus.navigation import listing
from searcharena.corpus.store import MAX_NAME_CHARS, Store

LISTED_AT_ONCE = 30

Call = TypeVar("Call", bound=Arguments)

Within = Annotated[
    str | None,
    Field(max_length=MAX_NAME_CHARS, description="Only this document or folder, or paths with these words"),
]
# A sheet's name works too, but most chat templates show only one type.
PageName = Annotated[
    int | Annotated[str, Field(max_length=MAX_NAME_CHARS)] | None,
    WithJsonSchema({"type": "integer", "description": "Only this page, slide or sheet. The first is 1"}),
]


class ListDocuments(Arguments):
    """List the documents, with their ids, titles and numbers of pages."""

    within: Within = None
    start: int | None = Field(None, ge=0, description="How many to skip")


def with_within(arguments: type[Call]) -> type[Call]:
    return _extended(arguments, arguments.__doc__, "within", Within)  # type: ignore[no-any-return]


def with_page(arguments: type[Call]) -> type[Call]:
    description = "Read a document, or one page of it. A chunk id reads from that chunk on."
    return _extended(arguments, description, "page", PageName)  # type: ignore[no-any-return]


@cache
def _extended(arguments: type[Arguments], description: str | None, name: str, kind: Any) -> Any:
    fields: dict[str, Any] = {name: (kind, None)}
    return create_model(arguments.__name__, __base__=arguments, __doc__=description, **fields)


def listing_that_fits(
    corpus: Store, within: str | None, start: int, fits: Callable[[str], bool]
) -> str | None:
    """None if there is no room even for one line."""
    count = LISTED_AT_ONCE
    while count:
        if fits(text := listing(corpus.list_documents(within), start, count)):
            return text
        count //= 2
    return None
