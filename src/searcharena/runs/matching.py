"""Pairs what was asked with the tasks of a sheet: by the question, and then by the id."""

from collections import Counter
from collections.abc import Iterable

from searcharena.core.task import Task
from searcharena.tasks.mixes import SOURCE
from searcharena.tasks.names import folded

_PLAIN_MARKS = str.maketrans("‘’“”–—", "''\"\"--")


class TaskIndex:
    """The question comes first, since ids are often row numbers, which an edit of the sheet shifts."""

    def __init__(self, tasks: Iterable[Task]) -> None:
        self._by_id: dict[str, Task] = {}
        self._by_question: dict[str, list[Task]] = {}
        self._by_own_id: dict[str, list[Task]] = {}
        self._uses: Counter[str] = Counter()
        for task in tasks:
            self._by_id[task.id] = task
            self._by_own_id.setdefault(task.id.removeprefix(f"{task.tags.get(SOURCE)}/"), []).append(task)
            self._by_question.setdefault(_key(task.question), []).append(task)

    def with_question(self, question: str, task_id: str = "") -> Task | None:
        """Of several tasks that ask the same, it is the one with the id, or else each in its turn."""
        alike = self._by_question.get(_key(question), [])
        named = [task for task in alike if task.id == task_id]
        if task := min(named or alike, key=lambda task: self._uses[task.id], default=None):
            self._uses[task.id] += 1
        return task

    def with_id(self, task_id: str) -> Task | None:
        """In a mix, the id that a task's own file has will do, if no other source has it too."""
        own = self._by_own_id.get(task_id, [])
        return self._by_id.get(task_id) or (own[0] if len(own) == 1 else None)


def _key(question: str) -> str:
    return folded(question.translate(_PLAIN_MARKS)).rstrip("?. ")
