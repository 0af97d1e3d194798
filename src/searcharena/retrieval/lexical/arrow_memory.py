"""Arrow's own allocator keeps what it frees from the rest of a build, so a build has it use the system's."""

from collections.abc import Iterator
from contextlib import contextmanager

import pyarrow as pa


@contextmanager
def system_memory() -> Iterator[None]:
    pool = pa.default_memory_pool()
    pa.set_memory_pool(pa.system_memory_pool())
    try:
        yield
    finally:
        pa.set_memory_pool(pool)


def release_memory() -> None:
    """Gives back what is free. It is slow to get again, so this is for the end of a stage."""
    with system_memory():
        pa.default_memory_pool().release_unused()  # it acts on the default pool, whichever is asked
