import json
import re
import subprocess

import httpx
import pytest

from searcharena import Fault, SearchAction, SearchEnv
from tests.hosts import parity
from tests.hosts.parity import CASES, Model
from tests.support import COMMAND, Raw, says


def play(http, model, task_id):
    """The calls go to /mcp, whose results are the text that a model reads."""
    start = http.post("/reset", json={"task_id": task_id}).json()
    messages = [{"role": "user", "content": start["observation"]["question"]}]
    while True:
        messages.append(reply := model({"messages": messages}))
        for function in (call["function"] for call in reply["tool_calls"]):
            params = {"name": function["name"], "arguments": json.loads(function["arguments"])}
            request = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}
            result = http.post("/mcp", json=request).json()["result"]
            messages.append({"role": "tool", "content": result["content"][0]["text"]})
            if (step := result["structuredContent"])["done"]:
                return {"reward": step["reward"], **step["metadata"]["metrics"]}


@pytest.mark.slow
def test_the_server_gives_the_same_scores_as_our_own_runner(model_server, tmp_path):
    model = Model("search-rl")
    command = [*COMMAND, "serve", "-a", json.dumps(CASES["search-rl"]), "--port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            expected = parity.reference("search-rl", model_server(model), tmp_path)
            address = next(
                found[0] for line in process.stderr if (found := re.search(r"127.0.0.1:\d+", line))
            )
            with httpx.Client(base_url=f"http://{address}", trust_env=False, timeout=60) as http:
                scores = {task_id: play(http, model, task_id) for task_id in expected}
        finally:
            process.kill()
    parity.assert_same(scores, expected)


@pytest.mark.slow
def test_serve_asks_a_judge_and_its_failure_is_a_fault(model_server):
    replies = [Raw(400, "{}"), says("Verdict: correct")]
    judge = model_server(lambda request: replies.pop())
    command = [*COMMAND, "serve", "--judge", "scripted", "--judge-url", judge.url, "--port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            address = next(
                found[0] for line in process.stderr if (found := re.search(r"127.0.0.1:\d+", line))
            )
            with SearchEnv(address) as env:
                env.reset()
                assert env.step(SearchAction.make_answer("a dozen years into the century")).action_result[
                    "answer_correct"
                ]
                env.reset()
                with pytest.raises(Fault, match="The judge failed"):
                    env.step(SearchAction.make_answer("something else"))
        finally:
            process.kill()
