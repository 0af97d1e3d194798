"""Gateways take keys in a request's body, under many names."""

import pytest

from searcharena.common.keys import secrets_in, settings_without_secrets
from searcharena.runs.folder import differences


@pytest.mark.parametrize(
    "name",
    ["aws_session_token", "azure_ad_token", "vertex_credentials", "auth_token", "Ocp-Apim-Subscription-Key"],
)
def test_a_key_is_not_stored(name):
    body = {"extra": {name: "hush"}, "pad_token": "<pad>", "prompt_cache_key": "run-1"}
    assert settings_without_secrets(body) == {**body, "extra": {name: "***"}}
    assert secrets_in(body) == ["hush"]


def test_a_run_that_stored_a_key_still_resumes():
    config = {"service": {"auth_token": "hush"}}
    old = {"config": config, "agent": {}, "fingerprints": {}}
    assert differences(old, {**old, "config": settings_without_secrets(config)}) == []
