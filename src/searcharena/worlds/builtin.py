"""Reads names such as `builtin:email?seed=3&tasks=1000`."""

import logging
from urllib.parse import parse_qsl

from searcharena.core.errors import UsageError, unknown
from searcharena.worlds.world import NAMES, VERSION, World

PREFIX = "builtin:"

log = logging.getLogger(__name__)


def is_builtin(source: str | None) -> bool:
    return source is not None and source.lower().startswith(PREFIX)


def parse_builtin(source: str) -> tuple[str, dict[str, str]]:
    """The name and its options."""
    name, _, query = source[len(PREFIX) :].lower().partition("?")
    try:
        return name, dict(parse_qsl(query, keep_blank_values=True, strict_parsing=bool(query)))
    except ValueError:
        raise UsageError(f"Can't read the options of {source!r}. Write them as ?name=1&other=2.") from None


def version_of(source: str) -> int:
    """Of a world that has been opened, so that its options are known to be good."""
    return int(parse_builtin(source)[1].get("version", VERSION))


def pinned(source: str, version: int) -> str:
    """The name with a version, if it is of a world that has versions and it states none."""
    name, options = parse_builtin(source)
    if name not in NAMES or "version" in options:
        return source
    return f"{source.removesuffix('?')}{'&' if options else '?'}version={version}"


def open_world(source: str, split: str) -> World:
    name, options = parse_builtin(source)
    if name == "starter":
        from searcharena.worlds.starter import starter

        if options:
            raise UsageError("builtin:starter takes no options.")
        if split != "train":
            log.warning("builtin:starter has no splits, so the split %r is all of its tasks.", split)
        return starter()
    if name == "graphwalks":
        raise UsageError(f"{source} is for another environment: searcharena eval graphwalks.")

    from searcharena.worlds.build import build

    if name not in NAMES:
        raise UsageError(unknown("world", name, [*NAMES, "starter"]))
    return build(name, options, split)
