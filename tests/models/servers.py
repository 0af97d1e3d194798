"""Scripts that behave as real servers do, by their source, their docs or errors that their users quote.

Each wraps a policy, which takes a chat request and gives an assistant message.
"""

import json
import re
import zlib

from tests.support import Raw, calls, turn_of


def error(status, message, **fields):
    return Raw(status, json.dumps({"error": {"message": message, **fields}}))


def completion(message, finish="stop", prompt_tokens=10, **choice):
    usage = {"prompt_tokens": prompt_tokens, "completion_tokens": 5}
    choices = [{"message": message, "finish_reason": finish, **choice}]
    return Raw(200, json.dumps({"choices": choices, "usage": usage}))


def pruning(request):
    """Searches twice, breaks a call, prunes the second result and cites the first."""
    results = [message["content"] for message in request["messages"] if message["role"] == "tool"]
    ids = [re.match(r"\[(.*?)\]", result)[1] for result in results[:2]]
    return [
        calls(("search_corpus", {"query": "Facebook acquisition Instagram", "k": 1})),
        calls(("search_corpus", {"query": "Vostok", "k": 1})),
        calls(("search_corpus", '{"query": "insufficient_quota, context length')),
        calls(("prune_chunks", {"doc_ids": ids[1:]})),
        calls(("submit_answer", {"answer": "2012", "supporting_doc_ids": ids[:1]})),
    ][turn_of(request)]


def calls_in(messages):
    return [call for message in messages for call in message.get("tool_calls") or ()]


def is_json_object(text):
    """As a parser in C++ or Go reads it."""

    def number(digits):
        if abs(float(digits)) == float("inf") or digits == "NaN":
            raise ValueError(digits)

    try:
        value = json.loads(text, parse_int=number, parse_float=number, parse_constant=number)
        json.dumps(value, ensure_ascii=False).encode()
    except (ValueError, TypeError, RecursionError):
        return False
    return isinstance(value, dict)


def broken(messages):
    written = (call["function"].get("arguments") for call in calls_in(messages))
    return [arguments for arguments in written if not is_json_object(arguments)]


def strict_refusal(messages):
    """The first rule of any server's that a history breaks."""
    if broken(messages):
        return "Unterminated string"
    for number, message in enumerate(messages):
        asked = message.get("tool_calls") or ()
        if not isinstance(message.get("content"), str | None):
            return "content must be a string"
        if message["role"] == "assistant" and not (asked or (message.get("content") or "").strip()):
            return "text content blocks must be non-empty"
        if not all(re.fullmatch(r"[\w-]{1,64}", call["function"]["name"], re.ASCII) for call in asked):
            return "Invalid 'function.name': string does not match pattern"
        ids = [call.get("id") for call in asked if call.get("type") == "function"]
        answered = [result.get("tool_call_id") for result in messages[number + 1 : number + 1 + len(asked)]]
        if not all(ids) or len(set(ids)) < len(asked) or ids != answered:
            return "tool_use ids must be unique, and each must have its result"
        if message.keys() - {"role", "content", "tool_calls", "tool_call_id"}:
            return "Extra inputs are not permitted"
    return None


def openai_responses(policy):
    def script(request):
        if "messages" in request:
            return error(
                400,
                "Function tools with reasoning_effort are not supported for gpt-5.6 in /v1/chat/completions. "
                "To use function tools, use /v1/responses or set reasoning_effort to 'none'.",
                param="reasoning_effort",
            )
        if unknown := request.keys() & {"max_tokens", "seed", "stop", "reasoning_effort"}:
            return error(400, f"Unknown parameter: {unknown.pop()!r}.")
        assert request["store"] is False and all(tool["name"] for tool in request.get("tools", ()))
        messages, before = [], {}
        for item in request["input"]:
            if item.get("type") == "function_call":
                if before.get("encrypted_content") != f"sealed {item['id']}":
                    return error(400, f"Item {item['id']!r} was provided without its 'reasoning' item.")
                messages.append({"role": "assistant"})
            elif item.get("type") == "function_call_output":
                assert item["call_id"] == before["call_id"]
                messages.append({"role": "tool", "content": item["output"]})
            elif item.get("type") != "reasoning":
                messages.append(item)
            before = item
        message, name = policy({"messages": messages}), f"fc_{len(messages)}"
        sealed = f"sealed {name}" if "reasoning.encrypted_content" in request["include"] else None
        output = [{"type": "reasoning", "id": f"rs_{name}", "summary": [], "encrypted_content": sealed}]
        for call in calls_in([message]):
            output.append({"type": "function_call", "id": name, "call_id": f"c{name}", **call["function"]})
        if text := message["content"]:
            parts = [{"type": "output_text", "text": text}]
            output.append({"type": "message", "role": "assistant", "content": parts})
        usage = {"input_tokens": 10, "output_tokens": 5}
        answer = {"status": "completed", "error": None, "incomplete_details": None, "output": output}
        return Raw(200, json.dumps({**answer, "usage": usage}))

    return script


def azure(policy):
    def script(request):
        if "max_tokens" in request:
            words = "Unsupported parameter: 'max_tokens' is not supported with this model."
            return error(400, f"{words} Use 'max_completion_tokens' instead.", code="unsupported_parameter")
        return policy(request)

    return script


def ollama(policy, context=32768):
    """It drops the oldest messages but the system's until the prompt fits, and counts what is left."""

    def script(request):
        system, *rest = request["messages"]
        if broken(rest):
            return error(400, "invalid tool call arguments")

        def tokens():
            return len(json.dumps([request.get("tools"), system, rest])) // 4

        while len(rest) > 1 and tokens() > context:
            del rest[0]
        message = policy(request)
        if raw := broken([message]):
            return error(500, f"error parsing tool call: raw='{raw[0]}', err=unexpected end of JSON input")
        return completion(message, prompt_tokens=min(tokens(), context))

    return script


def failing_to_parse(refusal):
    """A server that answers `refusal(raw)` in place of a call with broken arguments."""

    def server(policy):
        def script(request):
            raw = broken([message := policy(request)])
            return refusal(raw[0]) if raw else message

        return script

    return server


def llama_cpp(policy):
    def script(request):
        message = policy(request)
        if broken([*request["messages"], message]):
            return error(500, "Failed to parse tool call arguments as JSON: [json.exception.parse_error.101]")
        return message

    return script


def strict(policy):
    def script(request):
        problem = strict_refusal(request["messages"])
        return error(400, problem) if problem else {**policy(request), "reasoning_content": "Hmm."}

    return script


def claude_gateway(policy):
    """A thinking block is signed for all the messages before it."""

    def signature(messages):
        return str(zlib.crc32(json.dumps(messages, sort_keys=True).encode()))

    def script(request):
        messages = request["messages"]
        for number, message in enumerate(messages):
            for block in message.get("thinking_blocks", ()):
                if block["signature"] != signature(messages[:number]):
                    return error(400, f"messages.{number}.content.0: Invalid `signature` in `thinking` block")
        block = {"type": "thinking", "thinking": "Hmm.", "signature": signature(messages)}
        return {**policy(request), "thinking_blocks": [block]}

    return script


def breaking_off_once(reason):
    def server(policy):
        tried = set()

        def script(request):
            if turn_of(request) in tried:
                return policy(request)
            tried.add(turn_of(request))
            return completion({"content": "The answer is"}, reason)

        return script

    return server
