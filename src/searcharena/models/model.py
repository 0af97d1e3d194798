"""A model and all its options, as plain data. Whatever calls a model takes one of these."""

import json
import math
from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, fields
from typing import Any

from searcharena.common.keys import body_as_stored
from searcharena.core.errors import UsageError, unknown
from searcharena.models.apis import APIS

_OUR_FIELDS = ("model", "messages", "input", "tools", "stream", "previous_response_id", "background")


@dataclass(frozen=True)
class Model:
    """A model behind an OpenAI-compatible server."""

    name: str
    base_url: str | None = None
    """The default is OPENAI_BASE_URL, or else OpenAI."""
    key_var: str | None = None
    """The environment variable that holds the key. Only the default server gets OPENAI_API_KEY unasked."""
    _: KW_ONLY
    max_tokens: int | None = None
    """The limit on each reply. The default is 32,768, where the server takes so many."""
    temperature: float | None = None
    timeout: float = 300
    """Seconds to wait for one reply."""
    retries: int = 3
    api: str | None = None
    """Either `chat` or `responses`. The default is chat, unless the server asks for responses."""
    extra_body: Mapping[str, Any] | None = None
    """Further fields for each request."""

    def __post_init__(self) -> None:
        if not (isinstance(self.name, str) and self.name.strip()):
            raise UsageError("A model needs a name.")
        if self.api not in (None, *APIS):
            raise UsageError(unknown("API", str(self.api), APIS))
        if self.temperature is not None and not math.isfinite(self.temperature):
            raise UsageError("The temperature (-T) must be a finite number.")
        _check_body(self.extra_body or {})

    def request_settings(self) -> dict[str, Any]:
        """The API and the extra body as they may be stored, each None unless it was given."""
        return {"api": self.api, "extra_body": body_as_stored(self.extra_body or {}) or None}

    def describe(self) -> dict[str, Any]:
        """What decides the results. The address is left out, so that a run can resume on a new server."""
        sampling = {"model": self.name, "max_tokens": self.max_tokens, "temperature": self.temperature}
        return sampling | {name: value for name, value in self.request_settings().items() if value}


MODEL_OPTIONS = tuple(option.name for option in fields(Model) if option.name != "name")


def _check_body(extra_body: Mapping[str, Any]) -> None:
    try:
        body = json.loads(json.dumps(dict(extra_body), allow_nan=False))
    except (ValueError, TypeError, RecursionError):
        raise UsageError("--extra-body must be a JSON object, without NaN or Infinity.") from None
    if ours := [name for name in _OUR_FIELDS if body.get(name, False) is not False]:
        raise UsageError(f"--extra-body can't set {', '.join(ours)}, which searcharena sets itself.")
    if not isinstance(body.get("reasoning", {}), dict):
        raise UsageError('In --extra-body, reasoning is an object, such as {"effort": "low"}.')
