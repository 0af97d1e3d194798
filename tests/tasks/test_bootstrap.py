"""The bootstrap against a local git repository with upstream's modules and flags. git and uv are real."""

import json
import os
import shutil
import signal
import subprocess
import sys
import time

import pytest

import searcharena
from searcharena import Fault, UsageError
from tests.support import COMMAND

pytestmark = pytest.mark.skipif(not (shutil.which("git") and shutil.which("uv")), reason="needs git and uv")

PIPELINE = """
import argparse, json, os, pathlib, shutil, sys, time

module = __package__.rpartition(".")[2]
required, optional = {
    "epstein": ([], ["input", "num", "max-iterations"]),
    "web": (["seeds"], ["extension-rounds", "explore-max-iterations"]),
    "sec": (["identity"], ["seeds", "extension-rounds", "explore-max-iterations"]),
    "patents": (["seeds"], []),
}[module]
parser = argparse.ArgumentParser(allow_abbrev=False)
parser.add_argument("--output", "-o", required=True)
parser.add_argument("--collection", "-c", required=True)
for name in [*required, *optional, "max-workers"]:
    parser.add_argument("--" + name, required=name in required)
for stage in {
    "epstein": "explore verify",
    "web": "explore verify distract extend",
    "sec": "explore verify collect extend-agent extend-verification",
    "patents": "extract generate",
}[module].split():
    parser.add_argument(f"--{stage}-model", default=argparse.SUPPRESS)
flags = vars(parser.parse_args())
if module == "sec":
    shutil.rmtree(os.path.expanduser("~/.edgar"), ignore_errors=True)
if flags.get("seeds"):
    flags["seeds"] = open(flags["seeds"]).read().split()

out, mode = pathlib.Path(flags.pop("output")), os.environ.get("MODE")
task = dict(question="Who?", truth="Ann", supporting_items=[{"id": "1"}], items_and_contents={"1": "Ann"})
content = {"tasks": [{**task, "passed_verification": mode != "all rejected"}]}
if module == "patents":
    rejection = {"eval": {"task": "Find art", "positive_docids": ["1"]}}
    references = {"1": {"abstract": "Art"}}
    content = {"892": {"references": references}, "extraction_result": {"extracted": [rejection]}}
(out / "0.json").write_text(json.dumps(content))
if module == "epstein" and not flags["input"]:
    (out / "index_output").mkdir()
    (out / "index_output/epstein_only.json").write_text(json.dumps({n: [{"text": "Ann"}] for n in "123"}))
with open(os.environ["CALLS"], "a") as calls:
    print(json.dumps(flags), file=calls)
if mode == "hang":
    time.sleep(30)
sys.exit(mode == "crash")
"""
KEYS = """ANTHROPIC_API_KEY OPENAI_API_KEY CHROMA_API_KEY CHROMA_DATABASE SERPER_API_KEY JINA_API_KEY
BASETEN_API_KEY BASETEN_MODEL_URL USPTO_API_KEY SEARCH_API_KEY DATALAB_API_KEY""".split()


@pytest.fixture(scope="module")
def upstream(tmp_path_factory):
    root = tmp_path_factory.mktemp("upstream")
    (root / "pyproject.toml").write_text(
        '[project]\nname = "stand-in"\nversion = "0"\nrequires-python = ">=3.11"\n'
    )
    for module in ("epstein", "web", "sec", "patents"):
        (folder := root / "agentic_search_data_gen" / "domains" / module).mkdir(parents=True)
        (folder / "__main__.py").write_text(PIPELINE)
        if module != "epstein":
            (folder / "seeds.txt").write_text(f"{module}1\n\n{module}2\n{module}3\n")
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"]
    for command in (["init", "-q"], ["add", "."], ["commit", "-qm", "Start"]):
        subprocess.run([*git, *command], cwd=root, check=True)
    return str(root)


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    values = {"HOME": tmp_path, "CALLS": tmp_path / "calls", "UV_OFFLINE": 1, "UV_PYTHON": sys.executable}
    for name, value in {**dict.fromkeys(KEYS, "stand-in"), **values}.items():
        monkeypatch.setenv(name, str(value))
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def load(upstream):
    return lambda **arguments: searcharena.load("context-1", **{"data_gen_repo_url": upstream, **arguments})


def calls(home):
    path = home / "calls"
    return [json.loads(line) for line in path.read_text().splitlines()] if path.exists() else []


ROUNDS = {"extension_rounds": "0", "explore_max_iterations": "5"}


