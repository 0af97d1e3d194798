"""A dialect says how a model's turn is read, and how the log is written out as the next prompt.

Models act either by JSON tool calls or by tags in plain text. The rest of the engine sees only the calls.
"""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

from searcharena.core.steps import Message, text_of

_ENCODE = json.JSONEncoder(ensure_ascii=False).encode


class Call(NamedTuple):
    tool: str
    arguments: Any
    """As the model wrote them. `Tool.parse` makes sense of them."""


class Dialect(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def stop_strings(self) -> tuple[str, ...]:
        """Where the model's server should stop sampling."""

    def offer(self, schemas: list[dict[str, Any]]) -> list[dict[str, Any]]:
        """The tool schemas to send to the model's server."""

    def opening(self, instructions: str | None, question: str) -> list[Message]:
        """The messages before the first turn."""

    def read(self, message: Message, truncated: bool) -> tuple[Message, list[Call]]:
        """The assistant message as the log keeps it, and its calls."""

    def write(self, call: Call, turn: int) -> Message:
        """An assistant message that makes one call."""

    def result(self, message: Message, position: int, text: str) -> Message:
        """The message that answers the call at `position` in an assistant message."""


@dataclass(frozen=True)
class ToolCalls:
    """OpenAI's `tool_calls`, each answered by a `tool` message."""

    name = "tool_calls"
    stop_strings = ()

    def offer(self, schemas: list[dict[str, Any]]) -> list[dict[str, Any]]:
        return schemas

    def opening(self, instructions: str | None, question: str) -> list[Message]:
        system = [{"role": "system", "content": instructions}] if instructions else []
        return [*system, {"role": "user", "content": question}]

    def read(self, message: Message, truncated: bool) -> tuple[Message, list[Call]]:
        functions = [call.get("function") or {} for call in message.get("tool_calls") or ()]
        return message, [Call(str(f.get("name") or ""), f.get("arguments") or {}) for f in functions]

    def write(self, call: Call, turn: int) -> Message:
        arguments = {} if call.arguments is None else call.arguments
        encoded = arguments if isinstance(arguments, str) else _ENCODE(arguments)
        function = {"name": call.tool, "arguments": encoded}
        tool_call = {"id": f"call_{turn}", "type": "function", "function": function}
        return {"role": "assistant", "content": "", "tool_calls": [tool_call]}

    def result(self, message: Message, position: int, text: str) -> Message:
        # Results pair with calls by position, since some clients give every call the same id.
        return {
            "role": "tool",
            "tool_call_id": message["tool_calls"][position].get("id", ""),
            "content": text,
        }


@dataclass(frozen=True)
class Tags:
    """One action a turn, written as `<tool>text</tool>` and answered by a user message.

    A turn is cut after the first closing tag of the first tool that has one. Its first whole element is
    the action.
    """

    arguments: Mapping[str, str]
    """For each tool, the name of the argument that takes the element's text."""
    name = "tags"

    @property
    def stop_strings(self) -> tuple[str, ...]:
        return tuple(f"</{tool}>" for tool in self.arguments)

    def offer(self, schemas: list[dict[str, Any]]) -> list[dict[str, Any]]:
        return []

    def opening(self, instructions: str | None, question: str) -> list[Message]:
        return ToolCalls().opening(instructions, question)

    def read(self, message: Message, truncated: bool) -> tuple[Message, list[Call]]:
        text = text_of(message)
        if closing := next((tag for tag in self.stop_strings if tag in text), None):
            text = text[: text.index(closing) + len(closing)]
        elif not truncated and (opened := re.findall(f"<({'|'.join(self.arguments)})>", text)):
            text += f"</{opened[-1]}>"  # servers leave the stop string out of the reply
        kept = {key: value for key, value in message.items() if key != "tool_calls"}
        return {**kept, "content": text}, self._first_element(text)

    def write(self, call: Call, turn: int) -> Message:
        given = call.arguments
        text = given.get(self.arguments.get(call.tool), "") if isinstance(given, Mapping) else given or ""
        return {"role": "assistant", "content": f"<{call.tool}>{text}</{call.tool}>"}

    def result(self, message: Message, position: int, text: str) -> Message:
        return {"role": "user", "content": text}

    def _first_element(self, text: str) -> list[Call]:
        elements = []
        for tool, argument in self.arguments.items():
            before, _, rest = text.partition(f"<{tool}>")
            inside, closed, _ = rest.partition(f"</{tool}>")
            if closed:
                elements.append((len(before), Call(tool, {argument: inside.strip()})))
        return [min(elements)[1]] if elements else []


class TagsWithoutSystem(Tags):
    """Tags after one user message that holds the instructions too, as Search-R1 trains base models."""

    name = "tags_without_system"

    def opening(self, instructions: str | None, question: str) -> list[Message]:
        return super().opening(None, f"{instructions} Question: {question}" if instructions else question)


STORED: dict[str, Dialect] = {kind.name: kind for kind in (ToolCalls(), Tags({}), TagsWithoutSystem({}))}
"""By name, for writing out a stored log."""
