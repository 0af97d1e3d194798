from collections.abc import Sequence
from dataclasses import dataclass
from itertools import zip_longest

from searcharena.core.errors import UsageError
from searcharena.core.task import Task, difficulties_in
from searcharena.documents.document import Source

NAMES = ("email", "web", "finance", "legal")
VERSION = 2
"""What a name with no version gives. It goes up whenever the same options would give other bytes."""


@dataclass(frozen=True)
class World:
    """A built-in corpus with its tasks. Their facts carry exact spans and `bears_answer`."""

    documents: Source
    tasks: Sequence[Task]
    expert_tasks: Sequence[Task] = ()
    """Played only by those who ask for that difficulty."""

    def tasks_for(self, difficulty: str | Sequence[str] | None) -> Sequence[Task]:
        """The tasks among which that difficulty is found. Experts alternate with each three of the others."""
        wanted = difficulties_in(difficulty or ())
        if "expert" not in wanted:
            return self.tasks
        if not self.expert_tasks:
            raise UsageError("Expert tasks need a world of version 2 or later, with at least 300 documents.")
        if wanted == {"expert"}:
            return self.expert_tasks
        rows = zip_longest(self.tasks[::3], self.tasks[1::3], self.tasks[2::3], self.expert_tasks)
        return [task for row in rows for task in row if task]
