"""A page of another site can't reach a server on loopback by pointing its own name at this machine."""

import sys

import pytest
from starlette.testclient import TestClient

from searcharena.server.app import app_from_environment


def status(monkeypatch, host, *flags):
    monkeypatch.setattr(sys, "argv", ["uvicorn", "server.app:app", *flags])
    client = TestClient(app_from_environment(), base_url="http://127.0.0.1:8000")
    headers = {"Host": host, "Origin": f"http://{host}", "Sec-Fetch-Site": "same-origin"}
    return client.post("/retrieve", json={"queries": ["Instagram"]}, headers=headers).status_code


@pytest.mark.parametrize("host", ["other.example:8000", "localhost.other.example", "127.0.0.1.other.example"])
def test_another_sites_name_is_refused(monkeypatch, host):
    assert status(monkeypatch, host) == 403


@pytest.mark.parametrize(
    "host", ["localhost:8000", "127.0.0.1:8000", "[::1]:8000", "LOCALHOST", "a.localhost"]
)
def test_this_machines_names_are_served(monkeypatch, host):
    assert status(monkeypatch, host) == 200


def test_a_server_that_listens_publicly_takes_any_name(monkeypatch):
    assert status(monkeypatch, "space.example", "--host", "0.0.0.0") == 200
