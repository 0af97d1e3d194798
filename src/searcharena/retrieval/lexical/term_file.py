"""Each chunk's terms on disk, so that `maxscore`'s postings and the next update need no second analysis."""

import hashlib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
import pyarrow as pa

from searcharena.core.errors import UsageError
from searcharena.corpus.chunk_file import number_array, numbers_of
from searcharena.corpus.manifest import SEARCH_FOLDER, read_manifest

_FILE = "terms.arrow"
_SCHEMA = pa.schema([("digest", pa.int64()), ("terms", pa.large_string())])


def digests_of(texts: Sequence[str]) -> list[int]:
    return [
        int.from_bytes(hashlib.sha256(text.encode()).digest()[:8], "little", signed=True) for text in texts
    ]


class TermFile:
    def __init__(self, folder: Path) -> None:
        self.path = folder / _FILE
        self._writer = pa.ipc.new_file(str(self.path), _SCHEMA)

    def add(self, digests: Sequence[int], terms: pa.Array) -> None:
        self._writer.write(pa.RecordBatch.from_arrays([number_array(digests), terms], schema=_SCHEMA))

    def finish(self) -> None:
        self._writer.close()

    def terms(self) -> Iterator[pa.Array]:
        with pa.OSFile(str(self.path)) as opened:  # not mapped, so that what was read leaves the memory
            file = pa.ipc.open_file(opened)
            yield from (file.get_batch(n)["terms"] for n in range(file.num_record_batches))


class EarlierTerms:
    """The terms that an earlier index has kept, by the digest of a chunk's text."""

    def __init__(self, path: Path) -> None:
        table = pa.ipc.open_file(pa.memory_map(str(path))).read_all()
        self._terms = table["terms"]
        self._digests = np.concatenate([numbers_of(batch) for batch in table["digest"].chunks])
        self._order = np.argsort(self._digests)

    def find(self, digests: Sequence[int]) -> list[str | None]:
        rows = self._order.take(self._digests.searchsorted(digests, sorter=self._order), mode="clip")
        are_known = (self._digests[rows] == digests).tolist()
        return [
            self._terms[row].as_py() if known else None
            for row, known in zip(rows.tolist(), are_known, strict=True)
        ]


def earlier_terms(index: Path | None) -> EarlierTerms | None:
    """None unless the index is sound and has kept them."""
    with suppress(UsageError, OSError):
        if index and (index / SEARCH_FOLDER / _FILE).exists() and read_manifest(index):
            return EarlierTerms(index / SEARCH_FOLDER / _FILE)
    return None
