"""An Episode is one attempt at one task.

The log of steps is its only state. The prompt and the score are functions of the task and the log, so
every host that makes the same calls gets the same score, and a stored log can be scored again with no corpus.
"""

import copy
import threading
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, NamedTuple

from searcharena.core import context
from searcharena.core.context import PromptMessage, Segment
from searcharena.core.dialects import Call
from searcharena.core.errors import (
    EpisodeEnded,
    Fault,
    Mistake,
    PromptRefused,
    PromptTooLong,
    QueryRefused,
    ReplyFiltered,
    ReplyTimedOut,
    UsageError,
    unknown,
)
from searcharena.core.json_values import storable
from searcharena.core.messages import (
    MAX_CALLS_PER_REPLY,
    MAX_REPLY_CHARS,
    UNREADABLE_CALL,
    is_too_large,
    reasoning_of,
    token_counts,
    well_formed,
)
from searcharena.core.slips import CALL_AS_TEXT, has_call
from searcharena.core.steps import Edit, Log, Message, Passage, Slip, Step, Stop, Verdict, text_of
from searcharena.core.task import Task
from searcharena.core.text import encodable

if TYPE_CHECKING:
    from searcharena.core.env import Env

MAX_CALLS_PER_TURN = 8


@dataclass(frozen=True, slots=True)
class Score:
    reward: float
    metrics: dict[str, float]
    terms: dict[str, float] = field(default_factory=dict)
    """What each part of the reward added or took away, before any floor."""
    parts: tuple["Score", ...] = ()
    """The score of each question, where a task is a bundle of them."""


class Turn(NamedTuple):
    number: int
    message: Message
    calls: int
    first_step: int
    """Where its steps begin in the log."""


