"""One scripted model for every host, and what `searcharena eval` gives it."""

import json
import os
import re
import subprocess
import sys
import tempfile
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

import searcharena
from tests.support import COMMAND, Raw, calls, read_jsonl, says, turn_of, write_jsonl

WORLD = "builtin:email?documents=150&tasks=6&seed=2"  # all six have an answer
CASES = {
    "context-1": {
        "tasks": WORLD,
        "max_turns": 6,
        "max_search_results": 4,
        "use_beta_schedule": True,
        "training_step": 6000,
    },
    "search-rl": {"tasks": WORLD, "max_steps": 8, "snippet_length": 80, "reward": "default", "beta": 1.5},
    "graphwalks": {"tasks": "builtin:graphwalks?tasks=6&chars=150000", "scoring": "F1"},
    "bfcl-v4-web-search": {"tasks": "builtin:web?documents=150&tasks=6", "max_turns": 4},
}
PRUNES = ("prune_chunks", "prune")


class Model:
    """Plays each of six tasks in another way. Every call has the id `call_0`."""

    def __init__(self, name, arguments=None):
        self.env = searcharena.load(name, **(arguments or CASES[name]))
        self.tasks = {task.question: (number, task) for number, task in enumerate(self.env.tasks)}
        self.plan = {"context-1": _context_1, "search-rl": _search_rl, "graphwalks": _graphwalks}.get(
            name, _web
        )

    def __call__(self, request):
        number, task = self.tasks[question_of(request)]
        results = "\n".join(m["content"] for m in request["messages"] if m["role"] == "tool")
        turns = self.plan(number % 6, task, results)
        return turns[min(turn_of(request), len(turns) - 1)]


def _chunks(results):
    return list(dict.fromkeys(re.findall(r"\[(\S+_chunk_\d+)\]", results))) or ["none"]


def _context_1(way, task, results):
    first, *rest = _chunks(results)
    search = calls(*(("search_corpus", {"query": fact.lead, "k": 3}) for fact in task.facts[:2]))
    prune = calls(("prune_chunks", {"doc_ids": [first]}))
    submit = ("submit_answer", {"answer": task.answers[0], "supporting_doc_ids": rest})
    mistakes = calls(("search_corpus", {"query": "x", "k": "many"}), ("browse", {}))
    read = calls(("read_document", {"doc_id": first}), ("grep_corpus", {"pattern": "(?i)subject", "k": 1}))
    return [
        [search, prune, mistakes, read, calls(submit, ("search_corpus", {"query": "too late"}))],
        [search, prune, says(f'{task.answers[0]} <Document id="{(rest or [first])[0]}"></Document>')],
        [search, calls(*[("grep_corpus", {"pattern": "e", "k": 1})] * 10), search],
        [search, says("")],
        [search, says("Hmm", "length")],
        [search, prune, search, mistakes, search, calls(submit)],
    ][way]


def _search_rl(way, task, results):
    first, *rest = _chunks(results)
    search = calls(*(("search", {"query": fact.lead, "top_k": 2}) for fact in task.facts[:2]))
    read = calls(("read", {"chunk_ids": [first, *rest]}))
    prune = calls(("prune", {"chunk_ids": [first]}))
    answer = calls(("answer", {"answer": task.answers[0], "supporting_chunk_ids": rest}))
    return [
        [search, read, prune, answer],
        [search, read, calls(("answer", {"answer": task.answers[0]}))],
        [search, read, prune],
        [search, calls(("read", {"chunk_ids": ["nowhere"]})), answer],
        [search, read, calls(("answer", {"answer": "wrong"}))],
        [search],
    ][way]


def _graphwalks(way, task, results):
    nodes = task.labels["answer_nodes"]
    texts = [f"Final Answer: [{', '.join(chosen)}]" for chosen in (nodes, [*nodes, "f00"], nodes[:1], [])]
    return [[*map(says, texts), says("I can't say."), says("Hmm", "length")][way]]


