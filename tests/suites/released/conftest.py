"""Installs each release from the repository's history."""

import functools
import os
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest

from tests.support import ROOT

RELEASES = ["1d8d233", "404f2f0"]
"""Oldest first. What each stored must open, and programs written for the last must run."""


@dataclass
class Release:
    commit: str
    source: Path
    python: Path
    cache: Path

    def cli(self, *args, cwd=None):
        command = [self.python, "-m", "searcharena", *map(str, args)]
        variables = {**os.environ, "SEARCHARENA_CACHE": str(self.cache)}
        done = subprocess.run(command, cwd=cwd, env=variables, capture_output=True, text=True, timeout=300)
        assert done.returncode == 0, done.stderr
        return done.stdout


@pytest.fixture(scope="session")
def installed(tmp_path_factory):
    @functools.cache
    def install(commit):
        source, venv = tmp_path_factory.mktemp("source"), ROOT / ".venvs" / f"release-{commit}"
        archive = subprocess.check_output(["git", "archive", commit], cwd=ROOT)
        subprocess.run(["tar", "-x"], input=archive, cwd=source, check=True)
        if not (venv / "bin/searcharena").exists():
            subprocess.run(["uv", "venv", "--quiet", "--clear", "--python", "3.11", venv], check=True)
            subprocess.run(["uv", "pip", "install", "--quiet", "--python", venv, source], check=True)
        return Release(commit, source, venv / "bin/python", tmp_path_factory.mktemp("release-cache"))

    return install


@pytest.fixture(scope="session", params=RELEASES)
def release(request, installed):
    return installed(request.param)


@pytest.fixture(scope="session")
def latest(installed):
    return installed(RELEASES[-1])


def pytest_generate_tests(metafunc):
    if "page_of_latest" in metafunc.fixturenames:
        with_examples = ["git", "grep", "-lE", "^```(sh|python)", RELEASES[-1], "--", "README.md", "docs"]
        found = subprocess.check_output(with_examples, cwd=ROOT, text=True).split()
        metafunc.parametrize("page_of_latest", [line.partition(":")[2] for line in found])
