"""Puts a finished folder in the place of another, so that a kill at any moment leaves one of them whole."""

import ctypes
import os
import shutil
from pathlib import Path

_FROM_WORKING_FOLDER, _EXCHANGE = -100, 2  # AT_FDCWD; Linux's RENAME_EXCHANGE and macOS's RENAME_SWAP


def replace_folder(new: Path, place: Path) -> None:
    """Afterwards `new` is gone, or holds the old contents."""
    if not (place.exists() and any(place.iterdir())):
        new.replace(place)
    elif not _exchange(new, place):
        place.replace(_aside(place))
        try:
            new.replace(place)
        finally:
            recover(place)


def recover(place: Path) -> None:
    """Finishes or undoes a replacement in two steps, which is all that some file systems can do."""
    if _aside(place).exists() and not place.exists():
        _aside(place).replace(place)
    shutil.rmtree(_aside(place), ignore_errors=True)


def _aside(place: Path) -> Path:
    return place.with_name(f".{place.name}.old")


def _exchange(one: Path, other: Path) -> bool:
    """Swaps two folders in one step, which the standard library has no call for."""
    if os.name != "posix":
        return False
    libc, first, second = ctypes.CDLL(None), os.fsencode(one), os.fsencode(other)
    if hasattr(libc, "renameat2"):
        return not libc.renameat2(_FROM_WORKING_FOLDER, first, _FROM_WORKING_FOLDER, second, _EXCHANGE)
    return hasattr(libc, "renamex_np") and not libc.renamex_np(first, second, _EXCHANGE)
