"""The server against the real openenv package, and against the MCP client that comes with it."""

import asyncio
import os
import shutil
import subprocess
import sys
from pathlib import Path

import jsonschema
import pytest
from mcp import ClientSession
from mcp.client.streamable_http import streamable_http_client
from openenv.core import GenericEnvClient

from searcharena import SearchAction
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


def test_validate_passes_on_the_folder(tmp_path):
    # The validator refuses symbolic links, which the suites' own environments have. So it gets a copy.
    listing = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
    for name in subprocess.check_output(listing, cwd=ROOT, text=True).split("\0")[:-1]:
        if os.path.lexists(ROOT / name):
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, tmp_path / name, follow_symlinks=False)
    assert "PASS  static.manifest" in validate(tmp_path, "--level", "static", "--skip-build")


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
