import json
import os
import shutil
import subprocess
import threading
from contextlib import suppress

import psutil
import pytest

from tests.contexts import scripted as policies
from tests.support import COMMAND, ROOT, Raw, calls, read_jsonl, turn_of, write_jsonl

KEY = "sk-kept-out-of-every-log-4417"


def evaluate(cluster, *arguments, status=0):
    done = subprocess.run(
        [*COMMAND, "eval", *map(str, arguments)],
        cwd=cluster.driver,
        env={**os.environ, "MODEL_KEY": KEY},
        capture_output=True,
        text=True,
        timeout=400,
    )
    assert done.returncode == status and "Traceback" not in done.stderr, done.stderr
    return done.stdout + done.stderr


def contents(cluster, name):
    folder = cluster.driver / name
    episodes = sorted(read_jsonl(folder / "episodes.jsonl"), key=lambda e: (e["task_id"], e["rollout"]))
    summary = json.loads((folder / "summary.json").read_text())
    means = {name: round(figure["mean"], 9) for name, figure in summary.pop("metrics").items()}
    del summary["by"], summary["latency"]
    for episode in episodes:
        del episode["seconds"]
    return episodes, means, summary, read_jsonl(folder / "tasks.jsonl")


def workers(node):
    found = []
    for process in node.children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            found += [process] * " ".join(process.cmdline()).startswith("ray::Worker")
    return found


@pytest.fixture(scope="module")
def files(cluster):
    """Tasks and a corpus that only the head can read."""
    documents = ({"id": f"d{n}", "text": f"The harbour of town{n} opened in {1800 + n}."} for n in range(200))
    tasks = (
        {"question": f"When did town{n}'s harbour open?", "answer": str(1800 + n), "gold_doc_ids": [f"d{n}"]}
        for n in range(12)
    )
    corpus = write_jsonl(cluster.driver / "corpus.jsonl", documents)
    return "--tasks", write_jsonl(cluster.driver / "tasks.jsonl", tasks), "--corpus", corpus


def searcher(request):
    question = request["messages"][1]["content"]
    if turn_of(request) == 0:
        return calls(("search_corpus", {"query": question}), ("grep_corpus", {"pattern": "opened in 19"}))
    first = request["messages"][3]["content"]
    found = {"answer": first.split("opened in ")[1][:4], "supporting_doc_ids": [first[1 : first.index("]")]]}
    return calls(("submit_answer", found))


def test_episodes_equal_a_local_run_when_a_worker_is_killed_midway(cluster, files, model_server):
    def arguments(server):
        return *files, "-m", "scripted", "-b", server.url, "-k", "MODEL_KEY", "-r", 3, "-c", 6, "--seed", 1

    local = model_server(searcher)
    evaluate(cluster, *arguments(local), "--out", "local")

    # Second turns wait until all six seats are in mid-episode. Then a worker on the far node dies.
    everyone = threading.Barrier(6, action=lambda: (workers(cluster.far)[0].kill(), killed.set()))
    killed = threading.Event()

    def script(request):
        if turn_of(request) == 1 and not killed.is_set():
            everyone.wait(240)
        return searcher(request)

    server = model_server(script)
    output = evaluate(cluster, *arguments(server), "--ray", cluster.address, "--out", "spread")

    episodes, means, *_ = spread = contents(cluster, "spread")
    assert spread == contents(cluster, "local")
    assert len(episodes) == 36 and means["exact_match"] == 1
    assert len(server.requests) == len(local.requests) + 4  # the two episodes that began again
    assert output.count("worker was lost") == 1

    assert output.count("Sending the index") == 1
    assert len(list(cluster.far_cache.glob("indexes/*/chunks.arrow"))) == 1

    assert set(server.keys) == {f"Bearer {KEY}"} and KEY not in output
    written = [path for path in cluster.root.rglob("*") if path.is_file()]
    assert any(path.name.startswith("worker-") for path in written)
    assert not [path for path in written if KEY.encode() in path.read_bytes()]


