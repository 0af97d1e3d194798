"""No command replaces a file that it didn't write, and an interrupt loses no verdict."""

import json
import signal
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import searcharena
from searcharena.runs.export import export
from searcharena.runs.folder import Run
from tests.support import COMMAND, Raw, read_jsonl, says

STARTER = ("eval", "--tasks", "builtin:starter", "-n", 3)


@pytest.mark.parametrize("suffix", [".jsonl", ".parquet", ".csv", ".trec", ".qrels", ".html"])
def test_only_what_the_same_command_wrote_is_replaced(cli, suffix):
    command, ours, theirs = (
        "view" if suffix == ".html" else "export",
        f"ours{suffix}",
        Path(f"theirs{suffix}"),
    )
    cli(*STARTER, "--out", "run")
    assert [cli(command, "run", "--out", ours).returncode for _ in range(2)] == [0, 0]
    theirs.write_text(mine := '{"question": "Mine?", "task_id": "a"}\n')
    refused = cli(command, "run", "--out", theirs)
    assert (refused.returncode, theirs.read_text()) == (2, mine)
    assert "--force" in refused.stderr
    assert cli(command, "run", "--out", theirs, "--force").returncode == 0
    assert theirs.read_bytes() == Path(ours).read_bytes()


def test_another_runs_episodes_are_not_replaced(cli):
    for name in "ab":
        cli(*STARTER, "--out", name)
    assert cli("export", "a", "--out", "b/episodes.jsonl").returncode == 2
    assert cli("export", "a", "--out", "a/episodes.jsonl", "--force").returncode == 2


def test_two_exports_to_one_name_leave_one_of_them_whole(tmp_path):
    env = searcharena.load(tasks="builtin:starter")
    runs = [searcharena.evaluate(env, agent, tmp_path / agent).folder for agent in ("oracle", "heuristic")]
    alone = []
    for run in runs:
        export(run, run / "alone.jsonl")
        alone.append((run / "alone.jsonl").read_bytes())
    with ThreadPoolExecutor(2) as threads:
        list(threads.map(export, runs, [tmp_path / "both.jsonl"] * 2))
    assert (tmp_path / "both.jsonl").read_bytes() in alone


@pytest.mark.slow
@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
@pytest.mark.parametrize("command", ["eval", "rescore"])
def test_an_interrupt_while_judging_keeps_the_verdicts_so_far(cli, model_server, command, how):
    allowed, is_up = threading.Semaphore(4), threading.Event()

    def judge(request):
        if not is_up.is_set():
            return Raw(401, "{}")
        allowed.acquire()
        return says("Verdict: correct")

    server, model = model_server(judge), model_server(lambda request: says("Who knows?"))
    judged = ["--judge", "j", "--judge-url", server.url, "--out", "run"]
    play = ["eval", "--tasks", "builtin:starter", "-n", "10", "-m", "m", "-b", model.url]
    if command == "eval":
        cli(*play, *judged)
        again = [*play, *judged, "--resume"]
    else:
        cli(*play, "--out", "source")
        again = ["rescore", "source", *judged, "--resume"]

    def scored():
        lines = (
            Path("run/episodes.jsonl").read_text().splitlines() if Path("run/episodes.jsonl").exists() else []
        )
        return sum('"reward": null' not in line for line in lines)

    is_up.set()
    with subprocess.Popen([*COMMAND, *again], stderr=subprocess.PIPE, text=True) as process:
        deadline = time.monotonic() + 120
        while scored() < 4 and time.monotonic() < deadline:
            time.sleep(0.05)
        process.send_signal(how)
        assert how == signal.SIGKILL or "--resume" in process.stderr.read()
    assert scored() == 4
    assert len(list(Run("run").records())) == (10 if command == "eval" else 4)

    allowed.release(100)
    server.requests.clear()
    assert cli(*again).returncode == 0
    assert (len(server.requests), len(model.requests)) == (6, 10)
    assert [record["metrics"]["exact_match"] for record in read_jsonl(Path("run/episodes.jsonl"))] == [1] * 10
    assert json.loads(Path("run/summary.json").read_text())["finished"]
    assert not Path("run/ungraded.jsonl").exists()
