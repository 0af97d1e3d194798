"""JSON from models and servers, which may hold anything: NaN, endless digits, or brackets without end."""

import json
import math
from collections.abc import Mapping
from decimal import Decimal
from typing import Any, NoReturn

from searcharena.core.text import encodable

MAX_ARGUMENT_DEPTH = 32
_MAX_STORED_DEPTH = 64
_MAX_DIGITS = 18
"""A longer whole number is kept as text, since most readers of JSON have only 64 bits for one."""


def storable(value: Any, *, nulls: bool = True, levels: int = _MAX_STORED_DEPTH) -> Any:
    """A copy that any JSON library can write and read. What JSON can't hold becomes text."""
    if isinstance(value, str):
        return encodable(value)
    if value is None or (isinstance(value, int) and abs(value) < 10**_MAX_DIGITS):
        return value
    if isinstance(value, int):
        return str(Decimal(value))  # str alone refuses thousands of digits
    if isinstance(value, float):
        return value if math.isfinite(value) else json.dumps(value)
    if not levels:
        return "…"
    if isinstance(value, Mapping):
        return {
            encodable(str(key)): storable(item, nulls=nulls, levels=levels - 1)
            for key, item in value.items()
            if nulls or item is not None
        }
    if isinstance(value, list | tuple):
        return [storable(item, nulls=nulls, levels=levels - 1) for item in value]
    if hasattr(value, "model_dump"):
        return storable(value.model_dump(exclude_none=True), nulls=nulls, levels=levels - 1)
    return encodable(str(value))


def read_json(text: str | bytes) -> Any:
    """What a server sent. Raises ValueError, or RecursionError for too many brackets."""
    return json.loads(text, parse_int=_whole_number)


def read_arguments(raw: Any) -> Any:
    """A tool call's arguments, from JSON text or an object. Raises ValueError with words for the model."""
    too_deep = ValueError(
        f"The arguments are not valid JSON, or are nested more than {MAX_ARGUMENT_DEPTH} deep"
    )
    try:
        for _ in range(2):  # some models encode the arguments twice
            if isinstance(raw, str):
                raw = _ARGUMENTS.decode(raw or "{}")
    except RecursionError:
        raise too_deep from None
    except ValueError:
        raise ValueError("The arguments are not valid JSON, or were cut off") from None
    if not isinstance(raw, dict):
        raise ValueError("The arguments must be a JSON object")
    if _is_deeper(raw, MAX_ARGUMENT_DEPTH):
        raise too_deep
    return storable(raw, nulls=False)


def _whole_number(digits: str) -> int | str:
    return int(digits) if len(digits) <= _MAX_DIGITS else digits


def _refuse(constant: str) -> NoReturn:
    raise ValueError(constant)


_ARGUMENTS = json.JSONDecoder(parse_int=_whole_number, parse_constant=_refuse)


def _is_deeper(value: Any, levels: int) -> bool:
    if not isinstance(value, dict | list | tuple):
        return False
    items = value.values() if isinstance(value, dict) else value
    return not levels or any(_is_deeper(item, levels - 1) for item in items)
