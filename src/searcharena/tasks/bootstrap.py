"""Tasks from Chroma's context-1-data-gen: reuse its files, or else clone it and run it.

The clone and the files each appear by a rename, so a run that stops leaves nothing that looks finished.
"""

import hashlib
import logging
import os
import re
import shutil
import subprocess
import sys
import tempfile
import uuid
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Literal

from filelock import FileLock
from pydantic import Field

from searcharena.common.keys import without_secrets
from searcharena.core.config import Config
from searcharena.core.errors import Fault, UsageError
from searcharena.files.decoding import decode
from searcharena.tasks.reading import TaskReader, task_files

_PACKAGE = "agentic_search_data_gen"
_MODULES = {"email": "epstein", "web": "web", "finance": "sec", "legal": "patents"}
_COMMON_VARIABLES = ("ANTHROPIC_API_KEY", "OPENAI_API_KEY", "CHROMA_API_KEY", "CHROMA_DATABASE")
_VARIABLES = {
    "email": (),
    "web": ("SERPER_API_KEY", "JINA_API_KEY"),
    "finance": ("BASETEN_API_KEY", "BASETEN_MODEL_URL"),
    "legal": ("USPTO_API_KEY", "SEARCH_API_KEY", "DATALAB_API_KEY"),
}
_MODEL_FLAGS: dict[str, dict[str, list[str]]] = {
    "explore_model": {
        "email": ["--explore-model"],
        "web": ["--explore-model", "--distract-model", "--extend-model"],
        "finance": ["--explore-model", "--collect-model", "--extend-agent-model"],
        "legal": ["--extract-model", "--generate-model"],
    },
    "verify_model": {
        "email": ["--verify-model"],
        "web": ["--verify-model"],
        "finance": ["--verify-model", "--extend-verification-model"],
        "legal": [],
    },
}
_ELSEWHERE = (
    "Or pass tasks: a file, a folder, a hub id, or one of builtin:email, builtin:web, builtin:finance and "
    "builtin:legal, which need no keys."
)

log = logging.getLogger(__name__)


class BootstrapConfig(Config):
    auto_prepare_data: bool = Field(
        True, description="With no tasks, run context-1-data-gen. If false, having none is an error."
    )
    domain: Literal["email", "web", "finance", "legal"] = Field(
        "email", description="Which of its pipelines to run."
    )
    data_gen_repo_url: str = Field(
        "https://github.com/chroma-core/context-1-data-gen.git", description="The repository to clone."
    )
    data_gen_repo_dir: str | None = Field(
        None, description="Where the clone lies. The default is in the cache."
    )
    generated_tasks_dir: str | None = Field(
        None, description="Where tasks are read from, or written to. The default is in the cache."
    )
    collection_name: str | None = Field(
        None,
        description="The Chroma collection, of the vectors or of context-1-data-gen. By itself it "
        "switches nothing on.",
    )
    num_explorations: int = Field(
        10, ge=1, description="For email, the number of explorations. Elsewhere, how many seeds are taken."
    )
    max_workers: int = Field(8, ge=1, description="Explorations at once.")
    max_iterations: int = Field(20, ge=1, description="Steps in an exploration. Not for legal.")
    seed_input_path: str | None = Field(
        None, description="A file with a topic, a ticker or an application number on each line."
    )
    local_input_path: str | None = Field(None, description="For email, a file like `epstein_only.json`.")
    identity: str | None = Field(
        None, description="`Name you@example.com`, which the SEC asks of its clients."
    )
    extension_rounds: int = Field(0, ge=0, description="Hops to add. For web and finance only.")
    explore_model: str | None = Field(
        None,
        min_length=1,
        description="The Claude model of every stage that writes tasks. The default is the pipeline's.",
    )
    verify_model: str | None = Field(
        None, min_length=1, description="The Claude model that verifies them. Legal has no such stage."
    )


