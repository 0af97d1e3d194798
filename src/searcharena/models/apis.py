"""OpenAI's two APIs. The engine speaks in chat messages, and each API writes and reads them its own way."""

import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Protocol

from searcharena.core.messages import well_formed
from searcharena.core.steps import Message, text_of
from searcharena.models.replies import Reply, usage_of, was_cut_off

Json = dict[str, Any]

ITEMS = "response_items"
"""Where a message keeps the Responses API's own output, reasoning included, to be sent back as it came."""


class Api(Protocol):
    name: str
    path: str

    def request(self, messages: Sequence[Message], options: Mapping[str, Any]) -> Json:
        """The body to send. `options` are named as in a chat request."""

    def reply(self, answer: Json) -> Reply:
        """Raises LookupError, TypeError or AttributeError for an answer of another shape."""


class Chat:
    name, path = "chat", "/chat/completions"

    def request(self, messages: Sequence[Message], options: Mapping[str, Any]) -> Json:
        return {"messages": messages, **options}

    def reply(self, answer: Json) -> Reply:
        choice, usage = answer["choices"][0], usage_of(answer, "prompt_tokens", "completion_tokens")
        truncated = was_cut_off(choice.get("finish_reason"), usage, choice.get("native_finish_reason"))
        # Gemini leaves the message out when the model has said nothing.
        message = choice.get("message", {}) if "finish_reason" in choice else choice["message"]
        message = {"role": "assistant", "content": None, **message}
        if not message.get("tool_calls"):
            message.pop("tool_calls", None)
        return Reply(well_formed(message), truncated, usage)


class Responses:
    """Nothing is stored on the server, since a prune must be able to rewrite the history."""

    name, path = "responses", "/responses"

    def request(self, messages: Sequence[Message], options: Mapping[str, Any]) -> Json:
        body: Json = {"store": False, "include": ["reasoning.encrypted_content"], **options}
        body["input"] = [item for message in messages for item in _items(message)]
        for lacking in ("seed", "stop"):
            body.pop(lacking, None)
        for limit in ("max_tokens", "max_completion_tokens"):
            if limit in body:
                body["max_output_tokens"] = body.pop(limit)
        if effort := body.pop("reasoning_effort", None):
            body["reasoning"] = {"effort": effort, **body.get("reasoning", {})}
        if wanted := body.pop("response_format", None):
            body["text"] = {"format": {"type": wanted["type"], **wanted.get("json_schema", {})}}
        if tools := body.get("tools"):
            # Unless told, this API makes every argument required.
            body["tools"] = [{"type": "function", "strict": False, **tool["function"]} for tool in tools]
        return body

    def reply(self, answer: Json) -> Reply:
        usage, status = usage_of(answer, "input_tokens", "output_tokens"), answer.get("status")
        truncated = was_cut_off(answer.get("incomplete_details", {}).get("reason", status), usage)
        items = [item for item in answer["output"] if isinstance(item, dict)]
        message: Message = {"role": "assistant", "content": _said(items), ITEMS: items}
        calls = [
            {
                "id": item.get("call_id"),
                "type": "function",
                "function": {"name": item.get("name"), "arguments": item.get("arguments")},
            }
            for item in items
            if item.get("type") == "function_call"
        ]
        return Reply(well_formed({**message, "tool_calls": calls} if calls else message), truncated, usage)


APIS: dict[str, Api] = {"chat": Chat(), "responses": Responses()}


def _said(items: Sequence[Json]) -> str:
    return "".join(text_of(item) for item in items if item.get("type") == "message")


def _items(message: Message) -> Iterator[Json]:
    text = text_of(message)
    if message["role"] == "tool":
        yield {"type": "function_call_output", "call_id": message["tool_call_id"], "output": text}
    elif message.get(ITEMS):
        # A dialect may have cut the text short, and then the model must see what the log holds.
        is_whole = _said(message[ITEMS]) == text
        for item in message[ITEMS]:
            if is_whole or item.get("type") != "message":
                yield item
            elif text:
                yield {**item, "content": [{"type": "output_text", "text": text, "annotations": []}]}
                text = ""
    else:
        calls = message.get("tool_calls") or ()
        if text or not calls:
            yield {"role": message["role"], "content": text}
        for call in calls:
            name, arguments = call["function"]["name"], call["function"].get("arguments")
            written = arguments if isinstance(arguments, str) else json.dumps(arguments)
            yield {"type": "function_call", "call_id": call.get("id", ""), "name": name, "arguments": written}
