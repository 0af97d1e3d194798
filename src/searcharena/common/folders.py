"""Output folders that one process writes at a time, and that a killed process leaves whole."""

import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from searcharena.core.errors import UsageError


@contextmanager
def claimed(folder: Path, marker: str, contents: str) -> Iterator[None]:
    """The sole right to write in `folder`, which must be new, empty, or ours by having the file `marker`.

    `contents` names what it holds in messages, such as "run".
    """
    try:
        folder.mkdir(parents=True, exist_ok=True)
        if not (folder / marker).exists() and any(path.name[0] != "." for path in folder.iterdir()):
            raise UsageError(f"{folder} is not empty, and holds no {contents}. Choose another --out.")
        lock = FileLock(folder / ".lock").acquire(blocking=False)
    except Timeout:
        raise UsageError(f"Another process is writing the {contents} in {folder}.") from None
    except OSError as error:
        raise UsageError(f"Can't write the {contents} in {folder}: {error}") from None
    with lock:
        for left_by_a_kill in folder.glob(".*.json*.new"):
            left_by_a_kill.unlink()
        yield


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A scratch file to write, which takes the place of `path` only if the block succeeds."""
    scratch = path.with_name(f".{path.name[:100]}.{uuid.uuid4().hex[:8]}.new")  # others may write `path` too
    try:
        yield scratch
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def refuse_to_replace(path: Path, is_ours: Callable[[Path], bool], command: str) -> None:
    """Raises UsageError if `path` holds anything but what `command` wrote. `is_ours` may raise too."""
    if not path.exists() or not path.stat().st_size:
        return
    with suppress(ValueError, LookupError, TypeError, RecursionError):
        if is_ours(path):
            return
    raise UsageError(
        f"{path} is there already, and doesn't look like a file that `{command}` wrote. Choose another "
        "--out, or pass --force to replace it."
    )
