import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.server.support import SEARCH, action, solve

ACTIONS = {
    "negative top_k": (action("search", query="a", top_k=-1), "top_k"),
    "huge top_k": (action("search", query="a", top_k=10**12), "top_k"),
    "huge query": (action("search", query="a " * 500_000), "10000 characters"),
    "huge answer": (action("answer", answer="a " * 500_000), "100000 characters"),
    "many ids": (action("read", chunk_ids=[f"d{n}_chunk_0" for n in range(100_000)]), "1000 items"),
    "many citations": (action("answer", answer="", supporting_chunk_ids=[None] * 100_000), "supporting"),
    "many fields": ({**SEARCH, **dict.fromkeys(map(str, range(2000)))}, "2,000 fields"),
    "surrogate": (action("search", query="a \ud800 b"), "surrogate"),
    "other surrogate": (action("search", query="\udc00"), "surrogate"),
    "no payload": ({"action_type": "search", "read": {"chunk_ids": []}}, "payload is missing"),
    "unknown action": (action("grep", pattern="a"), "'search', 'read', 'prune' or 'answer'"),
    "misspelt field": (action("search", query="a", topk=3), "topk"),
    "array": ([SEARCH], "action|object"),
    "oversized": (action("search", query="a" * 5_000_000), "bytes at most"),
}
TEXTS = {
    "cut off": '{"action": ',
    "array": "[1, 2]",
    "text": '"step"',
    "not a number": '{"seed": NaN}',
    "deep": "[" * 100_000,
    "long number": '{"seed": ' + "9" * 10_000 + "}",
}


def says(message, words):
    return len(message) < 1100 and any(word in message for word in words.split("|"))


@pytest.fixture
def http_episode(starter):
    """Fails the test unless the episode is unharmed at its end."""
    starter.reset(task_id=starter.env.tasks[0].id)
    yield
    last = solve(lambda move: starter.step(move).json())
    assert (last["reward"], last["observation"]["step_count"]) == (2.0, 3)


@pytest.fixture
def socket(starter):
    """Fails the test unless the socket and its episode are unharmed at its end."""
    with starter.socket(compression=None) as opened:
        opened("reset")
        yield opened
        last = solve(lambda move: opened("step", move))
        assert (last["reward"], last["observation"]["step_count"]) == (2.0, 3)


@pytest.mark.parametrize("name", ACTIONS)
def test_bad_actions(starter, http_episode, socket, name):
    move, words = ACTIONS[name]
    response = starter.http.post("/step", content=json.dumps({"action": move}))
    assert response.status_code == (413 if name == "oversized" else 422)
    assert says(response.json()["detail"], words)
    error = socket("step", move)
    assert error["code"] == ("INVALID_JSON" if "surrogate" in name else "VALIDATION_ERROR")
    assert says(error["message"], words) and not error["fault"]


@pytest.mark.parametrize("name", [*TEXTS, "bytes"])
def test_bad_json(starter, http_episode, socket, name):
    raw = TEXTS.get(name, b"\xff\xfe{}")
    for path in ("/reset", "/step", "/retrieve"):
        assert starter.http.post(path, content=raw).status_code == 422
    assert "error" in starter.http.post("/mcp", content=raw).raise_for_status().json()
    expected = "VALIDATION_ERROR" if name in ("array", "text") else "INVALID_JSON"
    assert socket.raw(raw)["data"]["code"] == expected


def test_bad_frames(socket):
    assert socket("dance")["code"] == socket.raw("{}")["data"]["code"] == "UNKNOWN_TYPE"
    assert "no wrapper" in socket("step", {"action": SEARCH})["message"]
    assert socket("step")["code"] == socket("reset", [])["code"] == "VALIDATION_ERROR"


@pytest.mark.parametrize(
    ("request_", "status", "words"),
    [
        ({"task_id": "nope"}, 404, "Unknown task 'nope'"),
        ({"difficulty": "hardd"}, 422, "Did you mean 'hard'"),
        ({"taskid": "t"}, 422, "Did you mean 'task_id'"),
        ({"seed": "x"}, 422, "seed"),
        ({"training_step": -1}, 422, "training_step"),
        ({"training_step": 10**400}, 422, "training_step"),
    ],
)
def test_bad_resets(starter, http_episode, socket, request_, status, words):
    response = starter.http.post("/reset", json=request_)
    assert response.status_code == status and words in response.json()["detail"]
    assert words in socket("reset", request_)["message"]


def test_steps_out_of_turn(serve):
    served = serve()
    assert served.step(SEARCH).status_code == 409
    assert served.step(SEARCH, "nope").status_code == 404
    assert served.http.get("/state?episode_id=nope").status_code == 404
    served.reset()
    solve(lambda move: served.step(move).json())
    late = served.step(action("answer", answer="2012"))
    assert late.status_code == 409 and "reward" not in late.json()
    with served.socket() as socket:
        assert "Reset first" in socket("step", SEARCH)["message"]
        socket("reset")
        solve(lambda move: socket("step", move))
        assert socket("step", SEARCH)["code"] == "EXECUTION_ERROR"
        assert socket("state")["step_count"] == 3


WORDS = """action action_type search read prune answer query top_k chunk_ids seed task_id episode_id
difficulty queries topk method params name arguments id""".split()
word = st.sampled_from(WORDS)
values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5) | word,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(word, inner, max_size=3),
    max_leaves=6,
)


@settings(max_examples=30)
@given(st.dictionaries(word, values, max_size=3), st.sampled_from(["search", "read", "prune", "answer"]))
def test_no_json_is_the_servers_failure(starter, value, kind):
    bodies = {
        "/reset": value,
        "/retrieve": value,
        "/step": {"action": {"action_type": kind, kind: value}},
        "/mcp": {"jsonrpc": "2.0", "method": "tools/call", "params": {"name": kind, **value}, **value},
    }
    for path, body in bodies.items():
        assert starter.http.post(path, content=json.dumps(body)).status_code < 500
