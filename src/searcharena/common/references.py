"""A user's own function, class or data, where a setting or a flag would take a name.

On the command line it is `module:name`. In Python it is the object itself, which a run folder records by
name alone. Nothing here runs when a run folder is opened, so a stored name never imports code.
"""

import filecmp
import importlib
import inspect
import re
import sys
from functools import reduce
from pathlib import Path
from typing import Any, Self

from pydantic import ValidatorFunctionWrapHandler, WrapValidator

from searcharena.core.errors import UsageError

_REFERENCE = re.compile(r"[\w./\\-]+:[^\W\d][\w.]*")

_folders: set[Path] = set()
"""Where `resolve` has looked for a user's modules."""


class InMemory(str):
    """A name that carries the object that it stands for. As text, and so in JSON, it is only the name."""

    value: Any

    def __new__(cls, name: str, value: Any = None) -> Self:
        self = super().__new__(cls, name)
        self.value = value
        return self

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        """Copies share the object, which may hold connections or a large index."""
        return self


def is_reference(text: str) -> bool:
    return isinstance(text, InMemory) or bool(_REFERENCE.fullmatch(text))


def name_of(value: Any) -> str:
    """`module:name` for a function or a class. Another object goes by the name of its class."""
    named = value if hasattr(value, "__qualname__") else type(value)
    return f"{named.__module__}:{named.__qualname__}"


def resolve(reference: str) -> Any:
    """The object that `module:name` names. The module may lie in the current folder."""
    if isinstance(reference, InMemory):
        return reference.value
    module_name, _, name = reference.rpartition(":")
    folder, file = Path.cwd(), None
    if module_name.endswith(".py"):
        file = folder / module_name
        folder, module_name = file.parent, file.stem
    # Last on the path, so that a file in the folder can't take the place of a library.
    if str(folder) not in sys.path:
        sys.path.append(str(folder))
    _folders.add(folder)
    importlib.invalidate_caches()
    try:
        module = importlib.import_module(module_name)
    except Exception as error:
        problem = f"{type(error).__name__}: {error}"
        raise UsageError(f"Can't import {module_name!r} for {reference!r}. {problem}") from error
    where = getattr(module, "__file__", None) or "built into Python"
    # By content, since a Ray worker imports a copy of the file, and may not have the original.
    if file and file.is_file() and not (Path(where).is_file() and filecmp.cmp(where, file, shallow=False)):
        raise UsageError(f"Another module is called {module_name!r} ({where}). Rename {file}.")
    try:
        return reduce(getattr, name.split("."), module)
    except AttributeError:
        raise UsageError(f"The module {module_name!r} ({where}) has no {name!r}.") from None


def own_modules() -> dict[str, bytes]:
    """The source files that were imported from a user's folder, by their paths in it, for another machine."""
    sources = {}
    for name, module in list(sys.modules.items()):
        stem, file = name.replace(".", "/"), inspect.getattr_static(module, "__file__", None)
        for path in (f"{stem}.py", f"{stem}/__init__.py"):
            if any(str(folder / path) == file for folder in list(_folders)):
                sources[path] = Path(file).read_bytes()
    return sources


def resolve_function(reference: str, argument: str) -> Any:
    if not callable(found := resolve(reference)):
        raise UsageError(f"{argument} must be a function, and {reference} is a {type(found).__name__}.")
    return found


def _text_or_function(value: Any, as_text: ValidatorFunctionWrapHandler) -> Any:
    if isinstance(value, InMemory):
        return value
    if callable(function := getattr(value, "search", value)):
        return InMemory(name_of(value), function)
    return as_text(value)


def _text_or_data(value: Any, as_text: ValidatorFunctionWrapHandler) -> Any:
    if isinstance(value, InMemory):
        return value
    if value is None or isinstance(value, str | bytes | int | float | dict):
        return as_text(value)
    return InMemory("(in memory)", list(value) if hasattr(value, "__iter__") else value)


OrFunction = WrapValidator(_text_or_function)
"""Lets a text setting take a function too, or an object whose `search` method is one."""
OrData = WrapValidator(_text_or_data)
"""Lets a text setting take rows or an open corpus too."""
