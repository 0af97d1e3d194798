"""An assistant message as the log keeps it, whatever a model or its server made of it."""

from collections.abc import Mapping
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
