import json
import signal
import socket
import subprocess
import threading
import time

import pytest

from tests.support import COMMAND, Raw, calls, in_order, read_jsonl, says, turn_of

STARTER = ("--tasks", "builtin:starter")
SEARCH = ("search_corpus", {"query": "Facebook acquisition Instagram", "k": 2})


def run(cli, server, *more):
    return cli("eval", *STARTER, "-m", "scripted", "-b", server.url, "--out", "run", *more)


def summary(tmp_path):
    return json.loads((tmp_path / "run/summary.json").read_text())


def is_first_task(request):
    return "Instagram" in request["messages"][1]["content"]


def test_pruned_text_is_absent_from_the_next_request_with_all_call_ids_equal(cli, model_server):
    def script(request):
        if turn_of(request) == 0:
            return calls(SEARCH, ("search_corpus", {"query": "Vostok", "k": 1}))
        if turn_of(request) == 1:
            first = request["messages"][3]["content"]
            return calls(("prune_chunks", {"doc_ids": [first[1 : first.index("]")]]}))
        return says("2012")

    server = model_server(script)
    assert run(cli, server, "-n", 1).returncode == 0
    before, after = (json.dumps(request["messages"]) for request in server.requests[1:])
    assert "thirteen employees" in before
    assert "thirteen employees" not in after
    assert "_chunk_0] (pruned)" in after
    assert "Gagarin" in after
    assert server.requests[1]["messages"][2] == server.requests[2]["messages"][2]


def test_the_run_folder_and_the_closing_table(cli, model_server, tmp_path, monkeypatch):
    monkeypatch.setenv("MY_KEY", "sk-very-secret")
    server = model_server(in_order(calls(SEARCH), says("2012")))
    done = run(cli, server, "-n", 4, "-r", 2, "-k", "MY_KEY", "-t", 99, "-T", 0, "--seed", 1)
    records, found = read_jsonl(tmp_path / "run/episodes.jsonl"), summary(tmp_path)

    assert len({(record["task_id"], record["rollout"]) for record in records}) == 8
    assert (found["format"], found["episodes"], found["faults"], found["finished"]) == (3, 8, 0, True)
    assert found["metrics"]["reward"]["mean"] == pytest.approx(sum(r["reward"] for r in records) / 8)
    assert list(found["by"]["difficulty"]) == ["easy", "medium", "hard"]
    assert set(found["fingerprints"]) == {"tasks", "corpus"}
    assert "160 in, 80 out" in done.stdout
    assert {(request["max_tokens"], request["temperature"]) for request in server.requests} == {(99, 0)}
    assert len({request["seed"] for request in server.requests}) == 8
    assert set(server.keys) == {"Bearer sk-very-secret"}
    assert not any(b"very-secret" in path.read_bytes() for path in (tmp_path / "run").iterdir())


def is_in_the_outage(request):
    """The first task meets a server that is down, so the neutral request after it fails too."""
    return is_first_task(request) or "Say hello" in str(request)


def hang(request):
    time.sleep(3)
    return says("late")


@pytest.mark.parametrize(
    "failure",
    [
        lambda _: Raw(502, "<html>Bad gateway</html>", {"Content-Type": "text/html"}),
        lambda _: Raw(429, "{}", {"Retry-After": "0.01"}),
        lambda _: Raw(429, "{}", {"Retry-After": "86400"}),
        lambda _: Raw(200, '{"choices": []}'),
        lambda _: Raw(200, "<html>Sign in</html>"),
        lambda _: Raw(400, '{"error": {"message": "the prompt is too long"}}'),
        hang,
    ],
)
def test_a_failing_server_is_a_fault_and_the_other_episodes_go_on(cli, model_server, tmp_path, failure):
    server = model_server(lambda request: failure(request) if is_in_the_outage(request) else says("no idea"))
    done = run(cli, server, "-n", 3, "--retries", 0, "--timeout", 1.5)
    records = read_jsonl(tmp_path / "run/episodes.jsonl")
    assert done.returncode == 0
    assert sorted((r["stop"], r["reward"]) for r in records) == [("fault", None), *[("replied", 0)] * 2]
    assert summary(tmp_path)["faults"] == 1
    assert summary(tmp_path)["metrics"]["turns"]["mean"] == 1


def test_retries_are_bounded_and_wait_as_long_as_asked(cli, model_server, monkeypatch):
    waits = []
    monkeypatch.setattr("time.sleep", waits.append)
    server = model_server(lambda _: Raw(429, "{}", {"Retry-After": "7"}))
    assert run(cli, server, "-n", 1).returncode == 1
    assert (len(server.requests), waits) == (4 + 1, [7, 7, 7])  # the last is the neutral request


