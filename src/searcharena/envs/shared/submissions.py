"""The arguments of a tool that ends an episode with an answer and its evidence."""

import re
from typing import Any, ClassVar

from pydantic import model_validator

from searcharena.core.tools import Arguments, as_list

_CITATION_KEYS = ("supporting_doc_ids", "supporting_chunk_ids")
_LIKE_CITATIONS = re.compile(r"cit|source|evidence|support|ref|chunk|doc|passage|ids?$", re.IGNORECASE)


class Submission(Arguments):
    citations_key: ClassVar[str]

    @model_validator(mode="before")
    @classmethod
    def _gather_citations(cls, values: Any) -> Any:
        """Takes ids under either usual key. Under any other they would be lost, so that is refused."""
        if not isinstance(values, dict):
            return values
        ids = [name for key in _CITATION_KEYS for name in as_list(values.get(key))]
        rest = {key: value for key, value in values.items() if key not in _CITATION_KEYS}
        if ids:
            return {**rest, cls.citations_key: ids}
        for key, value in rest.items():
            holds_ids = isinstance(value, list) or _LIKE_CITATIONS.search(key) or "_chunk_" in str(value)
            if key != "answer" and value and holds_ids:
                raise ValueError(f"Nothing was submitted. Cite under {cls.citations_key}, not {key[:60]!r}")
        return {**rest, cls.citations_key: []} if len(rest) < len(values) else rest
