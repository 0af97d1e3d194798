"""Reads names such as `builtin:email?seed=3&tasks=1000`."""

from urllib.parse import parse_qsl

from searcharena.errors import UsageError

PREFIX = "builtin:"


def is_builtin(source: str | None) -> bool:
    return source is not None and source.lower().startswith(PREFIX)


def parse_builtin(source: str) -> tuple[str, dict[str, str]]:
    """The name and its options."""
    name, _, query = source[len(PREFIX) :].lower().partition("?")
    try:
        return name, dict(parse_qsl(query, keep_blank_values=True, strict_parsing=bool(query)))
    except ValueError:
        raise UsageError(f"Can't read the options of {source!r}. Write them as ?name=1&other=2.") from None
