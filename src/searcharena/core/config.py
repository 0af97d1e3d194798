"""Validated settings: unknown names are refused, and every refusal is one readable message."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from searcharena.core.errors import UsageError, unknown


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

    def given(self) -> dict[str, Any]:
        """The arguments that were set, as they are. A dump would keep only the names of objects in memory."""
        return {name: getattr(self, name) for name in self.model_fields_set}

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


def with_synonyms(values: Any, synonyms: Mapping[str, str]) -> Any:
    """Arguments under their main names. `synonyms` maps each other name to its main one."""
    if not isinstance(values, Mapping):
        return values
    merged = dict(values)
    for other, main in synonyms.items():
        if (value := merged.pop(other, None)) is not None:
            if merged.get(main) not in (None, value):
                raise ValueError(f"{other} and {main} are the same argument. Give one of them.")
            merged[main] = value
    return merged


def cache_dir() -> Path:
    """Where indexes and other things that can be rebuilt are kept."""
    home = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    return Path(os.environ.get("SEARCHARENA_CACHE") or home / "searcharena")
