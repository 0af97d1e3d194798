"""Benchmarks that hide their questions from crawlers. BrowseComp's rows carry their own key."""

import base64
import hashlib
import re
from itertools import cycle

from searcharena.files.rows import Row
from searcharena.tasks.columns import ANSWER, QUESTION, peek
from searcharena.tasks.draft import Skip

_BASE64 = re.compile(
    r"(?=.*[A-Z])(?=.*[a-z])(?:[A-Za-z0-9+/]{4}){5,}(?:[A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=)?"
)


def decrypted(row: Row) -> Row:
    """The row in plain text. Raises Skip if its question is ciphertext that its `canary` doesn't open."""
    question = peek(row, *QUESTION)
    if not (isinstance(question, str) and _BASE64.fullmatch(question)):
        return row
    if not (canary := row.get("canary")):
        raise Skip("the question is encrypted", "(run its benchmark's script to decrypt it)")
    key = hashlib.sha256(str(canary).encode()).digest()
    data = dict(row.data)
    for column in filter(None, [row.column(*QUESTION), row.column(*ANSWER)]):
        try:
            data[column] = bytes(
                a ^ b for a, b in zip(base64.b64decode(data[column], validate=True), cycle(key))
            ).decode()
        except ValueError:
            raise Skip("the question is encrypted", "(its canary does not decrypt it)") from None
    return row._replace(data=data)
