"""Short names for chunks, which spare a model the tokens of long random ids.

`c7` is the seventh distinct chunk that the episode showed, so a handle follows from the log and never
changes its meaning. `c7+1` is the next chunk of the same document, and `c7-1` the one before.
"""

import re
from collections.abc import Iterable

from pydantic import Field

from searcharena.core.config import Config
from searcharena.core.steps import Step, seen
from searcharena.corpus.chunking import chunk_id, split_chunk_id

FULL_IDS = "full_ids"
"""The key in a last step's `data` of the cited ids, with handles written out."""

_HANDLE = re.compile(r"(c\d{1,9})([+-]\d{1,9})?")


class HandleConfig(Config):
    short_ids: bool = Field(
        False,
        description="Show chunks under short handles such as `c7`. Their full ids still work. In "
        "`context-1`, the instructions and notes are briefer too.",
    )


class Handles:
    """The names of an episode's chunks. Where `short` is false, each goes by its full id."""

    def __init__(self, steps: Iterable[Step], short: bool) -> None:
        self._short = short
        shown = seen(steps) if short else {}
        self._by_chunk = {name: f"c{number}" for number, name in enumerate(shown, 1)}
        self._by_handle = {handle: name for name, handle in self._by_chunk.items()}

    def label(self, name: str) -> str:
        """The name under which to show a chunk. A new chunk takes the next handle."""
        if not self._short:
            return name
        return self._by_chunk.setdefault(name, f"c{len(self._by_chunk) + 1}")

    def mention(self, name: str) -> str:
        """The name by which to ask for a chunk, which need not have been shown."""
        if name in self._by_chunk:
            return self._by_chunk[name]
        if place := split_chunk_id(name):
            for other, handle in reversed(self._by_chunk.items()):
                near = split_chunk_id(other)
                if near and near[0] == place[0]:
                    return f"{handle}{place[1] - near[1]:+d}"
        return name

    def full_id(self, name: str) -> str:
        """The id that a handle stands for. Any other name is returned as it is."""
        written = _HANDLE.fullmatch(name.strip(" []/").lower())
        if not written or written[1] not in self._by_handle:
            return name
        chunk = self._by_handle[written[1]]
        if not written[2]:
            return chunk
        place = split_chunk_id(chunk)
        return chunk_id(place[0], max(place[1] + int(written[2]), 0)) if place else name

    def full_ids(self, names: Iterable[str]) -> list[str]:
        return [self.full_id(name) for name in names]

    def cited(self, names: Iterable[str]) -> dict[str, list[str]]:
        """The `data` of a step that cites `names`, from which the strict reward reads them."""
        return {FULL_IDS: self.full_ids(names)} if self._short else {}
