"""A model behind any OpenAI-compatible server, and the loop that plays an episode with it."""

import json
import os
import random
import re
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from functools import partial
from typing import Any
from urllib.parse import urlsplit

import openai

from searcharena.config import without_secrets
from searcharena.episode import Episode
from searcharena.errors import Fault, UsageError
from searcharena.steps import Message
from searcharena.tools import clean, cleaned

DEFAULT_KEY_VAR = "OPENAI_API_KEY"
MAX_WAIT_SECONDS = 120
_REQUESTS_PER_CLIENT = 16


@dataclass(frozen=True)
class Reply:
    message: Message
    truncated: bool
    usage: dict[str, int]


class _Failed(Fault):
    """One request's failure. `wait` is None where trying again can't help, and 0 where no time was named."""

    def __init__(self, problem: str, wait: float | None = 0, status: int = 0) -> None:
        super().__init__(problem)
        self.wait, self.status = wait, status


class ChatModel:
    """Threads may share one. Raises UsageError for a wrong key, address or model, and Fault for the rest."""

    def __init__(
        self,
        model: str,
        base_url: str | None = None,
        key_var: str | None = None,
        *,
        max_tokens: int | None = None,
        temperature: float | None = None,
        timeout: float = 300,
        retries: int = 3,
    ) -> None:
        base_url = base_url or os.environ.get("OPENAI_BASE_URL") or None
        if base_url and not re.match(r"https?://[^/\s]+\S*$", base_url):
            raise UsageError("The address (-b) must look like http://localhost:8000/v1.")
        self._key = read_key(key_var, required=base_url is None)
        self._connect = partial(
            openai.OpenAI,
            api_key=self._key or "none",
            base_url=base_url and base_url.rstrip("/").removesuffix("/chat/completions"),
            timeout=openai.Timeout(timeout, connect=min(timeout, 10)),
            max_retries=0,
        )
        self._idle = [self._connect()] * _REQUESTS_PER_CLIENT
        self.model, self.address = model, without_secrets(str(self._idle[0].base_url))
        # OpenAI's newer models refuse the older name, and many other servers ignore the newer one.
        official = urlsplit(self.address).hostname == "api.openai.com"
        limit = "max_completion_tokens" if official else "max_tokens"
        self._sampling = cleaned({limit: max_tokens, "temperature": temperature})
        self._timeout, self._retries = timeout, retries
        self._has_answered = False

    def play(self, episode: Episode, seed: int | None = None) -> None:
        while not episode.done:
            reply = self.complete(episode.messages(), episode.tools, seed)
            episode.act(reply.message, truncated=reply.truncated, usage=reply.usage)

    def complete(
        self, messages: Sequence[Message], tools: Sequence[Any] = (), seed: int | None = None
    ) -> Reply:
        options = {**self._sampling, **({"tools": tools} if tools else {})}
        if seed is not None:
            options["seed"] = seed
        attempt = 0
        while True:
            try:
                return self._request({"messages": messages, **options})
            except _Failed as failure:
                if failure.status in (400, 422, 500) and (mended := parseable(messages)) != list(messages):
                    messages = mended
                    continue
                if failure.wait is None or failure.wait > MAX_WAIT_SECONDS or attempt == self._retries:
                    raise Fault(f"{failure} (tried {attempt + 1}x)") from None
                time.sleep(failure.wait or min(0.5 * 2**attempt, 8) * random.uniform(0.75, 1))
                attempt += 1

    @contextmanager
    def _client(self) -> Iterator[openai.OpenAI]:
        """A client with room for a request. One alone walks all its connections each time, and has 1,000."""
        try:
            client = self._idle.pop()
        except IndexError:
            client = self._connect()
            self._idle += [client] * (_REQUESTS_PER_CLIENT - 1)
        try:
            yield client
        finally:
            self._idle.append(client)

    def _request(self, body: dict[str, Any]) -> Reply:
        deadline = time.monotonic() + self._timeout
        try:
            # extra_body skips the client's slow walk over every message.
            with (
                self._client() as client,
                client.chat.completions.with_streaming_response.create(
                    model=self.model, messages=[], extra_body=body
                ) as response,
            ):
                content = bytearray()
                for piece in response.iter_bytes():
                    content += piece
                    if time.monotonic() > deadline:  # some gateways send white space for ever
                        raise TimeoutError
        except openai.APIStatusError as error:
            if error.status_code == 500 and (text := _unparsed_output(error.body)) is not None:
                self._has_answered = True
                return Reply({"role": "assistant", "content": text}, False, dict.fromkeys(_USAGE, 0))
            raise self._refusal(error) from None
        except Exception as error:  # while the body is read, errors are those of the client's transport
            cause = type(error.__cause__ or error).__name__
            if cause in ("ConnectError", "ConnectTimeout") and not self._has_answered:
                raise UsageError(f"Can't reach {self.address}: {error.__cause__}. Check -b.") from None
            late = f" in {self._timeout:g} s" if "Timeout" in cause else ""
            raise _Failed(f"The model server gave no answer{late} ({cause})") from None
        self._has_answered = True
        return self._read(bytes(content))

    def _read(self, content: bytes) -> Reply:
        try:
            answer = cleaned(json.loads(content))
            choice = answer["choices"][0]
            message = {"role": "assistant", "content": None, **choice["message"]}
            calls = message.pop("tool_calls", None)
            if calls:
                message["tool_calls"] = [{**call, "function": dict(call["function"])} for call in calls]
            usage = {name: int(answer.get("usage", {}).get(name, 0)) for name in _USAGE}
        except (ValueError, LookupError, TypeError, AttributeError):
            text = self._quote(content.decode(errors="replace"))
            raise _Failed(f"The model server's reply has no usable choices: {text}") from None
        if choice.get("finish_reason") in ("error", "abort"):
            raise _Failed("The model server broke off its reply")
        return Reply(message, choice.get("finish_reason") == "length", usage)

    def _refusal(self, error: openai.APIStatusError) -> Exception:
        status = error.status_code
        problem = f"{self.address} answered {status}: {self._quote(error.response.text)}"
        if status == 401 or (status == 403 and not self._has_answered):
            return UsageError(f"The key was refused. Check -k. {problem}")
        if status in (404, 405) and not self._has_answered:
            return UsageError(
                f"Check the model (-m) and the address (-b), which often ends in /v1. {problem}"
            )
        transient = status in (408, 409, 429) or status >= 500
        return _Failed(problem, retry_after(error.response.headers) if transient else None, status)

    def _quote(self, text: str) -> str:
        return " ".join((text.replace(self._key, "***") if self._key else text).split())[:300]


