"""What users stored with a release opens whole.

Scoring rules may change, so a stored score is compared with what is shown, and never with a new score.
"""

import json
import os
import re
import shlex
import shutil
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from statistics import mean

import pytest

import searcharena
from tests.documents.made import pdf
from tests.documents.test_files import write
from tests.generate.test_generate import FIRMS, author
from tests.retrieval import embeddings
from tests.support import ModelServer, calls, in_order, read_jsonl, says, write_jsonl
from tests.web.standins import ROW, Site

# The bare names matter: they may come to mean other worlds, and a run must stay on its own.
RUNS = {
    "context-1": ["--tasks", "builtin:email"],
    "search-rl": ["--tasks", "builtin:legal?documents=300", "--agent", "oracle"],
    "bfcl-v4-web-search": ["--tasks", "builtin:web"],
    "graphwalks": ["--tasks", "builtin:graphwalks?chars=2000", "--agent", "oracle"],
}


def eval_command(env):
    return ["eval", env, *RUNS[env], "-n", 4, "--out", env]


def succeeds(done):
    assert done.returncode == 0, done.stderr
    return done.stdout


def episodes(run):
    return read_jsonl(Path(run, "episodes.jsonl"))


def play(run):
    """What happened in each episode, whatever it scores."""
    return [
        (e["task_id"], e["rollout"], e["stop"], e["answer"], [(s["tool"], s["text"]) for s in e["steps"]])
        for e in episodes(run)
    ]


def tasks(run):
    return [(task["id"], task["question"], task["answers"]) for task in read_jsonl(Path(run, "tasks.jsonl"))]


def summary(run):
    return json.loads(Path(run, "summary.json").read_text())


