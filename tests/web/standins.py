"""A web on loopback, and stand-ins for the resolver and the connect call that keep every test on it."""

import json
import socket
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

import pytest

import searcharena
from searcharena.common import retries
from tests.support import write_jsonl

PUBLIC = "93.184.216.34"
"""What the stand-in resolver answers for *.test. Nothing connects to it."""

ROW = {
    "id": "cowboys",
    "prompt": "How many games did the team from the singer's birthplace win?",
    "answer": ["7", "seven"],
    "subanswers": ["Usher", "Dallas, Texas", "Dallas Cowboys", "7"],
}


class Site(ThreadingHTTPServer):
    """`routes[path]` is a page's HTML, or a function that answers a request."""

    daemon_threads = True
    request_queue_size = 512

    def __init__(self, tls=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.routes, self.requests, self.closing = {}, [], threading.Event()
        self.url = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def handle_error(self, request, client_address):
        """Clients hang up on purpose here."""

    def close(self):
        self.closing.set()
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        address = urlsplit(self.path)
        form = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
        self.query = dict(parse_qsl(address.query + form))
        self.server.requests.append(self)
        route = self.server.routes.get(address.path) or self.server.routes.get("*")
        if callable(route):
            route(self)
        else:
            self.send(route or "Nothing here", 200 if route else 404)

    do_POST = do_GET

    def send(self, body="", status=200, kind="text/html; charset=utf-8", **headers):
        self.send_response(status)
        for name, value in {"Content-Type": kind, **headers}.items():
            if value:
                self.send_header(name.replace("_", "-"), value)
        self.end_headers()
        self.wfile.write(body.encode() if isinstance(body, str) else body)

    def hits(self, *bodies, **more):
        """Answer as SearXNG does."""
        rows = [
            {"title": "A page", "url": f"http://site.test/p{n}", "content": b} for n, b in enumerate(bodies)
        ]
        self.send(json.dumps({"query": self.query["q"], "results": rows, **more}), kind="application/json")

    def log_message(self, *args):
        pass


@dataclass
class Network:
    site: Site
    names: dict = field(default_factory=dict)
    """A host's addresses, or a function that gives them."""
    dialled: list = field(default_factory=list)
    """The addresses that the code asked to connect to. It got the site each time."""


@pytest.fixture
def network(monkeypatch):
    net, real_resolve, real_connect = Network(Site()), socket.getaddrinfo, socket.socket.connect
    net.ours = {net.site.server_port}

    def resolve(host, port, *args, **kwargs):
        known = net.names.get(host, [PUBLIC] if host.endswith(".test") else [host])
        addresses = known() if callable(known) else known
        # The system parses numeric spellings such as 0x7f.1, and with this flag it asks no name server.
        numeric = {"type": socket.SOCK_STREAM, "flags": socket.AI_NUMERICHOST}
        return [answer for address in addresses for answer in real_resolve(address, port, **numeric)]

    def dial(address, timeout=None, **kwargs):
        net.dialled.append(address[0])
        sock = socket.socket()
        sock.settimeout(timeout)
        try:
            sock.connect(("127.0.0.1", address[1] if address[1] in net.ours else net.site.server_port))
        except OSError:
            sock.close()
            raise
        return sock

    def connect(sock, address):
        assert address[0] == "127.0.0.1" and address[1] in net.ours, f"a test tried to reach {address}"
        real_connect(sock, address)

    monkeypatch.setattr(socket, "getaddrinfo", resolve)
    monkeypatch.setattr(socket, "create_connection", dial)
    monkeypatch.setattr(socket.socket, "connect", connect)
    monkeypatch.setattr(retries, "FIRST_PAUSE_SECONDS", 0)
    for name in ("http_proxy", "https_proxy", "all_proxy", "ddgs_proxy", "primp_proxy"):
        monkeypatch.delenv(name, raising=False)
        monkeypatch.delenv(name.upper(), raising=False)
    yield net
    net.site.close()


@pytest.fixture
def site(network):
    return network.site


@pytest.fixture
def web(site, tmp_path):
    """web(**arguments) loads the environment with one task, and with the site as its SearXNG."""
    tasks = write_jsonl(tmp_path / "tasks.jsonl", [ROW])
    defaults = {"tasks": tasks, "searxng_url": site.url, "max_turns": 100}
    return lambda **arguments: searcharena.load("bfcl-v4-web-search", **{**defaults, **arguments})


def begin(env):
    return env.start(env.tasks[0])


def fetch(episode, url, **arguments):
    return episode.call("fetch_url_content", {"url": url, **arguments})


def search(episode, keywords, **arguments):
    return episode.call("duckduckgo_search", {"keywords": keywords, **arguments})
