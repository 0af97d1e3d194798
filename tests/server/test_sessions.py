import gc
import json
import random
import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from types import SimpleNamespace

import pytest
from websockets.exceptions import ConnectionClosed

from searcharena import Fault, SearchEnv
from searcharena.server import sessions
from tests.server.support import SEARCH, action, solve


@pytest.fixture
def clock(monkeypatch):
    clock = SimpleNamespace(now=0.0, monotonic=lambda: clock.now)
    monkeypatch.setattr(sessions, "time", clock)
    return clock


def test_a_new_episode_is_refused_at_capacity(serve):
    served = serve(max_episodes=2)
    served.reset(episode_id="first")
    with served.socket() as seated, served.socket() as late:
        seated("reset")
        refused = served.http.post("/reset")
        assert refused.status_code == 429 and "capacity of 2" in refused.json()["detail"]
        assert late("reset")["code"] == "CAPACITY_REACHED"
        with pytest.raises(ConnectionClosed):
            late.connection.recv(30)
        with SearchEnv(served.url) as client, pytest.raises(Fault, match="capacity"):
            client.reset()
        assert seated("reset")["done"] is False
        assert solve(lambda move: served.step(move, "first").json())["reward"] == 2.0
        served.reset(episode_id="in the place of the ended one")
        assert served.http.post("/reset").status_code == 429
        seated.connection.send('{"type": "close"}')
        with pytest.raises(ConnectionClosed):
            seated.connection.recv(30)
    served.reset(episode_id="in the place of the closed socket")


def test_idle_episodes_expire_and_make_room(serve, clock):
    served = serve(max_episodes=3, idle_seconds=60)
    with served.socket() as socket:
        socket("reset")
        served.reset(episode_id="busy")
        served.reset(episode_id="idle")
        clock.now = 40
        served.step(SEARCH, "busy")
        clock.now = 80
        served.reset(episode_id="new")
        assert served.step(SEARCH, "busy").status_code == 200
        expired, unknown = served.step(SEARCH, "idle"), served.step(SEARCH, "never begun")
        assert (expired.status_code, expired.json()["fault"]) == (404, True)
        assert (unknown.status_code, unknown.json()["fault"]) == (404, False)
        error = socket("step", SEARCH)
        assert "60 idle seconds" in error["message"] and error["fault"]
        assert socket("reset")["done"] is False


@pytest.mark.parametrize("error", [Fault("the index is gone"), OSError("a secret path")])
def test_a_failure_is_never_a_scored_episode(serve, monkeypatch, error):
    served = serve()

    def broken(*args, **kwargs):
        raise error

    with served.socket() as socket, SearchEnv(served.url) as client:
        served.reset(episode_id="a")
        socket("reset")
        client.reset()
        with monkeypatch.context() as patch:
            patch.setattr(served.corpus, "search", broken)
            assert served.http.post("/retrieve", json={"query": "a"}).status_code == 503
            for move in (SEARCH, action("answer", answer="2012")):
                response, frame = served.step(move, "a"), socket("step", move)
                assert (response.status_code, frame["code"]) == (503, "EXECUTION_ERROR")
                for body in (response.json(), frame):
                    assert body["fault"] and not {"reward", "done"} & set(body) and "secret" not in str(body)
                with pytest.raises(Fault, match="nothing is scored"):
                    client.step(move)
        call = {"jsonrpc": "2.0", "id": 1, "method": "tools/call"}
        call["params"] = {"name": "answer", "arguments": {"answer": "2012"}, "episode_id": "a"}
        assert served.http.post("/mcp", json=call).json()["error"]["data"]["fault"]
        assert served.http.get("/web/review?episode_id=a").status_code == 503
        socket("reset", {"task_id": served.env.tasks[0].id})
        assert solve(lambda move: socket("step", move))["reward"] == 2.0


@pytest.mark.parametrize("route", ["/step", "/retrieve"])
def test_a_slow_request_holds_up_no_other(serve, monkeypatch, route):
    served, began, release = serve(), threading.Event(), threading.Event()
    search = served.corpus.search

    def stalling(query, *args, **kwargs):
        if query == "slow":
            began.set()
            release.wait(60)
        return search(query, *args, **kwargs)

    monkeypatch.setattr(served.corpus, "search", stalling)
    served.reset()
    body = {"query": "slow"} if route == "/retrieve" else {"action": action("search", query="slow")}
    with ThreadPoolExecutor() as pool, served.socket() as socket:
        slow = pool.submit(served.http.post, route, json=body)
        try:
            assert began.wait(30)
            socket("reset")
            assert solve(lambda move: socket("step", move))["reward"] == 2.0
            assert served.http.post("/retrieve", json={"query": "Instagram"}).status_code == 200
            assert not slow.done()
        finally:
            release.set()
        assert slow.result().status_code == 200


def plan(env, number):
    """Requests for an episode, worked out in process."""
    task = env.sample(number)
    ids = [hit.chunk_id for hit in env.corpus.search(task.question, 3)]
    return [
        ("reset", {"seed": number, "episode_id": str(number)}),
        ("step", action("search", query=task.question)),
        ("step", action("read", chunk_ids=ids)),
        ("step", action("prune", chunk_ids=ids[number % 3 :][:1])),
        ("step", action("answer", answer=task.answers[0] if number % 5 else "banana")),
    ]


def test_interleaved_episodes_get_what_they_get_one_by_one(starter):
    """benchmarks/server.py does the same with 1,000."""
    plans = [plan(starter.env, number) for number in range(60)]
    with starter.socket() as socket:
        alone = [[socket(*request) for request in requests] for requests in plans]
    assert len({replies[-1]["reward"] for replies in alone}) > 5

    with ExitStack() as stack, ThreadPoolExecutor(16) as pool:
        sockets = {n: stack.enter_context(starter.socket()) for n in range(0, len(plans), 2)}

        def send(n, kind, data):
            if n in sockets:
                return sockets[n](kind, data)
            return starter.reset(**data) if kind == "reset" else starter.step(data, str(n)).json()

        for turn in range(5):
            order = random.Random(turn).sample(range(len(plans)), len(plans))
            replies = {n: pool.submit(send, n, *plans[n][turn]) for n in order}
            assert [replies[n].result() for n in range(len(plans))] == [played[turn] for played in alone]


def test_an_idle_episode_is_small_and_a_dropped_one_is_freed(serve, clock):
    served = serve(idle_seconds=60)

    def fill(numbers):
        for n in numbers:
            for kind, data in plan(served.env, n)[:4]:
                body = data if kind == "reset" else {"action": data, "episode_id": str(n)}
                served.http.post(kind, content=json.dumps(body)).raise_for_status()
        gc.collect()
        return tracemalloc.get_traced_memory()[0]

    fill([100])
    tracemalloc.start()
    try:
        before, full = fill([]), fill(range(10))
        clock.now = 100
        served.reset()
        assert 5_000 < (full - before) / 10 < 200_000
        assert fill([]) - before < (full - before) / 2
    finally:
        tracemalloc.stop()
