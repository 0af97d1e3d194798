"""Three kinds of trouble, told apart by whose it is: the user's, the model's or the world's."""

import difflib
import importlib
from collections.abc import Iterable, Sequence
from types import ModuleType


class UsageError(ValueError):
    """The user's mistake. Commands print it and exit with status 2."""


class EpisodeEnded(UsageError):
    """A turn was offered to an episode that has ended."""


class Mistake(Exception):
    """The model's mistake. It becomes a tool result that says how to do better, and the episode goes on."""


class Fault(RuntimeError):
    """A failure of the world, such as a server that is down. The episode gets no score."""


class PromptRefused(Fault):
    """A model's server that works refused this prompt, for what it holds. The episode is scored."""


class PromptTooLong(PromptRefused):
    """The server refused a prompt for its length."""


class ReplyFiltered(PromptRefused):
    """The server's content filter broke off the model's reply."""


class ReplyTimedOut(PromptRefused):
    """The model's reply outlasted the time limit at every try."""


class QueryRefused(Fault):
    """A search service that works kept failing on the model's query. The episode ends, and is scored."""


def unknown(kind: str, name: str, known: Iterable[str]) -> str:
    """A message for a name that isn't one of `known`, with the nearest one."""
    names = list(known)
    nearest = difflib.get_close_matches(name[:100].lower(), names, n=1, cutoff=0.5)
    nearest = nearest or [other for other in names if len(name) > 3 and name.lower() in other][-1:]
    hint = f"Did you mean {nearest[0]!r}?" if nearest else f"Choose from: {', '.join(names)}."
    return f"Unknown {kind} {name[:100]!r}. {hint}"


def listing(names: Sequence[str]) -> str:
    """Ids that the model wrote or could write, kept short enough to repeat to it."""
    more = f" and {len(names) - 5} more" if len(names) > 5 else ""
    return ", ".join(repr(name[:120]) for name in names[:5]) + more


def require(module: str, extra: str) -> ModuleType:
    """Import a module that comes with one of the package's extras."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise UsageError(
            f"This needs {error.name}, which comes with the {extra!r} extra. In the searcharena folder, run: "
            f'pip install ".[{extra}]" (or add --extra {extra} to uv run).'
        ) from error
