"""The log of steps, and what follows from it alone: what was listed, and what is held."""

import threading
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from enum import StrEnum
from functools import reduce
from typing import Any, NamedTuple, TypeVar

from searcharena.core.task import Span
from searcharena.core.text import encodable

Message = dict[str, Any]
Total = TypeVar("Total")


class Stop(StrEnum):
    SUBMITTED = "submitted"
    REPLIED = "replied"
    TOKEN_LIMIT = "token_limit"
    TURN_LIMIT = "turn_limit"
    CONTEXT_LIMIT = "context_limit"
    """The model's server refused the prompt as too long. Scored like the turn limit."""
    REFUSED = "refused"
    """The model's server refused what the model wrote or fetched. Scored like the turn limit."""
    TIMEOUT = "timeout"
    """A reply outlasted the time limit, on a server that works. Scored like the turn limit."""
    QUERY_REFUSED = "query_refused"
    """A search service that works kept failing on the model's query. Scored like the turn limit."""
    UNGRADED = "ungraded"
    """A grader that works gave no verdict on this answer, which counts as wrong."""
    ABANDONED = "abandoned"
    """A user's agent returned before the episode had ended."""
    FAULT = "fault"


CUT_SHORT = (Stop.CONTEXT_LIMIT, Stop.REFUSED, Stop.TIMEOUT, Stop.QUERY_REFUSED)
"""The stops that are charged all of the turns, so that causing one never beats running out of them."""


class Slip(StrEnum):
    """A tool call that never ran, because of how it was written or served."""

    CALL_AS_TEXT = "call_as_text"
    CALL_CUT_OFF = "call_cut_off"
    CALL_UNREADABLE = "call_unreadable"
    REPLY_TOO_LARGE = "reply_too_large"


class Fate(StrEnum):
    """How far a needed fact got, from least to most."""

    NEVER_RETRIEVED = "never retrieved"
    NOT_READ = "shown but not read"
    PRUNED = "pruned"
    NOT_CITED = "held but not cited"
    ANSWERED_WRONGLY = "cited but answered wrongly"
    RIGHT = "right"


class Passage(NamedTuple):
    """A chunk as one step showed it."""

    chunk_id: str
    doc_id: str
    start: int
    end: int
    at: Span
    """The part of the step's text that a prune removes: a heading line, then the chunk's text."""
    cost: int
    """What the chunk takes of the budget while it is held."""
    held: bool = True
    """False for a free snippet, which is seen but not held."""
    skipped: int = 0
    """How many of the chunk's characters lie before a snippet."""
    page: str = ""
    """The chunk's page, slide or sheet, such as "pages 3-4"."""


class Verdict(NamedTuple):
    """What a grader made of the final answer."""

    right: bool | None
    """None if the grader failed."""
    reason: str = ""
    grader: str = ""
    unreadable: bool = False
    """Whether the answer counts as wrong because the grader, which works, could not grade it."""
    parts: tuple["Verdict | None", ...] = ()
    """One for each question of a bundle. None leaves that answer to the matcher."""

    def to_json(self) -> dict[str, Any]:
        row: dict[str, Any] = {"right": self.right, "reason": self.reason, "grader": self.grader}
        if self.unreadable:
            row["unreadable"] = True
        if self.parts:
            row["parts"] = [part.to_json() if part else None for part in self.parts]
        return row

    @classmethod
    def from_json(cls, row: Mapping[str, Any]) -> "Verdict":
        parts = tuple(cls.from_json(part) if part else None for part in row.get("parts", ()))
        return cls(**{**row, "parts": parts})


class Edit(NamedTuple):
    """A change to the context. It is logged in the fields of a step that have the same names."""

    pruned: tuple[str, ...] = ()
    """The chunks whose text leaves the prompt. A stub with each one's id stays."""
    first_turn: int = 0
    """The turns before this one leave the prompt."""
    note: str | None = None
    """The text that is pinned after the question from now on. None leaves it as it is."""