@pytest.mark.parametrize(
    ("domain", "arguments", "flags"),
    [
        ("email", {}, {"input": None, "num": "2", "max_iterations": "5"}),
        ("web", {"extension_rounds": 2}, {**ROUNDS, "seeds": ["web1", "web2"], "extension_rounds": "2"}),
        ("finance", {"identity": "A a@b.c"}, {**ROUNDS, "seeds": ["sec1", "sec2"], "identity": "A a@b.c"}),
        ("legal", {"seed_input_path": "seeds.txt"}, {"seeds": ["11", "22"]}),
        (
            "legal",
            {"explore_model": "a", "verify_model": "b"},
            {"seeds": ["patents1", "patents2"], "extract_model": "a", "generate_model": "a"},
        ),
        (
            "finance",
            {"identity": "A a@b.c", "explore_model": "a", "verify_model": "b"},
            {
                **ROUNDS,
                "seeds": ["sec1", "sec2"],
                "identity": "A a@b.c",
                **dict.fromkeys(("explore_model", "collect_model", "extend_agent_model"), "a"),
                **dict.fromkeys(("verify_model", "extend_verification_model"), "b"),
            },
        ),
    ],
)
def test_each_domain_gets_its_flags_and_is_then_reused(load, home, monkeypatch, domain, arguments, flags):
    (home / "seeds.txt").write_bytes(b"\xef\xbb\xbf11\r\n22\r\n33\r\n")
    (home / ".edgar").mkdir()
    (home / ".edgar" / "mine").write_text("kept")
    monkeypatch.setenv("UV_PROJECT_ENVIRONMENT", str(home / "my-venv"))
    common = {"num_explorations": 2, "max_workers": 3, "max_iterations": 5, "collection_name": "mine"}
    assert len(load(domain=domain, **common, **arguments).tasks) == 1
    assert calls(home) == [{"collection": "mine", "max_workers": "3", **flags}]
    assert (home / ".edgar" / "mine").read_text() == "kept"
    assert not (home / "my-venv").exists()

    monkeypatch.delenv("ANTHROPIC_API_KEY")
    assert len(load(domain=domain, **arguments).tasks) == 1
    assert len(calls(home)) == 1


def test_email_searches_all_the_mail_and_another_input_gets_other_tasks(load, home):
    assert load().corpus.num_documents == 3
    (home / "mail.json").write_text(json.dumps({n: [{"text": f"Ann {n}"}] for n in "12345"}))
    env = load(local_input_path="mail.json", data_gen_repo_url="no such place, so the clone is reused")
    assert env.corpus.num_documents == 5
    first, second = calls(home)
    assert second["input"] == str(home / "mail.json") and first["collection"] != second["collection"]


def test_all_that_is_missing_is_named_before_anything_is_cloned(load, home, monkeypatch):
    for name in ("CHROMA_DATABASE", "BASETEN_API_KEY", "BASETEN_MODEL_URL"):
        monkeypatch.delenv(name)
    with pytest.raises(
        UsageError, match=r"CHROMA_DATABASE, BASETEN_API_KEY, BASETEN_MODEL_URL.*identity.*builtin:"
    ):
        load(domain="finance")
    with pytest.raises(UsageError, match="CHROMA_DATABASE"):
        load(domain="legal")
    with pytest.raises(UsageError, match="auto_prepare_data"):
        load(auto_prepare_data=False)
    assert not (home / ".cache").exists()


def test_the_users_own_clone_and_its_env_file(load, home, upstream, monkeypatch):
    clone = shutil.copytree(upstream, home / "clone")
    (clone / ".env").write_text("CHROMA_API_KEY=\nexport CHROMA_DATABASE='db'\n")
    monkeypatch.delenv("CHROMA_DATABASE")
    (home / "mine").mkdir()
    load(data_gen_repo_dir="clone", generated_tasks_dir="mine")
    assert (home / "mine" / "0.json").exists()
    monkeypatch.delenv("CHROMA_API_KEY")
    with pytest.raises(UsageError, match=r"variables CHROMA_API_KEY\."):
        load(data_gen_repo_dir="clone")


@pytest.mark.parametrize("mode", ["crash", "all rejected"])
def test_a_failed_generation_is_not_reused(load, home, monkeypatch, mode):
    monkeypatch.setenv("MODE", mode)
    with pytest.raises(Fault):
        load(generated_tasks_dir="out")
    assert not (home / "out").exists()
    monkeypatch.delenv("MODE")
    assert len(load(generated_tasks_dir="out").tasks) == 1
    assert len(calls(home)) == 2


def test_a_failed_clone_leaves_no_clone(load, home):
    with pytest.raises(Fault, match="git clone"):
        load(data_gen_repo_url=str(home / "nowhere"), data_gen_repo_dir="clone")
    assert not (home / "clone").exists()


def test_a_killed_generation_is_not_reused(load, home, upstream):
    command = [*COMMAND, "eval", "-a", json.dumps({"data_gen_repo_url": upstream})]
    with subprocess.Popen(command, env={**os.environ, "MODE": "hang"}, start_new_session=True) as process:
        while not calls(home) and process.poll() is None:
            time.sleep(0.05)
        os.killpg(process.pid, signal.SIGKILL)
    assert len(load().tasks) == 1
    assert len(calls(home)) == 2
