"""The ids that a build has met, each with the digest of its document.

A dict would take 150 bytes an id, which is most of a large build's memory. This takes 28: a hash of the id
and the digest, one after another in a bucket. The hash is too long to be there by chance, at any place.
"""

import hashlib
from collections import defaultdict

_BUCKETS = 1 << 14
_HASH_BYTES = 12


class KnownIds:
    def __init__(self) -> None:
        self._buckets: defaultdict[int, bytearray] = defaultdict(bytearray)

    def earlier_digest(self, doc_id: str, digest: bytes) -> bytes | None:
        """The digest, of the same length, that the id first came with. A new id is known from now on."""
        key = hashlib.blake2b(doc_id.encode(), digest_size=_HASH_BYTES).digest()
        bucket = self._buckets[hash(key) % _BUCKETS]
        if (at := bucket.find(key)) >= 0:
            start = at + _HASH_BYTES
            return bytes(bucket[start : start + len(digest)])
        bucket += key + digest
        return None
