"""A scope is the part of a corpus that `within` names: a document, a folder, or words of a path."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from searcharena.corpus.file_table import FileRows

Scope: TypeAlias = tuple[range, ...]
"""Rows of a store, in order. No two of its ranges touch."""

_MAX_TERMS = 16
_ACCENTS = re.compile("[\u0300-\u036f]")
_WORD = re.compile(r"[^\W\d_]+|\d+")


def as_scope(ranges: Iterable[range]) -> Scope:
    """`ranges` are in order."""
    merged: list[range] = []
    for rows in filter(None, ranges):
        if merged and merged[-1].stop == rows.start:
            rows = range(merged.pop().start, rows.stop)
        merged.append(rows)
    return tuple(merged)


def clipped(scope: Scope, bounds: range) -> Scope:
    return as_scope(range(max(rows.start, bounds.start), min(rows.stop, bounds.stop)) for rows in scope)


def rows_in(scope: Scope) -> NDArray[np.int64]:
    return np.concatenate([np.arange(rows.start, rows.stop) for rows in scope])


def membership(scope: Scope) -> Callable[[NDArray[np.int64] | int], NDArray[np.bool_]]:
    """Tells whether a row, or each of many, lies in the scope."""
    edges = np.array([edge for rows in scope for edge in (rows.start, rows.stop)], np.int64)
    return lambda rows: np.asarray(edges.searchsorted(rows, "right") % 2 == 1)


class FileNames:
    """Finds files as people and models name them."""

    def __init__(self, files: Iterable[FileRows], title_at: Callable[[int], str]) -> None:
        self._files = list(files)
        self._paths = [_path(file.path) for file in self._files]
        self._words = [_words(path) for path in self._paths]
        self._title_at = title_at

    def find(self, name: str) -> list[FileRows]:
        """The first of these that finds any: a path or folder, whole words, parts of words, and titles."""
        path = _path(name)
        terms = [words for term in re.split(r"[\s/]+", path)[:_MAX_TERMS] if (words := _words(term)).strip()]
        found = [file for file in self._files if name == file.path or file.path.startswith(f"{name}/")]
        found = found or self._where(self._paths, lambda own: f"{own}/".startswith(f"{path}/"))
        if found or not terms:
            return found
        parts = [_loosely(term) for term in terms]

        def has_parts(own: str) -> bool:
            return all(part.search(own) for part in parts)

        return (
            self._where(self._paths, lambda own: f"/{path}/" in f"/{own}/")
            or self._where(self._words, lambda own: all(term in own for term in terms))
            or self._where(self._words, has_parts)
            or self._where(map(self._with_title, self._files, self._words), has_parts)
        )

    def _where(self, texts: Iterable[str], holds: Callable[[str], bool]) -> list[FileRows]:
        return [file for file, text in zip(self._files, texts, strict=True) if holds(text)]

    def _with_title(self, file: FileRows, words: str) -> str:
        return words + _words(_path(self._title_at(file.rows.start))) if file.documents == 1 else words


def is_everything(name: str) -> bool:
    """Models write an empty text, "." or "*" for an argument that they don't need."""
    return not _path(name)


def _path(name: str) -> str:
    """Without letter case, accents, quotes, backslashes or a closing wildcard."""
    folded = _ACCENTS.sub("", unicodedata.normalize("NFKD", name)).casefold().strip(" \t\n\"'`[]")
    parts: Sequence[str] = re.split(r"[\\/]", folded)
    return "/".join(part for part in parts if part.strip(".*"))


def _words(text: str) -> str:
    return " ".join(["", *_WORD.findall(text), ""])


def _loosely(words: str) -> re.Pattern[str]:
    """Finds "best buy" in "bestbuy" and the reverse. A number must be whole, so "22" is not in "2022"."""
    pieces = (rf"\b{word}\b" if word.isdigit() else " ?".join(word) for word in words.split())
    return re.compile(" ?".join(pieces))
