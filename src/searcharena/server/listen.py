"""Runs the app on a port."""

import contextlib
import gc
import ipaddress
import logging
import socket
import sys

import uvicorn

from searcharena.errors import UsageError
from searcharena.server.app import create_app
from searcharena.server.settings import Settings

log = logging.getLogger(__name__)


def serve(settings: Settings, host: str, port: int) -> None:
    # The port comes first: a taken one should not be found out after minutes of indexing.
    with _bound(host, port) as listener:
        env, corpus = settings.load()
        app = create_app(env, corpus, settings)
        _allow_many_sockets()
        address, port = listener.getsockname()[:2]
        url = f"http://{f'[{host}]' if ':' in host else host}:{port}"
        if not settings.token and not ipaddress.ip_address(address).is_loopback:
            log.warning("Anyone who can reach this port can read the corpus. Set SEARCHARENA_TOKEN.")
        listener.listen()
        searched = f"{corpus.num_chunks:,} chunks" if corpus else "your retriever"
        if env:
            log.info(f"Serving {len(env.tasks):,} tasks over {searched}. Play at {url}/web")
        else:
            log.info(f"Serving {searched}, and no tasks, at {url}/retrieve")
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
        with contextlib.suppress(KeyboardInterrupt):
            uvicorn.Server(config).run([listener])


def _bound(host: str, port: int) -> socket.socket:
    # asyncio turns Nagle's delay off only on sockets that name TCP as their protocol.
    listener = socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET, proto=socket.IPPROTO_TCP)
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, sys.platform != "win32")
    try:
        listener.bind((host, port))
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
