import json
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import httpx
import pytest

from searcharena import SearchEnv
from searcharena.core.errors import Fault
from searcharena.server import workers
from tests.server.support import SEARCH
from tests.support import COMMAND

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")


def workers_of(pid):
    children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    return [int(child) for child in children if b"spawn_main" in Path(f"/proc/{child}/cmdline").read_bytes()]


def open_files(pid):
    return len(list(Path(f"/proc/{pid}/fd").iterdir()))


@contextmanager
def serving(*flags, **variables):
    command = [*COMMAND, "serve", "--port", "0", "--workers", "2", *flags]
    options = {"stderr": subprocess.PIPE, "text": True, "env": os.environ | variables}
    with subprocess.Popen(command, start_new_session=True, **options) as server:
        try:
            yield (
                server,
                next(found[0] for line in server.stderr if (found := re.search(r"http://[\d.:]+", line))),
            )
        finally:
            with suppress(ProcessLookupError):
                os.killpg(server.pid, signal.SIGKILL)


def log_until(server, words):
    lines = []
    while words not in "".join(lines):
        lines.append(server.stderr.readline())
        assert lines[-1], lines
    return "".join(lines)


def owls(url):
    """What 20 new connections find, which all but surely reach both workers."""
    with httpx.Client(trust_env=False, timeout=60, headers={"Connection": "close"}) as client:
        replies = [client.post(f"{url}/retrieve", json={"query": "owl"}).json() for _ in range(20)]
    return {reply["result"][0][0]["contents"].strip() for reply in replies}


def test_workers_share_the_sockets_are_replaced_and_end_with_the_server():
    with serving() as (server, url):
        refused = httpx.post(f"{url}/reset", trust_env=False, timeout=60)
        assert refused.status_code == 409 and "--workers 1" in refused.json()["detail"]
        os.kill(workers_of(server.pid)[0], signal.SIGKILL)
        log_until(server, "Starting another")

        with ExitStack() as stack:
            clients = [stack.enter_context(SearchEnv(url)) for _ in range(60)]
            assert len({client.reset(seed=1).question for client in clients}) == 1
            assert all(client.step(SEARCH).action_result["results"] for client in clients)
            assert [open_files(pid) > 20 for pid in workers_of(server.pid)] == [True, True]
        assert httpx.post(f"{url}/retrieve", json={"query": "Instagram"}, trust_env=False).json()["result"][0]

        server.kill()
        assert "Traceback" not in server.communicate(timeout=60)[1]  # the workers hold this pipe too


def test_a_new_worker_serves_what_the_server_began_with(tmp_path):
    corpus, tasks, cache = tmp_path / "corpus.jsonl", tmp_path / "tasks.jsonl", tmp_path / "cache"
    corpus.write_text(json.dumps({"id": "a", "text": "barn owl"}))
    tasks.write_text(json.dumps({"question": "Which owl?", "answer": "barn", "gold_doc_ids": ["a"]}))
    with serving("--corpus", corpus, "--tasks", tasks, SEARCHARENA_CACHE=str(cache)) as (server, url):
        assert owls(url) == {"barn owl"}
        corpus.write_text(json.dumps({"id": "a", "text": "snowy owl"}))
        tasks.unlink()
        os.kill(workers_of(server.pid)[0], signal.SIGKILL)
        log_until(server, "Starting another")
        assert owls(url) == {"barn owl"}
        for _ in range(20):
            with SearchEnv(url) as client:
                assert client.reset().question == "Which owl?"

        shutil.rmtree(cache)
        os.kill(workers_of(server.pid)[0], signal.SIGKILL)
        log = log_until(server, "which leaves 1")
        assert "A worker can't start" in log and "Traceback" not in log
        assert owls(url) == {"barn owl"}


def killed_while_loading(data):
    os.kill(os.getpid(), signal.SIGKILL)


def test_a_worker_that_is_killed_while_loading_gets_three_tries_with_pauses(monkeypatch):
    pauses = []
    monkeypatch.setattr(time, "sleep", pauses.append)
    monkeypatch.setattr(signal, "signal", lambda number, handler: None)
    with (
        socket.create_server(("127.0.0.1", 0)) as listener,
        pytest.raises(Fault, match="No worker can start"),
    ):
        workers.supervise(killed_while_loading, bytes(10**6), [listener])
    assert pauses == [1, 1]
