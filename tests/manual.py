"""Runs the sh and python blocks of the README and the docs, a page at a time, as a reader would.

A block under `<!-- needs: a model, the network -->` runs only where all of those are to be had.
"""

import contextlib
import os
import re
import signal
import socket
import subprocess
import tempfile

from tests.generate.test_generate import author
from tests.support import ROOT, says

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
AT_HAND = {"a model", "a running server"}

_SERVE = """searcharena serve --port {0} &
curl -s --retry 60 --retry-delay 1 --retry-connrefused 127.0.0.1:{0}/health
"""
_BLOCK = re.compile(r"^(?:<!-- needs: (.*?) -->\n)?```(sh|python)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


def blocks(page):
    """Each block's needs, and its text as shell commands."""
    for needs, language, code in _BLOCK.findall(page.read_text(encoding="utf-8")):
        commands = code if language == "sh" else f"python - <<'END_OF_BLOCK'\n{code}END_OF_BLOCK\n"
        yield set(filter(None, needs.split(", "))), commands


def script(page, at_hand=()):
    return "".join(commands for needs, commands in blocks(page) if needs.issubset(at_hand))


def follow(page, model_server, documents, folder, checkout=ROOT):
    """Runs a page's blocks with a scripted model. `checkout` holds the examples that the page names."""
    (folder / "my-documents").mkdir()
    documents.rename(folder / "my-documents" / documents.name)
    write = author()

    def model(request):
        if request["model"] == "JUDGE":
            return says("Verdict: incorrect")
        playing = any(tool["function"]["name"].endswith("answer") for tool in request.get("tools", ()))
        return says("2012") if playing else write(request)

    # The tests that the README names are the ones that .ci/run has just run.
    commands = script(page, AT_HAND).replace("uv run pytest ", "uv run pytest --version ")
    commands = re.sub(r"http://localhost:\d+/v1", model_server(model).url, commands)
    if any("a running server" in needs for needs, _ in blocks(page)):
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        commands = _SERVE.format(port) + commands.replace("localhost:8000", f"127.0.0.1:{port}")
    run(commands, folder, checkout)


def run(commands, folder, checkout=ROOT):
    assert commands
    (folder / "examples").symlink_to(checkout / "examples")
    # A user copies an example, but runs a benchmark where it stands, in today's clone.
    (folder / "benchmarks").symlink_to(ROOT / "benchmarks")
    variables = {name: value for name, value in os.environ.items() if not name.startswith("PRIME_")}
    variables |= {"UV_PROJECT": str(ROOT), "PRIME_RUNS_MODE": "disabled", "KEY_VAR": "none"}
    with tempfile.TemporaryFile("w+") as log:
        options = {"cwd": folder, "env": variables, "stdout": log, "stderr": log, "start_new_session": True}
        shell = subprocess.Popen(["bash", "-euxc", commands], stdin=subprocess.DEVNULL, **options)
        try:
            status = shell.wait(600)
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(shell.pid, signal.SIGKILL)
        log.seek(0)
        assert status == 0, log.read()[-4000:]
