"""Plainer forms of a history, for a server that refuses what the model wrote in an earlier turn.

Only the request changes. The log keeps what the model wrote, and each form has as many messages as it.
"""

import json
import re
from collections.abc import Callable, Sequence
from typing import Any

from searcharena.core.json_values import read_arguments
from searcharena.core.steps import Message, text_of
from searcharena.models.apis import ITEMS

Repair = Callable[[Sequence[Message]], list[Message]]

_PLAIN_NAME = re.compile(r"[A-Za-z0-9_-]{1,64}")
_LONG_NUMBER = re.compile(r"\d{19}|\d[eE][+-]?\d{3}")
_LONE_SURROGATE = re.compile(r"\\ud[89ab]..(?!\\ud[c-f])|(?<!\\ud[89ab]..)\\ud[c-f]", re.IGNORECASE)


def parseable(messages: Sequence[Message]) -> list[Message]:
    """With valid arguments, names and ids in every call, and plain text for content."""
    mended: list[Message] = []
    ids: list[str] = []
    for number, message in enumerate(messages):
        if message["role"] == "assistant":
            message = _parseable_turn(message, number)
            ids = [call["id"] for call in reversed(message.get("tool_calls") or ())]
        elif message["role"] == "tool" and ids:
            message = {**message, "tool_call_id": ids.pop()}
        mended.append(message)
    return mended


def without_reasoning(messages: Sequence[Message]) -> list[Message]:
    """With only the standard fields. Claude signs its thinking for the history as it was before a prune."""
    plain = [
        _only(message, "role", "content", "tool_calls", "tool_call_id") for message in parseable(messages)
    ]
    for message in plain:
        if calls := message.get("tool_calls"):
            # Gemini requires its signature, which it keeps in extra_content.
            message["tool_calls"] = [
                {
                    **_only(call, "id", "type", "extra_content"),
                    "function": _only(call["function"], "name", "arguments"),
                }
                for call in calls
            ]
    return plain


def with_signatures(messages: Sequence[Message]) -> list[Message]:
    """Gemini wants a signature on each call, and takes this one for a call that it didn't write."""
    unsigned = {"extra_content": {"google": {"thought_signature": "skip_thought_signature_validator"}}}
    return [
        {**message, "tool_calls": [{**unsigned, **call} for call in message["tool_calls"]]}
        if message.get("tool_calls")
        else message
        for message in messages
    ]


def neutral(messages: Sequence[Message]) -> list[Message]:
    """A short prompt of the same kind, with none of the task's or the model's words."""
    prompt = [*(m for m in messages[:1] if m["role"] == "system"), {"role": "user", "content": "Say hello."}]
    if not (turns := [message for message in messages if message["role"] == "assistant"]):
        return prompt
    turn: Message = {"role": "assistant", "content": "Hello."}
    if any("reasoning_content" in message for message in turns):  # DeepSeek needs it back
        turn["reasoning_content"] = "Hello."
    if not any(message.get("tool_calls") for message in turns):
        return [*prompt, turn, {"role": "user", "content": "Say hello."}]
    call = {"id": "call00000", "type": "function", "function": {"name": "greet", "arguments": "{}"}}
    result = {"role": "tool", "tool_call_id": call["id"], "content": "Hello."}
    prompt += [{**turn, "tool_calls": [call]}, result]
    is_signed = any("extra_content" in call for message in turns for call in message.get("tool_calls") or ())
    return with_signatures(prompt) if is_signed else prompt


REPAIRS: tuple[Repair, ...] = (parseable, without_reasoning)
"""From the least change to the most."""


def _only(fields: dict[str, Any], *names: str) -> dict[str, Any]:
    return {name: fields[name] for name in names if name in fields}


def _parseable_turn(message: Message, number: int) -> Message:
    mended, calls = dict(message), message.get("tool_calls")
    if isinstance(message.get("content"), list):
        mended["content"] = text_of(message)
    if calls:
        ids = [call.get("id") or "" for call in calls]
        if len(set(ids)) < len(ids) or not all(map(_PLAIN_NAME.fullmatch, ids)):
            ids = [
                f"{number:05x}{position:04x}" for position in range(len(calls))
            ]  # Mistral takes 9 characters
        mended["tool_calls"] = [
            {**call, "id": call_id, "type": "function", "function": _parseable_function(call["function"])}
            for call, call_id in zip(calls, ids, strict=True)
        ]
    elif not text_of(message).strip():
        mended["content"] = "(no reply)"
    if mended != message:
        mended.pop(ITEMS, None)
    return mended


def _parseable_function(function: dict[str, Any]) -> dict[str, Any]:
    name: str = function["name"]
    raw: Any = function.get("arguments")
    try:
        arguments = read_arguments(raw)
        is_plain = isinstance(raw, str) and raw.lstrip().startswith("{")
        if not is_plain or _LONG_NUMBER.search(raw) or _LONE_SURROGATE.search(raw):
            raw = json.dumps(arguments, ensure_ascii=False)
    except ValueError:
        raw = json.dumps({"unparsed": raw if isinstance(raw, str) else json.dumps(raw)}, ensure_ascii=False)
    plain_name = re.sub(r"[^A-Za-z0-9_-]", "_", name[:64]) or "unnamed"
    return {**function, "name": plain_name, "arguments": raw}
