"""Plays episodes on a Ray cluster. This process keeps the tasks and writes the run folder.

A worker offers a seat for each episode that it can play at once. When one dies, another is started, and
its episodes begin again in other seats.
"""

import hashlib
import logging
import os
import queue
import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import searcharena
from searcharena.common.references import own_modules
from searcharena.core.env import Env
from searcharena.core.errors import Fault, UsageError, require
from searcharena.core.task import Task
from searcharena.corpus.manifest import read_manifest
from searcharena.runs.players import Player
from searcharena.runs.ray_worker import Index, Setup, Worker
from searcharena.runs.records import Record, record_of

TRIES = 3
PIECE_BYTES = 32 << 20
PATIENCE_SECONDS = 300

log = logging.getLogger(__name__)


class Cluster:
    def __init__(self, address: str) -> None:
        """Refuses a wrong address at once. Entering connects."""
        os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
        os.environ.setdefault("RAY_ENABLE_UV_RUN_RUNTIME_ENV", "0")  # it would upload the working folder
        if address not in ("auto", "local"):
            _knock(address)
        self._ray, self._address = require("ray", "ray"), address
        self._seats: queue.SimpleQueue[Any] = queue.SimpleQueue()
        self._started: list[Any] = []
        self._placed: set[Any] = set()
        self._lock, self._left = threading.Lock(), False

    def __enter__(self) -> None:
        options = {"include_dashboard": False} if self._address == "local" else {}
        try:
            self._ray.init(self._address, log_to_driver=False, logging_level=logging.ERROR, **options)
        except (OSError, RuntimeError, ValueError, ImportError) as error:
            raise UsageError(f"Can't join the Ray cluster at {self._address}: {error}") from None
        self.cpus = max(int(self._ray.cluster_resources().get("CPU", 0)), 1)

    def __exit__(self, *error: object) -> None:
        with self._connected():
            self._left = True
            for worker in self._started:
                self._ray.kill(worker)
        self._ray.shutdown()

    def start(self, env: Env, player: Player, concurrency: int) -> Callable[[Task, int], Record]:
        """Start a worker for each free CPU, or for each episode if those are fewer."""
        self._env, self._setup, self._modules = env, _setup(env, player), own_modules()
        workers = min(max(int(self._ray.available_resources().get("CPU", 0)), 1), concurrency)
        self._seats_each = -(-concurrency // workers)
        options = {"num_cpus": 1, "max_concurrency": self._seats_each, "scheduling_strategy": "SPREAD"}
        self._actor = self._ray.remote(**options)(Worker)
        log.info("Starting %d Ray workers.", workers)
        for _ in range(workers):
            threading.Thread(target=self._add_worker, daemon=True).start()
        return self._attempt

    def _attempt(self, task: Task, rollout: int) -> Record:
        for _ in range(TRIES):
            worker = self._take_seat()
            try:
                record: Record = self._call(worker.play, task, rollout)
            except self._ray.exceptions.RayError:
                if self._retire(worker):
                    log.warning("A Ray worker was lost. Its episodes start again.")
                    threading.Thread(target=self._add_worker, daemon=True).start()
                continue
            self._seats.put(worker)
            return record
        return record_of(self._env.start(task), rollout, Fault(f"Its Ray worker was lost {TRIES} times."))

    def _take_seat(self) -> Any:
        while True:
            try:
                seat = self._seats.get(timeout=PATIENCE_SECONDS)
            except queue.Empty:
                if not self._placed:
                    raise Fault(f"The Ray cluster had no free CPU for {PATIENCE_SECONDS} s.") from None
                continue
            if isinstance(seat, Exception):
                raise seat
            if seat in self._placed:
                return seat

    def _retire(self, worker: Any) -> bool:
        """True for the first of the threads that saw it fail."""
        with self._connected():
            first = worker in self._placed
            self._placed.discard(worker)
            self._ray.kill(worker)
        return first

    def _add_worker(self) -> None:
        try:
            worker = self._new_worker()
        except OSError as error:
            self._seats.put(Fault(f"Can't copy the index to a Ray node: {error}"))
        except Exception as error:
            self._seats.put(error)
        else:
            for _ in range(self._seats_each):
                self._seats.put(worker)

    def _new_worker(self) -> Any:
        for _ in range(TRIES):
            with self._connected():
                worker = self._actor.remote()
                self._started.append(worker)
            try:
                self._call(worker.__ray_ready__)
                self._placed.add(worker)
                self._call(worker.add_modules, self._modules)
                self._call(worker.begin, self._setup)
                for source, index in self._setup.indexes.items():
                    if self._call(worker.lacks, source):
                        self._send(index, worker)
                self._call(worker.load)
                return worker
            except self._ray.exceptions.RayError as error:
                self._retire(worker)
                problem = str(error)[-400:]
        raise Fault(f"A Ray worker can't start. Is searcharena installed on every node? Ray says: {problem}")

    def _send(self, index: Index, worker: Any) -> None:
        log.info("Sending the index (%.1f MB) to a node.", sum(index.sizes.values()) / 1e6)
        for name, size in index.sizes.items():
            with Path(index.path, name).open("rb") as file:
                for _ in range(0, size or 1, PIECE_BYTES):
                    self._call(worker.receive, name, file.read(PIECE_BYTES))
        self._call(worker.received)

    @contextmanager
    def _connected(self) -> Iterator[None]:
        """Every use of Ray by a thread lies in here, as one that outlasts the shutdown ends the process."""
        with self._lock:
            if self._left:
                raise Fault("The run has ended.")
            yield

    def _call(self, method: Any, *arguments: Any) -> Any:
        """Raises what the worker raised, or a RayError if it is lost."""
        with self._connected():
            future = method.remote(*arguments).future()
        try:
            return future.result()
        except self._ray.exceptions.RayTaskError as error:
            if isinstance(error.cause, UsageError | Fault | OSError | self._ray.exceptions.RayError):
                raise error.cause from None
            raise RuntimeError(f"A Ray worker failed: {error}") from None


def _knock(address: str) -> None:
    """Ray itself would go on trying for minutes."""
    try:
        parts = urlsplit(address if "://" in address else f"//{address}")
        if not (parts.hostname and parts.port):
            raise ValueError("it must be HOST:PORT, ray://HOST:PORT, auto or local")
        socket.create_connection((parts.hostname, parts.port), timeout=10).close()
    except (OSError, ValueError) as error:
        raise UsageError(f"Can't reach the Ray cluster at {address}: {error}.") from None


def _setup(env: Env, player: Player) -> Setup:
    config = env.config.model_dump(mode="json")
    settings = [item for part in (config, *(config.get("sources") or ())) for item in part.items()]
    names = [value for name, value in settings if name.endswith("_key_var") and value]
    if player.model:
        names += [player.model.key_var or "OPENAI_API_KEY", "OPENAI_BASE_URL"]
    variables = {name: os.environ.get(name, "") for name in names}
    folders, make_env = env.for_workers()
    indexes = {source: _index_in(folder.resolve()) for source, folder in folders.items()}
    # A copy of the player leaves its open connections behind.
    return Setup(searcharena.__version__, make_env, replace(player), variables, indexes)


def _index_in(folder: Path) -> Index:
    files = sorted(path for path in folder.rglob("[!.]*") if path.is_file())
    sizes = {path.relative_to(folder).as_posix(): path.stat().st_size for path in files}
    checksums = read_manifest(folder)["files"]
    name = hashlib.sha256(repr((checksums, sizes)).encode()).hexdigest()[:24]
    return Index(str(folder), checksums, sizes, f"ray-{name}")
