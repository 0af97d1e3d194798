"""Several server processes on one port. Each opens the same index, which the system maps once."""

import logging
import multiprocessing
import signal
import socket
import sys
import threading
from collections.abc import Callable
from multiprocessing.connection import wait
from multiprocessing.process import BaseProcess

from searcharena.errors import Fault

_SECONDS_TO_STOP = 10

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
    for listener in listeners:
        listener.listen(2048)
    return listeners


def supervise(work: Callable[[socket.socket], None], listeners: list[socket.socket]) -> None:
    """Runs `work` on each listener until the server is told to stop. A worker that is killed is replaced."""

    def start(listener: socket.socket) -> BaseProcess:
        # A forked copy would lack the threads of tantivy and Arrow.
        worker = multiprocessing.get_context("spawn").Process(target=_run, args=(work, listener))
        worker.start()
        return worker

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    workers: list[BaseProcess] = []
    try:
        for listener in listeners:
            workers.append(start(listener))
        while True:
            sentinels = [worker.sentinel for worker in workers]
            ready = wait(sentinels)
            number = next(n for n, sentinel in enumerate(sentinels) if sentinel in ready)
            workers[number].join()
            if (status := workers[number].exitcode or 0) > 0:
                raise Fault(f"A worker failed with status {status}, so the server has stopped.")
            log.warning("A worker was killed, and its episodes are lost. Starting another.")
            workers[number] = start(listeners[number])
    finally:
        for worker in workers:
            worker.terminate()
        for worker in workers:
            worker.join(_SECONDS_TO_STOP)
            worker.kill()


def _run(work: Callable[[socket.socket], None], listener: socket.socket) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches the supervisor too, which ends the workers
    threading.Thread(target=_end_with_supervisor, daemon=True).start()
    work(listener)


def _end_with_supervisor() -> None:
    supervisor = multiprocessing.parent_process()
    assert supervisor is not None
    supervisor.join()
    signal.raise_signal(signal.SIGTERM)
