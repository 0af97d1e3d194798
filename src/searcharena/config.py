"""Validated settings: unknown names are refused, and every refusal is one readable message."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from searcharena.errors import UsageError, unknown


class Config(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _known_names(cls, values: Any) -> Any:
        if not isinstance(values, Mapping):
            return values
        for name in values:
            if name not in cls.model_fields:
                raise ValueError(unknown("argument", str(name), cls.model_fields))
        return {name: os.fspath(v) if isinstance(v, os.PathLike) else v for name, v in values.items()}

    @classmethod
    def parse(cls, values: Mapping[str, Any]) -> Self:
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            raise UsageError(explain(error)) from None


def explain(error: ValidationError) -> str:
    """Pydantic's findings in a line, without its links and without the input."""
    return "; ".join(
        ": ".join(filter(None, [".".join(map(str, e["loc"])), e["msg"].removeprefix("Value error, ")]))
        for e in error.errors()[:3]
    )


def cache_dir() -> Path:
    """Where indexes and other things that can be rebuilt are kept."""
    home = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    return Path(os.environ.get("SEARCHARENA_CACHE") or home / "searcharena")


def without_secrets(text: str) -> str:
    """An address without the password or key that it may carry. Other text is unchanged."""
    if not re.match(r"[a-z+]+://", text):
        return text
    text = re.sub(r"(?<=://)[^/]*@", "", text, count=1)
    return re.sub(r"(?i)([?&][^=&]*(?:key|token|secret|password)[^=&]*=)[^&]*", r"\1***", text)
