import json
import socket
import threading
import time
import tracemalloc

import pytest

from searcharena import Mistake
from searcharena.core.errors import Fault
from tests.server.support import SEARCH
from tests.support import write_jsonl


def test_retrieve_has_search_r1s_shape(starter):
    body = {"queries": ["Instagram", "", "zzzz", "born"], "topk": 4, "return_scores": True}
    result = starter.http.post("/retrieve", json=body).json()["result"]
    (hit,) = starter.corpus.search("Instagram", 4)
    document = {"id": hit.chunk_id, "contents": f"Instagram\n{hit.text}"}
    assert result[:3] == [[{"document": document, "score": hit.score}], [], []]
    assert len(result[3]) == 4
    assert starter.http.post("/retrieve", json={"query": "Instagram"}).json() == {"result": [[document]]}
    assert len(starter.http.post("/retrieve", json={"query": "born", "topk": None}).json()["result"][0]) == 3
    assert starter.http.post("/retrieve", json={"queries": []}).json() == {"result": []}


@pytest.mark.parametrize(
    "body",
    [
        {},
        {"queries": "text"},
        {"queries": ["a"], "query": "b"},
        {"query": "a", "topk": -1},
        {"query": "a", "topk": 10**12},
        {"queries": ["a"] * 100_000},
        {"queries": ["a"] * 1000, "topk": 1000},
    ],
)
def test_retrieve_refuses(starter, body):
    assert starter.http.post("/retrieve", json=body).status_code == 422


def test_no_query_fails_its_batch(starter):
    queries = ["Instagram " * 5000, "Instagram \ud83d", "\\ud83d Instagram 😀", None, 2012, "a" * 10**6]
    result = starter.http.post("/retrieve", content=json.dumps({"queries": queries})).json()["result"]
    assert [hits[0]["contents"].split("\n")[0] for hits in result[:3]] == ["Instagram"] * 3
    assert result[3] == result[5] == [] and "2012" in result[4][0]["contents"]


def test_a_query_that_the_retriever_refuses_is_empty_and_a_late_fault_keeps_its_status(serve):
    served = serve()

    def search(query, k):
        time.sleep(0.03)
        raise Mistake("No.") if query == "odd" else Fault("It is down.")

    served.corpus.search = search
    assert served.http.post("/retrieve", json={"queries": ["odd"]}).json() == {"result": [[]]}
    assert served.http.post("/retrieve", json={"queries": ["odd"] * 4 + ["x"]}).status_code == 503


def test_a_long_reply_is_never_whole_in_memory(serve, tmp_path):
    rows = [{"id": n, "text": "otter " + "x" * 1100} for n in range(100)]
    served = serve(corpus=write_jsonl(tmp_path / "c.jsonl", rows))
    short = served.http.post("/retrieve", json={"queries": ["otter"] * 12, "topk": 100})
    assert [len(hits) for hits in short.json()["result"]] == [100] * 12
    tracemalloc.start()
    try:
        with served.http.stream("POST", "/retrieve", json={"queries": ["otter"] * 200, "topk": 100}) as reply:
            size = sum(map(len, reply.iter_raw()))
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < size / 3 and size > 20_000_000


def test_a_batch_ends_when_its_client_leaves(serve):
    served, asked, begun = serve(), [], threading.Event()

    def search(query, k):
        asked.append(query)
        begun.set()
        time.sleep(0.002)
        return []

    served.corpus.search = search
    body = json.dumps({"queries": ["a"] * 5000}).encode()
    with socket.create_connection(("127.0.0.1", served.http.base_url.port)) as client:
        client.sendall(
            b"POST /retrieve HTTP/1.1\r\nHost: localhost\r\nContent-Length: %d\r\n\r\n%s" % (len(body), body)
        )
        assert begun.wait(30)
    count = 0
    while count < len(asked):
        count = len(asked)
        time.sleep(0.3)
    assert count < 2500