@pytest.fixture(scope="module")
def runs(release, tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs")
    for env in RUNS:
        release.cli(*eval_command(env), cwd=folder)
    return folder


@pytest.fixture(params=RUNS)
def run(request, runs, tmp_path):
    """The name of a copy of the release's run, in the folder where `cli` works."""
    shutil.copytree(runs / request.param, tmp_path / request.param)
    return request.param


def test_view_shows_the_stored_scores(cli, run, runs):
    succeeds(cli("view", run))
    page = Path(run, "report.html").read_text(encoding="utf-8")
    rows = json.loads(re.search(r'id="index">(.*?)</script>', page)[1])["rows"]
    stored = episodes(runs / run)
    assert [(row["task_id"], row["reward"]) for row in rows] == [(e["task_id"], e["reward"]) for e in stored]
    assert episodes(run) == stored


def test_compare_shows_the_stored_scores(cli, run, runs):
    found = json.loads(succeeds(cli("compare", run, runs / run, "--json")))
    assert found["tasks"] == 4
    assert found["metrics"]["reward"]["a"] == pytest.approx(mean(e["reward"] for e in episodes(runs / run)))


def test_export_gives_the_samples_that_the_release_gave(cli, run, release, tmp_path):
    release.cli("export", run, "--out", "old.jsonl", cwd=tmp_path)
    succeeds(cli("export", run, "--out", "new.jsonl"))
    old, new = read_jsonl(Path("old.jsonl")), read_jsonl(Path("new.jsonl"))
    assert [{column: sample[column] for column in old[0]} for sample in new] == old


def test_rescore_keeps_the_episodes_and_the_tasks(cli, run, runs):
    succeeds(cli("rescore", run, "--out", "again"))
    assert play("again") == play(runs / run)
    assert tasks("again") == tasks(runs / run)
    assert all(episode["reward"] is not None for episode in episodes("again"))
    assert json.loads(succeeds(cli("compare", run, "again", "--json")))["tasks"] == 4
    assert episodes(run) == episodes(runs / run)


@pytest.mark.parametrize("cache", ["kept", "deleted"])
def test_a_killed_run_resumes_on_its_own_tasks(cli, run, runs, release, latest, cache, tmp_path, monkeypatch):
    if cache == "kept":
        shutil.copytree(release.cache, tmp_path / "cache")
    monkeypatch.setenv("SEARCHARENA_CACHE", str(tmp_path / "cache"))
    log = Path(run, "episodes.jsonl")
    lines = log.read_text().splitlines(keepends=True)
    log.write_text("".join(lines[:2]) + lines[2][:50])
    Path(run, "summary.json").write_text(json.dumps({**summary(run), "finished": False, "episodes": 0}))

    done = cli(*eval_command(run), "--resume")
    if cache == "deleted" and run != "graphwalks":  # only a release can make its own world
        advice = re.findall(r"(?m)^ *uv run --project \S+ searcharena (.*)", done.stderr)
        assert done.returncode == 2 and advice, done.stderr
        for command in advice:
            replace(latest, cache=tmp_path / "cache").cli(*shlex.split(command), cwd=tmp_path)
        done = cli(*eval_command(run), "--resume")
    succeeds(done)

    assert play(run)[:2] == play(runs / run)[:2]
    assert [e["task_id"] for e in episodes(run)] == [e["task_id"] for e in episodes(runs / run)]
    assert tasks(run) == tasks(runs / run)
    assert (summary(run)["finished"], summary(run)["faults"]) == (True, 0)


@pytest.mark.parametrize("place", ["writable", "read-only"])
def test_an_index_gives_the_same_hits_from_its_stored_vectors(
    cli, release, model_server, tmp_path, place, monkeypatch
):
    server = model_server(embeddings.embeds)
    dense, hybrid = (json.dumps(embeddings.through(server, retriever=kind)) for kind in ("dense", "hybrid"))
    source = write_jsonl(tmp_path / "notes.jsonl", embeddings.notes(200))
    release.cli("index", source, "--out", "index", "-a", dense, cwd=tmp_path)
    source.unlink()
    searches = [["w1 w2 w3"], [r"w1\d w2", "--grep"], ["w4 w5", "-a", dense], ["w6 w7", "-a", hybrid]]
    before = [json.loads(release.cli("search", "index", *s, "--json", cwd=tmp_path)) for s in searches]
    server.requests.clear()
    if place == "read-only":  # file modes don't hold for root
        monkeypatch.setattr(os, "access", lambda path, mode, **more: not Path(path).is_relative_to(tmp_path))

    for search, old in zip(searches, before, strict=True):
        new = json.loads(succeeds(cli("search", "index", *search, "--json")))
        assert old
        assert [(hit["chunk_id"], hit["text"]) for hit in new] == [(h["chunk_id"], h["text"]) for h in old]

    assert not {note["text"] for note in embeddings.notes(200)}.intersection(embeddings.sent(server))
    corpus = searcharena.Corpus.open("index")
    assert (corpus.num_documents, corpus.path == Path("index")) == (200, place == "writable")


def test_the_index_of_a_folder_can_be_navigated_and_then_refreshed(cli, release, tmp_path):
    files = {
        "hr/leave.txt": "Staff get 28\u00a0days.",
        "it/leave.txt": "Staff hand in laptops.",
        "a.pdf": pdf("One", "Two"),
    }
    release.cli("index", write(tmp_path / "docs", files), "--out", "index", cwd=tmp_path)
    before = json.loads(Path("index/searcharena-index.json").read_text())

    corpus = searcharena.Corpus.open("index")

    assert corpus.fingerprint == before["fingerprint"]
    assert [hit.file for hit in corpus.search("staff", within="it")] == ["it/leave.txt"]
    assert [hit.file for hit in corpus.grep("28 days")] == ["hr/leave.txt"]
    assert before["format"] == 1 or corpus.page("a.pdf", 2).text.strip() == "Two"
    succeeds(cli("index", write(tmp_path / "docs", {"b.txt": "Added."}), "--out", "index"))
    assert searcharena.Corpus.open("index").num_documents == 4


def test_a_web_cache_replays_with_the_web_gone(cli, release, model_server, tmp_path):
    write_jsonl(tmp_path / "questions.jsonl", [ROW])
    with closing(Site()) as site:
        site.routes["/search"] = lambda request: request.hits("Usher was born in Dallas, Texas.")
        site.routes["/team"] = "<html><body><p>The Dallas Cowboys won 7 games.</p></body></html>"
        script = in_order(
            calls(("duckduckgo_search", {"keywords": "the singer's birthplace"})),
            calls(("fetch_url_content", {"url": f"{site.url}/team"})),
            calls(("fetch_url_content", {"url": f"{site.url}/missing"})),
            says("Final Answer: 7"),
        )
        command = ["eval", "bfcl-v4-web-search", "--tasks", "questions.jsonl"]
        command += ["-m", "m", "-b", model_server(script).url]
        web = {"searxng_url": site.url, "allow_private_hosts": True, "cache": "web.db"}
        release.cli(*command, "-a", json.dumps(web), "--out", "recorded", cwd=tmp_path)

    succeeds(cli(*command, "-a", json.dumps({**web, "offline": True}), "--out", "replayed"))

    assert play("replayed") == play("recorded")
    search, page = episodes("replayed")[0]["steps"][:2]
    assert "Usher" in search["text"] and "Cowboys" in page["text"]


def test_generated_tasks_load_play_and_grow(cli, release, tmp_path):
    rows = []
    for n in range(FIRMS):
        rows.append({"id": f"letter{n}", "text": f"The bakery Crust{n} buys flour from Gale{n} at 1.5% off."})
        rows.append({"id": f"mill{n}", "text": f"Gale{n} was not sold. Its proprietor is Owner{n}."})
    write_jsonl(tmp_path / "firms.jsonl", rows)

    def written():
        files = [Path("tasks/train.json"), Path("tasks/test.json")]
        return [task for file in files for task in json.loads(file.read_text())["tasks"]]

    with closing(ModelServer(author())) as server:
        command = ["generate", "firms.jsonl", "-m", "m", "-b", server.url, "-c", 1, "--out", "tasks"]
        release.cli(*command, "--tasks", 5, cwd=tmp_path)
        release.cli("eval", "--tasks", "tasks", "--agent", "oracle", "--out", "old", cwd=tmp_path)
        before = written()

        succeeds(cli("eval", "--tasks", "tasks", "--agent", "oracle", "--out", "new"))
        assert tasks("new") == tasks("old")
        assert [episode["solved"] for episode in episodes("new")] == [True] * 4
        assert len(searcharena.load(tasks="tasks", task_dataset_split="test").tasks) == 1

        succeeds(cli(*command, "--tasks", 7, "--resume"))
    assert len(written()) == 7
    assert all(task in written() for task in before)
