"""Messages to tokens and back, over a renderer of the `renderers` library."""

import bisect
import json
import logging
import operator
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import takewhile
from typing import Any

from pydantic import TypeAdapter, ValidationError

from searcharena.core.config import explain
from searcharena.core.env import Env
from searcharena.core.errors import UsageError, require
from searcharena.core.json_values import storable
from searcharena.core.steps import Message, text_of
from searcharena.core.text import encodable
from searcharena.grading.cost import byte_length

_THINKING_FRAME = len("<think>\n\n</think>\n\n")
_NAME = re.compile(r'"name"\s*:\s*"([\w.-]+)"')

log = logging.getLogger(__name__)


def make_renderer(tokenizer: Any, choice: str | Mapping[str, Any] | None = None) -> Any:
    """`choice` is a renderer's name or its whole config. With none, the tokenizer's name decides."""
    renderers = require("renderers", "train")
    given = {"name": choice or "auto"} if not isinstance(choice, Mapping) else dict(choice)
    try:
        return renderers.create_renderer(
            tokenizer, TypeAdapter(renderers.RendererConfig).validate_python(given)
        )
    except ValidationError as error:
        raise UsageError(f"renderer: {explain(error)}") from None
    except AssertionError as error:  # how a renderer says that a token of its family is missing
        raise UsageError(f"The renderer {given.get('name')!r} doesn't fit this tokenizer: {error}") from None


