"""One request to a model server: its address, its key, and limits on the time and size of the answer."""

import os
import re
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from typing import Any
from urllib.parse import parse_qsl, urlsplit

import openai

from searcharena.common.keys import (
    quoted,
    read_key,
    secrets_in,
    secrets_of,
    unknown_texts_in,
    without_openais_headers,
    without_secrets,
)
from searcharena.common.retries import TimedOut, Transient, retry_after
from searcharena.core.errors import UsageError
from searcharena.models.answers import MAX_ANSWER_BYTES
from searcharena.models.refusals import Refusal

DEFAULT_KEY_VAR = "OPENAI_API_KEY"
MAX_TIMEOUT_SECONDS = 7 * 24 * 3600
_REQUESTS_PER_CLIENT = 16


def default_address() -> str:
    return os.environ.get("OPENAI_BASE_URL") or "https://api.openai.com/v1"


def origin_of(address: str | None) -> tuple[str, str, int | None]:
    """The scheme, host and port of a server. Raises UsageError for an address that can't be one."""
    address = address or default_address()
    problem = "The server's address must look like http://localhost:8000/v1"
    if not re.fullmatch(r"https?://[^/\s?#]+\S*", address) or not address.isprintable():
        raise UsageError(f"{problem}. Check -b.")
    try:
        parts = urlsplit(address)
        if parts.port == 0 or not parts.hostname:
            raise ValueError
    except ValueError:
        raise UsageError(f"{problem}, with a host and a port from 1 to 65535. Check -b.") from None
    return parts.scheme, parts.hostname, parts.port


def is_openai(address: str | None) -> bool:
    """Whether OPENAI_API_KEY belongs to this server."""
    try:
        return origin_of(address) in (("https", "api.openai.com", None), origin_of(None))
    except UsageError:
        return False


class Transport:
    """Threads may share one. `key_var` is None for a server that gets no key."""

    def __init__(
        self, address: str, key_var: str | None, timeout: float, extra_body: Mapping[str, Any]
    ) -> None:
        if not 0 < timeout <= MAX_TIMEOUT_SECONDS:
            raise UsageError(f"--timeout must be a number of seconds, up to {MAX_TIMEOUT_SECONDS:,}.")
        host = origin_of(address)[1]
        key = read_key(key_var, "-k") if key_var else ""
        base, _, query = address.partition("?")
        base = re.sub(r"/(?:chat/completions|responses)$", "", base.rstrip("/"))
        parameters = dict(parse_qsl(query))
        is_azure = "api-version" in parameters or host.endswith(".azure.com")
        headers = {} if is_openai(address) else without_openais_headers(key)
        self._connect = partial(
            openai.OpenAI,
            api_key=key or "none",
            base_url=base,
            default_query=parameters,
            default_headers=headers | ({"api-key": key} if is_azure and key else {}),
            timeout=openai.Timeout(timeout, connect=min(timeout, 10)),
            max_retries=0,
        )
        try:
            self._idle = [self._connect()] * _REQUESTS_PER_CLIENT
        except Exception as error:  # the client's URL parser has errors of its own
            raise UsageError(
                f"Can't use the address {without_secrets(base)} ({type(error).__name__}). Check -b."
            ) from None
        self.address, self._timeout = without_secrets(base) + "/", timeout
        self.secrets = secrets_of(key, *secrets_in(extra_body), address=address)
        self._perhaps_secret = unknown_texts_in(extra_body)
        self._was_reached = False

    def quoted(self, text: str) -> str:
        return quoted(text, *self.secrets, *self._perhaps_secret)

    def post(self, path: str, body: dict[str, Any]) -> bytes:
        """The answer, read no further than just past MAX_ANSWER_BYTES. Raises Refusal or Transient."""
        deadline = time.monotonic() + self._timeout
        try:
            with self._client() as client:
                api = client.responses if path == "/responses" else client.chat.completions
                required: Any = {"input" if path == "/responses" else "messages": []}
                # extra_body skips the client's slow walk over every message.
                with api.with_streaming_response.create(model="", **required, extra_body=body) as response:
                    self._was_reached = True
                    content = bytearray()
                    for piece in response.iter_bytes():
                        content += piece if content else piece.lstrip()
                        if len(content) > MAX_ANSWER_BYTES:
                            break
                        if time.monotonic() > deadline:  # some gateways send white space for ever
                            raise TimeoutError
        except openai.APIStatusError as error:
            self._was_reached = True
            pause = retry_after(error.response.headers)
            raise Refusal(error.status_code, error.response.text, pause) from None
        except Exception as error:  # while the body is read, errors are those of the client's transport
            raise self._no_answer(error.__cause__ or error) from None
        return bytes(content)

    def _no_answer(self, error: BaseException) -> Exception:
        cause = type(error).__name__
        if "Too many open files" in str(error):
            return UsageError("This process has run out of file handles. Lower -c, or raise ulimit -n.")
        if cause in ("ConnectError", "ConnectTimeout") and not self._was_reached:
            return UsageError(f"Can't reach {self.address}: {self.quoted(str(error))}. Check -b.")
        if "Timeout" in cause and cause != "ConnectTimeout":
            advice = "Raise --timeout or, if the model writes without end, lower -t"
            return TimedOut(f"The model server gave no answer in {self._timeout:g} s ({cause}). {advice}")
        return Transient(f"The model server gave no answer ({cause})")

    @contextmanager
    def _client(self) -> Iterator[openai.OpenAI]:
        """One of several clients. Each request walks all its client's connections, so none may have many."""
        try:
            client = self._idle.pop()
        except IndexError:
            client = self._connect()
            self._idle += [client] * (_REQUESTS_PER_CLIENT - 1)
        try:
            yield client
        finally:
            self._idle.append(client)