def bootstrap(config: BootstrapConfig) -> str:
    """The folder of task files."""
    if not config.auto_prepare_data:
        raise UsageError(f"There are no tasks, and auto_prepare_data is false. Turn it on. {_ELSEWHERE}")
    cache = Path.home() / ".cache" / "prime-environments" / "context_1"
    clone = _path(config.data_gen_repo_dir) or cache / "context-1-data-gen"
    given = _input(config)
    # Tasks made from one input file must not stand in for those of another.
    suffix = "-" + hashlib.sha256(given.read_bytes()).hexdigest()[:12] if given else ""
    folder = _path(config.generated_tasks_dir) or cache / "generated" / (config.domain + suffix)
    if _is_finished(folder):
        log.info("Using the tasks in %s. Remove that folder to generate others.", folder)
        return str(folder)

    _check(config, clone)
    with _lock(folder):  # the workers of a training run all arrive here at once
        if not _is_finished(folder):
            with _lock(clone):
                python = _install(config.data_gen_repo_url, clone)
            _generate(config, python, clone, folder)
    return str(folder)


def _path(name: str | None) -> Path | None:
    return Path(name).expanduser().resolve() if name else None


def _input(config: BootstrapConfig) -> Path | None:
    """The user's mail, or seeds."""
    if config.domain == "email":
        mine, other = "local_input_path", "seed_input_path"
    else:
        mine, other = "seed_input_path", "local_input_path"
    if getattr(config, other):
        log.warning("The %s domain doesn't use %s. It takes %s.", config.domain, other, mine)
    if (path := _path(getattr(config, mine))) and not path.is_file():
        raise UsageError(f"{mine}: there is no file {path}.")
    return path


def _is_finished(folder: Path) -> bool:
    return folder.is_dir() and bool(task_files(folder))


def _is_clone(folder: Path) -> bool:
    return (folder / _PACKAGE).is_dir()


def _lock(path: Path) -> FileLock:
    path.parent.mkdir(parents=True, exist_ok=True)
    return FileLock(path.with_name(f".{path.name}.lock"))


def _check(config: BootstrapConfig, clone: Path) -> None:
    """Name all that is missing, before anything is cloned or spent."""
    dotenv = decode((clone / ".env").read_bytes()) if (clone / ".env").is_file() else ""
    known = set(re.findall(r"""(?m)^(?:export +)?(\w+) *= *["']?[^\s"'#]""", dotenv))
    known.update(name for name, value in os.environ.items() if value.strip())
    needs = []
    if missing := [name for name in (*_COMMON_VARIABLES, *_VARIABLES[config.domain]) if name not in known]:
        needs.append(f"the environment variables {', '.join(missing)}")
    if config.domain == "finance" and not config.identity:
        needs.append('the argument identity ("Name you@example.com", which the SEC asks for)')
    programs = ["uv"] if _is_clone(clone) else ["git", "uv"]
    needs += [f"the program {name}" for name in programs if not shutil.which(name)]
    if needs:
        raise UsageError(
            f"There are no tasks. To generate {config.domain} tasks, context-1-data-gen needs "
            f"{'; '.join(needs)}. {_ELSEWHERE}"
        )
    if clone.exists() and not _is_clone(clone) and (clone.is_file() or any(clone.iterdir())):
        raise UsageError(f"{clone} is not a clone of context-1-data-gen. Choose another data_gen_repo_dir.")


def _install(url: str, clone: Path) -> Path:
    """The Python of the clone's own environment."""
    if not _is_clone(clone):
        log.info("Cloning %s into %s.", without_secrets(url), clone)
        with tempfile.TemporaryDirectory(dir=clone.parent, prefix=f".{clone.name}.") as scratch:
            fresh = Path(scratch) / "clone"
            _run("git clone", ["git", "clone", "--quiet", "--", url, fresh], None, os.environ)
            if not _is_clone(fresh):
                raise UsageError(f"{without_secrets(url)} has no {_PACKAGE}. Check data_gen_repo_url.")
            fresh.replace(clone)
    # Left to the user's settings, uv might sync the user's own environment, and remove its packages.
    environment = {
        **os.environ,
        **dict.fromkeys(("UV_PROJECT_ENVIRONMENT", "VIRTUAL_ENV"), str(clone / ".venv")),
    }
    _run("uv sync", ["uv", "sync", "--all-extras"], clone, environment)
    return clone / ".venv" / ("Scripts/python.exe" if os.name == "nt" else "bin/python")


