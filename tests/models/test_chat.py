import json
import threading

import pytest

from searcharena import Model
from searcharena.core.errors import Fault
from searcharena.models.chat import ChatModel
from searcharena.runs.concurrency import concurrently
from tests.support import Raw, says

PROMPT = [{"role": "user", "content": "When?"}]


def failing(message):
    return lambda request: Raw(500, json.dumps({"error": {"code": 500, "message": message}}))


def test_output_that_llama_cpp_cannot_parse_is_the_models_reply(model_server):
    server = model_server(failing("Failed to parse input at pos 22: <tool_call>\n{broken"))
    reply = ChatModel(Model("scripted", server.url)).complete(PROMPT)
    assert reply.message == {"role": "assistant", "content": "<tool_call>\n{broken"}
    assert len(server.requests) == 1


def test_any_other_failure_of_the_server_is_still_a_fault(model_server):
    server = model_server(failing("Out of memory. Failed to parse input at pos 1: x"))
    with pytest.raises(Fault, match="Out of memory"):
        ChatModel(Model("scripted", server.url, retries=0)).complete(PROMPT)


def test_every_thread_has_a_request_in_flight_and_gets_its_own_reply(model_server):
    everyone = threading.Barrier(40)
    server = model_server(lambda request: (everyone.wait(60), says(request["messages"][0]["content"]))[1])
    chat = ChatModel(Model("scripted", server.url, retries=0))

    def ask(n):
        return n, chat.complete([{"role": "user", "content": str(n)}]).message["content"]

    assert dict(concurrently(ask, range(80), 40)) == {n: str(n) for n in range(80)}
