from collections.abc import Sequence
from dataclasses import dataclass

from searcharena.corpus.document import Source
from searcharena.task import Task


@dataclass(frozen=True)
class World:
    """A built-in corpus with its tasks. Their facts carry exact spans and `bears_answer`."""

    documents: Source
    tasks: Sequence[Task]
