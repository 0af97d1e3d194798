"""Keys come from environment variables, and are kept out of every message and file."""

import os
import re

from searcharena.errors import UsageError


def read_key(variable: str, argument: str) -> str:
    """The key in an environment variable. `argument` is the flag or setting that names the variable."""
    key = os.environ.get(variable, "").strip()
    # What was given may be the key itself, so only a usual variable name is repeated.
    shown = variable if re.fullmatch(r"[A-Z][A-Z_]*\d?", variable) else f"that {argument} names"
    if not key:
        raise UsageError(
            f"The environment variable {shown} is not set. {argument} takes the name of the variable that "
            "holds the key; a local server needs none."
        )
    if not (key.isascii() and key.isprintable()):
        raise UsageError(f"The environment variable {shown} holds characters that no key has.")
    return key


def quoted(text: str, key: str) -> str:
    """A server's words in a short line. Some repeat the key that they refuse."""
    return " ".join((text.replace(key, "***") if key else text).split())[:300]


def without_secrets(text: str) -> str:
    """An address without the password or key that it may carry. Other text is unchanged."""
    if not re.match(r"[a-z+]+://", text):
        return text
    text = re.sub(r"(?<=://)[^/]*@", "", text, count=1)
    return re.sub(r"(?i)([?&][^=&]*(?:key|token|secret|password)[^=&]*=)[^&]*", r"\1***", text)
