"""Regex search over chunks. RE2 takes linear time, so no pattern can hang an episode."""

from collections.abc import Iterator

import pyarrow as pa
import pyarrow.compute as pc

from searcharena.corpus.store import Store
from searcharena.errors import UsageError


def matching_rows(store: Store, pattern: str) -> Iterator[int]:
    """Rows in corpus order."""
    for first, texts in store.column("text"):
        try:
            matches = pc.match_substring_regex(texts, pattern)
        except pa.ArrowInvalid as error:
            raise UsageError(
                f"{str(error)[:200]}. Patterns are RE2: there is no look-around or back-reference, "
                "and a literal bracket needs a backslash."
            ) from None
        yield from (first + at for at in pc.indices_nonzero(matches).to_pylist())
