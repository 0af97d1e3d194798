"""`rescore --tasks`."""

import json
import shutil

import pytest

import searcharena
from searcharena.runs.folder import Run
from tests.support import says, write_jsonl

DOCUMENTS = [
    {"id": "varn", "text": "The lighthouse of Varn was lit in 1871."},
    {"id": "oslo", "text": "The opera of Oslo opened in 2008."},
    {"id": "lima", "text": "Lima was founded in 1535."},
]
VARN = {"question": "When was Varn lit?", "answer": "1871", "source": "varn"}
OSLO = {"question": "When did Oslo's opera open?", "answer": "2008", "source": "oslo"}
LIMA = {"question": "When was Lima founded?", "answer": "1535", "source": "lima"}


def honest(episode):
    found = episode.call("search_corpus", {"query": episode.task.question, "k": 1})
    year = found.text.split(" in ")[1][:4]
    episode.call("submit_answer", {"answer": year, "supporting_doc_ids": found.chunk_ids})


@pytest.fixture
def sheet(cli, tmp_path, monkeypatch):
    monkeypatch.setenv("SEARCHARENA_CACHE", str(tmp_path / "cache"))
    write_jsonl(tmp_path / "docs.jsonl", DOCUMENTS)
    return lambda *rows: write_jsonl(tmp_path / "q.jsonl", [{"id": n, **row} for n, row in enumerate(rows)])


def play(tasks, out="a", **arguments):
    env = searcharena.load(tasks=tasks, corpus="docs.jsonl", reward="strict", **arguments)
    return searcharena.evaluate(env, honest, out)


def rewards(name):
    return {record["task_id"]: round(record["reward"], 2) for record in Run(name).records()}


@pytest.mark.parametrize("flags", [("--tasks", "q.jsonl"), ("-a", '{"tasks": "q.jsonl"}')])
def test_corrected_labels_give_what_a_new_run_would(cli, sheet, flags):
    play(sheet(VARN | {"answer": "1817"}, OSLO | {"source": "lima"}, LIMA))
    assert rewards("a") == {"0": 0.4, "1": 0, "2": 1}
    fresh = play(sheet(VARN, OSLO, LIMA), "fresh")
    notes = cli("rescore", "a", *flags, "--out", "b").stderr
    assert "other answers (1): 0 " in notes and "other evidence (1): 1 " in notes
    assert rewards("b") == {"0": 1, "1": 1, "2": 1}
    assert list(Run("b").tasks()) == list(fresh.tasks())
    assert Run("b").summary["fingerprints"] == fresh.summary["fingerprints"]


def test_tasks_match_by_question_and_then_by_id(cli, sheet):
    play(sheet(VARN, OSLO, LIMA))
    sheet(LIMA, OSLO | {"question": "Which year saw Oslo's opera open?", "answer": "2009"})
    notes = cli("rescore", "a", "--tasks", "q.jsonl", "--out", "b").stderr
    assert rewards("b") == {"1": 0.4, "2": 1} and Run("b").summary["finished"]
    assert [task.question for task in Run("b").tasks()] == [OSLO["question"], LIMA["question"]]
    assert "their episodes (1): 0 " in notes and "as it was asked (1): 1 " in notes


def test_a_verdict_on_a_changed_label_does_not_stand(cli, sheet, model_server):
    judge = model_server(lambda request: says(json.dumps({"reason": "Yes.", "verdict": "correct"})))
    play(sheet(VARN | {"answer": "1870"}, OSLO | {"answer": "2007"}), judge="j", judge_url=judge.url)
    assert rewards("a") == {"0": 1, "1": 1}
    sheet(VARN | {"answer": "1999"}, OSLO | {"answer": "2007"})
    judge.requests.clear()
    assert "name the judge" in cli("rescore", "a", "--tasks", "q.jsonl", "--out", "b").stderr
    assert rewards("b") == {"0": 0.4, "1": 1} and not judge.requests
    cli("rescore", "a", "--tasks", "q.jsonl", "--judge", "j", "--judge-url", judge.url, "--out", "c")
    assert ["1999" in str(request) for request in judge.requests] == [True]


def test_evidence_needs_the_runs_own_text_and_none_of_its_code(cli, sheet, tmp_path):
    play(sheet(VARN | {"source": "lima"}))
    summary = json.loads((tmp_path / "a/summary.json").read_text())
    summary["config"] |= {"retriever": "trap.py:search", "grader": "trap.py:grade"}
    (tmp_path / "a/summary.json").write_text(json.dumps(summary))
    (tmp_path / "trap.py").write_text("open('sprung', 'w').close()")
    sheet(VARN)
    rescore = ("rescore", "a", "--tasks", "q.jsonl", "--out")
    write_jsonl(tmp_path / "edited.jsonl", DOCUMENTS[:2])
    assert cli(*rescore, "cached").returncode == 0
    shutil.rmtree(tmp_path / "cache")
    assert "--corpus" in cli(*rescore, "b").stderr
    assert "not what the run had" in cli(*rescore, "b", "--corpus", "edited.jsonl").stderr
    assert cli(*rescore, "b", "--corpus", "docs.jsonl").returncode == 0
    assert rewards("b") == rewards("cached") == {"0": 1} and not (tmp_path / "sprung").exists()


@pytest.mark.parametrize(
    ("arguments", "words"),
    [({"bundle": 2}, "bundles"), ({"disguise": 1}, "disguised"), ({"sources": ["q.jsonl"] * 2}, "mix")],
)
def test_runs_that_no_sheet_describes_are_refused(cli, sheet, arguments, words):
    tasks = {} if "sources" in arguments else {"tasks": sheet(VARN, OSLO)}
    sheet(VARN, OSLO)
    searcharena.evaluate(searcharena.load(corpus="docs.jsonl", **tasks, **arguments), lambda episode: "", "a")
    result = cli("rescore", "a", "--tasks", "q.jsonl", "--out", "b")
    assert result.returncode == 2 and words in result.stderr


@pytest.mark.parametrize("name", ["search-rl", "bfcl-v4-web-search"])
def test_other_environments_take_a_corrected_sheet(cli, sheet, name):
    env = searcharena.load(name, tasks=sheet(VARN | {"answer": "1817"}), corpus="docs.jsonl")
    searcharena.evaluate(env, lambda episode: "1871", "a")
    sheet(VARN)
    assert cli("rescore", "a", "--tasks", "q.jsonl", "--out", "b").returncode == 0
    assert [Run(run).summary["metrics"]["squad_em"]["mean"] for run in "ab"] == [0, 1]
