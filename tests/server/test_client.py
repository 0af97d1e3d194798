import importlib.util
import json
import os
import subprocess
import sys
import threading

import numpy as np
import pytest

from searcharena import Fault, SearchAction, SearchEnv, SearchEnvConfig, UsageError
from tests.server.support import SEARCH, action, free_port
from tests.support import ROOT, Raw, calls, says, turn_of


def snippet(env, answer):
    obs = env.reset()
    assert (obs.question, obs.reward) == ("In what year did Facebook acquire Instagram?", None)
    obs = env.step(SearchAction.make_search("Facebook acquisition Instagram"))
    obs = env.step(SearchAction.make_read([obs.action_result["results"][0]["chunk_id"]]))
    assert obs.context_chunks[0].title == "Instagram"
    obs = env.step(SearchAction.make_answer(answer))
    env.close()
    return obs.reward, obs.done


@pytest.mark.parametrize(("answer", "reward"), [("2012", 2.0), ("banana", 1.0)])
def test_the_snippet(starter, answer, reward):
    assert snippet(SearchEnv(base_url=starter.url), answer) == (reward, True)


@pytest.mark.parametrize("form", ["http://{}/", "{}", "ws://{}/ws", "http://{}/web"])
def test_addresses_as_people_write_them(starter, form):
    with SearchEnv(form.format(starter.url.removeprefix("http://"))) as env:
        assert env.reset(seed=np.int64(3), episode_id="e").step_count == 0
        assert (env.base_url, env.state().episode_id) == (starter.url, "e")


@pytest.mark.parametrize("address", ["", "ftp://localhost", "http://", "http://localhost:port"])
def test_a_bad_address(address):
    with pytest.raises(UsageError, match="must look like"):
        SearchEnv(address).reset()


def test_a_refusal_leaves_the_episode_as_it_was(starter):
    with SearchEnv(starter.url) as env:
        with pytest.raises(UsageError, match="Reset first"):
            env.step(SEARCH)
        env.reset()
        with pytest.raises(UsageError, match="top_k"):
            env.step(action("search", query="a", top_k=0))
        assert env.step(SearchAction.make_prune(["x"])).step_count == 1


def test_tokens(serve):
    served = serve(token="sesame")
    with pytest.raises(UsageError, match="token"):
        SearchEnv(served.url, token="wrong").reset()
    assert snippet(SearchEnv(served.url, token="sesame"), "2012") == (2.0, True)


def test_a_server_that_is_down_or_goes_down_is_a_fault(serve):
    with pytest.raises(Fault, match="Can't reach"):
        SearchEnv(f"http://127.0.0.1:{free_port()}").reset()
    served = serve()
    with SearchEnv(served.url) as env:
        env.reset()
        served.close(wait=True)
        for _ in range(2):
            with pytest.raises(Fault):
                env.step(SEARCH)


def test_a_late_reply_is_never_taken_for_the_next(serve, monkeypatch):
    served, release = serve(), threading.Event()
    monkeypatch.setattr(served.corpus, "search", lambda *args, **kwargs: release.wait(60) and [])
    with SearchEnv(served.url) as env:
        env.reset()
        env._timeout = 0.05
        with pytest.raises(Fault, match="no answer"):
            env.step(SEARCH)
        release.set()
        env._timeout = 30
        with pytest.raises(Fault, match="lost"):
            env.step(SEARCH)
        assert env.reset().action_type is None


def test_the_client_imports_nothing_heavy():
    code = "from searcharena import SearchEnv, SearchAction; import sys; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    assert "searcharena.server.client" in loaded
    assert not loaded & {"fastapi", "httpx", "numpy", "pyarrow", "tantivy", "openai"}


DOCKER = """#!/bin/sh
echo "$@" >> {folder}/commands
case $1 in
  run) printf %s "$SEARCHARENA_ARGS" > {folder}/args
       case "$*" in *missing*) echo "No such image" >&2; exit 125;; esac
       echo c0ffee;;
  port) cat {folder}/address;;
  logs) echo "Error: no such tasks" >&2;;
esac
"""


