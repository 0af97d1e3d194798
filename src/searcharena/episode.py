"""An Env holds tasks, read-only resources and the rules. An Episode is one attempt at one task.

The log of steps is the episode's only state. The prompt and the score are functions of the task
and the log, so every host that makes the same calls gets the same score, and a stored log can be
scored again with no corpus.
"""

import copy
import json
import re
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, ClassVar

from searcharena.config import Config
from searcharena.errors import Fault, Mistake, UsageError, unknown
from searcharena.steps import Fate, Message, Step, Stop, prompt
from searcharena.task import Task
from searcharena.tools import Tool, clean

MAX_CALLS_PER_TURN = 8

_ENCODE = json.JSONEncoder(ensure_ascii=False).encode
_THINKING = re.compile(r"<think>.*?(?:</think>|\Z)", re.DOTALL | re.IGNORECASE)
_END_OF_THINKING = re.compile("</think>", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Score:
    reward: float
    metrics: dict[str, float]
    terms: dict[str, float] = field(default_factory=dict)
    """What each part of the reward added or took away, before any floor."""


class Env(ABC):
    """Making one is cheap: tasks and resources load when first used. Threads may share it."""

    name: ClassVar[str]
    version: ClassVar[int]
    """Raised when the same calls would get other results or another score."""
    config_type: ClassVar[type[Config]]
    reward_arguments: ClassVar[frozenset[str]]
    """The arguments that change only the score, so that stored steps can be rescored under them."""
    limit_argument: ClassVar[str]
    """The argument that limits the number of tasks."""
    split_argument: ClassVar[str]
    success_metric: ClassVar[str] = "exact_match"
    """The metric that is 1 for a right answer."""
    counts_calls: ClassVar[bool] = False
    """Whether each call, rather than each message, counts toward `max_turns`."""

    def __init__(self, config: Any) -> None:
        self.config = config

    @property
    @abstractmethod
    def tasks(self) -> Sequence[Task]: ...

    @property
    @abstractmethod
    def fingerprints(self) -> dict[str, str]:
        """Digests of the tasks, and of the corpus where there is one."""

    @property
    @abstractmethod
    def system_prompt(self) -> str | None: ...

    @property
    @abstractmethod
    def max_turns(self) -> int: ...

    @abstractmethod
    def make_tools(self) -> Sequence[Tool]: ...

    @abstractmethod
    def score(self, episode: "Episode") -> Score:
        """Reads the config, the task and the steps, and nothing else."""

    def solved(self, episode: "Episode", score: Score) -> bool:
        """What pass@k counts."""
        return score.metrics.get(self.success_metric) == 1

    def diagnose(self, episode: "Episode", solved: bool) -> list[Fate]:
        """What became of each needed fact. Like `score`, it reads no resources."""
        return []

    def quotes(self, task: Task) -> list[str]:
        """Each needed fact in words, for people to read."""
        return []

    def reply(self, episode: "Episode", text: str) -> Step:
        """The step for a plain reply, which ends the episode."""
        return Step(stop=Stop.REPLIED, answer=text)

    def footer(self, episode: "Episode", step: Step) -> str:
        """What ends each tool result. `step` is not in the log yet."""
        return ""

    @cached_property
    def toolbox(self) -> dict[str, Tool]:
        return {tool.name: tool for tool in self.make_tools()}

    @cached_property
    def tools(self) -> list[dict[str, Any]]:
        """OpenAI tool schemas."""
        return [tool.schema() for tool in self.toolbox.values()]

    def start(self, task: Task, *, training_step: int | None = None) -> "Episode":
        """Begin an episode. `training_step` drives the curriculum, where one is set."""
        if not isinstance(task, Task):
            raise UsageError(f"start takes a task, such as env.tasks[0], not {type(task).__name__}.")
        return Episode(self, task, training_step)


@dataclass(eq=False, repr=False)
class Episode:
    env: Env
    task: Task
    training_step: int | None = None
    steps: list[Step] = field(default_factory=list)

    @property
    def tools(self) -> list[dict[str, Any]]:
        return self.env.tools

    @property
    def turns(self) -> int:
        """How much of the environment's `max_turns` is spent."""
        if self.env.counts_calls:
            return min(len(self.steps), self.env.max_turns)
        return self.steps[-1].turn if self.steps else 0

    @property
    def ending(self) -> Step | None:
        """The step that ended the episode, with its answer and citations. None at the turn limit."""
        for step in self.steps:
            if step.stop:
                return step
        return None

    @property
    def stop(self) -> Stop | None:
        if ending := self.ending:
            return ending.stop
        return Stop.TURN_LIMIT if self.turns >= self.env.max_turns else None

    @property
    def done(self) -> bool:
        return self.stop is not None

    def messages(self) -> list[Message]:
        """The next prompt, with pruned text gone."""
        return prompt(self.env.system_prompt, self.task.question, self.steps)

    def act(
        self, message: Mapping[str, Any], *, truncated: bool = False, usage: Mapping[str, int] | None = None
    ) -> list[Step]:
        """Take one assistant message in OpenAI's chat shape: any number of tool calls, or a plain reply.

        `truncated` says that the token limit cut it off. Raises Fault if a backend fails.
        """
        if hasattr(message, "model_dump"):
            message = message.model_dump(exclude_none=True)
        if not isinstance(message, Mapping):
            raise UsageError('act takes a message, such as {"role": "assistant", "content": "2012"}.')
        return self._turn({"role": "assistant", **copy.deepcopy(dict(message))}, truncated, usage or {})

    def call(self, tool: str, arguments: Mapping[str, Any] | str | None = None) -> Step:
        """Take a turn of one tool call."""
        encoded = arguments if isinstance(arguments, str) else _ENCODE(arguments)
        function = {"name": tool, "arguments": encoded}
        call = {"id": f"call_{self.turns + 1}", "type": "function", "function": function}
        return self._turn({"role": "assistant", "content": "", "tool_calls": [call]}, False, {})[0]

    def score(self) -> Score:
        """The score as things stand. Raises Fault if a fault ended the episode."""
        ending = self.ending
        if ending and ending.stop is Stop.FAULT:
            raise Fault(ending.text)
        return self.env.score(self)

    def _turn(self, message: Message, truncated: bool, usage: Mapping[str, int]) -> list[Step]:
        if self.done:
            raise UsageError(f"This episode has ended ({self.stop}). Start another.")
        first, turn = len(self.steps), self.steps[-1].turn + 1 if self.steps else 1
        calls = message.get("tool_calls") or ()
        if not calls:
            step = Step(stop=Stop.TOKEN_LIMIT) if truncated else self.env.reply(self, text_of(message))
            self.steps.append(step.logged("", turn, None, {}, message, usage))
        for position, call in enumerate(calls):
            function = call.get("function") or {}
            name = clean(str(function.get("name") or ""))
            step, arguments = self._run(position, name, function.get("arguments"))
            footer = "" if step.stop or self.ending else self.env.footer(self, step)
            opening = (None, {}) if position else (message, usage)
            self.steps.append(step.logged(footer, turn, name, arguments, *opening))
        if (ending := self.ending) and ending.stop is Stop.FAULT:
            raise Fault(ending.text)
        return self.steps[first:]

    def _run(self, position: int, name: str, raw: Any) -> tuple[Step, dict[str, Any]]:
        arguments: dict[str, Any] = {}
        try:
            if self.ending or (self.env.counts_calls and self.done):
                raise Mistake("Not run: the episode has ended.")
            if position >= MAX_CALLS_PER_TURN:
                raise Mistake(f"Not run: a turn runs at most {MAX_CALLS_PER_TURN} calls.")
            if name not in self.env.toolbox:
                raise Mistake(unknown("tool", name, self.env.toolbox))
            tool = self.env.toolbox[name]
            parsed = tool.parse(raw)
            arguments = parsed.model_dump(exclude_none=True)
            return tool.run(self, parsed), arguments
        except Mistake as mistake:
            return Step(f"Error: {mistake}", error=True, data={"error": str(mistake)}), arguments
        except Fault as fault:
            return Step(str(fault), error=True, stop=Stop.FAULT), arguments


def text_of(message: Mapping[str, Any]) -> str:
    content = message.get("content") or ""
    if isinstance(content, list):
        content = "".join(part.get("text") or "" for part in content if isinstance(part, dict))
    return clean(str(content))


def without_thinking(text: str) -> str:
    """A reply less its think blocks. Some chat templates put the opening tag in the prompt."""
    return _END_OF_THINKING.split(_THINKING.sub("", text))[-1]
