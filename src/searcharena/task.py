"""A task is a question, its accepted answers, and the facts needed to answer it.

Each fact lists the alternative places that establish it. Places name documents and character
spans, never chunks, so labels survive a change of chunk size.
"""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Any

Span = tuple[int, int]

DIFFICULTIES = ("easy", "medium", "hard")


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
            Fact(
                tuple(Place(p["doc_id"], tuple((a, b) for a, b in p["spans"])) for p in fact["places"]),
                fact["bears_answer"],
                fact["lead"],
            )
            for fact in row["facts"]
        )
        return cls(**{**row, "answers": tuple(row["answers"]), "facts": facts})
