"""HTTP GET within bounds of time, size, redirects and open connections.

Every connection, on every redirect, is opened by `_Network.connect_tcp`. It resolves the host once, checks
the answers and connects to one of them by number. httpcore reads no proxy variables.
"""

import ssl
import threading
import time
import zlib
from collections.abc import Iterable, Mapping
from functools import cache
from typing import Any, NamedTuple

import httpcore
import httpx

import searcharena
from searcharena.web.addresses import is_public, resolve

MAX_BYTES = 5_000_000
MAX_REDIRECTS = 5
MAX_CONNECTIONS = 32
REFUSED = "Refused: that leads to a private or local address."

_HEADERS = {
    "User-Agent": f"Mozilla/5.0 (compatible; searcharena/{searcharena.__version__})",
    "Accept": "text/html,application/xhtml+xml,*/*;q=0.8",
    "Accept-Encoding": "gzip",
}
_REDIRECTS = (301, 302, 303, 307, 308)


class Failed(Exception):
    """A request gave nothing to use. The message is fit for a model to read, and has no address in it."""


class Reply(NamedTuple):
    status: int
    headers: httpx.Headers
    body: bytes
    """Empty unless the status is a success."""


def web_url(text: str, base: httpx.URL | None = None) -> httpx.URL:
    try:
        url = base.join(text) if base else httpx.URL(text)
        if url.scheme in ("http", "https") and url.host and (url.port or 0) in range(65536):
            return url
    except (httpx.InvalidURL, ValueError):
        raise Failed("That is not a valid URL.") from None
    raise Failed("Only whole http:// and https:// URLs can be fetched.")


def status_line(status: int) -> str:
    return f"HTTP {status} {httpx.codes.get_reason_phrase(status)}".strip() + "."


class Client:
    """Threads may share one. `timeout` covers a whole request, with its redirects and its body."""

    def __init__(self, timeout: float, allow_private: bool) -> None:
        self._timeout, self._allow_private = timeout, allow_private
        self._slots = threading.Semaphore(MAX_CONNECTIONS)

    def get(self, url: httpx.URL, credentials: Mapping[str, str] | None = None) -> Reply:
        """`credentials` are headers for the first request only. Raises Failed."""
        with self._slots:
            network = _Network(time.monotonic() + self._timeout, self._allow_private)
            try:
                for _ in range(MAX_REDIRECTS + 1):
                    reply = _exchange(network, url, credentials or {})
                    if reply.status not in _REDIRECTS or "location" not in reply.headers:
                        return reply
                    url, credentials = web_url(reply.headers["location"], url), None
            except httpcore.TimeoutException:
                raise Failed(f"Timed out after {self._timeout:g} s.") from None
            except (httpcore.NetworkError, httpcore.ProtocolError) as error:
                cause = "its certificate is not trusted" if "CERTIFICATE" in str(error) else "no valid answer"
                raise Failed(f"The connection to the server failed: {cause}.") from None
        raise Failed(f"More than {MAX_REDIRECTS} redirects.")


def _exchange(network: "_Network", url: httpx.URL, extra: Mapping[str, str]) -> Reply:
    target = httpcore.URL(scheme=url.raw_scheme, host=url.raw_host, port=url.port, target=url.raw_path)
    sent = httpx.Headers({"Host": url.netloc.decode("ascii"), **_HEADERS, **extra}).raw
    with (
        httpcore.ConnectionPool(_trust() if url.scheme == "https" else None, network_backend=network) as pool,
        pool.stream("GET", target, headers=sent) as response,
    ):
        headers = httpx.Headers(response.headers)
        body = _body(response.iter_stream(), headers) if 200 <= response.status < 300 else b""
        return Reply(response.status, headers, body)


def _body(pieces: Iterable[bytes], headers: httpx.Headers) -> bytes:
    too_large = Failed(f"The page is larger than the limit of {MAX_BYTES // 10**6} MB.")
    body = bytearray()
    for piece in pieces:
        body += piece
        if len(body) > MAX_BYTES:
            raise too_large
    if headers.get("content-encoding", "").lower() not in ("gzip", "x-gzip", "deflate"):
        return bytes(body)
    try:
        unpacked = zlib.decompressobj(zlib.MAX_WBITS | 32).decompress(body, MAX_BYTES + 1)
    except zlib.error:
        raise Failed("The page's compression is broken.") from None
    if len(unpacked) > MAX_BYTES:
        raise too_large
    return unpacked


@cache
def _trust() -> ssl.SSLContext:
    return httpx.create_ssl_context()


class _Network(httpcore.NetworkBackend):
    def __init__(self, deadline: float, allow_private: bool) -> None:
        self._deadline, self._allow_private = deadline, allow_private

    def left(self) -> float:
        if (seconds := self._deadline - time.monotonic()) <= 0:
            raise httpcore.TimeoutException
        return seconds

    def connect_tcp(self, host: str, port: int, *args: Any, **kwargs: Any) -> httpcore.NetworkStream:
        try:
            addresses = resolve(host, port)
        except (OSError, UnicodeError):
            raise Failed("The host was not found.") from None
        if not self._allow_private and not all(map(is_public, addresses)):
            raise Failed(REFUSED)
        for address in addresses[:-1]:
            try:
                return self._connect(address, port, self.left() / len(addresses))
            except (httpcore.ConnectError, httpcore.ConnectTimeout):
                continue
        return self._connect(addresses[-1], port, self.left())

    def _connect(self, address: str, port: int, seconds: float) -> httpcore.NetworkStream:
        return _Stream(httpcore.SyncBackend().connect_tcp(address, port, seconds), self)


class _Stream(httpcore.NetworkStream):
    """Gives each read only the time that is left, so a server can't stay in time by dripping bytes."""

    def __init__(self, inner: httpcore.NetworkStream, network: _Network) -> None:
        self._inner, self._network = inner, network

    def read(self, max_bytes: int, timeout: float | None = None) -> bytes:
        return self._inner.read(max_bytes, self._network.left())

    def write(self, buffer: bytes, timeout: float | None = None) -> None:
        self._inner.write(buffer, self._network.left())

    def start_tls(
        self, ssl_context: ssl.SSLContext, server_hostname: str | None = None, timeout: float | None = None
    ) -> httpcore.NetworkStream:
        self._inner = self._inner.start_tls(ssl_context, server_hostname, self._network.left())
        return self

    def close(self) -> None:
        self._inner.close()

    def get_extra_info(self, info: str) -> Any:
        return self._inner.get_extra_info(info)
