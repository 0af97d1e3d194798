"""One process on a Ray node: it finds or receives the index, and plays episodes. It needs no source files."""

import hashlib
import os
import shutil
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from filelock import FileLock

import searcharena
from searcharena.core.config import cache_dir
from searcharena.core.env import Env
from searcharena.core.errors import UsageError
from searcharena.core.task import Task
from searcharena.corpus.manifest import DamagedIndex, read_manifest
from searcharena.runs.players import Player
from searcharena.runs.records import Record
from searcharena.runs.runner import attempt


@dataclass(frozen=True)
class Index:
    """The driver's index folder."""

    path: str
    checksums: Mapping[str, str]
    sizes: Mapping[str, int]
    """Of every file, by name. Vectors are among them."""
    name: str
    """What a copy is called in a node's cache."""

    def is_in(self, folder: Path) -> bool:
        try:
            whole = all((folder / name).stat().st_size == size for name, size in self.sizes.items())
            return whole and bool(read_manifest(folder)["files"] == self.checksums)
        except (OSError, DamagedIndex):
            return False


@dataclass(frozen=True)
class Setup:
    version: str
    make_env: Callable[[Mapping[str, Path]], Env] = field(repr=False)
    player: Player = field(repr=False)
    variables: Mapping[str, str] = field(repr=False)
    """Keys travel here, as Ray writes a runtime environment's variables to its logs."""
    indexes: Mapping[str, Index]
    """By the name of their source."""


class Worker:
    def add_modules(self, sources: Mapping[str, bytes]) -> None:
        """The user's own code. It comes before the setup, which can't be unpickled without it."""
        if not sources:
            return
        digest = hashlib.sha256(repr(sorted(sources.items())).encode()).hexdigest()[:24]
        folder = cache_dir() / "modules" / digest
        folder.mkdir(parents=True, exist_ok=True)
        with FileLock(folder / ".lock"):
            for name, source in sources.items():
                if not ((path := folder / name).exists() and path.read_bytes() == source):
                    path.parent.mkdir(parents=True, exist_ok=True)
                    path.write_bytes(source)
        sys.path.append(str(folder))

    def begin(self, setup: Setup) -> None:
        if setup.version != searcharena.__version__:
            raise UsageError(f"A Ray node has searcharena {searcharena.__version__}, not {setup.version}.")
        os.environ.update(setup.variables)
        self._setup, self._folders = setup, dict[str, Path]()

    def lacks(self, source: str) -> bool:
        """Whether a source's index must be sent. The node's other workers wait here until it has arrived."""
        index = self._setup.indexes[source]
        self._folders[source] = Path(index.path)
        if index.is_in(self._folders[source]):
            return False
        self._folder = self._folders[source] = cache_dir() / "indexes" / index.name
        self._scratch = self._folder.with_name(f".{index.name}.arriving")
        self._folder.parent.mkdir(parents=True, exist_ok=True)
        self._lock = FileLock(self._folder.with_name(f".{index.name}.lock"), thread_local=False)
        self._lock.acquire()
        if index.is_in(self._folder):
            self._lock.release()
            return False
        for folder in (self._folder, self._scratch):
            shutil.rmtree(folder, ignore_errors=True)
        return True

    def receive(self, name: str, piece: bytes) -> None:
        try:
            (self._scratch / name).parent.mkdir(parents=True, exist_ok=True)
            with (self._scratch / name).open("ab") as file:
                file.write(piece)
        except OSError:
            shutil.rmtree(self._scratch, ignore_errors=True)
            raise

    def received(self) -> None:
        self._scratch.replace(self._folder)
        self._lock.release()

    def load(self) -> None:
        setup = self._setup
        self._env = setup.make_env(self._folders)
        setup.player.check(self._env)

    def play(self, task: Task, rollout: int) -> Record:
        return attempt(self._env, self._setup.player, task, rollout)