def _web(way, task, results):
    search = calls(*(("duckduckgo_search", {"keywords": fact.lead}) for fact in task.facts[:2]))
    address = (re.findall(r"https?://[^\s\"']+", results) or ["none"])[0]
    fetch = calls(("fetch_url_content", {"url": address}), ("fetch_url_content", {"url": address + "-no"}))
    right = says(f"Final Answer: {task.answers[0]}")
    return [
        [search, fetch, right],
        [right],
        [search, fetch],
        [search, says("")],
        [search, says("Hmm", "length")],
        [calls(("duckduckgo_search", {})), search, says("Final Answer: wrong")],
    ][way]


def rough(model_server):
    """Arguments with a judge, and a model with broken calls, cut replies and a prompt that overflows."""
    judge = model_server(lambda r: says(f"Verdict: {'correct' if 'As I read' in str(r) else 'incorrect'}"))
    arguments = {**CASES["context-1"], "judge": "scripted", "judge_url": judge.url}
    model = Model("context-1", arguments)
    model.plan = _rough
    return arguments, model


def _rough(way, task, results):
    search = calls(*(("search_corpus", {"query": fact.lead, "k": 3}) for fact in task.facts[:2]))
    broken = calls(("search_corpus", '{"query": '), ("submit_answer", {"answer": "x", "sources": ["a"]}))
    cited = {"supporting_chunk_ids": str([*_chunks(results), "made-up"])}
    sentence = f"As I read the mail, people think of {task.answers[0]} here."
    return [
        [search, broken, calls(("submit_answer", {"answer": sentence, **cited}))],
        [search, calls(("submit_answer", {"answer": "A wrong one", **cited}))],
        [search, Raw(400, '{"error": {"message": "the request exceeds the available context size"}}')],
        [search, says('<tool_call>{"name": "submit_answer"}</tool_call>')],
        [search, says('<tool_call>{"name": "subm', "length")],
        [search, {**calls(("read_document", '{"doc_id": "a')), "finish_reason": "length"}, says("")],
    ][way]


TAGS = {"tasks": WORLD, "max_turns": 4}


def writes_tags():
    """A model for `search-r1`, behind a server that leaves stop strings out of its replies."""
    tasks = searcharena.load("search-r1", **TAGS).tasks

    def script(request):
        way, task = next((n, t) for n, t in enumerate(tasks) if question_of(request).endswith(t.question))
        reply = tag_turns(way, task)[turn_of(request)]
        text = reply["content"]
        for stop in request.get("stop") or ():
            text = text.partition(stop)[0]
        return {**reply, "content": text}

    return script


def tag_turns(way, task):
    search = says(f"<think>Look.</think>\n<search> {task.facts[0].lead} </search> and made-up text")
    right = says(f"<answer> {task.answers[0]} </answer>")
    return [
        [search, right],
        [search, search, search, says("<answer>wrong</answer>")],
        [says("I forget the tags."), search, right],
        [search] * 4,
        [says("<answer>cut of", "length"), right],
        [says(f"<information>{task.answers[0]}</information>"), says(""), says("Hmm", "length"), search],
    ][way]


def assert_same_with_tags(scores, expected):
    assert sorted(score["reward"] for score in expected.values()) == [0, 0, 0, 1, 1, 1]
    assert scores == {task: pytest.approx(score, abs=1e-9, rel=0) for task, score in expected.items()}


def question_of(request):
    return next(message["content"] for message in request["messages"] if message["role"] == "user")


def strict_about_json(script):
    """Like vLLM, refuses a history in which a call's arguments aren't JSON."""

    def serve(request):
        try:
            for message in request["messages"]:
                for call in message.get("tool_calls") or ():
                    json.loads(call["function"]["arguments"])
        except ValueError:
            return Raw(400, '{"error": {"message": "bad arguments"}}')
        return script(request)

    return serve


