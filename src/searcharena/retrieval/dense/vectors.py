"""A corpus's vectors on disk, in a `vectors-*` folder of its index.

They are written in blocks, each with a checksum that also covers the manifest. A block is embedded
whenever its checksum fails, so a first build, a resumed one and a repair are the same thing.
"""

import hashlib
import json
import logging
import shutil
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
from filelock import FileLock, Timeout

from searcharena.core.errors import Fault, UsageError
from searcharena.corpus.store import Store
from searcharena.retrieval.dense import earlier
from searcharena.retrieval.dense.embedder import Embedder, Matrix, passage, same_model
from searcharena.retrieval.dense.progress import tracked

FORMAT = 1
BLOCK_ROWS = 512

log = logging.getLogger(__name__)


def key_of(store: Store, embedder: Embedder) -> str:
    """Names the vectors of these chunks by this model, wherever they are kept."""
    return _key(store.fingerprint, store.num_chunks, embedder)


def _key(fingerprint: str, rows: int, embedder: Embedder) -> str:
    parts = [fingerprint, rows, embedder.name, embedder.document_prefix]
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


class _Blocks:
    """The files of one folder of vectors."""

    def __init__(self, folder: Path, key: str, rows: int, embedder: Embedder, probe: Matrix) -> None:
        self.folder, self._key, self._rows, self._embedder, self._probe = folder, key, rows, embedder, probe
        self._manifest, self._data, self._sums = (folder / name for name in earlier.FILES)

    def sound_rows(self) -> tuple[Matrix, list[int]]:
        """The vectors, and which of them this model made and no damage has touched."""
        with suppress(UsageError, OSError, ValueError):
            if (seed := self._seed()) is not None:
                missing, width = set(self._missing(seed)), len(self._probe)
                shape = (self._data.stat().st_size // self._probe.nbytes, width)
                rows = [row for row in range(self._rows) if row // BLOCK_ROWS not in missing]
                return np.asarray(np.memmap(self._data, "<f4", "r", shape=shape)), rows
        return np.empty((0, 0), np.float32), []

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


class Vectors(_Blocks):
    """`matrix` has a unit vector for each chunk, mapped from disk. What is missing is embedded first."""

    def __init__(self, store: Store, embedder: Embedder, probe: Matrix) -> None:
        key = key_of(store, embedder)
        super().__init__(store.path / f"vectors-{key}", key, store.num_chunks, embedder, probe)
        self._hit = store.hit
        if (seed := self._seed()) is None or self._missing(seed):
            with writing(self.folder):
                self._build()
        self.checksum = zlib.crc32(self._sums.read_bytes())
        self.matrix: Matrix = np.asarray(np.memmap(self._data, "<f4", "r", shape=(self._rows, len(probe))))

    def _build(self) -> None:
        seed = self._seed()
        if seed is None:
            seed = self._begin()
        if not (missing := self._missing(seed)):
            return
        self._data.touch()
        self._sums.touch()
        blocks = {n: range(n * BLOCK_ROWS, min((n + 1) * BLOCK_ROWS, self._rows)) for n in missing}
        folders, known = self._inherited([row for rows in blocks.values() for row in rows])
        count = sum(map(len, blocks.values())) - len(known)
        share = f"{count:,}" if count == self._rows else f"the missing {count:,} of {self._rows:,}"
        with self._data.open("r+b") as data, self._sums.open("r+b") as sums:
            for n in tracked(missing, f"Embedding {share} chunks with {self._embedder.name}"):
                block = self._block(blocks[n], known).astype("<f4").tobytes()
                places = (data, BLOCK_ROWS * self._probe.nbytes, block), (sums, 4, _sum(block, seed + n))
                for file, size, content in places:
                    file.seek(n * size)
                    file.write(content)
                    file.flush()
        for folder in folders:
            shutil.rmtree(folder, ignore_errors=True)

    def _inherited(self, rows: list[int]) -> tuple[list[Path], dict[int, Matrix]]:
        """This model's folders from earlier indexes, and the vectors that they have for `rows`."""
        folders, by_digest = [], {}
        for folder, fingerprint, digests in earlier.linked_vectors(self.folder.parent):
            key = _key(fingerprint, len(digests), self._embedder)
            if folder.name.endswith(key):
                folders.append(folder)
                matrix, sound = _Blocks(folder, key, len(digests), self._embedder, self._probe).sound_rows()
                by_digest.update({int(digests[row]): matrix[row] for row in sound})
        wanted = {row: earlier.digest(passage(self._hit(row))) for row in rows} if by_digest else {}
        return folders, {row: by_digest[digest] for row, digest in wanted.items() if digest in by_digest}

    def _block(self, rows: range, known: dict[int, Matrix]) -> Matrix:
        vectors = {row: known[row] for row in rows if row in known}
        if new := [row for row in rows if row not in known]:
            embedded = self._embedder.documents([passage(self._hit(row)) for row in new])
            if embedded.shape[1:] != self._probe.shape:
                raise Fault(f"{self._embedder.name} changed the length of its vectors midway.")
            vectors.update(zip(new, embedded, strict=True))
        return np.stack([vectors[row] for row in rows])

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
