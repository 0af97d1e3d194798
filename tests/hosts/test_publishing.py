"""tests/suites/publishing and tests/suites/openenv give these folders to the hubs' own tools."""

import tomllib

import pytest

from searcharena.envs import ENVS
from tests.support import ROOT

SOURCE = "git+https://git.example/someone/searcharena@0123abc"


@pytest.fixture
def package(cli, monkeypatch, tmp_path):
    monkeypatch.chdir(ROOT)
    return lambda *flags: cli("package", "--out", tmp_path / "out", *flags)


def dependencies(folder):
    projects = (tomllib.loads(file.read_text())["project"] for file in folder.glob("*/pyproject.toml"))
    return {project["name"]: project["dependencies"][0] for project in projects if project["name"] in ENVS}


def test_each_environment_depends_on_an_address_and_never_on_a_bare_name(package, tmp_path):
    assert "pass --source" in package().stderr
    assert dependencies(tmp_path / "out") == dict.fromkeys(ENVS, f"searcharena @ {ROOT.resolve().as_uri()}")
    (kept := tmp_path / "out/context_1/.prime").mkdir()
    assert not package("--source", SOURCE).stderr
    assert dependencies(tmp_path / "out") == dict.fromkeys(ENVS, f"searcharena @ {SOURCE}")
    assert kept.exists()


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("searcharena", "an address"),
        ("https://[", "an address"),
        (f"{SOURCE} ; python_version < '3'", "an address"),
        (SOURCE.replace("//", "//sesame@"), "token"),
        (f"{SOURCE}?private_token=sesame", "token"),
        (SOURCE.replace("https://", "ssh://git:sesame@"), "token"),
    ],
)
def test_a_source_that_is_no_public_address_is_refused(source, cause, package, tmp_path):
    done = package("--source", source)
    assert (done.returncode, cause in done.stderr, "sesame" in done.stderr) == (2, True, False)
    assert not (tmp_path / "out").exists()


def test_it_needs_a_clone_and_a_folder_of_its_own(package, monkeypatch, tmp_path):
    (mine := tmp_path / "out/openenv/src").mkdir(parents=True)
    assert "Choose another --out" in package().stderr
    assert mine.exists()
    monkeypatch.chdir(tmp_path)
    assert "in a clone of searcharena" in package().stderr
