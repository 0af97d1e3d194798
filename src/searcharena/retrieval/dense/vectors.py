"""A corpus's vectors on disk, in a `vectors-*` folder of its index.

They are written in blocks, each with a checksum that also covers the manifest. A block is embedded
whenever its checksum fails, so a first build, a resumed one and a repair are the same thing.
"""

import hashlib
import json
import logging
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from filelock import FileLock, Timeout

from searcharena.corpus.store import Store
from searcharena.errors import Fault, UsageError
from searcharena.retrieval.dense.embedder import Embedder, Matrix, passage, same_model
from searcharena.retrieval.dense.progress import tracked

FORMAT = 1
BLOCK_ROWS = 512

log = logging.getLogger(__name__)


def key_of(store: Store, embedder: Embedder) -> str:
    """Names the vectors of these chunks by this model, wherever they are kept."""
    parts = [store.fingerprint, store.num_chunks, embedder.name, embedder.document_prefix]
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:24]


@contextmanager
def writing(folder: Path) -> Iterator[None]:
    """The right to write in a folder of vectors, which one process has at a time."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock = FileLock(folder / ".lock")
        try:
            held = lock.acquire(blocking=False)
        except Timeout:
            log.info("Waiting for another process, which is building %s.", folder)
            held = lock.acquire()
        with held:
            yield
    except OSError as error:
        raise UsageError(f"Can't write the vectors in {folder}: {error}. What was written is kept.") from None


class Vectors:
    """`matrix` has a unit vector for each chunk, mapped from disk. What is missing is embedded first."""

    def __init__(self, store: Store, embedder: Embedder, probe: Matrix) -> None:
        self._key, self._hit, self._embedder, self._probe = (
            key_of(store, embedder),
            store.hit,
            embedder,
            probe,
        )
        self.folder = store.path / f"vectors-{self._key}"
        self._manifest, self._data, self._sums = (
            self.folder / name for name in ("manifest.json", "vectors.f32", "checksums.u32")
        )
        self._rows, self._block_bytes = store.num_chunks, BLOCK_ROWS * probe.nbytes
        if (seed := self._seed()) is None or self._missing(seed):
            with writing(self.folder):
                self._build()
        self.checksum = zlib.crc32(self._sums.read_bytes())
        self.matrix: Matrix = np.asarray(np.memmap(self._data, "<f4", "r", shape=(self._rows, len(probe))))

    def _seed(self) -> int | None:
        """The manifest's checksum, or None where these vectors have no manifest."""
        try:
            raw = self._manifest.read_bytes()
            manifest = json.loads(raw)
            if not (newer := manifest["format"] > FORMAT):
                key, probe = manifest["key"], np.array(manifest["probe"], np.float32)
        except (OSError, ValueError, LookupError, TypeError):
            return None
        if newer:
            raise UsageError(f"The vectors in {self.folder} are of a newer format. Upgrade searcharena.")
        if key != self._key:
            return None
        if not same_model(probe, self._probe):
            raise UsageError(
                f"The vectors in {self.folder} came from another model than the one now called "
                f"{self._embedder.name!r}. Go back to that model, or remove the folder to embed again."
            )
        return zlib.crc32(raw)

    def _missing(self, seed: int) -> list[int]:
        blocks = range(-(-self._rows // BLOCK_ROWS))
        try:
            with self._data.open("rb") as data, self._sums.open("rb") as sums:
                sizes = (min(BLOCK_ROWS, self._rows - n * BLOCK_ROWS) * self._probe.nbytes for n in blocks)
                return [n for n, size in enumerate(sizes) if sums.read(4) != _sum(data.read(size), seed + n)]
        except FileNotFoundError:
            return list(blocks)

    def _build(self) -> None:
        seed = self._seed()
        if seed is None:
            seed = self._begin()
        if not (missing := self._missing(seed)):
            return
        self._data.touch()
        self._sums.touch()
        blocks = {n: range(n * BLOCK_ROWS, min((n + 1) * BLOCK_ROWS, self._rows)) for n in missing}
        count = sum(map(len, blocks.values()))
        share = f"{count:,}" if count == self._rows else f"the missing {count:,} of {self._rows:,}"
        with self._data.open("r+b") as data, self._sums.open("r+b") as sums:
            for n in tracked(missing, f"Embedding {share} chunks with {self._embedder.name}"):
                vectors = self._embedder.documents([passage(self._hit(row)) for row in blocks[n]])
                if vectors.shape[1:] != self._probe.shape:
                    raise Fault(f"{self._embedder.name} changed the length of its vectors midway.")
                block = vectors.astype("<f4").tobytes()
                for file, at, content in ((data, self._block_bytes, block), (sums, 4, _sum(block, seed + n))):
                    file.seek(n * at)
                    file.write(content)
                    file.flush()

    def _begin(self) -> int:
        # Unlinked and never truncated, since another process may have it mapped.
        self._data.unlink(missing_ok=True)
        self._sums.unlink(missing_ok=True)
        manifest = {"format": FORMAT, "key": self._key, "model": self._embedder.name}
        raw = json.dumps({**manifest, "probe": self._probe.tolist()}).encode()
        self._manifest.write_bytes(raw)
        return zlib.crc32(raw)


def _sum(block: bytes, seed: int) -> bytes:
    return zlib.crc32(block, seed & 0xFFFFFFFF).to_bytes(4, "little")
