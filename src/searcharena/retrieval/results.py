"""One result of someone else's search: a dict or an object, LangChain's Document or LlamaIndex's node."""

import math
from collections.abc import Mapping
from numbers import Real
from typing import Any, NamedTuple

from searcharena.core.text import encodable

_PATHS = ("file_path", "source", "path", "file", "url", "file_name", "filename")


class Found(NamedTuple):
    text: str | None
    ids: tuple[str, ...]
    """The ids that it states: its document's first, and its own last."""
    paths: tuple[str, ...]
    """The paths or addresses that it states, the fullest first."""
    title: str = ""
    score: float = 0.0
    has_own_ids: bool = False
    """Whether its ids may be a framework's own, so that only its text can tell its document."""

    @property
    def names(self) -> tuple[str, ...]:
        """A framework may number its passages, and a number may be some other document's id."""
        return (*self.paths, *self.ids) if self.has_own_ids else (*self.ids, *self.paths)


def field_of(result: Any, name: str) -> Any:
    return result.get(name) if isinstance(result, Mapping) else getattr(result, name, None)


def read_result(result: Any) -> Found:
    """A framework's types are told by their fields, so that their JSON is read too.

    Raises ValueError for a score that is not a number.
    """
    score = field_of(result, "score")
    if is_scored_pair(result):
        result, score = result
    result = field_of(result, "node") or field_of(result, "kwargs") or result
    metadata = field_of(result, "metadata")
    is_a_frameworks = field_of(result, "page_content") is not None or field_of(result, "id_") is not None

    def stated(*names: str) -> tuple[str, ...]:
        values = (field_of(holder, name) for holder in (result, metadata) for name in names)
        texts = (encodable(str(value)) for value in values if value is not None and not callable(value))
        return tuple(dict.fromkeys(filter(None, texts)))

    ids = stated("doc_id", "document_id") + stated("ref_doc_id") + stated("id", "id_")
    title = " ".join("".join(stated("title")[:1]).split())
    return Found(_text_of(result), ids, stated(*_PATHS), title, _number(score), is_a_frameworks)


def is_scored_pair(result: Any) -> bool:
    """As LangChain's `similarity_search_with_score` gives them."""
    return isinstance(result, tuple | list) and len(result) == 2 and isinstance(result[1], Real)


def _text_of(result: Any) -> str | None:
    if callable(get_content := field_of(result, "get_content")):
        return encodable(get_content())
    texts = (field_of(result, name) for name in ("text", "page_content", "content"))
    return next((encodable(text) for text in texts if isinstance(text, str)), None)


def _number(score: Any) -> float:
    try:
        number = float(score or 0)
    except (TypeError, ValueError):
        raise ValueError("a score that is not a number") from None
    return number if math.isfinite(number) else 0.0
