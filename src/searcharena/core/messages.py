"""An assistant message as the log keeps it, whatever a model or its server made of it."""

import json
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

from searcharena.core.json_values import storable
from searcharena.core.steps import Message, text_of

MAX_REPLY_CHARS = 2_000_000
"""Of a reply's text and calls together. That is several times what any model can write in one reply."""
MAX_CALLS_PER_REPLY = 10_000
UNREADABLE_CALL = "unreadable_call"
"""The name given to a call that the server could not parse, so that it can be answered as a mistake."""


def well_formed(message: Mapping[str, Any]) -> Message:
    """A copy that is plain JSON, and whose calls each have a function with a name. Mistakes are kept."""
    kept: Message = {"role": "assistant", **storable(message)}
    kept["role"] = "assistant"
    if not isinstance(kept.get("content"), str | list | None):
        kept["content"] = text_of(kept)
    if calls := kept.get("tool_calls"):
        kept["tool_calls"] = list(map(_call, calls if isinstance(calls, list) else [calls]))
    return kept


def is_too_large(message: Mapping[str, Any]) -> bool:
    """Whether a well-formed message is past the limits."""
    calls = message.get("tool_calls") or ()
    functions = (call["function"] for call in calls)
    in_calls = sum(len(function["name"]) + len(str(function.get("arguments"))) for function in functions)
    return len(calls) > MAX_CALLS_PER_REPLY or len(text_of(message)) + in_calls > MAX_REPLY_CHARS


def reasoning_of(message: Mapping[str, Any]) -> str:
    return str(message.get("reasoning_content") or message.get("reasoning") or "")


def written_size(message: Mapping[str, Any], count: Callable[[str], int]) -> int:
    """Of a message's text, reasoning and calls. A plain call has one size, however a host spaces its JSON."""
    total = count(text_of(message)) + count(reasoning_of(message))
    for call in message.get("tool_calls") or ():
        name, arguments = call["function"]["name"], call["function"].get("arguments")
        as_written = count(arguments) if isinstance(arguments, str) else 0
        total += count(name) + max(as_written, count(respelled(arguments)))
    return total


def respelled(arguments: Any) -> str:
    """JSON in one spelling. Repeated keys are kept, or text could be hidden under the first of them.

    It is no shorter than the way chat templates write it, so a plain call costs the same in every host.
    """
    try:
        text = arguments if isinstance(arguments, str) else json.dumps(arguments, default=str)
        return json.dumps(json.loads(text, object_pairs_hook=list), ensure_ascii=False)
    except (ValueError, RecursionError):
        return arguments if isinstance(arguments, str) else ""


def token_counts(usage: Mapping[str, Any]) -> dict[str, int]:
    """The counts that are real ones. A server may report null, text or infinity."""
    counts = {}
    for name, count in usage.items():
        with suppress(TypeError, ValueError, OverflowError):
            if 0 <= int(count) < 10**12:
                counts[name] = int(count)
    return counts


def _call(given: Any) -> dict[str, Any]:
    call: dict[str, Any] = given if isinstance(given, dict) else {}
    function = call["function"] if isinstance(call.get("function"), dict) else {}
    name = function.get("name")
    call["function"] = {**function, "name": name if isinstance(name, str) else ""}
    if "id" in call and not isinstance(call["id"], str):
        call["id"] = "" if call["id"] is None else str(call["id"])
    return call
