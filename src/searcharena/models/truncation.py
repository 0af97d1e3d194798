"""Notices a server that drops part of a prompt and says nothing, as Ollama does with the oldest messages.

The sign is a count of prompt tokens that is too low. Every word takes a token at least, under any tokenizer.
Only the words that the environment wrote are counted, as a chat template may leave out some of the model's.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

from searcharena.core.steps import Message, text_of

REMEDY = (
    "Give it a larger context and start a new run. For Ollama, restart it with OLLAMA_CONTEXT_LENGTH=32768 "
    "or more; in LM Studio, raise the context length."
)
FILLER_WORDS = 200
FEWEST_TOKENS = 32
"""No context is this small, so a lower count is a placeholder."""
_SMALLEST_CONTEXT = 1024
_SLACK = 0.9
_WORD = re.compile(r"[^\W\d]+|\d+")


class Counted(NamedTuple):
    """A prompt, and the tokens that the server reported for it."""

    messages: Sequence[Message]
    tokens: int


def looks_truncated(now: Counted, first: Counted | None, last: Counted | None) -> bool:
    """`first` and `last` are earlier prompts of the same conversation."""
    if first is None or last is None:
        return _SMALLEST_CONTEXT <= now.tokens < _SLACK * _words(now.messages)
    if now.tokens == first.tokens == last.tokens:
        return False  # the server always gives the same count
    if first.tokens < _SLACK * _words(first.messages):
        return False  # its counts are not of the whole prompt
    before = last if now.messages[: len(last.messages)] == last.messages else first
    return now.tokens < before.tokens + _SLACK * _words(now.messages[len(before.messages) :])


def with_filler(messages: Sequence[Message]) -> list[Message]:
    """A longer question. A server that reads it all must count more tokens, even if it caches prompts."""
    padded = list(messages)
    at = next(number for number, message in enumerate(messages) if message["role"] == "user")
    padded[at] = {**messages[at], "content": "and so on " * (FILLER_WORDS // 3) + text_of(messages[at])}
    return padded


def _words(messages: Sequence[Message]) -> int:
    return sum(len(_WORD.findall(text_of(message))) for message in messages if message["role"] != "assistant")
