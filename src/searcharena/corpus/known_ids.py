"""The ids that a build has met, each with a digest of its document.

A dict would take 150 bytes an id, which is most of a large build's memory. This takes 20.
"""

import hashlib
from collections import defaultdict

_BUCKETS = 1 << 14
_KEY_BYTES = 12
DIGEST_BYTES = 8


class KnownIds:
    def __init__(self) -> None:
        self._buckets: defaultdict[int, bytearray] = defaultdict(bytearray)

    def earlier_digest(self, doc_id: str, digest: bytes) -> bytes | None:
        """The digest that the id first came with. A new id has none, and is known from now on."""
        key = hashlib.blake2b(doc_id.encode(), digest_size=_KEY_BYTES).digest()
        bucket = self._buckets[hash(key) % _BUCKETS]
        if (at := bucket.find(key)) >= 0:
            return bytes(bucket[at + _KEY_BYTES : at + _KEY_BYTES + DIGEST_BYTES])
        bucket += key + digest
        return None
