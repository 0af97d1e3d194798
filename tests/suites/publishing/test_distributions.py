"""The thin distributions, through Prime's own command up to the upload, and then as users get them."""

import json
import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from prime_cli.commands.env import extract_requires_dist_from_wheel
from prime_cli.utils.environment_runtime import VERIFIERS_V1, classify_runtime_from_metadata

from searcharena.envs import ENVS
from tests.hosts import parity
from tests.support import COMMAND, ROOT, Raw, read_jsonl

CASES = {**parity.CASES, "search-r1": parity.TAGS}


def run(*command, cwd, check=True, **variables):
    """With no login to find, and nowhere to upload to."""
    kept = {
        name: value for name, value in os.environ.items() if not name.startswith(("PRIME_", "VIRTUAL_ENV"))
    }
    quiet = {"PRIME_RUNS_MODE": "disabled", "PRIME_DISABLE_VERSION_CHECK": "1", "LOCAL_KEY": "none"}
    env = {**kept, **quiet, "COLUMNS": "200", **{name: str(value) for name, value in variables.items()}}
    done = subprocess.run(
        list(map(str, command)), cwd=cwd, env=env, capture_output=True, text=True, timeout=900
    )
    assert not check or done.returncode == 0, done.stdout[-3000:] + done.stderr[-3000:]
    return done


def scripted(name):
    return parity.writes_tags() if name == "search-r1" else parity.Model(name)


@pytest.fixture(scope="module")
def place(tmp_path_factory):
    """Each test makes its environment anew at one path, so that the libraries are compiled only once."""
    folder = tmp_path_factory.mktemp("hubs")
    run("uv", "build", "--quiet", "--wheel", "--out-dir", folder, cwd=ROOT)
    (wheel,) = folder.glob("*.whl")
    run(*COMMAND, "package", "--out", folder / "out", "--source", wheel.as_uri(), cwd=ROOT)
    return folder


@pytest.mark.parametrize("name", ENVS)
def test_prime_builds_a_wheel_that_vf_eval_plays_by_its_name(name, place, model_server, tmp_path):
    folder, hub = place / "out" / name.replace("-", "_"), model_server(lambda _: Raw(403, "{}"))
    cache = run("uv", "cache", "dir", cwd=tmp_path).stdout.strip()
    at_the_stand_in = {"PRIME_API_BASE_URL": hub.url.removesuffix("/v1"), "PRIME_API_KEY": "none"}
    settings = {"HOME": tmp_path, "XDG_CONFIG_HOME": Path.home() / ".config", "UV_CACHE_DIR": cache}
    prime = Path(sys.executable).with_name("prime")
    pushed = run(
        prime, "env", "push", "--path", folder, cwd=tmp_path, check=False, **at_the_stand_in, **settings
    )
    assert [request["name"] for request in hub.requests] == [name], pushed.stdout
    (wheel,) = (folder / "dist").glob("*.whl")
    assert classify_runtime_from_metadata(extract_requires_dist_from_wheel(wheel)) == VERIFIERS_V1

    run("uv", "venv", "--quiet", "--clear", "--python", "3.11", "env", cwd=place)
    run("uv", "pip", "install", "--quiet", "--python", "env/bin/python", wheel, cwd=place)
    compiled = {"PYTHONPYCACHEPREFIX": place / "compiled", "HOME": tmp_path}
    module = f"import {folder.name} as module; print(module.__file__)"
    assert run(place / "env/bin/python", "-c", module, cwd=tmp_path, **compiled).stdout.endswith(
        "__init__.py\n"
    )

    expected = parity.reference(name, server := model_server(scripted(name)), tmp_path, CASES[name])
    flags = [f"--env.taskset.{key.replace('_', '-')}={value}" for key, value in CASES[name].items()]
    endpoint = ["-m", "scripted", "--client.base-url", server.url, "--client.api-key-var", "LOCAL_KEY"]
    run(place / "env/bin/vf-eval", name, *flags, *endpoint, "--no-push", cwd=tmp_path, **compiled)
    traces = [row["traces"][0] for row in read_jsonl(next(tmp_path.rglob("traces.jsonl")))]
    rewards = {trace["task"]["data"]["id"]: trace["rewards"]["reward"]["score"] for trace in traces}
    assert rewards == pytest.approx({task: score["reward"] for task, score in expected.items()})


def test_the_older_vf_eval_lines_work_in_a_clone_after_the_manuals_step(model_server, tmp_path):
    clone, step = tmp_path / "clone", 'uv tool install verifiers==0.3.1 --with-editable ".[web]"'
    assert step in (ROOT / "docs/harnesses.md").read_text()
    shutil.copytree(ROOT / "src", clone / "src")
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, clone)
    tools = {"UV_TOOL_DIR": tmp_path / "tools", "UV_TOOL_BIN_DIR": tmp_path / "bin"}
    tools["PATH"] = f"{tmp_path / 'bin'}{os.pathsep}{os.environ['PATH']}"
    run(*shlex.split(step), cwd=clone, **tools)
    endpoint = ["-m", "scripted", "-b", model_server(scripted("context-1")).url, "-k", "LOCAL_KEY"]
    arguments = ["-a", json.dumps(CASES["context-1"]), "-n", 6, "-r", 1, "-t", 2048, "-T", 0.7]
    run("uv", "run", "vf-eval", "-s", "context-1", *arguments, *endpoint, cwd=clone, **tools)
    rows = read_jsonl(next((clone / "outputs").rglob("results.jsonl")))
    assert [row["error"] for row in rows] == [None] * 6
    assert max(row["reward"] for row in rows) > 0
