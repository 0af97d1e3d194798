"""Folders that the hubs' own tools can push: a thin distribution for each environment, and one for OpenEnv.

On Prime's hub an environment's name is both what is installed and what is imported, so each needs a
distribution of its own. Nothing here uploads anything.
"""

import json
import shutil
import tomllib
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from searcharena.common.folders import claimed
from searcharena.core.errors import UsageError
from searcharena.envs import ENVS, EXTRAS

OPENENV = "openenv"

_MARKER = ".searcharena-package"
_OF_THE_SERVER = ("Dockerfile", "LICENSE", "openenv.yaml", "pyproject.toml")

_PYPROJECT = """\
[project]
name = "{name}"
version = "{version}"
description = "The {name} environment of searcharena"
readme = "README.md"
license = "{license}"
requires-python = "{python}"
dependencies = {dependencies}

[build-system]
requires = ["hatchling>=1.27,<2"]
build-backend = "hatchling.build"

[tool.hatch.metadata]
allow-direct-references = true
"""
_README = """\
# {name}

The `{name}` environment of searcharena, for verifiers 0.3.1 and 0.4. Play it with `vf-eval {name}`.
On 0.4, `vf-eval {name} --help` lists its arguments. The manual is in the `docs` folder of searcharena.
"""
_SPACE_README = """\
---
title: searcharena
sdk: docker
app_port: 8000
base_path: /web
tags:
  - openenv
---

# search_env

The `search-rl` environment of searcharena: search, read, prune and answer, by OpenEnv's protocol.
`client.py` has its client, and `/web` is a playground. The variables `SEARCHARENA_TASKS` and
`SEARCHARENA_ARGS` choose the tasks and the rules.
"""
_CLIENT = '''\
"""The client of this environment, and its actions."""

from searcharena import SearchAction, SearchEnv, SearchEnvConfig

__all__ = ["SearchAction", "SearchEnv", "SearchEnvConfig"]
'''


def write_packages(checkout: Path, out: Path, source: str | None = None) -> list[Path]:
    """The folders under `out`. `source` is the address from which a thin distribution installs searcharena.

    It is always an address, since the bare name could fetch someone else's package from an index.
    """
    project = _project_in(checkout)
    source = _checked(source) if source else checkout.resolve().as_uri()
    if any(out.resolve().is_relative_to((checkout / name).resolve()) for name in ("src", "server")):
        raise UsageError(f"{out} is within the code that is copied. Choose another --out.")
    with claimed(out, _MARKER, "packages"):
        (out / _MARKER).touch()
        folders = [_thin_distribution(checkout, out, name, project, source) for name in ENVS]
        return [*folders, _openenv_folder(checkout, out / OPENENV)]


def _project_in(checkout: Path) -> dict[str, Any]:
    try:
        project: dict[str, Any] = tomllib.loads((checkout / "pyproject.toml").read_text("utf-8"))["project"]
    except (OSError, ValueError, KeyError):
        project = {}
    if project.get("name") != "searcharena":
        raise UsageError("Run this in a clone of searcharena, whose files it copies.")
    return project


def _checked(source: str) -> str:
    example = "git+https://HOST/OWNER/searcharena@COMMIT"
    try:
        address = urlsplit(source)
    except ValueError:
        address = urlsplit("")
    if not (address.scheme and address.path) or len(source.split()) > 1:
        raise UsageError(f"--source must be an address that pip can install, such as {example}.")
    if address.password or address.query or (address.username and "ssh" not in address.scheme):
        raise UsageError(
            "--source holds a login or a query, such as a token, which every reader of the hub would see."
        )
    return source


def _thin_distribution(checkout: Path, out: Path, name: str, project: dict[str, Any], source: str) -> Path:
    module = name.replace("-", "_")
    folder = out / module
    # A package, since searcharena has a file of this name, which removing either would take from the other.
    (folder / module).mkdir(parents=True, exist_ok=True)
    shutil.copyfile(checkout / "src" / f"{module}.py", folder / module / "__init__.py")
    dependencies = [f"searcharena @ {source}"]
    for extra in ("verifiers", *EXTRAS.get(name, ())):
        dependencies += project["optional-dependencies"][extra]
    pyproject = _PYPROJECT.format(
        name=name,
        version=project["version"],
        license=project["license"],
        python=project["requires-python"],
        dependencies=json.dumps(dependencies),
    )
    (folder / "pyproject.toml").write_text(pyproject, "utf-8")
    (folder / "README.md").write_text(_README.format(name=name), "utf-8")
    return folder


def _openenv_folder(checkout: Path, folder: Path) -> Path:
    """It holds the code, so that a Space builds from it alone."""
    for name in ("src", "server"):
        shutil.rmtree(folder / name, ignore_errors=True)
        shutil.copytree(checkout / name, folder / name, ignore=shutil.ignore_patterns(".*", "__pycache__"))
    for name in _OF_THE_SERVER:
        shutil.copyfile(checkout / name, folder / name)
    for name, text in {"README.md": _SPACE_README, "client.py": _CLIENT, "__init__.py": _CLIENT}.items():
        (folder / name).write_text(text, "utf-8")
    return folder
