"""Text from models and files, made safe to store and free of a model's thinking."""

import re
from typing import Any

_SURROGATE = re.compile("[\ud800-\udfff]")
_THINKING = re.compile(r"<think>.*?(?:</think>|\Z)", re.DOTALL | re.IGNORECASE)
_END_OF_THINKING = re.compile("</think>", re.IGNORECASE)


def encodable(text: str) -> str:
    """Text that can be encoded: JSON lets lone surrogates in, and UTF-8 can't hold them."""
    try:
        if not text.isascii():
            text.encode()
    except UnicodeEncodeError:
        return _SURROGATE.sub("\ufffd", text)
    return text


def tidy_json(value: Any) -> Any:
    """JSON with encodable text throughout, and without its null fields."""
    if isinstance(value, dict):
        return {encodable(str(key)): tidy_json(item) for key, item in value.items() if item is not None}
    if isinstance(value, list | tuple):
        return [tidy_json(item) for item in value]
    return encodable(value) if isinstance(value, str) else value


def without_thinking(text: str) -> str:
    """A reply less its think blocks. Some chat templates put the opening tag in the prompt."""
    return _END_OF_THINKING.split(_THINKING.sub("", text))[-1]
