"""A program written against the latest release keeps working."""

import ast
import importlib.util
import inspect
import json
import pkgutil
import re
import socket
import subprocess
import sys
import time
from pathlib import Path

import httpx
import pytest

import searcharena
from tests import manual
from tests.generate.test_generate import corpus  # noqa: F401
from tests.retrieval import embeddings
from tests.support import COMMAND, says

BLOCK = re.compile(r"^(?:<!-- needs: ([^\n]*) -->\n)?```python\n(.*?)^```$", re.MULTILINE | re.DOTALL)
NEED_THEIR_FRAMEWORK = ("searcharena.hosts.trl_async:", "searcharena.hosts.tinker:")


def examples(release):
    """The needs and the code of each Python block in the release's manual."""
    pages = [release.source / "README.md", *sorted(release.source.glob("docs/*.md"))]
    return [block for page in pages for block in BLOCK.findall(page.read_text(encoding="utf-8"))]


def defines(module, name):
    """Whether a module has a name, told without importing it."""
    source = Path(importlib.util.find_spec(module).origin).read_text(encoding="utf-8")
    return name in {getattr(node, "name", None) for node in ast.parse(source).body}


def python(*args, cwd):
    return subprocess.run([sys.executable, *args], cwd=cwd, capture_output=True, text=True, timeout=120)


@pytest.fixture(scope="module")
def served():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    url = f"http://127.0.0.1:{port}"
    with subprocess.Popen([*COMMAND, "serve", "--port", str(port)]) as server:
        try:
            for _ in range(300):
                try:
                    httpx.get(f"{url}/health")
                    break
                except httpx.ConnectError:
                    time.sleep(0.2)
            yield url
        finally:
            server.terminate()


def test_the_commands_of_a_page_of_the_manual_run(latest, page_of_latest, model_server, corpus, tmp_path):  # noqa: F811
    page = latest.source / page_of_latest
    if not manual.script(page, manual.AT_HAND):
        pytest.skip("each of its examples needs a GPU, an extra or minutes")
    manual.follow(page, model_server, corpus, tmp_path, latest.source)


def test_the_python_examples_that_need_a_key_run(latest, model_server, tmp_path):
    (tmp_path / "examples").symlink_to(latest.source / "examples")
    endpoint = model_server(embeddings.embeds).url
    runnable = [code for needs, code in examples(latest) if needs == "a key"]
    assert runnable
    for code in runnable:
        local = code.replace("https://api.openai.com/v1", endpoint)
        assert "https://" not in local, "an example would reach the network"
        done = python("-c", local, cwd=tmp_path)
        assert done.returncode == 0, code + done.stderr


def test_the_inference_example_runs(latest, served, model_server):
    model = model_server(lambda request: says("2012"))
    flags = ["-m", "m", "-b", model.url, "-n", "1", "--env-url", served]
    done = python("examples/inference.py", *flags, cwd=latest.source)
    assert done.returncode == 0, done.stderr
    assert model.requests


def test_every_import_that_was_shown_resolves(latest):
    """Also those of the examples that can't run here, for want of a framework."""
    programs = [code for _, code in examples(latest)]
    programs += [file.read_text(encoding="utf-8") for file in latest.source.glob("examples/**/*.py")]
    names = {
        f"{node.module}:{alias.name}"
        for program in programs
        for node in ast.walk(ast.parse(program))
        if isinstance(node, ast.ImportFrom) and node.module.startswith("searcharena")
        for alias in node.names
    }
    assert "searcharena.hosts.trl:load" in names
    names |= {f"{module.stem}:load_environment" for module in latest.source.glob("src/*.py")}
    for name in sorted(names):
        if name.startswith(NEED_THEIR_FRAMEWORK):
            assert defines(*name.split(":")), name
        else:
            assert pkgutil.resolve_name(name), name


def test_the_calls_that_need_trl_or_docker_still_fit():
    load = pkgutil.resolve_name("searcharena.hosts.trl:load")
    call = inspect.signature(load).bind("context-1", tasks="builtin:email", eval_split="validation")
    assert call.args == ("context-1",)
    config = searcharena.SearchEnvConfig(tasks="/data/tasks.jsonl", corpus="/data/docs", max_steps=12)
    start = inspect.signature(searcharena.SearchEnv.from_docker_image)
    call = start.bind("search_env:latest", config=config, volumes={"data": "/data:ro"})
    assert call.args[0] == "search_env:latest"


def test_every_exported_name_is_still_exported(latest):
    code = "import json, searcharena; print(json.dumps(searcharena.__all__))"
    for name in json.loads(subprocess.check_output([latest.python, "-c", code])):
        assert name in searcharena.__all__ and getattr(searcharena, name)


def test_every_flag_is_still_accepted(cli, latest):
    commands = re.findall(r"(?m)^  (\w+)", latest.cli("--help").split("Commands:")[1])
    assert "eval" in commands
    assert cli("--version").returncode == 0
    for command in commands:
        options = re.findall(r"(?m)^  (-[\w-]+)(?:, (-[\w-]+))?", latest.cli(command, "--help"))
        assert options
        for flag in {flag for spellings in options for flag in spellings if flag}:
            # An unknown flag is refused before --help is obeyed, so the command itself never runs.
            done = cli(command, flag, "1", "--help")
            assert done.returncode == 0, f"{command} {flag}: {done.stderr}"
        assert cli(command, "--no-such-flag", "1", "--help").returncode == 2
