"""Runs jobs on a fixed number of threads, taking each job only when a thread is free."""

import queue
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from typing import TypeVar

from searcharena.core.errors import UsageError

_SPARE_FILE_HANDLES = 32

Job = TypeVar("Job")
Result = TypeVar("Result")


def reserve_file_handles(connections: int) -> None:
    """Raise this process's limit on open files, or refuse a concurrency that it can't hold."""
    try:
        import resource
    except ImportError:  # Windows has no such limit on sockets
        return
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    needed = connections + _SPARE_FILE_HANDLES
    if hard != resource.RLIM_INFINITY and hard < needed:
        raise UsageError(
            f"So many episodes at once need {needed:,} file handles, and this process may have {hard:,}. "
            "Lower -c, or raise the limit (ulimit -n)."
        )
    wanted = 2 * needed if hard == resource.RLIM_INFINITY else min(2 * needed, hard)
    if soft != resource.RLIM_INFINITY and soft < wanted:
        with suppress(ValueError, OSError):  # macOS has a further limit, which it doesn't report
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))


def concurrently(work: Callable[[Job], Result], jobs: Iterable[Job], threads: int) -> Iterator[Result]:
    """Results as they come. The threads are daemons, so Ctrl-C or an error needn't wait for a slow server."""
    if threads == 1:
        yield from map(work, jobs)
        return
    inbox: queue.SimpleQueue[tuple[Job] | None] = queue.SimpleQueue()
    outbox: queue.SimpleQueue[tuple[Result] | BaseException] = queue.SimpleQueue()

    def serve() -> None:
        while job := inbox.get():
            try:
                outbox.put((work(job[0]),))
            except BaseException as error:
                outbox.put(error)

    def collect() -> Result:
        if isinstance(result := outbox.get(), BaseException):
            raise result
        return result[0]

    started = 0
    try:
        for job in jobs:
            if started < threads:
                threading.Thread(target=serve, daemon=True).start()
                started += 1
                inbox.put((job,))
            else:
                result = collect()
                inbox.put((job,))
                yield result
        for _ in range(started):
            yield collect()
    finally:
        for _ in range(started):
            inbox.put(None)
