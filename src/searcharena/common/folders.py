"""Output folders that one process writes at a time, and that a killed process leaves whole."""

from collections.abc import Iterator
from contextlib import contextmanager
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
        yield


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A scratch file to write, which takes the place of `path` only if the block succeeds."""
    scratch = path.with_name(f".{path.name}.new")
    try:
        yield scratch
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)
