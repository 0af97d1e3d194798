"""From the bytes of a server's answer to a reply, for every host that asks a server itself."""

import json
from collections.abc import Sequence
from typing import Any

from searcharena.common.keys import quoted
from searcharena.common.retries import Transient
from searcharena.core.json_values import read_json, storable
from searcharena.core.messages import UNREADABLE_CALL, well_formed
from searcharena.models.apis import Api
from searcharena.models.refusals import Refusal
from searcharena.models.replies import Reply, Unreadable

MAX_ANSWER_BYTES = 32 * 2**20
_SHORTEST_REAL_KEY = 12
"""Local servers are given keys such as "EMPTY", which a model may write by chance."""


def read_answer(content: bytes, api: Api, secrets: Sequence[str] = ()) -> Reply:
    """Raises Unreadable, Refusal, PromptRefused or Transient."""
    if len(content) > MAX_ANSWER_BYTES and content.startswith(b"{"):
        note = f"(The server's answer was larger than {MAX_ANSWER_BYTES // 2**20} MB, and was not read.)"
        return Reply({"role": "assistant", "content": note}, True, {})
    # A token limit can cut a character in two.
    text = content.decode("utf-8-sig", errors="replace")
    try:
        answer = _masked(storable(read_json(text), nulls=False), secrets)
        if error := _error_in(answer):
            code = error.get("code") if isinstance(error, dict) else None
            raise Refusal(
                code if isinstance(code, int) and code >= 400 else 502, json.dumps({"error": error})
            )
        return api.reply(answer)
    except RecursionError:  # only the model's arguments, passed on as an object, can be nested so
        raise Unreadable("") from None
    except (ValueError, LookupError, TypeError, AttributeError):
        raise Transient(f"The model server's reply has no usable choices: {quoted(text, *secrets)}") from None


def as_mistake(output: Unreadable, has_tools: bool, secrets: Sequence[str] = ()) -> Reply:
    """A call that the episode answers as a mistake, as it would have if the server had passed it on."""
    text = _masked(output.text, secrets)
    if not has_tools:
        return Reply(well_formed({"content": text}), False, output.usage)
    function = {"name": UNREADABLE_CALL, "arguments": json.dumps({"unparsed": text}, ensure_ascii=False)}
    call = {"id": "call00000", "type": "function", "function": function}
    return Reply(well_formed({"content": "", "tool_calls": [call]}), False, output.usage)


def _error_in(answer: dict[str, Any]) -> Any:
    """Gateways send status 200 early, and so must put a later failure in the body."""
    choice = (answer.get("choices") or [{}])[0]
    return answer.get("error") or choice.get("error")


def _masked(value: Any, secrets: Sequence[str]) -> Any:
    if not (keys := [secret for secret in secrets if len(secret) >= _SHORTEST_REAL_KEY]):
        return value
    if isinstance(value, dict):
        return {_masked(name, keys): _masked(item, keys) for name, item in value.items()}
    if isinstance(value, list):
        return [_masked(item, keys) for item in value]
    if isinstance(value, str):
        for key in keys:
            value = value.replace(key, "***").replace(key.replace("/", "\\/"), "***")
    return value
