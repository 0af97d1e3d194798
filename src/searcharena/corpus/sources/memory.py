"""Documents that a program holds in memory."""

import hashlib
from collections.abc import Mapping
from typing import Any

from searcharena.core.errors import UsageError
from searcharena.documents.document import Document, Source
from searcharena.documents.tables import Fields, documents
from searcharena.files.rows import Row, as_in_json


def in_memory(items: list[Any], fields: Fields) -> Source:
    if not all(isinstance(item, Document | Mapping) for item in items):
        raise UsageError('A corpus is one path, or rows such as {"id": "a", "text": "..."}.')
    if not all(isinstance(item, Document) for item in items):
        rows = (Row(as_in_json(item), f"row {n}") for n, item in enumerate(items, 1))
        items = list(documents(rows, fields, "row"))
    digest = hashlib.sha256()
    for document in items:
        digest.update("\0".join([*document[:4], ""]).encode(errors="replace"))
        if document.pages:
            digest.update(ascii(document.pages).encode())
        if document.file or document.is_title_in_text:
            digest.update(ascii((document.file, document.is_title_in_text)).encode())
    return Source(digest.hexdigest(), lambda: items)
