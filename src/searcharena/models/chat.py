"""A model behind any OpenAI-compatible server, and the loop that plays an episode with it."""

import json
import os
import re
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any
from urllib.parse import urlsplit

import openai

from searcharena.episode import Episode
from searcharena.errors import Fault, PromptTooLong, UsageError
from searcharena.keys import quoted, read_key, without_secrets
from searcharena.models.overflow import is_overflow
from searcharena.retries import Transient, is_transient, retry_after, with_retries
from searcharena.steps import Message
from searcharena.text import encodable, tidy_json

DEFAULT_KEY_VAR = "OPENAI_API_KEY"
_REQUESTS_PER_CLIENT = 16


@dataclass(frozen=True)
class Reply:
    message: Message
    truncated: bool
    usage: dict[str, int]


class _MaybeTheHistory(Exception):
    """A refusal that broken arguments in an earlier turn may have caused."""

    def __init__(self, refusal: Exception) -> None:
        self.refusal = refusal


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
        needs_key = key_var or base_url is None or os.environ.get(DEFAULT_KEY_VAR, "").strip()
        self._key = read_key(key_var or DEFAULT_KEY_VAR, "-k") if needs_key else ""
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
        self._sampling = tidy_json({limit: max_tokens, "temperature": temperature})
        self._timeout, self._retries = timeout, retries
        self._has_answered = False

    def play(self, episode: Episode, seed: int | None = None) -> None:
        while not episode.done:
            try:
                reply = self.complete(
                    episode.messages(), episode.tools, seed, episode.env.dialect.stop_strings
                )
            except PromptTooLong as refusal:
                episode.overflow(refusal)
            else:
                episode.act(reply.message, truncated=reply.truncated, usage=reply.usage)

    def complete(
        self,
        messages: Sequence[Message],
        tools: Sequence[Any] = (),
        seed: int | None = None,
        stop: Sequence[str] = (),
    ) -> Reply:
        given = {"tools": tools or None, "seed": seed, "stop": list(stop) or None}
        options = {**self._sampling, **{name: value for name, value in given.items() if value is not None}}

        def request() -> Reply:
            nonlocal messages
            try:
                return self._request({"messages": messages, **options})
            except _MaybeTheHistory as refused:
                if (mended := parseable(messages)) == list(messages):
                    raise refused.refusal from None
            messages = mended
            return request()

        return with_retries(request, self._retries)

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
            refusal = self._refusal(error)
            raise (_MaybeTheHistory(refusal) if error.status_code in (400, 422, 500) else refusal) from None
        except Exception as error:  # while the body is read, errors are those of the client's transport
            cause = type(error.__cause__ or error).__name__
            if cause in ("ConnectError", "ConnectTimeout") and not self._has_answered:
                raise UsageError(f"Can't reach {self.address}: {error.__cause__}. Check -b.") from None
            late = f" in {self._timeout:g} s" if "Timeout" in cause else ""
            raise Transient(f"The model server gave no answer{late} ({cause})") from None
        self._has_answered = True
        return self._read(bytes(content))

    def _read(self, content: bytes) -> Reply:
        try:
            answer = tidy_json(json.loads(content))
            choice = answer["choices"][0]
            message = {"role": "assistant", "content": None, **choice["message"]}
            calls = message.pop("tool_calls", None)
            if calls:
                message["tool_calls"] = [{**call, "function": dict(call["function"])} for call in calls]
            usage = {name: int(answer.get("usage", {}).get(name, 0)) for name in _USAGE}
        except (ValueError, LookupError, TypeError, AttributeError):
            text = quoted(content.decode(errors="replace"), self._key)
            raise Transient(f"The model server's reply has no usable choices: {text}") from None
        if choice.get("finish_reason") in ("error", "abort"):
            raise Transient("The model server broke off its reply")
        return Reply(message, choice.get("finish_reason") == "length", usage)

    def _refusal(self, error: openai.APIStatusError) -> Exception:
        status = error.status_code
        problem = f"{self.address} answered {status}: {quoted(error.response.text, self._key)}"
        if is_overflow(status, error.response.text):
            return PromptTooLong(problem)
        if status == 401 or (status == 403 and not self._has_answered):
            return UsageError(f"The key was refused. Check -k. {problem}")
        if status in (404, 405) and not self._has_answered:
            return UsageError(
                f"Check the model (-m) and the address (-b), which often ends in /v1. {problem}"
            )
        return (
            Transient(problem, retry_after(error.response.headers))
            if is_transient(status)
            else Fault(problem)
        )


_USAGE = ("prompt_tokens", "completion_tokens")


def _unparsed_output(error: object) -> str | None:
    """llama.cpp fails a request when it can't parse what the model wrote, which is the model's failure."""
    message = error.get("message") if isinstance(error, dict) else None
    found = re.match(r"Failed to parse input at pos \d+:? ?", str(message))
    return encodable(found.string[found.end() :]) if found else None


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
