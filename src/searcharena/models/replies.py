"""A server's answer as a reply, and whose doing it is when a reply ends early."""

import re
from dataclasses import dataclass
from typing import Any

from searcharena.common.retries import Transient
from searcharena.core.errors import ReplyFiltered
from searcharena.core.messages import token_counts
from searcharena.core.steps import Message

# Servers have many words for breaking off, so it is the good endings that are listed.
_WHOLE = re.compile(
    r"|stop|stop_sequence|stop_token|eos|eos_token|end|end_turn|endoftext|completed?|finished|normal"
    r"|tool_calls?|tool_use|function_call"
)
_CUT_OFF = re.compile(r".*(?:length|max_(?:\w+_)?tokens|token_limit|context_window_exceeded|repetition)")
_MALFORMED = re.compile(r"(?:malformed|unexpected|invalid|too_many)_(?:function|tool)_call")
_FILTERED = re.compile(
    r"content_filter|refusal|safety|sensitive|recitation|prohibited|blocklist|spii|guardrail"
)


@dataclass(frozen=True)
class Reply:
    message: Message
    truncated: bool
    usage: dict[str, int]


class Unreadable(Exception):
    """The server could not parse what the model wrote, of which it gave `text`."""

    def __init__(self, text: str, usage: dict[str, int] | None = None) -> None:
        self.text, self.usage = text, usage or {}


def was_cut_off(reason: Any, usage: dict[str, int], native_reason: Any = None) -> bool:
    """Whether a token limit ended the reply. Raises unless the reply is whole or so ended.

    Gateways give the reason of the server behind them as `native_reason`.
    """
    words = str(reason or "").lower()[:100]
    if _MALFORMED.search(f"{words} {native_reason}".lower()):
        raise Unreadable("", usage)
    if _FILTERED.search(words):
        raise ReplyFiltered(f"The model server's filter broke off its reply ({words})")
    if _CUT_OFF.fullmatch(words):
        return True
    if not _WHOLE.fullmatch(words):
        raise Transient(f"The model server broke off its reply ({words})")
    return False


def usage_of(answer: dict[str, Any], prompt: str, completion: str) -> dict[str, int]:
    """The token counts, which the server gives under the names `prompt` and `completion`."""
    given = answer["usage"] if isinstance(answer.get("usage"), dict) else {}
    counts = token_counts({"prompt_tokens": given.get(prompt), "completion_tokens": given.get(completion)})
    counts = {"prompt_tokens": 0, "completion_tokens": 0, **counts}
    # Gemini and xAI charge for thinking, and count it in the total alone.
    total = token_counts({"total": given.get("total_tokens")}).get("total", 0)
    if counts["prompt_tokens"]:
        counts["completion_tokens"] = max(counts["completion_tokens"], total - counts["prompt_tokens"])
    return counts
