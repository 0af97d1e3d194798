"""The log of steps, and what follows from it alone: what was seen, what is held and what is gone."""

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

PRUNED = " (pruned)"


class Stop(StrEnum):
    SUBMITTED = "submitted"
    REPLIED = "replied"
    TOKEN_LIMIT = "token_limit"
    TURN_LIMIT = "turn_limit"
    CONTEXT_LIMIT = "context_limit"
    """The model's server refused the prompt as too long. Scored like the turn limit."""
    REFUSED = "refused"
    """The model's server refused what the model wrote or fetched. Scored like the turn limit."""
    ABANDONED = "abandoned"
    """A user's agent returned before the episode had ended."""
    FAULT = "fault"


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
    """The submitted chunks that were still held, best first."""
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
            row["verdict"] = self.verdict._asdict()
        if self.answer is not None:
            row["answer"] = self.answer
        return {"turn": self.turn, "tool": self.tool, "text": self.text, **row}

    @classmethod
    def from_json(cls, row: Mapping[str, Any]) -> "Step":
        typed = {
            "passages": tuple(Passage(**{**p, "at": tuple(p["at"])}) for p in row.get("passages", ())),
            "pruned": tuple(row.get("pruned", ())),
            "cited": tuple(row.get("cited", ())),
            "stop": Stop(row["stop"]) if "stop" in row else None,
            "slip": Slip(row["slip"]) if "slip" in row else None,
            "verdict": Verdict(**row["verdict"]) if "verdict" in row else None,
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
    """Every chunk ever shown, or those that `tool` showed, by id, in the order of first showing."""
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


def hold(chunks: dict[str, Passage], step: Step) -> None:
    """Change the held `chunks` as one step does."""
    for passage in step.passages:
        if passage.held:
            chunks.setdefault(passage.chunk_id, passage)
    for chunk_id in step.pruned:
        del chunks[chunk_id]


def texts_after_prunes(steps: Sequence[Step]) -> list[str]:
    """Each step's text, less the chunks and snippets that later left the prompt."""
    texts, gone, kept_from = [], set[str](), snippets_kept_from(steps)
    for step in reversed(steps):
        texts.append(_without(step, gone, step.turn < kept_from))
        gone.update(step.pruned)
    return texts[::-1]


def snippets_kept_from(steps: Sequence[Step]) -> int:
    """The first turn whose snippets are still in the prompt."""
    return next((step.turn for step in reversed(steps) if step.drops_snippets), 0)


def _without(step: Step, gone: set[str], snippets_dropped: bool) -> str:
    text = step.text
    for passage in reversed(step.passages):
        begin, end = passage.at
        if passage.chunk_id in gone and begin < end:
            text = text[:begin] + PRUNED + text[end:]
        elif snippets_dropped and not passage.held:
            text = text[:begin] + text[end:]
    return text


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