_USAGE = ("prompt_tokens", "completion_tokens")


def _unparsed_output(error: object) -> str | None:
    """llama.cpp fails a request when it can't parse what the model wrote, which is the model's failure."""
    message = error.get("message") if isinstance(error, dict) else None
    found = re.match(r"Failed to parse input at pos \d+:? ?", str(message))
    return clean(found.string[found.end() :]) if found else None


def read_key(key_var: str | None, *, required: bool) -> str:
    """The key in an environment variable. One that was named must be set."""
    key = os.environ.get(key_var or DEFAULT_KEY_VAR, "").strip()
    if not key and (key_var or required):
        # What was given may be the key itself, so only a usual variable name is repeated.
        name = key_var or DEFAULT_KEY_VAR
        shown = name if re.fullmatch(r"[A-Z][A-Z_]*\d?", name) else "that -k names"
        raise UsageError(
            f"The environment variable {shown} is not set. -k takes the name of the variable that holds "
            "the key; a local server needs only -b URL."
        )
    return key


def retry_after(headers: Any) -> float:
    """The seconds that a Retry-After header asks for, or 0."""
    value = headers.get("retry-after", "").strip()
    if re.fullmatch(r"\d+(\.\d+)?", value):
        return float(value)
    try:
        return max(parsedate_to_datetime(value).timestamp() - time.time(), 0.0)
    except ValueError:
        return 0.0


def parseable(messages: Sequence[Message]) -> list[Message]:
    """vLLM and llama.cpp refuse a history with broken arguments, which would turn a mistake into a fault."""

    def mend(call: dict[str, Any]) -> dict[str, Any]:
        raw = call["function"].get("arguments")
        try:
            if isinstance(raw, dict) or isinstance(json.loads(raw), dict):
                return call
        except (ValueError, TypeError):
            pass
        return {**call, "function": {**call["function"], "arguments": json.dumps({"unparsed": raw})}}

    return [
        {**m, "tool_calls": list(map(mend, m["tool_calls"]))} if m.get("tool_calls") else m for m in messages
    ]
