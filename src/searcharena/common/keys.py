"""Keys come from environment variables, and are kept out of every message and file."""

import base64
import hashlib
import html
import os
import re
from collections.abc import Mapping
from typing import Any
from urllib.parse import unquote, unquote_plus

from searcharena.core.errors import UsageError

_LOGIN = re.compile(r"(?<=://)[^/]*@")
_SECRET_PARAMETER = re.compile(
    r"([?&](?:[^=&]*(?:key|token|secret|password|auth|signature|credential)[^=&]*|sig|code)=)([^&]*)",
    re.IGNORECASE,
)
_SECRET_FIELD = re.compile(
    r"(?:api|access|secret|auth|bearer|refresh|private|subscription|azure_ad|hf)[_-]?(?:key|token)$"
    r"|^token$|session[_-]?token$|secret$|password$|authorization$|credentials?$",
    re.IGNORECASE,
)
_SAMPLING_FIELDS = frozenset(
    {
        "reasoning_effort",
        "effort",
        "summary",
        "verbosity",
        "service_tier",
        "tool_choice",
        "truncation",
        "type",
    }
)
_STORED = re.compile(r"\*\*\*|digest:[0-9a-f]{12}")
_SEARCHED_CHARS = 8000
_TELLING_CHARS = 10
"""A stretch of a key that is this long is masked too."""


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
        raise UsageError(
            f"The environment variable {shown} holds a line end or other characters that no key has."
        )
    return key


def quoted(text: str, *keys: str, address: str = "") -> str:
    """A server's words in a short line, less the key and the secrets of the address that it was asked at.

    Servers repeat what they refuse: whole or in part, and escaped as JSON, HTML or a URL.
    """
    words = " ".join(text.split())[:_SEARCHED_CHARS]
    secrets = secrets_of(*keys, address=address)
    for secret in secrets:
        words = words.replace(secret, "***")
    words = _unescaped(words)
    for secret in secrets:
        words = _masked(words, _unescaped(secret))
    return " ".join(words.split())[:300]


def secrets_of(*keys: str, address: str) -> list[str]:
    """Each form in which a key, or a password or key in an address, reaches the server."""
    found = list(keys)
    for value in (match[2] for match in _SECRET_PARAMETER.finditer(address)):
        found += [value, unquote(value), unquote_plus(value)]
    if login := _LOGIN.search(address):
        user, _, password = unquote(login[0].removesuffix("@")).partition(":")
        found += [password or user, base64.b64encode(f"{user}:{password}".encode()).decode()]
    return sorted(filter(None, set(found)), key=len, reverse=True)


def settings_without_secrets(value: Any) -> Any:
    """JSON settings as they may be stored."""
    if isinstance(value, dict):
        inner = {
            name: body_as_stored(item) if name.endswith("extra_body") else settings_without_secrets(item)
            for name, item in value.items()
        }
        return inner | dict.fromkeys(secret_names(value), "***")
    if isinstance(value, list):
        return list(map(settings_without_secrets, value))
    return without_secrets(value) if isinstance(value, str) else value


def body_as_stored(body: Any, field: str = "") -> Any:
    """A request's further fields as they may be stored. Any text may be a key, whatever it is called.

    So numbers, booleans and the known sampling fields are kept, and other text only as a digest, by which a
    run can tell that it has changed. What is named like a key is masked whole, so that it may be renewed.
    """
    if isinstance(body, Mapping):
        inner = {name: body_as_stored(item, name) for name, item in body.items()}
        return inner | dict.fromkeys(secret_names(body), "***")
    if isinstance(body, list | tuple):
        return [body_as_stored(item, field) for item in body]
    if not isinstance(body, str) or _is_known(field, body) or _STORED.fullmatch(body):
        return body
    # A slow digest, since a password may be short.
    return (
        "digest:" + hashlib.pbkdf2_hmac("sha256", body.encode(errors="replace"), b"body", 20_000).hex()[:12]
    )


def unknown_texts_in(body: Any, field: str = "") -> list[str]:
    """The texts that `body_as_stored` doesn't keep, and that are long enough to be keys."""
    if isinstance(body, Mapping):
        return [text for name, item in body.items() for text in unknown_texts_in(item, name)]
    if isinstance(body, list | tuple):
        return [text for item in body for text in unknown_texts_in(item, field)]
    return [body] if isinstance(body, str) and len(body) > 5 and not _is_known(field, body) else []


def _is_known(field: str, text: str) -> bool:
    return field == "stop" or (field in _SAMPLING_FIELDS and bool(re.fullmatch("[a-z_]{1,20}", text)))


def secrets_in(settings: Any) -> list[str]:
    """The values that `settings_without_secrets` hides by their names."""
    if isinstance(settings, list):
        return [secret for item in settings for secret in secrets_in(item)]
    if not isinstance(settings, dict):
        return []
    return [settings[name] for name in secret_names(settings)] + secrets_in(list(settings.values()))


def secret_names(settings: Mapping[str, Any]) -> list[str]:
    return [name for name, item in settings.items() if _SECRET_FIELD.search(name) and isinstance(item, str)]


def without_secrets(text: str) -> str:
    """An address without the password or key that it may carry. Other text is unchanged."""
    if not re.match(r"[a-z+]+://", text):
        return text
    return _SECRET_PARAMETER.sub(r"\1***", _LOGIN.sub("", text, count=1))


def _unescaped(text: str) -> str:
    """A gateway wraps another server's error in its own, so there may be several layers."""
    for _ in range(3):
        text = re.sub(r"\\+(?:u00|x)([0-7][0-9a-fA-F])", lambda escape: chr(int(escape[1], 16)), text)
        text = html.unescape(unquote(re.sub(r"""\\+([/"'\\])""", r"\1", text)))
    return text


def _masked(text: str, secret: str) -> str:
    """Without the secret, or any long stretch of it."""
    width = min(len(secret), _TELLING_CHARS)
    stretches = {secret[at : at + width] for at in range(len(secret) - width + 1)}
    hidden = set[int]()
    for at in range(len(text)):
        if text[at : at + width] in stretches:
            hidden.update(range(at, at + width))
    return "".join(
        character if at not in hidden else "" if at - 1 in hidden else "***"
        for at, character in enumerate(text)
    )


def without_openais_headers(key: str) -> dict[str, Any]:
    """For a client of another server. It would send the headers that OpenAI's variables give by itself."""
    from openai import Omit

    lines = os.environ.get("OPENAI_CUSTOM_HEADERS", "").split("\n")
    names = ["OpenAI-Organization", "OpenAI-Project", *(line.partition(":")[0].strip() for line in lines)]
    own = {"authorization": f"Bearer {key or 'none'}", "content-type": "application/json"}
    return {name: own.get(name.lower(), Omit()) for name in names if name}