class Rendering:
    """How one model reads and writes the turns of one environment."""

    def __init__(self, env: Env, tokenizer: Any, renderer: Any) -> None:
        if env.tools and not getattr(renderer, "supports_tools", True):
            raise UsageError(
                f"No renderer is known for {tokenizer.name_or_path!r}, so its tool calls can't be read and "
                'every episode would earn 0. Name its family as the renderer, such as "qwen3".'
            )
        self._tokenizer, self._renderer, self._tools = tokenizer, renderer, env.tools or None
        self._dialect, self._closing_tags = env.dialect, env.dialect.stop_strings
        self.stop_ids: list[int] = list(renderer.get_stop_token_ids())

    @property
    def stop(self) -> list[int] | list[str]:
        """Where to stop sampling, for a sampler that takes either token ids or strings."""
        if not self._closing_tags:
            return self.stop_ids
        return [*self._closing_tags, *(self._decode([stop_id]) for stop_id in self.stop_ids)]

    def prompt(self, messages: Sequence[Message]) -> list[int]:
        return self._render(messages, add_generation_prompt=True)

    def check_tools(self) -> None:
        """A template that drops the tools, or a parser of another family, would leave every reward at 0."""
        if not self._tools:
            return
        name, question = self._tools[0]["function"]["name"], {"role": "user", "content": "?"}
        prompt = self.prompt([question])
        if name not in self._decode(prompt):
            raise UsageError(
                f"The chat template of {self._tokenizer.name_or_path!r} leaves the tools out of the prompt. "
                "Use a model whose template has them, or name its family as the renderer."
            )
        call = {"id": "call_0", "type": "function", "function": {"name": name, "arguments": "{}"}}
        whole = self._render([question, {"role": "assistant", "content": "", "tool_calls": [call]}])
        shared = sum(1 for _ in takewhile(bool, map(operator.eq, prompt, whole)))
        if not self.read(whole[:shared], whole[shared:]).get("tool_calls"):
            log.warning(
                "The renderer can't read a tool call as the chat template writes it, so episodes are likely "
                "to earn 0. Check tool_parser, and that the tokenizer has that parser's tags as tokens."
            )

    def turn_length(self, ids: list[int]) -> int:
        """How many sampled tokens make up the turn. What follows a closing tag is no part of it."""
        if not self._closes(ids):
            return len(ids)
        return bisect.bisect_left(range(len(ids)), True, key=lambda length: self._closes(ids[:length]))

    def is_unfinished(self, ids: list[int], at_limit: bool) -> bool:
        """No stop string is left out of sampled tokens, so a tag that is open in them was never closed."""
        if self._closes(ids):
            return False
        if at_limit and ids[-1] not in self.stop_ids:
            return True
        text = self._text(ids)
        as_if_whole, _ = self._dialect.read({"content": text}, truncated=False)
        return text_of(as_if_whole) != text

    def sampled_bytes(self, ids: list[int], calls: int) -> int:
        """The size of a turn, whatever a parser kept of it, less the markup that any such turn needs."""
        call_frames = self._empty_turn_bytes(calls) - self._empty_turn_bytes(0) if calls else 0
        return max(byte_length(self._text(ids)) - call_frames - _THINKING_FRAME, 0)

    def read(self, prompt: list[int], ids: list[int]) -> Message:
        """A sampled turn as an assistant message. A broken call stays a call, and so gets an error."""
        if self._tools:
            with suppress(ValueError, RecursionError):  # the model wrote JSON that Python won't parse
                return self._read_calls(prompt, ids)
        return {"role": "assistant", "content": self._text(ids)}

    def extend(
        self, prompt: list[int], ids: list[int], messages: Sequence[Message], results: int
    ) -> list[int] | None:
        """The prompt, the sampled `ids` as they are, and then the last `results` of the `messages`.

        None if the model's template rewrites what came before.
        """
        new, held = list(messages[len(messages) - results :]), prompt + ids
        if self._closing_tags and ids[-1] not in self.stop_ids:
            text = "".join(map(text_of, new))
            return [*held, *self._tokenizer.encode(text, add_special_tokens=False, split_special_tokens=True)]
        bridged = self._renderer.bridge_to_next_turn(prompt, ids, new, tools=self._tools)
        if bridged is not None:
            return list(bridged.token_ids)
        return self._extend_by_template(held, messages, results)

    def _extend_by_template(
        self, held: list[int], messages: Sequence[Message], results: int
    ) -> list[int] | None:
        """A plain chat template has no bridge, so this takes what the results add to a whole rendering."""
        before, after = self._render(messages[:-results]), self.prompt(messages)
        close = max((at for at, token in enumerate(before) if token in self.stop_ids), default=None)
        if close is None or after[: close + 1] != before[: close + 1]:
            return None
        return held + after[close + (held[-1] in self.stop_ids) :]

    def _read_calls(self, prompt: list[int], ids: list[int]) -> Message:
        parsed = self._renderer.parse_response(ids, tools=self._tools, prompt_ids=prompt)
        content = " ".join(filter(None, [parsed.content, self._among(parsed.tool_calls, ids)]))
        message: Message = {"role": "assistant", "content": content}
        if parsed.reasoning_content:
            message["reasoning_content"] = parsed.reasoning_content
        if parsed.tool_calls:
            message["tool_calls"] = [_as_call(call, number) for number, call in enumerate(parsed.tool_calls)]
        return message

    def _among(self, calls: Sequence[Any], ids: list[int]) -> str:
        """The text between and after the calls. Parsers drop it, so a prune would take it away."""
        spans = [call.token_span for call in calls]
        if not spans or None in spans:
            return ""
        ends, starts = [end for _, end in spans], [*(start for start, _ in spans[1:]), len(ids)]
        added = self._tokenizer.added_tokens_decoder
        between = [token for end, start in zip(ends, starts, strict=True) for token in ids[end:start]]
        return self._decode([token for token in between if token not in added]).strip()

    def _empty_turn_bytes(self, calls: int) -> int:
        call = {"id": "call_0", "type": "function", "function": {"name": "f", "arguments": {}}}
        turn = {"role": "assistant", "content": "", **({"tool_calls": [call] * calls} if calls else {})}
        return byte_length(self._decode(self._renderer.render_ids([{"role": "user", "content": "?"}, turn])))

    def _text(self, ids: list[int]) -> str:
        return self._decode(ids[:-1] if ids[-1] in self.stop_ids else ids)

    def _closes(self, ids: list[int]) -> bool:
        text = self._decode(ids) if self._closing_tags else ""
        return any(tag in text for tag in self._closing_tags)

    def _decode(self, ids: list[int]) -> str:
        return str(self._tokenizer.decode(ids, skip_special_tokens=False))

    def _render(self, messages: Sequence[Message], add_generation_prompt: bool = False) -> list[int]:
        shaped = [_with_objects(message) for message in messages]
        return list(
            self._renderer.render_ids(shaped, tools=self._tools, add_generation_prompt=add_generation_prompt)
        )


def _as_call(call: Any, number: int) -> dict[str, Any]:
    named = _NAME.search(call.raw)
    name = str(call.name or (named[1] if named else ""))
    arguments = call.raw if call.arguments is None else call.arguments
    text = arguments if isinstance(arguments, str) else json.dumps(arguments, ensure_ascii=False)
    function = {"name": encodable(name), "arguments": encodable(text)}
    return {"id": call.id or f"call_{number}", "type": "function", "function": function}


def _with_objects(message: Message) -> Message:
    """Templates take a call's arguments as an object, and some fail on anything else."""
    if not message.get("tool_calls"):
        return message
    calls = []
    for call in message["tool_calls"]:
        written = call["function"]["arguments"]
        arguments = {"unparsed": written}
        with suppress(ValueError, RecursionError):
            if isinstance(decoded := json.loads(written), dict):
                arguments = storable(decoded, nulls=False)
        calls.append({**call, "function": {**call["function"], "arguments": arguments}})
    return {**message, "tool_calls": calls}
