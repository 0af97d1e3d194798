"""Gateways take keys in a request's body, under many names."""

import json

import pytest

from searcharena.common.keys import secrets_in, settings_without_secrets
from searcharena.runs.migrations import from_format_2
from tests.support import Raw


@pytest.mark.parametrize(
    "name",
    ["aws_session_token", "azure_ad_token", "vertex_credentials", "auth_token", "Ocp-Apim-Subscription-Key"],
)
def test_a_key_is_not_stored(name):
    body = {"extra": {name: "hush"}, "pad_token": "<pad>", "prompt_cache_key": "run-1"}
    assert settings_without_secrets(body) == {**body, "extra": {name: "***"}}
    assert secrets_in(body) == ["hush"]


def test_a_key_that_an_earlier_release_stored_is_masked_as_a_new_run_masks_it():
    old = {"config": {"service": {"auth_token": "hush"}}, "agent": {"extra_body": {"pwd": "hush"}}}
    new = settings_without_secrets(old)
    assert "hush" not in str(new)
    assert (
        from_format_2({**old, "format": 2, "rules": {}, "env_class": "mine:Env"}, []).items() >= new.items()
    )


def test_no_text_of_an_extra_body_is_stored_whatever_it_is_called(cli, model_server, tmp_path):
    names = ("key", "pwd", "user", "x-portkey-config", "type", "sig", "Cookie")
    body = {name: f"Hush-{name}-0451" for name in names} | {"headers": [["x-auth", "Hush-list"]]}
    body |= {"reasoning_effort": "low", "top_p": 0.9, "chat_template_kwargs": {"enable_thinking": False}}
    server = model_server(lambda request: Raw(503, json.dumps(request["user"])))
    play = ["eval", "--tasks", "builtin:starter", "-n", 1, "-m", "m", "-b", server.url, "--retries", 0]
    play += [
        "--judge",
        "j",
        "--judge-url",
        server.url,
        "--judge-extra-body",
        json.dumps(body),
        "--out",
        "run",
    ]
    done = cli(*play, "--extra-body", json.dumps(body))
    cli("view", "run")
    assert server.requests[0]["pwd"] == "Hush-pwd-0451"
    assert "Hush" not in done.stdout + "".join(path.read_text() for path in (tmp_path / "run").iterdir())
    stored = json.loads((tmp_path / "run/summary.json").read_text())["agent"]["extra_body"]
    assert [stored[name] for name in list(body)[-3:]] == list(body.values())[-3:]
    assert "other settings" not in cli(*play, "--extra-body", json.dumps(body), "--resume").stderr
    assert (
        "other settings" in cli(*play, "--extra-body", json.dumps({**body, "user": "b"}), "--resume").stderr
    )
