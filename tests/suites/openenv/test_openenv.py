"""The server against the real openenv package, and against the MCP client that comes with it."""

import asyncio
import importlib
import re
import runpy
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path
from unittest.mock import Mock

import jsonschema
import pytest
import yaml
from mcp import ClientSession
from mcp.client.streamable_http import streamable_http_client
from openenv.core import GenericEnvClient
from typer.testing import CliRunner

from searcharena import SearchAction
from searcharena.hosts.publishing import write_packages
from tests.server.support import SEARCH, Served, action
from tests.support import ROOT


@pytest.fixture(scope="module")
def served():
    server = Served()
    yield server
    server.close()


def test_the_generic_client_plays_a_whole_episode(served):
    schema = served.http.get("/schema").json()["observation"]
    with GenericEnvClient(base_url=served.url).sync() as client:
        first = client.reset(episode_id="whole")
        with pytest.raises(RuntimeError, match="VALIDATION_ERROR"):
            client.step(action("search", query="a", top_k=-1))
        found = client.step(SEARCH)
        ids = [hit["chunk_id"] for hit in found.observation["action_result"]["results"][:2]]
        read = client.step(SearchAction.make_read(ids))
        pruned = client.step(action("prune", chunk_ids=ids[1:]))
        last = client.step(SearchAction.make_answer("2012"))
        assert client.state() == {"episode_id": "whole", "step_count": 4}
    results = [first, found, read, pruned, last]
    assert [(r.reward, r.done) for r in results] == [(None, False), *[(0.0, False)] * 3, (2.0, True)]
    for result in results:
        jsonschema.validate(result.observation, schema)


def test_a_group_of_async_clients_shares_a_seeds_task_behind_a_token():
    guarded = Served(token="sesame")

    async def question():
        async with GenericEnvClient(
            base_url=guarded.url, headers={"Authorization": "Bearer sesame"}
        ) as client:
            return (await client.reset(seed=11)).observation["question"]

    async def group():
        return await asyncio.gather(*(question() for _ in range(16)))

    assert asyncio.run(group()) == [guarded.env.sample(11).question] * 16
    guarded.close()


def validate(*arguments):
    command = [Path(sys.executable).with_name("openenv"), "validate", *arguments]
    result = subprocess.run(command, capture_output=True, text=True, timeout=150)
    assert result.returncode == 0 and "Verdict: PASS" in result.stdout, result.stdout + result.stderr
    return result.stdout


def test_validate_passes_on_the_url(served):
    assert "openenv-http/1.x" in validate("--url", served.url)


@pytest.fixture
def folder(tmp_path):
    return write_packages(ROOT, tmp_path / "hubs")[-1]


def test_validate_passes_on_the_folder(folder):
    assert "PASS  static.manifest" in validate(folder, "--level", "static", "--skip-build")


def test_push_takes_the_folder_and_what_it_would_upload_builds_the_whole_package(
    folder, monkeypatch, tmp_path
):
    """The command checks and stages it. The hub's client is a stand-in, which keeps the upload here."""
    push, space, hub = importlib.import_module("openenv.cli.commands.push"), tmp_path / "space", Mock()
    hub.upload_folder.side_effect = lambda folder_path, **_: shutil.copytree(folder_path, space)
    monkeypatch.setattr(push, "HfApi", lambda: hub)
    monkeypatch.setattr(push, "whoami", lambda: {"name": "someone"})
    done = CliRunner().invoke(push.app, [str(folder)])
    assert done.exit_code == 0, done.output
    assert hub.upload_folder.call_args.kwargs["repo_id"] == "someone/search_env"

    card = yaml.safe_load((space / "README.md").read_text().split("---")[1])
    assert (card["sdk"], card["app_port"], card["base_path"]) == ("docker", 8000, "/web")
    copied = re.findall(r"(?m)^COPY (.*) \S+$", (space / "Dockerfile").read_text())
    assert all((space / name).exists() for name in " ".join(copied).split())
    assert runpy.run_path(str(space / "client.py"))["SearchAction"] is SearchAction

    def files_of_wheel(project, out):
        subprocess.run(["uv", "build", "--quiet", "--wheel", "--out-dir", out, project], check=True)
        return zipfile.ZipFile(next(out.glob("*.whl"))).namelist()

    assert files_of_wheel(space, tmp_path / "theirs") == files_of_wheel(ROOT, tmp_path / "ours")


def test_the_mcp_client_plays_a_whole_episode(served):
    served.reset(episode_id="by-mcp", task_id=served.env.tasks[0].id)

    async def play():
        async with (
            streamable_http_client(f"{served.url}/mcp?episode_id=by-mcp") as (incoming, outgoing, _),
            ClientSession(incoming, outgoing) as session,
        ):
            await session.initialize()
            assert len((await session.list_tools()).tools) == 4
            found = await session.call_tool("search", SEARCH["search"])
            best = found.structuredContent["observation"]["action_result"]["results"][0]
            await session.call_tool("read", {"chunk_ids": [best["chunk_id"]]})
            return await session.call_tool("answer", {"answer": "2012"})

    assert asyncio.run(play()).structuredContent["reward"] == 2.0