@dataclass(eq=False, repr=False)
class Episode:
    env: "Env"
    task: Task
    training_step: int | None = None
    steps: list[Step] = field(default_factory=list)
    stored_opening: list[Message] | None = None
    """The instructions and the question as a stored episode had them, whatever the environment says now."""

    def __post_init__(self) -> None:
        self.in_play: Turn | None = None
        """The turn whose calls are running. Its message joins the log with the first result."""
        self.steps = Log(self.steps)
        self._one_turn_at_a_time = threading.Lock()  # agent frameworks run a turn's calls on threads

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.env, self.task, self.training_step, list(self.steps), self.stored_opening)

    def __deepcopy__(self, memo: dict[int, Any]) -> "Episode":
        """A branch that goes on by itself. It shares the environment and the task, which never change."""
        return replace(self, steps=copy.deepcopy(self.steps, memo))

    @property
    def tools(self) -> list[dict[str, Any]]:
        return self.env.tools

    @property
    def turns(self) -> int:
        """How much of the environment's `max_turns` is spent."""
        if not self.steps:
            return 0
        last = self.steps[-1]
        if not self.env.counts_calls:
            return last.turn
        ended_from_outside = last.tool is None and last.message is None
        return min(len(self.steps) - ended_from_outside, self.env.max_turns)

    @property
    def ending(self) -> Step | None:
        """The step that ended the episode, with its answer and citations. None at the turn limit."""
        log = self.steps if isinstance(self.steps, Log) else Log(self.steps)
        return log.totals.ending

    @property
    def stop(self) -> Stop | None:
        if ending := self.ending:
            return Stop.UNGRADED if ending.verdict and ending.verdict.unreadable else ending.stop
        return Stop.TURN_LIMIT if self.turns >= self.env.max_turns else None

    @property
    def done(self) -> bool:
        return self.stop is not None

    @property
    def opening(self) -> list[Message]:
        """The messages before the first turn."""
        return self.stored_opening or context.opening_of(self.env.dialect, self.env.system_prompt, self.task)

    def prompt(self) -> list[PromptMessage]:
        """The next prompt, with the turn that each message belongs to."""
        return context.prompt(self.env.dialect, self.opening, self.steps)

    def messages(self) -> list[Message]:
        """The next prompt, with all that was dropped gone."""
        return [entry.message for entry in self.prompt()]

    def segments(self) -> list[Segment]:
        """The episode cut after each turn that edits the context. Each part is one training sample."""
        return context.segments(self.env.dialect, self.opening, self.steps)

    def shown(self) -> dict[str, Passage]:
        """The chunks that some prompt has held, by id. No prompt follows the turn that ends an episode."""
        ending, unread = self.ending, None
        if self.in_play:
            unread = self.in_play.number
        elif ending and (ending.tool is not None or ending.message is not None):
            unread = ending.turn
        elif self.stop is Stop.TURN_LIMIT and not self.env.counts_calls:
            unread = self._last_turn()
        return context.shown([step for step in self.steps if step.turn != unread])

    def act(
        self, message: Mapping[str, Any], *, truncated: bool = False, usage: Mapping[str, int] | None = None
    ) -> list[Step]:
        """Take one assistant message in OpenAI's chat shape: any number of tool calls, or a plain reply.

        `truncated` says that the token limit cut it off. Raises Fault if a backend or the grader fails.
        """
        if hasattr(message, "model_dump"):
            message = message.model_dump(exclude_none=True)
        if not isinstance(message, Mapping):
            raise UsageError('act takes a message, such as {"role": "assistant", "content": "2012"}.')
        own, counts = well_formed(message), token_counts(usage or {})
        with self._one_turn_at_a_time:
            if is_too_large(own):
                return self._refuse_for_size(own, counts)
            return self._turn(own, truncated, counts)

    def call(self, tool: str, arguments: Mapping[str, Any] | str | None = None) -> Step:
        """Take a turn of one tool call."""
        call = Call(encodable(tool), storable(arguments))
        with self._one_turn_at_a_time:
            return self._turn(self.env.dialect.write(call, self.turns + 1), False, {})[0]

    def end(self, stop: Stop) -> None:
        """End the episode between turns, with no answer. It is scored as it stands."""
        self._refuse_if_done()
        self.steps.append(Step(stop=stop, turn=self._last_turn()))

    def overflow(self, refusal: PromptRefused, *, server_works: bool = False) -> None:
        """End the episode because the server failed on its prompt. It is scored as if its turns had run out.

        Before the model has written anything, the refusal is raised again as a fault, unless the host has
        seen that the `server_works` for other prompts. A first prompt that is too long is always a fault,
        since only the server's size decides that.
        """
        is_of_the_words = server_works and not isinstance(refusal, PromptTooLong)
        if not (self.steps or is_of_the_words or isinstance(refusal, ReplyFiltered)):
            raise refusal
        self._refuse_if_done()
        stop = {PromptTooLong: Stop.CONTEXT_LIMIT, ReplyTimedOut: Stop.TIMEOUT}.get(
            type(refusal), Stop.REFUSED
        )
        self.steps.append(Step(stop=stop, turn=self._last_turn(), data={"refusal": str(refusal)}))

    def score(self) -> Score:
        """The score as things stand. Raises Fault if a fault ended the episode, or the grader failed."""
        self._raise_any_fault()
        return self.env.score(self)

    def regraded(self) -> "Episode":
        """A copy whose answer has been put to the environment's grader again."""
        ending = self.ending
        steps = [replace(s, verdict=self._verdict(s)) if s is ending else s for s in self.steps]
        return replace(self, steps=steps)

    def _last_turn(self) -> int:
        return self.steps[-1].turn if self.steps else 0

    def _refuse_if_done(self) -> None:
        if self.done:
            raise EpisodeEnded(f"This episode has ended ({self.stop}). Start another.")

    def _raise_any_fault(self) -> None:
        ending = self.ending
        if ending and ending.stop is Stop.FAULT:
            raise Fault(ending.text)
        if ending and ending.verdict and ending.verdict.right is None:
            raise Fault(ending.verdict.reason)

    def _refuse_for_size(self, message: Message, usage: Mapping[str, int]) -> list[Step]:
        """As if a token limit had cut the reply off. Only its beginning is kept."""
        self._refuse_if_done()
        limits = f"{MAX_REPLY_CHARS:,} characters and {MAX_CALLS_PER_REPLY:,} calls"
        step = Step(
            f"Error: A reply may have at most {limits}.",
            error=True,
            stop=Stop.TOKEN_LIMIT,
            slip=Slip.REPLY_TOO_LARGE,
        )
        beginning = {"role": "assistant", "content": text_of(message)[:1000]}
        self._log(step, turn=self._last_turn() + 1, message=beginning, usage=usage)
        return self.steps[-1:]

    def _turn(self, message: Message, truncated: bool, usage: Mapping[str, int]) -> list[Step]:
        self._refuse_if_done()
        first, turn = len(self.steps), self._last_turn() + 1
        message, calls = self.env.dialect.read(message, truncated)
        self.in_play = Turn(turn, message, len(calls), first)
        try:
            self._log_results(turn, message, calls, truncated, usage)
        finally:
            self.in_play = None
        if not self.done and (edit := self.env.after_turn(self)):
            self.steps[-1] = context.with_edit(self.steps[-1], edit, self.steps[:-1])
        self._raise_any_fault()
        return self.steps[first:]

    def _log_results(
        self, turn: int, message: Message, calls: list[Call], truncated: bool, usage: Mapping[str, int]
    ) -> None:
        if not calls:
            self._log(self._without_calls(message, truncated), turn=turn, message=message, usage=usage)
        for position, call in enumerate(calls):
            name = encodable(call.tool)
            step, arguments = self._run(position, name, call.arguments)
            if truncated and step.error and not arguments and position == len(calls) - 1:
                step = step.updated(slip=Slip.CALL_CUT_OFF)
            elif name == UNREADABLE_CALL:
                step = step.updated(slip=Slip.CALL_UNREADABLE)
            footer = "" if step.stop or self.ending else self.env.footer(self, step)
            opening = {} if position else {"message": message, "usage": usage}
            self._log(step, text=step.text + footer, turn=turn, tool=name, arguments=arguments, **opening)

    def _without_calls(self, message: Message, truncated: bool) -> Step:
        text = text_of(message)
        meant_a_call = bool(self.tools) and has_call(text, reasoning_of(message), self.env.toolbox)
        if truncated:
            step = self.env.cut_off(self)
            return step.updated(error=True, slip=Slip.CALL_CUT_OFF) if meant_a_call else step
        if meant_a_call:
            data = {"error": CALL_AS_TEXT}
            return Step(f"Error: {CALL_AS_TEXT}", error=True, slip=Slip.CALL_AS_TEXT, data=data)
        try:
            return self.env.reply(self, text)
        except Fault as fault:
            return Step(str(fault), error=True, stop=Stop.FAULT)

    def _log(self, step: Step, **details: Any) -> None:
        step = step.updated(verdict=self._verdict(step), **details)
        self.steps.append(context.with_edit(step, Edit(), self.steps) if step.edits_context else step)

    def _verdict(self, step: Step) -> Verdict | None:
        """A grader's failure is logged too, so that the answer can be graded later with no replay."""
        if not step.stop or step.answer is None:
            return None
        try:
            return self.env.grade(self.task, step.answer)
        except Fault as fault:
            return Verdict(None, str(fault))

    def _run(self, position: int, name: str, raw: Any) -> tuple[Step, dict[str, Any]]:
        arguments: dict[str, Any] = {}
        try:
            if self.ending or (self.env.counts_calls and self.done):
                raise Mistake("Not run: the episode has ended.")
            if position >= MAX_CALLS_PER_TURN:
                raise Mistake(f"Not run: a turn runs at most {MAX_CALLS_PER_TURN} calls.")
            if name == UNREADABLE_CALL:
                raise Mistake(
                    "That call could not be read. Write it again, with valid JSON for its arguments."
                )
            if name not in self.env.toolbox:
                raise Mistake(unknown("tool", name, self.env.toolbox))
            tool = self.env.toolbox[name]
            parsed = tool.parse(raw)
            arguments = parsed.model_dump(mode="json", exclude_none=True)
            step = tool.run(self, parsed)
        except Mistake as mistake:
            return Step(f"Error: {mistake}", error=True, data={"error": str(mistake)}), arguments
        except QueryRefused as refusal:
            text, data = (
                "Error: The search service refused that.",
                {"refusal": str(refusal), "error": str(refusal)},
            )
            return Step(text, error=True, stop=Stop.QUERY_REFUSED, data=data), arguments
        except Fault as fault:
            return Step(str(fault), error=True, stop=Stop.FAULT), arguments
        if not isinstance(step, Step):
            raise UsageError(f"The tool {name} must return a Step, and returned a {type(step).__name__}.")
        if not step.stop and (note := tool.note_on(raw)):
            step = step.updated(text=f"{step.text}\n\n{note}".lstrip())
        return step, arguments
