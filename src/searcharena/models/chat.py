"""A model behind any OpenAI-compatible server, and the loop that plays an episode with it."""

import json
import logging
import os
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from searcharena.common.retries import TimedOut, Transient, is_transient, with_retries
from searcharena.core.context import first_turn
from searcharena.core.episode import Episode
from searcharena.core.errors import Fault, PromptRefused, PromptTooLong, ReplyTimedOut, UsageError
from searcharena.core.steps import Message
from searcharena.models import truncation
from searcharena.models.answers import as_mistake, read_answer
from searcharena.models.apis import APIS
from searcharena.models.history import REPAIRS, Repair, neutral, parseable, with_signatures
from searcharena.models.model import Model
from searcharena.models.overflow import is_overflow
from searcharena.models.refusals import Refusal
from searcharena.models.replies import Reply, Unreadable
from searcharena.models.transport import DEFAULT_KEY_VAR, Transport, default_address, is_openai
from searcharena.models.truncation import Counted

DEFAULT_MAX_TOKENS = 32_768
"""So that a model that writes without end is cut off. A server that refuses so many is sent no limit."""
RESAMPLED = "resampled"
"""The key in a step's `usage` of how many of its replies outlasted the time limit, and were sampled again."""
_LIMITS = {"max_tokens", "max_completion_tokens", "max_output_tokens"}
_IS_NEUTRAL = "is_neutral"
"""Marks the options of a neutral request. Its value is None, so it is never sent."""
_NEUTRAL_TOKENS = 16
_FALSE_ALARMS = 3
"""After so many, a server's token counts are taken to say nothing of truncation."""

log = logging.getLogger(__name__)


@dataclass
class Conversation:
    """What the earlier requests of one episode showed."""

    repaired: dict[Repair, int] = field(default_factory=dict)
    """The last turn that needs each repair. Later turns keep their reasoning."""
    first_turn: int = 1
    """The turn of the first assistant message in the prompt. It grows as turns are dropped."""
    first: Counted | None = None
    last: Counted | None = None

    def as_sent(self, messages: Sequence[Message]) -> Sequence[Message]:
        for repair, last_turn in self.repaired.items():
            end = [*_turn_starts(messages), len(messages)][max(last_turn - self.first_turn + 1, 0)]
            messages = [*repair(messages[:end]), *messages[end:]]
        return messages

    def with_repair(self, repair: Repair, messages: Sequence[Message]) -> "Conversation":
        last_turn = self.first_turn + len(_turn_starts(messages)) - 1
        return Conversation({**self.repaired, repair: last_turn}, self.first_turn)


def _turn_starts(messages: Sequence[Message]) -> list[int]:
    return [at for at, message in enumerate(messages) if message["role"] == "assistant"]


class _Wording(NamedTuple):
    """How requests are written for this server. Its first refusals may change that."""

    api: str
    limit: str
    left_out: frozenset[str] = frozenset()
    default_limit: int | None = DEFAULT_MAX_TOKENS


class _Failed(Exception):
    """A failure that the prompt's contents may have caused. `refusal` is None if the server gave none."""

    def __init__(self, fault: Fault, refusal: Refusal | None = None, timeouts: int = 0) -> None:
        self.fault, self.refusal, self.timeouts = fault, refusal, timeouts

    @property
    def may_be_repaired(self) -> bool:
        if self.refusal is None or isinstance(self.fault, PromptRefused):
            return False
        return self.refusal.status == 500 or not is_transient(self.refusal.status)


