"""examples/agents_sdk.py, with the real OpenAI Agents SDK and a scripted model."""

import json
import re

import pytest

from tests.hosts import parity
from tests.support import ROOT, Raw, calls, read_jsonl, says, turn_of

AGENT = f"{ROOT / 'examples/agents_sdk.py'}:play"


@pytest.fixture
def play(model_server, monkeypatch, tmp_path):
    def run(script):
        def with_unique_ids(request):
            reply = script(request)
            for call in () if isinstance(reply, Raw) else reply.get("tool_calls", ()):
                call["id"] = f"call_{turn_of(request)}"
            return reply

        server = model_server(with_unique_ids)
        for name, value in {
            "MODEL": "scripted",
            "OPENAI_BASE_URL": server.url,
            "OPENAI_API_KEY": "-",
        }.items():
            monkeypatch.setenv(name, value)
        flags = ["--tasks", parity.WORLD, "--agent", AGENT, "-c", 3, "--out", "sdk"]
        parity.run("searcharena", "eval", *flags, cwd=tmp_path)
        return read_jsonl(tmp_path / "sdk/episodes.jsonl"), server

    return run


def searches_prunes_and_submits(request):
    results = "".join(message["content"] for message in request["messages"] if message["role"] == "tool")
    chunks = re.findall(r"\[(\S+_chunk_\d+)\]", results)
    turns = [
        ("search_corpus", {"query": parity.question_of(request), "k": 4}),
        ("prune_chunks", {"doc_ids": chunks[3:4]}),
        ("submit_answer", {"answer": "unknown", "supporting_doc_ids": chunks[:3]}),
    ]
    return calls(turns[turn_of(request)])


def test_it_gives_the_runners_scores_in_a_run_that_view_and_compare_open(play, tmp_path):
    records, server = play(searches_prunes_and_submits)
    sent = {json.dumps([m["content"] or "" for m in request["messages"]]) for request in server.requests}
    server.requests.clear()
    expected = parity.reference("context-1", server, tmp_path, {"tasks": parity.WORLD})

    assert {r["task_id"]: {"reward": r["reward"], **r["metrics"]} for r in records} == expected
    assert any(record["reward"] > 0 for record in records)
    assert sent == {json.dumps([m["content"] or "" for m in r["messages"]]) for r in server.requests}
    assert any("(pruned)" in prompt for prompt in sent)
    parity.run("searcharena", "view", "sdk", cwd=tmp_path)
    assert (tmp_path / "sdk/report.html").exists()
    assert "f_beta" in parity.run("searcharena", "compare", "sdk", "reference", cwd=tmp_path).stdout


def test_the_models_failures_are_scored_and_the_servers_are_not(play):
    search = ("search_corpus", {"query": "meeting"})
    ways = [
        lambda turn: says("It was Ada."),
        lambda turn: calls(("browse", {})),
        lambda turn: calls(search),
        lambda turn: calls(("search_corpus", '{"query": ')) if turn == 0 else says("Sorry."),
        lambda turn: calls(search) if turn == 0 else Raw(400, '{"error": {"message": "too long"}}'),
        lambda turn: Raw(503, headers={"retry-after-ms": "1"}),
    ]
    chosen = {}
    records, _ = play(lambda r: ways[chosen.setdefault(parity.question_of(r), len(chosen))](turn_of(r)))
    stops = sorted(record["stop"] for record in records)
    assert stops == ["abandoned", "abandoned", "fault", "replied", "replied", "turn_limit"]
