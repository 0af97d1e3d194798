"""What a release stored must open in every later one. Never remake these fixtures: add a new set."""

import json
import shutil
from pathlib import Path

import pytest

import searcharena
from tests.support import ROOT, read_jsonl

ENVS = ["context-1", "search-rl", "graphwalks", "bfcl-v4-web-search"]


@pytest.fixture(autouse=True, params=sorted((ROOT / "tests/fixtures").glob("format-*")), ids=lambda p: p.name)
def stored(request, tmp_path, monkeypatch):
    shutil.copytree(request.param, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("run", ENVS)
def test_a_run_folder(cli, run):
    assert cli("view", run).returncode == cli("rescore", run, "--out", "again").returncode == 0
    old, new = (read_jsonl(Path(folder, "episodes.jsonl")) for folder in (run, "again"))
    assert [record["reward"] for record in new] == [record["reward"] for record in old]
    (warning,) = json.loads(cli("compare", run, "again", "--json").stdout)["warnings"]
    assert warning.startswith("The runs differ in their settings. env_version: 1, then ")
    assert cli("export", run, "--out", "samples.jsonl").returncode == 0
    assert len(read_jsonl(Path("samples.jsonl"))) >= len(old)


def test_a_run_resumes(cli):
    log = Path("context-1/episodes.jsonl")
    log.write_text(log.read_text().splitlines(keepends=True)[0])
    resume = ("eval", "--tasks", "tasks", "--corpus", "index", "-r", 2, "--out", "context-1", "--resume")
    assert "context: 'prune', then 'memory'" in cli(*resume, "-a", '{"context": "memory"}').stderr
    assert "needs a new run" in cli("rescore", "context-1", "-a", '{"bundle": 2}', "--out", "again").stderr
    assert "2 episodes" in cli(*resume).stdout


def test_an_index():
    corpus = searcharena.Corpus.open("index")
    assert [corpus.search(query)[0].doc_id for query in ("Crust3", "cafe", "北京")] == [
        "letter3",
        "mill0",
        "mill0",
    ]
    assert [hit.doc_id for hit in corpus.grep("proprietor is Owner7")] == ["mill7"]
    assert corpus.document("mill2").text == "Gale2 was not sold. Its proprietor is Owner2."


def test_generated_tasks():
    (task,) = searcharena.load(tasks="tasks").tasks
    assert [(len(fact.places[0].spans) > 0, fact.bears_answer) for fact in task.facts] == [
        (True, False),
        (True, True),
    ]


def test_a_web_cache():
    replay = {"backend": "corpus", "cache": "web.db", "offline": True}
    env = searcharena.load("bfcl-v4-web-search", tasks="questions.jsonl", corpus="index", **replay)
    (record,) = read_jsonl(Path("bfcl-v4-web-search/episodes.jsonl"))
    episode = env.start(env.tasks[0])
    for step in record["steps"]:
        assert episode.act(step["message"])[0].text == step["text"]
    assert episode.score().reward == record["reward"] == 1


@pytest.mark.parametrize(
    ("file", "command"),
    [
        ("context-1/summary.json", ["view", "context-1"]),
        ("index/searcharena-index.json", ["search", "index", "x"]),
    ],
)
def test_a_newer_format_is_refused(cli, file, command):
    Path(file).write_text(json.dumps({**json.loads(Path(file).read_text()), "format": 99}))
    assert "newer format" in cli(*command).stderr
