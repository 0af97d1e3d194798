"""Regex search over chunks and titles, by RE2, with a limit on the work of one call."""

from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

from searcharena.common.query_cache import remembered
from searcharena.core.errors import UsageError
from searcharena.corpus.chunk_file import BATCH_ROWS, ChunkFile, numbers_of, text_array
from searcharena.corpus.grep.cost import work_to_compile
from searcharena.corpus.grep.literals import required
from searcharena.corpus.grep.patterns import Group, parse
from searcharena.corpus.grep.scans import OutOfWork, Scanner, Texts, joined, matching
from searcharena.corpus.grep.signatures import Signatures
from searcharena.corpus.scopes import Scope, membership
from searcharena.documents.document import Hit

MAX_WORK = 1_400_000_000

_FEWEST_AT_ONCE = 1024
_MOST_BYTES_AT_ONCE = 5_000_000
_CHEAPER = "Shorten it, make its counts smaller, or add a rarer word of four letters or more."


class Matches(list[Hit]):
    """The chunks that grep found."""

    next_start: int | None = None
    """The `start` with which the same grep goes on. None if no more match."""
    advice = ""
    """Empty, unless the call reached its limit on work. It then says so, and how to do better."""


class _Found(NamedTuple):
    rows: tuple[int, ...]
    stopped_at: int | None
    """The row at which the work ran out, if it did."""


class Grep:
    def __init__(self, folder: Path, chunks: ChunkFile, hit: Callable[[int, float], Hit]) -> None:
        self._hit, self._rows = hit, chunks.rows
        self._texts, self._titles, self._parts = (
            [batch for _, batch in chunks.column(name)] for name in ("text", "title", "part")
        )
        self._signatures = Signatures(folder, len(self._texts))
        self._cached = remembered(self._find)

    def search(self, pattern: str, k: int, scope: Scope) -> Matches:
        """The first `k` matching chunks of a scope, in corpus order."""
        rows, stopped_at = self._cached((pattern, scope), k + 1)
        matches = Matches(self._hit(row, 1.0) for row in rows[:k])
        matches.next_start = rows[k] if len(rows) > k else stopped_at
        if stopped_at is not None:
            matches.advice = (
                f"The pattern takes too much work, so only the first {stopped_at:,} of {self._rows:,} "
                f"chunks were searched. {_CHEAPER}"
            )
        return matches

    def _find(self, request: tuple[str, Scope], k: int) -> _Found:
        pattern, scope = request
        matching(text_array([""]), pattern)  # refuses a bad pattern
        tree = parse(pattern)
        scanner = Scanner(tree, MAX_WORK - work_to_compile(tree))
        rows = (row for texts in self._candidates(tree, scope) for row in scanner.matching_rows(*texts))
        found: list[int] = []
        try:
            for row in islice(rows, k):
                found.append(row)
        except OutOfWork:
            if not found and scanner.reached == scope[0].start:  # going on would stop here again
                raise UsageError(f"The pattern takes too much work. {_CHEAPER}") from None
            return _Found(tuple(found), scanner.reached)
        return _Found(tuple(found), None)

    def _candidates(self, tree: Group, scope: Scope) -> Iterator[tuple[Texts, Texts]]:
        """The titles and texts of the chunks whose signatures pass, in lots that are worth a call of RE2."""
        passed, is_inside = self._signatures.passing(required(tree)), membership(scope)
        titles: list[Texts] = []
        chunks: list[Texts] = []
        for batch in np.flatnonzero(passed.any(axis=1)).tolist():
            rows = np.arange(len(self._texts[batch])) + batch * BATCH_ROWS
            places = np.flatnonzero(np.unpackbits(passed[batch], count=len(rows), bitorder="little"))
            places = places[is_inside(rows[places])]
            for some in Texts(rows, self._texts[batch]).take(places).slices(_MOST_BYTES_AT_ONCE):
                chunks.append(some)
                titles.append(self._titles_of(batch, Texts(rows, self._titles[batch]), some))
                is_enough = sum(len(texts.rows) for texts in chunks) >= _FEWEST_AT_ONCE
                if is_enough or sum(texts.array.nbytes for texts in chunks) >= _MOST_BYTES_AT_ONCE / 2:
                    yield joined(titles), joined(chunks)
                    titles, chunks = [], []
        if chunks:
            yield joined(titles), joined(chunks)

    def _titles_of(self, batch: int, titles: Texts, chunks: Texts) -> Texts:
        """A title goes with its document's first chunk alone, so that a document is listed for it once."""
        places = chunks.rows % BATCH_ROWS
        has_title = titles.lengths[places] > 0
        return titles.take(places[has_title & (numbers_of(self._parts[batch])[places] == 0)])
