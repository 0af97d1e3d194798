import json
import os
import re
import signal
import socket
import subprocess
import sys

import httpx
import pytest

from searcharena import UsageError
from searcharena.server import listen
from searcharena.server.settings import Settings
from tests.support import COMMAND, ROOT

CURL = """
curl -X POST localhost:8000/reset
echo
curl -X POST localhost:8000/step -H "Content-Type: application/json" \
  -d '{"action":{"action_type":"search","search":{"query":"Instagram","top_k":3}}}'
"""


@pytest.mark.parametrize(
    "command", [[*COMMAND, "serve"], [sys.executable, "-m", "uvicorn", "server.app:app"]]
)
def test_the_curl_lines_work_on_both_commands(command):
    variables = {**os.environ, "SEARCHARENA_ARGS": '{"max_steps": 7}', "no_proxy": "localhost"}
    options = {"cwd": ROOT, "env": variables, "text": True}
    with subprocess.Popen([*command, "--port", "0"], stderr=subprocess.PIPE, **options) as process:
        try:
            port = next(found[1] for line in process.stderr if (found := re.search(r"127.0.0.1:(\d+)", line)))
            lines = CURL.replace("8000", port)
            output = subprocess.run(["sh", "-c", lines], capture_output=True, timeout=60, **options).stdout
            first, second = (json.loads(line)["observation"] for line in output.splitlines())
            assert ("Instagram" in first["question"], first["max_steps"]) == (True, 7)
            assert second["action_result"]["results"][0]["title"] == "Instagram"
            assert "<h1" in httpx.get(f"http://127.0.0.1:{port}", follow_redirects=True, trust_env=False).text
            process.send_signal(signal.SIGINT)
            assert "Traceback" not in process.communicate(timeout=30)[1]
        finally:
            process.kill()


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--tasks", "./missing.jsonl"], "missing.jsonl"),
        (["--corpus", "./missing.jsonl"], "missing.jsonl"),
        (["-a", "{max_steps: 3}"], "-a is not valid JSON"),
        (["-a", '{"max_step": 3}'], "Did you mean 'max_steps'"),
        (["--idle-seconds", "0"], "idle_seconds"),
    ],
)
def test_mistakes_in_flags(cli, flags, words):
    result = cli("serve", "--port", 0, *flags)
    assert result.returncode == 2 and words in result.stderr


def test_a_taken_port(cli):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        result = cli("serve", "--port", taken.getsockname()[1])
    assert result.returncode == 2 and "--port" in result.stderr


def test_the_port_is_taken_while_the_index_is_built(monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]

    def start_another(settings):
        monkeypatch.setattr(Settings, "load", lambda settings: pytest.fail("Both servers have the port."))
        listen.serve(settings, port)

    monkeypatch.setattr(Settings, "load", start_another)
    with pytest.raises(UsageError, match="Can't listen"):
        listen.serve(Settings(workers=2), port)


def test_flags_win_over_variables_and_a_bad_variable_is_named(monkeypatch):
    for name, value in {"TASKS": "a", "CORPUS": "b", "TOKEN": "sesame\n", "IDLE_SECONDS": ""}.items():
        monkeypatch.setenv(f"SEARCHARENA_{name}", value)
    settings = Settings.from_environment(tasks="c", corpus=None)
    assert (settings.tasks, settings.corpus, settings.idle_seconds) == ("c", "b", 3600)
    assert settings.token.get_secret_value() == "sesame" and "sesame" not in repr(settings)
    monkeypatch.setenv("SEARCHARENA_ARGS", "{")
    with pytest.raises(UsageError, match="SEARCHARENA_ARGS: Invalid JSON"):
        Settings.from_environment()
