"""A real server on a free loopback port, and short ways to talk to it."""

import json
import socket
import threading
from contextlib import contextmanager

import httpx
import uvicorn
from websockets.sync.client import connect

from searcharena.server.app import create_app
from searcharena.server.settings import Settings


class Served:
    def __init__(self, args=None, **settings):
        settings = Settings.parse({"args": json.dumps(args or {}), **settings})
        self.env, self.corpus = settings.load()
        listener = socket.socket(proto=socket.IPPROTO_TCP)
        listener.bind(("127.0.0.1", 0))
        listener.listen(1024)
        self.url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        app = create_app(self.env, self.corpus, settings)
        self._server = uvicorn.Server(uvicorn.Config(app, log_config=None, timeout_graceful_shutdown=1))
        self._thread = threading.Thread(target=self._server.run, args=([listener],), daemon=True)
        self._thread.start()
        # With no certificates to load, a client is much quicker to make.
        self.http = httpx.Client(base_url=self.url, trust_env=False, timeout=30, verify=False)

    def reset(self, **request):
        return self.http.post("/reset", json=request).raise_for_status().json()

    def step(self, action, episode_id=None):
        return self.http.post("/step", json={"action": action, "episode_id": episode_id})

    @contextmanager
    def socket(self, **options):
        with connect(self.url.replace("http", "ws") + "/ws", proxy=None, max_size=None, **options) as opened:
            yield Socket(opened)

    def close(self, wait=False):
        self.http.close()
        self._server.should_exit = True
        if wait:
            self._thread.join()


class Socket:
    def __init__(self, connection):
        self.connection = connection

    def raw(self, frame):
        self.connection.send(frame)
        return json.loads(self.connection.recv(30))

    def __call__(self, kind, data=None):
        return self.raw(json.dumps({"type": kind, "data": data}))["data"]


def action(kind, **payload):
    return {"action_type": kind, kind: payload}


SEARCH = action("search", query="Facebook acquisition Instagram")


def solve(step, answer="2012"):
    """Play the first task of builtin:starter. `step` takes an action and gives the reply."""
    best = step(SEARCH)["observation"]["action_result"]["results"][0]
    step(action("read", chunk_ids=[best["chunk_id"]]))
    return step(action("answer", answer=answer))


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]