def test_a_corpus_alone_serves_retrieve_with_titles_on_the_first_line(serve, tmp_path):
    rows = [
        {"id": "0", "contents": '"Otter"\nOtters swim. ' + "They play. " * 20 + "They eat urchins."},
        {"id": "1", "contents": "Badgers dig."},
        {"id": "2", "title": "Two\nlines", "contents": "Stoats run."},
        {"id": "3", "contents": "Beaver\nBeavers gnaw."},
    ]
    served = serve(
        {"chunk_size_chars": 200, "chunk_overlap_chars": 0}, corpus=write_jsonl(tmp_path / "c.jsonl", rows)
    )
    body = {"queries": ["swim", "urchins", "dig", "run"], "topk": 1}
    first, later, untitled, titled = (
        hits[0]["contents"] for hits in served.http.post("/retrieve", json=body).json()["result"]
    )
    assert first.startswith('"Otter"\nOtters swim.')
    assert later.startswith('"Otter"\n') and later.endswith("They eat urchins.")
    assert (untitled, titled) == ("\nBadgers dig.", "Two lines\nStoats run.")
    unquoted = served.http.post("/retrieve", json={"query": "gnaw"}).json()["result"][0][0]
    assert unquoted["contents"] == "Beaver\nBeavers gnaw."
    for response in (served.http.post("/reset"), served.step(SEARCH), served.http.get("/web/tasks")):
        assert response.status_code == 409 and "--tasks" in response.json()["detail"]
    assert served.http.get("/metadata").json()["tasks"] == 0


def rpc(served, method, **params):
    body = {"jsonrpc": "2.0", "id": 7, "method": method, "params": params}
    reply = served.http.post("/mcp", json=body).raise_for_status().json()
    assert (reply["jsonrpc"], reply["id"]) == ("2.0", 7)
    return reply.get("result") or reply["error"]


def test_an_episode_by_mcp(starter):
    tools = rpc(starter, "tools/list")["tools"]
    assert [tool["name"] for tool in tools] == ["search", "read", "prune", "answer"]
    assert tools[0]["inputSchema"]["required"] == ["query"]
    starter.reset(task_id=starter.env.tasks[0].id)
    assert rpc(starter, "tools/call", name="search", arguments={"query": ""})["isError"]
    found = rpc(starter, "tools/call", name="search", arguments=SEARCH["search"])
    best = found["structuredContent"]["observation"]["action_result"]["results"][0]["chunk_id"]
    assert best in found["content"][0]["text"] and not found["isError"]
    rpc(starter, "tools/call", name="read", arguments={"chunk_ids": [best]})
    last = rpc(starter, "tools/call", name="answer", arguments={"answer": "2012"})
    assert last["structuredContent"]["reward"] == 2.0


def test_mcp_reads_arguments_as_the_tools_do(starter):
    def call(name, **arguments):
        return rpc(starter, "tools/call", name=name, arguments=arguments, episode_id="lenient")

    starter.reset(episode_id="lenient", task_id=starter.env.tasks[0].id)
    assert call("search", top_k=1)["isError"]
    found = call("search", query="Facebook acquisition Instagram")["structuredContent"]["observation"]
    call("read", chunk_ids=found["action_result"]["results"][0]["chunk_id"], why="it looks right")
    assert call("answer", answer=2012)["structuredContent"]["reward"] == pytest.approx(2.0)


def test_mcp_errors_come_with_status_200(starter):
    assert starter.http.post("/mcp", content="{").json()["error"]["code"] == -32700
    assert starter.http.post("/mcp", json={}).json()["error"]["code"] == -32600
    assert rpc(starter, "resources/list")["code"] == -32601
    assert rpc(starter, "tools/call", name="grep")["code"] == -32602
    assert (
        rpc(starter, "tools/call", name="search", arguments={"query": "a"}, episode_id="no")["code"] == -32000
    )