def test_a_server_that_refuses_broken_arguments_in_the_history_does_not_cause_a_fault(cli, model_server):
    def script(request):
        if turn_of(request) == 0:
            return calls(("search_corpus", '{"query": "Insta'))
        try:
            json.loads(request["messages"][2]["tool_calls"][0]["function"]["arguments"])
        except ValueError:
            return Raw(400, '{"error": "Unterminated string"}')
        return says("2012")

    assert "0 faults" in run(cli, model_server(script), "-n", 1).stdout


def test_a_lone_surrogate_from_the_model_harms_nothing(cli, model_server):
    server = model_server(
        in_order({**calls(("search_corpus", {"query": "\ud83d"})), "content": "\ud83d"}, says("x"))
    )
    assert "0 faults" in run(cli, server, "-n", 1).stdout


@pytest.mark.parametrize(("status", "cause"), [(401, "key was refused"), (404, "Check the model")])
def test_a_wrong_key_or_model_stops_the_run(cli, model_server, monkeypatch, status, cause):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-very-secret")
    server = model_server(lambda _: Raw(status, '{"error": "bad: sk-very-secret"}'))
    done = run(cli, server, "-c", 1, "-k", "OPENAI_API_KEY")
    assert (done.returncode, len(server.requests)) == (2, 1)
    assert cause in done.stderr
    assert "very-secret" not in done.stderr
    assert run(cli, model_server(in_order(says("x"))), "-n", 1).returncode == 0


def test_a_wrong_address_stops_the_run(cli):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        done = cli(
            "eval", *STARTER, "-m", "x", "-b", f"http://me:hunter2@127.0.0.1:{closed.getsockname()[1]}/v1"
        )
    assert done.returncode == 2
    assert "Can't reach" in done.stderr
    assert "hunter2" not in done.stderr


def test_a_key_given_in_place_of_its_variable_is_not_repeated(cli):
    done = cli("eval", "-m", "x", "-k", "sk-very-secret")
    assert done.returncode == 2
    assert "very-secret" not in done.stderr


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_a_stopped_run_resumes_with_no_episode_lost_or_doubled(cli, model_server, tmp_path, stop):
    release = threading.Event()

    def script(request):
        if len(server.requests) > 6:
            release.wait(60)
        return says("2012")

    server = model_server(script)
    flags = ["eval", *STARTER, "-m", "scripted", "-b", server.url, "--out", "run", "-c", "2"]
    log = tmp_path / "run/episodes.jsonl"
    with subprocess.Popen(
        [*COMMAND, *flags], preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler)
    ) as process:
        while not (log.exists() and log.read_text().count("\n") >= 5):
            assert process.poll() is None
            time.sleep(0.02)
        assert "Another process" in cli(*flags, "--resume").stderr
        process.send_signal(stop)
        assert process.wait(30) in (130, -signal.SIGKILL)
    release.set()
    kept = log.read_text()
    log.write_text(kept + '{"task_id": "cut o')

    assert cli(*flags, "--resume").returncode == 0
    assert log.read_text().startswith(kept)
    assert len({record["task_id"] for record in read_jsonl(log)}) == len(read_jsonl(log)) == 30


def test_resume_tries_faults_again_and_nothing_else(cli, model_server, tmp_path):
    flaky = model_server(lambda request: Raw(503) if is_in_the_outage(request) else says("x"))
    run(cli, flaky, "-n", 3, "--retries", 0)
    sound = model_server(in_order(says("x")))
    run(cli, sound, "-n", 3, "--resume")
    assert len(sound.requests) == 1
    assert (summary(tmp_path)["episodes"], summary(tmp_path)["faults"]) == (3, 0)


def test_other_settings_and_other_folders_are_refused(cli, tmp_path):
    flags = ("eval", *STARTER, "-n", 2, "--out", "run")
    cli(*flags)
    before = (tmp_path / "run/episodes.jsonl").read_bytes()
    for more, cause in [
        ((), "already holds a run"),
        (("--resume", "-a", '{"beta": 2}'), "beta: 4.0, then 2.0"),
        (("--resume", "--agent", "oracle"), "agent.name"),
        (("--resume", "-r", 2), "rollouts"),
        (("--out", "."), "holds no run"),
    ]:
        done = cli(*flags, *more)
        assert (done.returncode, cause in done.stderr) == (2, True), done.stderr
    assert (tmp_path / "run/episodes.jsonl").read_bytes() == before


def test_resume_without_a_folder_finds_the_run_with_the_same_settings(cli, tmp_path):
    cli("eval", *STARTER, "-n", 2)
    cli("eval", *STARTER, "-n", 3)
    assert "2 episodes" in cli("eval", *STARTER, "-n", 2, "--resume").stdout
    assert len(list((tmp_path / "outputs").iterdir())) == 2
    assert cli("eval", *STARTER, "-n", 4, "--resume").returncode == 2
