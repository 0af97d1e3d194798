"""Installs each release from the repository's history."""

import os
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest

from tests.support import ROOT

RELEASES = ["1d8d233"]


@dataclass
class Release:
    source: Path
    python: Path
    cache: Path

    def cli(self, *args, cwd=None):
        command = [self.python, "-m", "searcharena", *map(str, args)]
        variables = {**os.environ, "SEARCHARENA_CACHE": str(self.cache)}
        done = subprocess.run(command, cwd=cwd, env=variables, capture_output=True, text=True, timeout=300)
        assert done.returncode == 0, done.stderr
        return done.stdout


@pytest.fixture(scope="session", params=RELEASES)
def release(request, tmp_path_factory):
    source, venv = tmp_path_factory.mktemp("source"), ROOT / ".venvs" / f"release-{request.param}"
    archive = subprocess.check_output(["git", "archive", request.param], cwd=ROOT)
    subprocess.run(["tar", "-x"], input=archive, cwd=source, check=True)
    if not (venv / "bin/searcharena").exists():
        subprocess.run(["uv", "venv", "--quiet", "--clear", "--python", "3.11", venv], check=True)
        subprocess.run(["uv", "pip", "install", "--quiet", "--python", venv, source], check=True)
    return Release(source, venv / "bin/python", tmp_path_factory.mktemp("release-cache"))