def _generate(config: BootstrapConfig, python: Path, clone: Path, folder: Path) -> None:
    scratch = Path(tempfile.mkdtemp(dir=folder.parent, prefix=f".{folder.name}.unfinished-"))
    output, environment = scratch / "output", dict(os.environ)
    try:
        output.mkdir()
        if config.domain == "finance":  # that pipeline starts by deleting ~/.edgar
            (home := scratch / "home").mkdir()
            environment.update(
                HOME=str(home), USERPROFILE=str(home), EDGAR_LOCAL_DATA_DIR=str(home / ".edgar")
            )
        # The pipeline refuses a collection that exists, as one does after any earlier try.
        collection = config.collection_name or f"context-1-{config.domain}-{uuid.uuid4().hex[:8]}"
        module = f"{_PACKAGE}.domains.{_MODULES[config.domain]}"
        flags = ["-o", output, "-c", collection, *_flags(config, clone, scratch)]
        log.info("Generating %s tasks with %s, which calls paid services.", config.domain, module)
        _run(module, [python, "-m", module, *flags], clone, environment)
        if not TaskReader().read(str(output)).drafts:
            raise Fault(
                f"{module} finished, but none of its tasks is usable. Its output is above. If a model that "
                "it calls has been retired, name others with explore_model and verify_model."
            )
        mail = _path(config.local_input_path) or output / "index_output" / "epstein_only.json"
        if config.domain == "email" and mail.is_file():  # the task files hold only their gold threads
            shutil.copyfile(mail, output / "corpus.json")
    except BaseException:
        if any(output.glob("*")):
            log.warning("What was generated before the stop is kept in %s.", output)
        else:
            shutil.rmtree(scratch, ignore_errors=True)
        raise
    if folder.exists():
        shutil.copytree(output, folder, dirs_exist_ok=True, copy_function=shutil.move)
    else:
        output.replace(folder)
    shutil.rmtree(scratch, ignore_errors=True)


def _flags(config: BootstrapConfig, clone: Path, scratch: Path) -> list[object]:
    flags: list[object] = ["--max-workers", config.max_workers]
    for argument, by_domain in _MODEL_FLAGS.items():
        if model := getattr(config, argument):
            flags += [f"{flag}={model}" for flag in by_domain[config.domain]]
    if config.domain == "email":
        flags += ["--num", config.num_explorations, "--max-iterations", config.max_iterations]
        return [*flags, "--input", _path(config.local_input_path)] if config.local_input_path else flags

    # Only the email pipeline takes a count. The others explore once for each seed.
    bundled = clone / _PACKAGE / "domains" / _MODULES[config.domain] / "seeds.txt"
    source = _path(config.seed_input_path) or bundled
    lines = decode(source.read_bytes()).splitlines() if source.is_file() else []
    if not (seeds := [line.strip() for line in lines if line.strip()][: config.num_explorations]):
        raise UsageError(f"There are no seeds in {source}. Give seed_input_path, a file with one a line.")
    (scratch / "seeds.txt").write_text("\n".join(seeds) + "\n", encoding="utf-8")
    flags += ["--seeds", scratch / "seeds.txt"]
    if config.domain != "legal":
        flags += ["--extension-rounds", config.extension_rounds]
        flags += ["--explore-max-iterations", config.max_iterations]
    return [*flags, "--identity", config.identity] if config.domain == "finance" else flags


def _run(name: str, command: Sequence[object], folder: Path | None, environment: Mapping[str, str]) -> None:
    """Its output goes to standard error, which keeps standard output for results."""
    arguments = list(map(str, command))
    if status := subprocess.run(arguments, cwd=folder, env=environment, stdout=sys.__stderr__).returncode:
        raise Fault(f"{name} failed with status {status}. Its output is above.")
