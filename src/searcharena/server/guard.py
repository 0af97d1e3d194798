"""Who may call: holders of the token where there is one, and no other site's pages."""

import base64
import hmac
from ipaddress import IPv4Address, IPv6Address, ip_address
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Receive, Scope, Send

from searcharena.server.wire import Refusal

_LOCAL_NAMES = ("localhost", "host.docker.internal")


class Guard:
    def __init__(self, app: ASGIApp, token: str | None, host: str) -> None:
        """`host` is the address that the server was told to listen on."""
        self._app, self._token, self._host = app, token, host.lower()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        path = scope.get("path", "").removeprefix(scope.get("root_path", ""))
        refusal = None if scope["type"] == "lifespan" or path == "/health" else self._check(scope)
        if refusal is None:
            return await self._app(scope, receive, send)
        if scope["type"] == "websocket":
            return await send({"type": "websocket.close"})
        response = refusal.response()
        if refusal.status == 401:
            # A browser can't be told to send a bearer token, but it will ask for a password.
            page = path == "/" or path.startswith("/web")
            response.headers["WWW-Authenticate"] = 'Basic realm="searcharena"' if page else "Bearer"
        await response(scope, receive, send)

    def _check(self, scope: Scope) -> Refusal | None:
        headers = Headers(scope=scope)
        if _from_another_site(headers):
            return Refusal(403, "FORBIDDEN", "Pages of other sites may not call this server.")
        if not self._token and self._is_under_another_name(scope, headers):
            message = (
                "This server answers only as localhost. Behind a proxy, set SEARCHARENA_TOKEN, or start it "
                "with --host 0.0.0.0."
            )
            return Refusal(403, "FORBIDDEN", message)
        if self._token and not hmac.compare_digest(_offered(headers), self._token.encode()):
            message = 'Send "Authorization: Bearer TOKEN". In a browser, give the token as the password.'
            return Refusal(401, "UNAUTHORIZED", message)
        return None

    def _is_under_another_name(self, scope: Scope, headers: Headers) -> bool:
        """A page can point its own site's name at this machine, and then pass for the server's own page."""
        listens_on, reached_at = _address(self._host), _address((scope.get("server") or [""])[0])
        if (listens_on and not listens_on.is_loopback) or not (reached_at and reached_at.is_loopback):
            return False
        try:
            name = (urlsplit(f"//{headers.get('host', 'localhost')}").hostname or "").removesuffix(".")
        except ValueError:
            return True
        return not (_address(name) or name in (self._host, *_LOCAL_NAMES) or name.endswith(".localhost"))


def _address(text: str) -> IPv4Address | IPv6Address | None:
    try:
        return ip_address(text)
    except ValueError:
        return None


def _from_another_site(headers: Headers) -> bool:
    """Browsers let any page open a socket to localhost, and so it could read a private corpus."""
    if "origin" not in headers or headers.get("sec-fetch-site") == "same-origin":
        return False
    try:
        return urlsplit(headers["origin"]).netloc != headers.get("host")
    except ValueError:
        return True


def _offered(headers: Headers) -> bytes:
    scheme, _, value = headers.get("authorization", "").partition(" ")
    if scheme.lower() == "basic":
        try:
            return base64.b64decode(value).partition(b":")[2]
        except ValueError:
            return b""
    return value.strip().encode("latin-1") if scheme.lower() == "bearer" else b""
