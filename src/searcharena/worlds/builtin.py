"""Reads names such as `builtin:email?seed=3&tasks=1000`."""

import json
import logging
import shlex
from urllib.parse import parse_qsl

from searcharena.core.errors import UsageError, unknown
from searcharena.worlds.world import NAMES, VERSION, World

PREFIX = "builtin:"
EARLIER_RELEASE = "404f2f0"
"""The last that made versions 1 and 2."""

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


def pinned(source: str, version: int) -> str:
    """The name with a version, if it is of a world that has versions and it states none."""
    name, options = parse_builtin(source)
    if name not in NAMES or "version" in options:
        return source
    return f"{source.removesuffix('?')}{'&' if options else '?'}version={version}"


def how_to_get_an_old_world(source: str, split: str) -> str:
    """For a name with `version=1` or `version=2`: the commands that have the earlier release make it."""
    name, options = parse_builtin(source)
    clone, folder = f"../searcharena-{EARLIER_RELEASE}", f"{name}-{options['version']}"
    release, world = f"uv run --project {clone} searcharena", shlex.quote(source)
    of_tasks, of_corpus = (
        shlex.quote(json.dumps({f"{part}_dataset_split": split})) for part in ("task", "corpus")
    )
    return (
        f"This release makes only version {VERSION} of the worlds. "
        f"To get version {options['version']}, run these in a clone of searcharena:\n\n"
        f"  git worktree add {clone} {EARLIER_RELEASE}\n"
        f"  {release} eval --tasks {world} -a {of_tasks} -n -1 --agent guess --out {folder}\n"
        f"  {release} index {world} -a {of_corpus} --out {folder}/index\n\n"
        f"Then pass --tasks {folder}/tasks.jsonl --corpus {folder}/index. The index is also left in the "
        "cache, where --resume finds it. If you set a chunk size, add it to each -a, and a difficulty to the "
        "first."
    )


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
    if options.get("version") in ("1", "2"):
        raise UsageError(how_to_get_an_old_world(source, split))
    return build(name, options, split)
