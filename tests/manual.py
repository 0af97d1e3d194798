"""Runs the sh and python blocks of the README and the docs, a page at a time, as a reader would.

A block under `<!-- needs: a model, the network -->` runs only where all of those are to be had.
"""

import contextlib
import os
import re
import signal
import subprocess
import tempfile

from tests.support import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]

_BLOCK = re.compile(r"^(?:<!-- needs: (.*?) -->\n)?```(sh|python)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


def blocks(page):
    """Each block's needs, and its text as shell commands."""
    for needs, language, code in _BLOCK.findall(page.read_text(encoding="utf-8")):
        commands = code if language == "sh" else f"python - <<'END_OF_BLOCK'\n{code}END_OF_BLOCK\n"
        yield set(filter(None, needs.split(", "))), commands


def script(page, at_hand=()):
    return "".join(commands for needs, commands in blocks(page) if needs.issubset(at_hand))


def run(commands, folder):
    assert commands
    for name in ("examples", "benchmarks"):
        (folder / name).symlink_to(ROOT / name)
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
