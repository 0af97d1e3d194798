"""The arguments that choose a context policy, and making the one that they name."""

from typing import Annotated

from pydantic import Field, field_validator

from searcharena.common.references import OrFunction, is_reference, resolve
from searcharena.contexts.handles import HandleConfig
from searcharena.contexts.keep import Keep
from searcharena.contexts.memory import Memory
from searcharena.contexts.policy import Context
from searcharena.contexts.prune import Prune
from searcharena.contexts.recent import Recent
from searcharena.contexts.summary import Summary
from searcharena.core.errors import UsageError, unknown

POLICIES: dict[str, type[Context]] = {
    "prune": Prune,
    "keep": Keep,
    "recent": Recent,
    "summary": Summary,
    "memory": Memory,
}


class ContextConfig(HandleConfig):
    context: Annotated[str, OrFunction] = Field(
        "prune",
        description="How the context is kept within its budget: `prune`, `keep`, `recent`, `summary`, "
        "`memory`, or your own `Context` as a class or `module:Class`.",
    )
    keep_turns: int = Field(
        3, ge=1, description="The latest turns that `recent` and `memory` keep whole when they make room."
    )

    @field_validator("context")
    @classmethod
    def _known(cls, name: str) -> str:
        if is_reference(name):
            return name
        if name.strip().lower() not in POLICIES:
            raise ValueError(f"{unknown('context policy', name, POLICIES)} Your own is module:Class.")
        return name.strip().lower()


def policy_type(name: str) -> type[Context]:
    kind = resolve(name) if is_reference(name) else POLICIES[name]
    if not (isinstance(kind, type) and issubclass(kind, Context)):
        raise UsageError(f"context must be a subclass of searcharena.Context, and {name} is not.")
    return kind