@pytest.fixture
def docker(tmp_path, monkeypatch):
    """A stand-in for the docker program. Its container is at the address in the file `address`."""
    (tmp_path / "docker").write_text(DOCKER.format(folder=tmp_path))
    (tmp_path / "docker").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    return tmp_path


def test_from_docker_image(docker, serve):
    (docker / "address").write_text(serve(token="sesame").url.removeprefix("http://") + "\n")
    env = SearchEnv.from_docker_image(
        "search_env:latest",
        config=SearchEnvConfig(max_steps=9),
        env_vars={"SEARCHARENA_TOKEN": "sesame"},
        volumes={str(docker): "/data:ro"},
    )
    assert snippet(env, "2012") == (2.0, True)
    env.close()
    assert (docker / "commands").read_text().splitlines() == [
        "run --detach --publish=127.0.0.1::8000 --env=SEARCHARENA_TOKEN --env=SEARCHARENA_ARGS "
        f"--volume={docker}:/data:ro -- search_env:latest",
        "port c0ffee 8000/tcp",
        "rm --force c0ffee",
    ]
    assert json.loads((docker / "args").read_text()) == {"max_steps": 9}


@pytest.mark.parametrize("problem", ["stopped", "not healthy"])
def test_a_container_that_fails_is_reported_and_removed(docker, problem):
    (docker / "address").write_text("" if problem == "stopped" else f"127.0.0.1:{free_port()}")
    with pytest.raises(Fault, match=f"(?s){problem}.*no such tasks"):
        SearchEnv.from_docker_image("image", timeout=0.1)
    assert (docker / "commands").read_text().endswith("rm --force c0ffee\n")


def test_no_image_or_no_docker(docker, monkeypatch):
    with pytest.raises(UsageError, match="No such image"):
        SearchEnv.from_docker_image("missing")
    monkeypatch.setenv("PATH", str(docker / "empty"))
    with pytest.raises(UsageError, match="no docker program"):
        SearchEnv.from_docker_image("image")


@pytest.fixture
def inference(starter, model_server, monkeypatch):
    """Runs examples/inference.py for one episode with a scripted model."""
    spec = importlib.util.spec_from_file_location("inference", ROOT / "examples" / "inference.py")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)

    def run(script):
        model = model_server(script)
        monkeypatch.setattr(
            sys, "argv", ["", "-m", "m", "-b", model.url, "-n", "1", "--env-url", starter.url]
        )
        module.main()
        return model.requests

    return run


def test_the_example_agent_plays_through_mistakes_and_forgets_what_it_prunes(inference, starter, capsys):
    gold, junk = starter.corpus.search(SEARCH["search"]["query"], 2)
    turns = [
        calls(("search", '{"query": '), ("grep", {}), ("search", {"query": "a", "top_k": -1})),
        calls(("search", SEARCH["search"])),
        calls(("read", {"chunk_ids": [gold.chunk_id, junk.chunk_id]})),
        calls(("prune", {"chunk_ids": [junk.chunk_id]})),
        says("2012"),
    ]
    requests = inference(lambda request: turns[turn_of(request)])
    assert "Mean reward over 1 episodes: 2.000" in capsys.readouterr().out
    results = [[m["content"] for m in r["messages"] if m["role"] == "tool"] for r in requests]
    assert all("error" in result for result in results[1])
    assert junk.text in results[3][4] and junk.text not in results[4][4] and gold.text in results[4][4]


@pytest.mark.parametrize(
    "reply", [Raw(401, "{}"), Raw(200, "{}"), says("I think", "length"), calls(("search", "{"))]
)
def test_the_example_agent_fails_loudly(inference, capsys, reply):
    with pytest.raises(SystemExit, match="Episode 1 failed"):
        inference(lambda request: reply)
    assert capsys.readouterr().out == ""
