"""Keys come from environment variables, and are kept out of every message."""

import os
import re

from searcharena.errors import UsageError


def read_key(variable: str, argument: str) -> str:
    key = os.environ.get(variable, "").strip()
    # What was given may be the key itself, so only a usual variable name is repeated.
    shown = variable if re.fullmatch(r"[A-Z][A-Z_]*\d?", variable) else f"that {argument} names"
    if not key:
        raise UsageError(f"The environment variable {shown} is not set. {argument} can name another.")
    if not (key.isascii() and key.isprintable()):
        raise UsageError(f"The environment variable {shown} holds characters that no key has.")
    return key


def quoted(text: str, key: str) -> str:
    """A server's words in a short line. Some repeat the key that they refuse."""
    return " ".join((text.replace(key, "***") if key else text).split())[:300]