def test_a_node_keeps_its_copy_until_that_is_damaged(cluster, files, model_server):
    def run():
        everyone = threading.Barrier(3)  # so every worker has started, and has played
        server = model_server(lambda request: (everyone.wait(240), searcher(request))[1])
        model = "-m", "scripted", "-b", server.url
        return evaluate(cluster, *files, *model, "-n", 3, "-c", 3, "--ray", cluster.address)

    if not list(cluster.far_cache.glob("indexes/*/chunks.arrow")):
        run()
    assert "Sending the index" not in run()
    [copy] = cluster.far_cache.glob("indexes/*/chunks.arrow")
    copy.write_bytes(copy.read_bytes().replace(b"1800", b"1999"))
    assert run().count("Sending the index") == 1
    assert b"opened in 1800" in copy.read_bytes()


@pytest.mark.parametrize(
    "arguments",
    [
        ("search-rl", "--tasks", "builtin:starter"),
        ("graphwalks", "--tasks", "builtin:graphwalks", "-n", 2, "--agent", "oracle"),
        ("bfcl-v4-web-search", "--tasks", "builtin:web?documents=150", "-n", 3, "--agent", "oracle"),
    ],
    ids=lambda arguments: arguments[0],
)
def test_every_environment_plays_as_it_does_locally(cluster, arguments):
    here, there = f"{arguments[0]}-here", f"{arguments[0]}-there"
    evaluate(cluster, *arguments, "--out", here)
    evaluate(cluster, *arguments, "--out", there, "--ray", cluster.address)
    assert contents(cluster, there) == contents(cluster, here)


def test_a_refused_key_stops_the_run_with_one_message(cluster, files, model_server):
    server = model_server(lambda request: Raw(401, f"{KEY} is wrong"))
    model = "-m", "scripted", "-b", server.url, "-k", "MODEL_KEY"
    output = evaluate(cluster, *files, *model, "--ray", cluster.address, status=2)
    assert "The key was refused" in output and KEY not in output


def test_a_run_that_ends_before_all_its_workers_have_started_frees_every_cpu(cluster, files):
    evaluate(cluster, *files, "-n", 1, "--ray", cluster.address)
    for _ in range(10):
        status = subprocess.run(
            ["ray", "status", "--address", cluster.address], capture_output=True, text=True
        )
        if " 0.0/3.0 CPU" in status.stdout:
            return
    pytest.fail(status.stdout + status.stderr)


@pytest.mark.parametrize(("address", "cause"), [("127.0.0.1:9", "refused"), ("head", "HOST:PORT")])
def test_a_wrong_address_is_refused(cli, address, cause):
    done = cli("eval", "--ray", address)
    assert done.returncode == 2 and cause in done.stderr


# The head's worker alone could finish the run before the far node's have started.
WAITS_FOR_THE_FAR_NODE = """
import time
from pathlib import Path

from capitals import oracle

PLAYED = Path({far!r}, "played")
DEADLINE = time.monotonic() + 120


def play(episode):
    if Path(__file__).is_relative_to(PLAYED.parent):
        PLAYED.touch()
    while not PLAYED.exists() and time.monotonic() < DEADLINE:
        time.sleep(0.1)
    return oracle(episode)
"""


def test_an_environment_and_an_agent_that_only_the_driver_has(cluster):
    shutil.copy(ROOT / "tests/core/capitals.py", cluster.driver)
    (cluster.driver / "my_agents.py").write_text(WAITS_FOR_THE_FAR_NODE.format(far=str(cluster.far_cache)))
    flags = ["--agent", "my_agents:play", "-r", 20, "--ray", cluster.address, "--out", "own"]
    evaluate(cluster, "capitals:Capitals", *flags)
    assert [row["reward"] for row in read_jsonl(cluster.driver / "own/episodes.jsonl")] == [1] * 60
    assert {path.name for path in cluster.far_cache.glob("modules/*/*.py")} == {"capitals.py", "my_agents.py"}
    assert (cluster.far_cache / "played").exists()


@policies.each_policy
def test_each_context_policy_sends_the_prompts_that_export_writes(policy, cluster, model_server):
    if policy == policies.OWN:  # from the driver's folder, which the workers can't read
        shutil.copy(policy.partition(":")[0], cluster.driver)
        policy = "window_context:Window"
    server, run = model_server(policies.model), cluster.driver / f"policy-{policy.partition(':')[0]}"
    given = json.dumps(policies.arguments(policy))
    evaluate(
        cluster, "-a", given, "-m", "m", "-b", server.url, "-c", 2, "--ray", cluster.address, "--out", run
    )
    assert policies.received(server) == policies.exported(run) == policies.reported(run)
