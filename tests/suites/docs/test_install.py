"""The package as users get it: installed outside the checkout, from a wheel and from a git URL."""

import subprocess

import pytest

from tests.support import ROOT


def run(*command, cwd):
    return subprocess.run(
        list(map(str, command)), cwd=cwd, check=True, stdout=subprocess.PIPE, text=True
    ).stdout


@pytest.mark.parametrize("way", ["wheel", "git"])
def test_eval_and_view_run_outside_the_checkout(tmp_path, way):
    source = f"git+{ROOT.as_uri()}"
    if way == "wheel":
        run("uv", "build", "--quiet", "--wheel", "--out-dir", tmp_path, cwd=ROOT)
        (source,) = tmp_path.glob("*.whl")
    run("uv", "venv", "--quiet", "env", cwd=tmp_path)
    run("uv", "pip", "install", "--quiet", "--python", "env/bin/python", source, cwd=tmp_path)
    assert "100 episodes" in run("env/bin/searcharena", "eval", "--out", "run", cwd=tmp_path)
    assert "30 episodes" in run("env/bin/searcharena", "eval", "search-rl", cwd=tmp_path)
    assert "report.html" in run("env/bin/searcharena", "view", "run", cwd=tmp_path)
