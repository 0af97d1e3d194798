"""Keys that a server repeats, settings that can't work, and run folders in a bad state."""

import base64
import html
import json
import resource
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import quote

import pytest

from searcharena import Model
from searcharena.common.keys import quoted
from searcharena.core.errors import Fault, UsageError
from searcharena.models.chat import ChatModel
from searcharena.models.transport import is_openai
from searcharena.runs import runner
from tests.support import COMMAND, Raw, says

KEY = "sk-ab/cd+ef=GH&ij<kl0123456789"
PROMPT = [{"role": "user", "content": "When?"}]
STARTER = ("eval", "--tasks", "builtin:starter", "-n", 2)


@pytest.mark.parametrize(
    "echo",
    [
        KEY.replace("/", "\\/"),
        json.dumps(json.dumps(KEY).replace("/", "\\/")),
        "".join(f"\\u{ord(character):04X}" for character in KEY),
        quote(KEY, safe=""),
        quote(quote(KEY, safe="")),
        html.escape(KEY).replace("/", "&#x2F;"),
        KEY[:22] + "...",
        "x" * 285 + KEY,
    ],
)
def test_a_key_is_masked_however_it_is_echoed(echo):
    words = quoted(f"Bad key {echo}", KEY)
    assert "***" in words and not any(part in words for part in ("sk-a", "cd", "GH", "0123"))


def test_secrets_in_the_address_are_sent_and_never_repeated(model_server):
    login = base64.b64encode(b"me:hunter2").decode()
    server = model_server(lambda request: Raw(503, f"No: in/the+query in%2Fthe%2Bquery hunter2 {login}"))
    address = server.url.replace("//", "//me:hunter2@") + "?key=in%2Fthe%2Bquery"
    with pytest.raises(Fault, match=r"/v1/ answered 503: No: \*\*\* \*\*\* \*\*\* \*\*\* ") as fault:
        ChatModel(Model("m", address, retries=0)).complete(PROMPT)
    assert "hunter2" not in str(fault.value)


def test_a_key_in_a_reply_is_masked(model_server, monkeypatch):
    monkeypatch.setenv("MY_KEY", KEY)
    server = model_server(lambda request: says(f"You sent {KEY}"))
    assert ChatModel(Model("m", server.url, "MY_KEY")).complete(PROMPT).message["content"] == "You sent ***"


def test_azure_gets_its_version_and_its_header(model_server, monkeypatch):
    monkeypatch.setenv("MY_KEY", KEY)
    server, seen = model_server(lambda request: says("2012")), []
    handler = server.RequestHandlerClass
    monkeypatch.setattr(handler, "log_request", lambda h, *_: seen.append((h.path, h.headers["api-key"])))
    ChatModel(Model("m", f"{server.url}/d/chat/completions?api-version=2025-04-01", "MY_KEY")).complete(
        PROMPT
    )
    assert seen == [("/v1/d/chat/completions?api-version=2025-04-01", KEY)]


@pytest.mark.parametrize("holder", ["", "-k", "--judge-key", "OPENAI_BASE_URL"])
def test_openais_key_goes_only_where_it_was_sent(cli, model_server, monkeypatch, holder):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    model, judge = model_server(lambda _: says("Who knows?")), model_server(lambda _: says("Verdict: no"))
    named = (holder, "OPENAI_API_KEY") if holder.startswith("-") else ()
    if holder == "OPENAI_BASE_URL":
        monkeypatch.setenv(holder, model.url)
    cli(*STARTER, "-m", "m", "-b", model.url, "--judge", "j", "--judge-url", judge.url, *named)
    assert set(model.keys) == {f"Bearer {KEY}" if holder in ("-k", "OPENAI_BASE_URL") else "Bearer none"}
    assert set(judge.keys) == {f"Bearer {KEY}" if holder == "--judge-key" else "Bearer none"}


def test_openais_key_is_not_for_its_host_over_plain_http():
    assert is_openai("https://api.openai.com/v1")
    assert not is_openai("http://api.openai.com/v1")


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        *(({"base_url": f"http://127.0.0.1:{port}/v1"}, "port") for port in ("80a", "99999", "0", "-1")),
        ({"base_url": "http://[::1/v1"}, "host"),
        ({"key_var": "TWO_LINES"}, "line end"),
        *(({"timeout": float(seconds)}, "--timeout") for seconds in ("inf", "nan", "1e300")),
        ({"temperature": float("nan")}, "-T"),
        ({"api": "response"}, "Did you mean 'responses'"),
        ({"extra_body": {"stream": True}}, "can't set stream"),
        ({"extra_body": {"top_p": float("inf")}}, "Infinity"),
    ],
)
def test_a_setting_that_cannot_work_is_named(monkeypatch, settings, cause):
    monkeypatch.setenv("TWO_LINES", "sk-one\nsk-two")
    with pytest.raises(UsageError, match=cause):
        ChatModel(Model("m", **{"base_url": "http://127.0.0.1:9/v1", **settings}))


def test_too_few_file_handles_are_named(model_server, tmp_path):
    server = model_server(lambda request: says("2012"))
    done = subprocess.run(
        [*COMMAND, *STARTER[:3], "-r", "10", "-c", "300", "-m", "m", "-b", server.url],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (128, 128)),
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )
    assert (done.returncode, server.requests) == (2, []) and "Lower -c" in done.stderr


def test_runs_of_one_second_get_folders_of_their_own(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    with ThreadPoolExecutor(8) as pool:
        assert len(set(pool.map(runner._new_folder, ["env"] * 20))) == 20


def test_broken_folders_do_not_block_resuming(cli, tmp_path):
    cli(*STARTER)
    for number, text in enumerate(["{", "[]", '{"format": 2}', '{"format": 1}', '{"format": 99}']):
        (folder := tmp_path / f"outputs/env-29990101-00000{number}").mkdir()
        (folder / "summary.json").write_text(text)
    assert "2 episodes" in cli(*STARTER, "--resume").stdout


def test_a_run_without_its_tasks_says_so_and_resuming_mends_it(cli):
    cli(*STARTER, "--out", "run")
    Path("run/tasks.jsonl").unlink()
    for command in (["view"], ["compare", "run"], ["export", "--out", "a.jsonl"], ["rescore", "--out", "b"]):
        done = cli(*command, "run")
        assert (done.returncode, "has no tasks.jsonl" in done.stderr) == (2, True), done.stderr
    assert cli(*STARTER, "--out", "run", "--resume").returncode == cli("view", "run").returncode == 0