def searches_once(request):
    search = calls(("duckduckgo_search", {"keywords": question_of(request)}))
    return says("Final Answer: Oslo") if turn_of(request) else search


@contextmanager
def searxng(status=200, together=1):
    """Arguments for web search on a stand-in SearXNG, which answers once `together` searches are waiting."""
    barrier = threading.Barrier(together, timeout=30)

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            barrier.wait()
            self.send_response(status)
            self.end_headers()
            self.wfile.write(b'{"results": [{"url": "https://a.example/", "content": "It is Oslo."}]}')

        def log_message(self, *args):
            pass

    class Server(ThreadingHTTPServer):
        request_queue_size = 128

    with Server(("127.0.0.1", 0), Handler) as server, tempfile.TemporaryDirectory() as folder:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        rows = [{"prompt": f"Which city is number {n}?", "answer": ["Oslo"]} for n in range(together)]
        tasks = write_jsonl(Path(folder, "tasks.jsonl"), rows)
        try:
            yield {
                "tasks": str(tasks),
                "searxng_url": f"http://127.0.0.1:{server.server_port}",
                "timeout": 60,
            }
        finally:
            server.shutdown()


def run(program, *args, cwd, check=True):
    """A command of this environment, with no login to find and nowhere to upload to."""
    kept = {name: value for name, value in os.environ.items() if not name.startswith("PRIME_")}
    env = {**kept, "HOME": str(cwd), "PRIME_RUNS_MODE": "disabled", "LOCAL_KEY": "none", "COLUMNS": "200"}
    command = COMMAND if program == "searcharena" else [Path(sys.executable).with_name(program)]
    done = subprocess.run(
        [*command, *map(str, args)], cwd=cwd, env=env, capture_output=True, text=True, timeout=170
    )
    assert not check or done.returncode == 0, done.stdout[-3000:] + done.stderr[-3000:]
    return done


def reference(name, server, folder, arguments=None):
    """Each task's reward and metrics from `searcharena eval`."""
    given, out = json.dumps(arguments or CASES[name]), folder / "reference"
    run(
        "searcharena", "eval", name, "-a", given, "-m", "scripted", "-b", server.url, "--out", out, cwd=folder
    )
    rows = read_jsonl(out / "episodes.jsonl")
    return {row["task_id"]: {"reward": row["reward"], **row["metrics"]} for row in rows}


def assert_same(scores, expected):
    assert len(expected) == 6
    assert len({score["reward"] for score in expected.values()}) >= 3, "the script must tell hosts apart"
    assert scores == {task: pytest.approx(score, abs=1e-9, rel=0) for task, score in expected.items()}


def seen_by_model(requests):
    """What the model was sent, in a form that doesn't depend on the client."""

    def plain(message):
        functions = [call["function"] for call in message.get("tool_calls") or ()]
        return message["role"], message.get("content") or "", functions

    return {json.dumps([list(map(plain, r["messages"])), r.get("tools")], sort_keys=True) for r in requests}


def assert_pruned_text_is_gone(requests):
    """Compares each request that follows a prune with the one before it."""
    by_turn = {(question_of(request), turn_of(request)): request["messages"] for request in requests}
    checked = 0
    for (question, turn), messages in by_turn.items():
        made = [call for message in messages for call in message.get("tool_calls") or ()]
        assert {call["id"] for call in made} <= {"call_0"}
        if made and made[-1]["function"]["name"] in PRUNES and messages[-1]["content"].startswith("Pruned 1"):
            (chunk,) = next(iter(json.loads(made[-1]["function"]["arguments"]).values()))
            before, after = (
                "\n\n".join(m["content"] for m in history if m["role"] == "tool")
                for history in (by_turn[question, turn - 1], messages)
            )
            shown = re.findall(rf"\[{re.escape(chunk)}\] [^\n]*\n(.*?)\n\n\[", before, re.DOTALL)
            text = max(shown, key=len)
            assert len(text) > 100
            assert text not in after
            checked += 1
    assert checked >= 2
