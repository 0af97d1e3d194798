"""Several server processes on one port. Each opens the same index, which the system maps once."""

import ctypes
import logging
import multiprocessing
import signal
import socket
import sys
import threading
import time
from collections.abc import Callable
from multiprocessing.connection import wait
from typing import Any, TypeAlias

from searcharena.core.errors import Fault, UsageError

BACKLOG = 2048
_SECONDS_TO_STOP = 10
_SECONDS_TO_PAUSE = 1
_TRIES = 3

# A forked copy would lack the threads of tantivy and Arrow.
_SPAWN = multiprocessing.get_context("spawn")

Work: TypeAlias = Callable[[socket.socket], None]
Load: TypeAlias = Callable[[bytes], Work]

log = logging.getLogger(__name__)


def listeners_for(bound: socket.socket, count: int) -> list[socket.socket]:
    """A listening socket for each worker.

    Linux deals connections evenly among sockets of their own. From a shared one, whichever worker wakes
    first takes all that wait, and a trainer opens its connections at once.
    """
    listeners = [bound] * count
    if sys.platform == "linux" and count > 1:
        bound.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEPORT, True)
        for number in range(1, count):
            listeners[number] = socket.socket(bound.family, proto=bound.proto)
            for option in (socket.SO_REUSEADDR, socket.SO_REUSEPORT):
                listeners[number].setsockopt(socket.SOL_SOCKET, option, True)
            listeners[number].bind(bound.getsockname())
            listeners[number].listen(BACKLOG)
    return listeners


class _Worker:
    def __init__(self, load: Load, shared: Any, listener: socket.socket, failed_starts: int = 0) -> None:
        self.listener, self._failed_before = listener, failed_starts
        self._has_loaded = _SPAWN.RawValue(ctypes.c_bool)
        self.process = _SPAWN.Process(target=_run, args=(load, shared, listener, self._has_loaded))
        self.process.start()

    @property
    def failed_starts(self) -> int:
        """How many in a row have ended on this listener while loading, once this one has ended."""
        return 0 if self._has_loaded.value else self._failed_before + 1


def supervise(load: Load, data: bytes, listeners: list[socket.socket]) -> None:
    """Runs `load(data)(listener)` for each listener until told to stop. A worker that ends is replaced."""
    # As an argument, long data would block the supervisor for good if a worker died before reading it.
    shared = _SPAWN.RawArray(ctypes.c_char, len(data))
    shared.raw = data
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    workers: list[_Worker] = []
    try:
        for listener in listeners:
            workers.append(_Worker(load, shared, listener))
        while workers:
            ready = wait([worker.process.sentinel for worker in workers])
            ended = next(worker for worker in workers if worker.process.sentinel in ready)
            ended.process.join()
            workers.remove(ended)
            if ended.failed_starts < _TRIES:
                log.warning("A worker has ended, and any episodes that it had are lost. Starting another.")
                time.sleep(_SECONDS_TO_PAUSE)
                workers.append(_Worker(load, shared, ended.listener, ended.failed_starts))
                continue
            log.warning(f"A worker failed to start {_TRIES} times, which leaves {len(workers)}.")
            if all(worker.listener is not ended.listener for worker in workers):
                ended.listener.close()  # or it would go on being dealt connections
        raise Fault("No worker can start, so the server has stopped.")
    finally:
        for worker in workers:
            worker.process.terminate()
        for worker in workers:
            worker.process.join(_SECONDS_TO_STOP)
            worker.process.kill()


def _run(load: Load, shared: Any, listener: socket.socket, has_loaded: ctypes.c_bool) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches the supervisor too, which ends the workers
    threading.Thread(target=_end_with_supervisor, daemon=True).start()
    try:
        work = load(shared.raw)
    except (UsageError, Fault) as error:
        sys.exit(f"A worker can't start: {error}")
    has_loaded.value = True
    work(listener)


def _end_with_supervisor() -> None:
    supervisor = multiprocessing.parent_process()
    assert supervisor is not None
    supervisor.join()
    signal.raise_signal(signal.SIGTERM)