class ChatModel:
    """Threads may share one. Raises UsageError for a refusal that can never pass, and Fault for the rest."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self._extra_body: dict[str, Any] = json.loads(json.dumps(dict(model.extra_body or {})))
        address = model.base_url or default_address()
        is_official = bool(re.match(r"https://api\.openai\.com(?:/|$)", address))
        key_var = model.key_var
        if is_official or (is_openai(address) and os.environ.get(DEFAULT_KEY_VAR, "").strip()):
            key_var = key_var or DEFAULT_KEY_VAR
        self._server = Transport(address, key_var, model.timeout, self._extra_body)
        self.address = self._server.address
        # OpenAI's newer models refuse the older name, and many other servers ignore the newer one.
        limit = "max_completion_tokens" if is_official else "max_tokens"
        self._wording = _Wording(model.api or "chat", limit)
        self._has_answered, self._false_alarms = False, 0

    @property
    def api(self) -> str:
        """The API in use."""
        return self._wording.api

    def play(self, episode: Episode, seed: int | None = None) -> None:
        conversation, stop = Conversation(), episode.env.dialect.stop_strings
        while not episode.done:
            conversation.first_turn = first_turn(episode.steps)
            try:
                reply = self.complete(episode.messages(), episode.tools, seed, stop, conversation)
            except PromptRefused as refusal:
                episode.overflow(refusal, server_works=True)
            else:
                episode.act(reply.message, truncated=reply.truncated, usage=reply.usage)

    def complete(
        self,
        messages: Sequence[Message],
        tools: Sequence[Any] = (),
        seed: int | None = None,
        stop: Sequence[str] = (),
        conversation: Conversation | None = None,
        response_format: Mapping[str, Any] | None = None,
    ) -> Reply:
        """Raises PromptRefused if the server takes a neutral prompt, but keeps failing on this one.

        `response_format` is left out from the first time that the server refuses it.
        """
        conversation = conversation or Conversation()
        options: dict[str, Any] = {"tools": tools or None, "seed": seed, "stop": list(stop) or None}
        options["response_format"] = response_format
        try:
            reply = self._ask(conversation.as_sent(messages), options, self.model.retries)
        except _Failed as failed:
            reply = self._ask_another_way(messages, options, conversation, failed)
        sent = Counted(conversation.as_sent(messages), reply.usage.get("prompt_tokens", 0))
        if sent.tokens >= truncation.FEWEST_TOKENS:
            self._check_all_was_read(sent, options, conversation)
        return reply

    def _ask_another_way(
        self,
        messages: Sequence[Message],
        options: Mapping[str, Any],
        conversation: Conversation,
        failed: _Failed,
    ) -> Reply:
        """Repair the history or, failing that, find out whose doing the failure is."""
        sent = unrepaired = conversation.as_sent(messages)
        wants_signatures = failed.refusal and "thought_signature" in failed.refusal.body
        for repair in (with_signatures, *REPAIRS) if wants_signatures else REPAIRS:
            trial = conversation.with_repair(repair, messages)
            if failed.may_be_repaired and (mended := trial.as_sent(messages)) != sent:
                sent = mended
                try:
                    reply = self._ask(sent, options, self.model.retries)
                except _Failed as again:
                    failed = again
                else:
                    conversation.repaired = trial.repaired
                    return reply
        return self._blame(unrepaired, sent, options, failed)

    def _blame(
        self,
        original: Sequence[Message],
        messages: Sequence[Message],
        options: Mapping[str, Any],
        failed: _Failed,
    ) -> Reply:
        """A server that takes a neutral request, before and after another try, has failed on the words.

        `messages` are the `original` ones after any repairs.
        """
        if isinstance(failed.fault, PromptRefused) and _turn_starts(messages):
            raise failed.fault  # the server has said why, and it answered this episode before
        self._check_it_works(original, options, failed)
        if isinstance(failed.fault, PromptRefused):
            raise failed.fault
        try:  # the server may have recovered just now, or may fail at random
            reply = self._ask(messages, options, 0 if failed.timeouts else max(self.model.retries, 2))
        except _Failed as again:
            self._check_it_works(original, options, again)
            if isinstance(again.fault, PromptRefused):
                raise again.fault from None
            raise (ReplyTimedOut if again.timeouts else PromptRefused)(str(again.fault)) from None
        return _resampled(reply, failed.timeouts)

    def _check_it_works(
        self, messages: Sequence[Message], options: Mapping[str, Any], failed: _Failed
    ) -> None:
        """Raises a plain Fault, which is never scored, if a neutral request fails too."""
        try:
            self._ask(neutral(messages), {**options, _IS_NEUTRAL: None}, 0)
        except _Failed as too:
            is_lasting = too.refusal and not is_transient(too.refusal.status)
            if is_lasting and not self._has_answered and not isinstance(failed.fault, PromptRefused):
                raise UsageError(f"The server refuses every request. {failed.fault}") from None
            raise Fault(str(failed.fault)) from None

    def _check_all_was_read(
        self, sent: Counted, options: Mapping[str, Any], conversation: Conversation
    ) -> None:
        first, last = conversation.first, conversation.last
        conversation.first, conversation.last = first or sent, sent
        if self._false_alarms >= _FALSE_ALARMS or not truncation.looks_truncated(sent, first, last):
            return
        with suppress(_Failed):
            usage = self._ask(truncation.with_filler(sent.messages), options, self.model.retries).usage
            tokens = usage.get("prompt_tokens", 0)
            if truncation.FEWEST_TOKENS <= tokens < sent.tokens + truncation.FILLER_WORDS / 2:
                raise UsageError(
                    f"{self.address} silently drops part of the prompt: it read only {sent.tokens:,} "
                    f"tokens of a longer one, so the model lost its question. {truncation.REMEDY}"
                )
        self._false_alarms += 1

    def _ask(self, messages: Sequence[Message], options: Mapping[str, Any], retries: int) -> Reply:
        """One prompt, with retries. Raises _Failed, or UsageError."""
        last_refusal: Refusal | None = None
        timeouts = 0

        def request() -> Reply:
            nonlocal last_refusal, timeouts
            last_refusal, is_first = None, not self._has_answered
            try:
                return self._request_as_the_server_likes(messages, options)
            except TimedOut:
                timeouts += 1
                raise
            except Refusal as refusal:
                last_refusal = refusal
                return self._answer_to(refusal, messages, options, is_first)

        try:
            return _resampled(with_retries(request, retries), timeouts)
        except Fault as fault:
            raise _Failed(fault, last_refusal, timeouts) from None

    def _request_as_the_server_likes(self, messages: Sequence[Message], options: Mapping[str, Any]) -> Reply:
        wording, is_first = self._wording, not self._has_answered
        try:
            return self._request(messages, options, wording)
        except Refusal as refusal:
            if is_first and (other := self._other_wording(wording, refusal)):
                self._reword(wording, other)
                return self._request_as_the_server_likes(messages, options)
            if not (other := self._without_extras(wording, options, refusal)):
                raise
        try:
            reply = self._request(messages, options, other)
        except Refusal as refusal:
            if not (other := self._without_extras(other, options, refusal)):
                raise
            reply = self._request(messages, options, other)
        self._reword(wording, other)  # only now, since the prompt and not the wording may have been at fault
        return reply

    def _without_extras(
        self, wording: _Wording, options: Mapping[str, Any], refusal: Refusal
    ) -> _Wording | None:
        """Less a field that the user didn't ask for, and that may be what the server refuses."""
        has_our_limit = (
            not self.model.max_tokens and DEFAULT_MAX_TOKENS in self._limit(wording, options).values()
        )
        if has_our_limit and refusal.may_be_about_the_limit():
            return wording._replace(default_limit=None)
        asks_for_a_format = options.get("response_format") and "response_format" not in wording.left_out
        if asks_for_a_format and refusal.status in (400, 422, 500, 501):
            return wording._replace(left_out=wording.left_out | {"response_format"})
        return None

    def _limit(self, wording: _Wording, options: Mapping[str, Any]) -> dict[str, Any]:
        """The field that limits the reply, unless the extra body has one under another name."""
        if _IS_NEUTRAL in options:
            return {wording.limit: _NEUTRAL_TOKENS}
        if not self.model.max_tokens and self._extra_body.keys() & _LIMITS:
            return {}
        return {wording.limit: self.model.max_tokens or wording.default_limit}

    def _request(self, messages: Sequence[Message], options: Mapping[str, Any], wording: _Wording) -> Reply:
        given = {
            "model": self.model.name,
            "temperature": self.model.temperature,
            **self._limit(wording, options),
        }
        given |= {name: value for name, value in options.items() if name not in wording.left_out}
        given |= self._extra_body
        api, server = APIS[wording.api], self._server
        body = api.request(messages, {name: value for name, value in given.items() if value is not None})
        content = server.post(api.path, {name: body[name] for name in body if name not in wording.left_out})
        try:
            reply = read_answer(content, api, server.secrets)
        except Unreadable as output:
            reply = as_mistake(output, bool(options["tools"]))
        self._has_answered = True
        return reply

    def _other_wording(self, wording: _Wording, refusal: Refusal) -> _Wording | None:
        """What the server asks for in its refusal, where that changes no result."""
        words = refusal.message if refusal.status in (400, 404) else ""
        if wording.api == "chat" and not self.model.api and re.search(r"/responses|Responses API", words):
            return wording._replace(api="responses")
        if wording.limit == "max_tokens" and re.search(r"[Uu]se .max_completion_tokens", words):
            return wording._replace(limit="max_completion_tokens")
        for name, sign in (("stop", "parameter: 'stop'"), ("include", "Encrypted content is not supported")):
            if sign in words and name not in wording.left_out:
                return wording._replace(left_out=wording.left_out | {name})
        return None

    def _reword(self, old: _Wording, new: _Wording) -> None:
        if self._wording is old:  # or else another thread has done it
            self._wording = new
            if new.api != old.api:
                log.info("%s needs the Responses API, so that is used (--api responses).", self.model.name)

    def _answer_to(
        self, refusal: Refusal, messages: Sequence[Message], options: Mapping[str, Any], is_first: bool
    ) -> Reply:
        """The model's mistake as a reply. Any other refusal raises."""
        status = refusal.status
        problem = f"{self.address} answered {status}: {self._server.quoted(refusal.body)}"
        output = refusal.unreadable_output()
        # llama.cpp has the same words for broken arguments in the history as for those in the reply.
        if (status == 500 or output is not None) and _has_broken_calls(messages):
            raise _Failed(Fault(problem), refusal)
        if output is not None:
            self._has_answered = True
            return as_mistake(Unreadable(output), bool(options["tools"]), self._server.secrets)
        if refusal.is_about_the_limit():
            raise UsageError(f"The server refuses so high a limit on the reply. Set a lower -t. {problem}")
        if refusal.is_above_the_rate_limit():
            raise UsageError(
                "One request has more tokens than the account may send in a minute. Raise that limit and "
                f"--resume, or lower -t or the environment's budget. {problem}"
            )
        if refusal.is_out_of_quota():
            raise UsageError(f"The account has no quota left. Add credit, then --resume. {problem}")
        if is_overflow(status, refusal.body):
            raise PromptTooLong(problem)
        if status == 401 or (status == 403 and is_first and not refusal.is_moderation()):
            raise UsageError(f"The key was refused. Check -k. {problem}")
        if is_first and status in (400, 404, 422) and (advice := refusal.advice()):
            raise UsageError(f"{advice} {problem}")
        if is_first and status in (404, 405):
            raise UsageError(f"Check the model (-m) and the address (-b), which often ends in /v1. {problem}")
        if is_transient(status):
            raise Transient(problem, refusal.pause)
        raise _Failed(Fault(problem), refusal)


def _resampled(reply: Reply, timeouts: int) -> Reply:
    if not timeouts:
        return reply
    return replace(reply, usage={**reply.usage, RESAMPLED: reply.usage.get(RESAMPLED, 0) + timeouts})


def _has_broken_calls(messages: Sequence[Message]) -> bool:
    def functions(history: Sequence[Message]) -> list[Any]:
        return [call["function"] for message in history for call in message.get("tool_calls") or ()]

    return functions(parseable(messages)) != functions(messages)
