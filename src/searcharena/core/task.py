"""A task is a question, its accepted answers, and the facts needed to answer it.

Each fact lists the alternative places that establish it. Places name documents and character
spans, never chunks, so labels survive a change of chunk size.
"""

import hashlib
import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any, overload

from searcharena.core.errors import UsageError, unknown

Span = tuple[int, int]

DIFFICULTIES = ("easy", "medium", "hard", "expert")
NO_ANSWER = "unknown"
"""The answer to a question that the corpus does not answer."""


@dataclass(frozen=True, slots=True)
class Place:
    """Spans of a document's text that together establish a fact. With none, any part of it does."""

    doc_id: str
    spans: tuple[Span, ...] = ()


@dataclass(frozen=True, slots=True)
class Fact:
    places: tuple[Place, ...]
    bears_answer: bool = False
    lead: str = ""
    """A query for this fact, in words from the question and the facts before it. For the oracle."""


@dataclass(frozen=True, slots=True)
class Task:
    id: str
    question: str
    answers: tuple[str, ...] = ()
    facts: tuple[Fact, ...] = ()
    difficulty: str = ""
    tags: Mapping[str, str] = field(default_factory=dict, hash=False)
    """What results are broken down by, besides difficulty."""
    labels: Mapping[str, Any] = field(default_factory=dict, hash=False)
    """Further JSON labels that one environment or source has, such as sub-answers."""
    neutral: tuple[Place, ...] = ()
    """Places that a careful reader might cite, though no fact needs them. They earn and cost nothing."""

    @property
    def headline(self) -> str:
        """The question in one short line. Long ones put what is asked last."""
        line = " ".join(self.question[-2000:].split())
        return line if len(line) <= 300 else "…" + line[-299:]

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_json(cls, row: Mapping[str, Any]) -> "Task":
        facts = tuple(
            Fact(_places(fact["places"]), fact["bears_answer"], fact["lead"]) for fact in row["facts"]
        )
        typed = {"answers": tuple(row["answers"]), "facts": facts, "neutral": _places(row.get("neutral", ()))}
        return cls(**{**row, **typed})


def _places(rows: Iterable[Mapping[str, Any]]) -> tuple[Place, ...]:
    return tuple(Place(row["doc_id"], tuple((start, end) for start, end in row["spans"])) for row in rows)


class LazyTasks(Sequence[Task]):
    """Tasks that are made or read when they are asked for."""

    def __init__(self, make: Callable[[int], Task], count: int) -> None:
        self._make, self._numbers = make, range(count)

    def __len__(self) -> int:
        return len(self._numbers)

    @overload
    def __getitem__(self, index: int) -> Task: ...
    @overload
    def __getitem__(self, index: slice) -> list[Task]: ...
    def __getitem__(self, index: int | slice) -> Task | list[Task]:
        if isinstance(index, slice):
            return list(map(self._make, self._numbers[index]))
        return self._make(self._numbers[index])


def fingerprint(tasks: Iterable[Task]) -> str:
    """A digest of all that a score can depend on. Tasks read back from JSON have the same one."""
    digest = hashlib.sha256()
    for task in tasks:
        facts = [([(p.doc_id, p.spans) for p in fact.places], fact.bears_answer) for fact in task.facts]
        digest.update(json.dumps([task.id, task.question, task.answers, facts, dict(task.labels)]).encode())
        for place in task.neutral:
            digest.update(json.dumps([place.doc_id, place.spans]).encode())
    return digest.hexdigest()[:24]


def difficulties_in(difficulty: str | Sequence[str]) -> set[str]:
    names = difficulty.split(",") if isinstance(difficulty, str) else difficulty
    return {name.strip().lower() for name in names}


def with_difficulty(tasks: Sequence[Task], difficulty: str | Sequence[str]) -> list[Task]:
    wanted, present = difficulties_in(difficulty), dict.fromkeys(t.difficulty for t in tasks)
    if missing := sorted(wanted.difference(present)):
        raise UsageError(f"No task has that difficulty. {unknown('difficulty', missing[0], present)}")
    return [task for task in tasks if task.difficulty in wanted]
