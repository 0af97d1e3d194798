"""Runs the app on a port."""

import contextlib
import gc
import ipaddress
import logging
import pickle
import socket
import sys
from functools import partial

import uvicorn
from fastapi import FastAPI

from searcharena.core.errors import UsageError
from searcharena.server import workers
from searcharena.server.app import create_app
from searcharena.server.settings import Settings

log = logging.getLogger(__name__)


def serve(settings: Settings, port: int) -> None:
    host = settings.host
    # The port comes first: a taken one should not be found out after minutes of indexing.
    with _listening(host, port) as bound:
        env, corpus = settings.load()  # with workers too, so that the index is built once
        _allow_many_sockets()
        address, port = bound.getsockname()[:2]
        url = f"http://{f'[{host}]' if ':' in host else host}:{port}"
        if not settings.token and not ipaddress.ip_address(address).is_loopback:
            log.warning("Anyone who can reach this port can read the corpus. Set SEARCHARENA_TOKEN.")
        listeners = workers.listeners_for(bound, settings.workers)
        searched = f"{corpus.num_chunks:,} chunks" if corpus else "your retriever"
        with contextlib.suppress(KeyboardInterrupt):
            if not env:
                log.info(f"Serving {searched}, and no tasks, at {url}/retrieve")
            elif settings.workers == 1:
                log.info(f"Serving {len(env.tasks):,} tasks over {searched}. Play at {url}/web")
            else:
                log.info(f"Serving {len(env.tasks):,} tasks over {searched}, to sockets at {url}/ws")
            if settings.workers == 1:
                _run(create_app(env, corpus, settings), settings, bound)
            else:
                # Pickled, they name the built index. A worker may start after the sources have changed.
                loaded = pickle.dumps((env, corpus))
                del env, corpus
                workers.supervise(partial(_load_worker, settings), loaded, listeners)


def _load_worker(settings: Settings, loaded: bytes) -> workers.Work:
    env, corpus = pickle.loads(loaded)
    if env:
        env.prepare()
    return partial(_run, create_app(env, corpus, settings), settings)


def _run(app: FastAPI, settings: Settings, listener: socket.socket) -> None:
    config = uvicorn.Config(
        app,
        log_level="warning",
        ws_per_message_deflate=False,
        # A trainer's event loop may stand still through a long update, and must not lose its sockets.
        ws_ping_timeout=max(settings.idle_seconds, 20),
        timeout_keep_alive=120,
        timeout_graceful_shutdown=5,
    )
    gc.freeze()  # or every full collection would walk all the tasks, while all the sockets wait
    uvicorn.Server(config).run([listener])


def _listening(host: str, port: int) -> socket.socket:
    # asyncio turns Nagle's delay off only on sockets that name TCP as their protocol.
    listener = socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET, proto=socket.IPPROTO_TCP)
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, sys.platform != "win32")
    try:
        listener.bind((host, port))
        listener.listen(workers.BACKLOG)  # until a socket listens, another may bind the same port
    except OSError as error:
        listener.close()
        raise UsageError(f"Can't listen on {host}:{port}: {error.strerror}. Set --host or --port.") from None
    return listener


def _allow_many_sockets() -> None:
    """Many systems start a process with room for 1,024 open files, or fewer."""
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        with contextlib.suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, 65536 if hard < 0 else hard), hard))