@dataclass
class Step:
    """One tool call and its result, or a plain reply (which has no `tool`)."""

    text: str = ""
    error: bool = False
    passages: tuple[Passage, ...] = ()
    pruned: tuple[str, ...] = ()
    stop: Stop | None = None
    answer: str | None = None
    cited: tuple[str, ...] = ()
    """The submitted chunks that could be cited, best first."""
    data: Mapping[str, Any] = field(default_factory=dict)
    """JSON that only one environment reads."""
    turn: int = 0
    tool: str | None = None
    arguments: Mapping[str, Any] = field(default_factory=dict)
    message: Message | None = None
    """The assistant message, on the first step of its turn."""
    usage: Mapping[str, int] = field(default_factory=dict)
    verdict: Verdict | None = None
    slip: Slip | None = None
    drops_snippets: bool = False
    """Whether the snippets of earlier turns leave the prompt here."""
    first_turn: int = 0
    note: str | None = None
    """With `pruned` and `first_turn`, the step's Edit."""

    @property
    def edits_context(self) -> bool:
        return bool(self.pruned or self.first_turn or self.drops_snippets or self.note is not None)

    @property
    def chunk_ids(self) -> list[str]:
        return [passage.chunk_id for passage in self.passages]

    def updated(self, **changes: Any) -> "Step":
        """What `dataclasses.replace` gives, several times as fast."""
        return Step(**{**vars(self), **changes})

    def to_json(self) -> dict[str, Any]:
        row = {f.name: value for f in fields(self) if (value := getattr(self, f.name))}
        if self.passages:
            row["passages"] = [passage._asdict() for passage in self.passages]
        if self.verdict:
            row["verdict"] = self.verdict.to_json()
        if self.answer is not None:
            row["answer"] = self.answer
        if self.note is not None:
            row["note"] = self.note
        return {"turn": self.turn, "tool": self.tool, "text": self.text, **row}

    @classmethod
    def from_json(cls, row: Mapping[str, Any]) -> "Step":
        typed = {
            "passages": tuple(Passage(**{**p, "at": tuple(p["at"])}) for p in row.get("passages", ())),
            "pruned": tuple(row.get("pruned", ())),
            "cited": tuple(row.get("cited", ())),
            "stop": Stop(row["stop"]) if "stop" in row else None,
            "slip": Slip(row["slip"]) if "slip" in row else None,
            "verdict": Verdict.from_json(row["verdict"]) if "verdict" in row else None,
        }
        return cls(**{**row, **typed})


class _Totals:
    """What follows from some steps, kept up to date as more are added."""

    def __init__(self) -> None:
        self.steps = 0
        self.last: Step | None = None
        self.ending: Step | None = None
        self.held: dict[str, Passage] = {}
        self.seen: dict[str, Passage] = {}
        self.folded: dict[Callable[[Any, Step], Any], tuple[int, Any]] = {}
        self.seen_by_tool: dict[str | None, dict[str, Passage]] = {}

    def add(self, step: Step) -> None:
        self.steps, self.last = self.steps + 1, step
        if step.stop and not self.ending:
            self.ending = step
        for passage in step.passages:
            self.seen[passage.chunk_id] = passage
            self.seen_by_tool.setdefault(step.tool, {})[passage.chunk_id] = passage
        hold(self.held, step)


class Log(list[Step]):
    """An episode's steps. It keeps running totals, so that a turn costs no more as the episode grows."""

    def __init__(self, steps: Iterable[Step] = ()) -> None:
        super().__init__(steps)
        self._totals, self._adding = _Totals(), threading.Lock()

    def __reduce__(self) -> tuple[Any, ...]:
        return Log, (list(self),)

    @property
    def totals(self) -> _Totals:
        with self._adding:
            known = self._totals.steps
            if known > len(self) or (known and self[known - 1] is not self._totals.last):
                self._totals, known = _Totals(), 0  # a user has taken steps back
            for step in self[known:]:
                self._totals.add(step)
            return self._totals


def fold(steps: Sequence[Step], add: Callable[[Total, Step], Total], start: Total) -> Total:
    """`reduce` over the steps. A log remembers how far it got with `add`, and goes on from there."""
    folded = steps.totals.folded if isinstance(steps, Log) else {}
    count, total = folded.get(add, (0, start))
    result: Total = reduce(add, steps[count:], total)
    folded[add] = (len(steps), result)
    return result


def seen(steps: Iterable[Step], tool: str | None = None) -> dict[str, Passage]:
    """Every chunk in any result, or in those of `tool`, by id, in the order of their first results."""
    if isinstance(steps, Log):
        return dict(steps.totals.seen_by_tool.get(tool, {}) if tool else steps.totals.seen)
    showing = (step for step in steps if tool in (None, step.tool))
    return {passage.chunk_id: passage for step in showing for passage in step.passages}


def held(steps: Iterable[Step], then: Step | None = None) -> dict[str, Passage]:
    """The chunks in the context now, by id, or as they will be after the further step `then`."""
    if isinstance(steps, Log):
        chunks = dict(steps.totals.held)
    else:
        chunks = {}
        for step in steps:
            hold(chunks, step)
    if then:
        hold(chunks, then)
    return chunks


def used(chunks: Mapping[str, Passage]) -> int:
    """What some held chunks take of the budget."""
    return sum([passage.cost for passage in chunks.values()])


def hold(chunks: dict[str, Passage], step: Step) -> None:
    """Change the held `chunks` as one step does."""
    for passage in step.passages:
        if passage.held:
            chunks.setdefault(passage.chunk_id, passage)
    for chunk_id in step.pruned:
        chunks.pop(chunk_id, None)


def text_of(message: Mapping[str, Any]) -> str:
    content = message.get("content") or ""
    if isinstance(content, list):
        content = "".join(map(_text_of_part, content))
    elif isinstance(content, dict):
        content = _text_of_part(content)
    return encodable(str(content))


def _text_of_part(part: Any) -> str:
    text = part.get("text") if isinstance(part, dict) else part
    if isinstance(text, dict):
        text = text.get("value")
    return text if isinstance(text, str) else ""
