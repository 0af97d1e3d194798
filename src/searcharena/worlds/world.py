from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import zip_longest

from searcharena.core.task import Task, difficulties_in
from searcharena.documents.document import Source

NAMES = ("email", "web", "finance", "legal")
VERSION = 3
"""It goes up whenever the same options would give other bytes."""


@dataclass(frozen=True)
class World:
    """A built-in corpus with its tasks. Their facts carry exact spans and `bears_answer`."""

    documents: Source
    tasks: Sequence[Task]
    on_request: Mapping[str, Sequence[Task]] = field(default_factory=dict)
    """The tasks of difficulties that are played only by those who ask for them."""

    def tasks_for(self, difficulty: str | Sequence[str] | None) -> Sequence[Task]:
        """The tasks among which that difficulty is found. Several difficulties take turns."""
        wanted = difficulties_in(difficulty or ())
        rows = [tasks for level, tasks in self.on_request.items() if level in wanted]
        if not rows:
            return self.tasks
        if len(rows) < len(wanted):
            rows = [self.tasks[::3], self.tasks[1::3], self.tasks[2::3], *rows]
        return [task for turn in zip_longest(*rows) for task in turn if task]
