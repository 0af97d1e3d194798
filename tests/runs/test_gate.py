"""`compare --fail-on-drop` passes only what is shown to have held."""

from pathlib import Path

import pytest

import searcharena
from searcharena import Fault
from tests.support import write_jsonl
from tests.tasks.test_mixes import source

SOURCES = [source("stone", 20), source("shell", 20)]


def run(name, outcome=lambda task: "right", sources=SOURCES, reward="strict"):
    def agent(episode):
        if (how := outcome(episode.task)) == "fault":
            raise Fault("Down.")
        cited = [episode.task.facts[0].places[0].doc_id, *["d29"] * (how == "junk")]
        return {"answer": "banana" if how == "wrong" else episode.task.answers[0], "sources": cited}

    searcharena.evaluate(searcharena.load(sources=sources, reward=reward), agent, name)


@pytest.fixture
def gate(cli):
    run("base")
    return lambda *folders: cli("compare", *(folders or ("base", "new")), "--fail-on-drop", "reward")


@pytest.mark.parametrize(
    ("outcome", "status", "words"),
    [
        (lambda task: "right", 0, ""),
        (lambda task: "fault" if task.id == "stone/q0" else "right", 0, ""),
        (lambda task: "wrong", 1, "reward fell in new, on stone"),
        (lambda task: "junk", 1, "reward fell in new, on all"),
        (lambda task: "wrong" if task.id.endswith("q0") else "fault", 2, "Faults may hide a fall"),
        (lambda task: "fault" if task.id.startswith("shell") else "right", 2, "on shell"),
    ],
)
def test_by_what_the_new_run_scored(gate, outcome, status, words):
    run("new", outcome)
    done = gate()
    assert (done.returncode, words in done.stderr) == (status, True), done.stderr


def test_an_unfinished_run_a_missing_source_or_another_reward_does_not_pass(gate):
    run("new")
    episodes = Path("new/episodes.jsonl")
    episodes.write_text("".join(episodes.read_text().splitlines(keepends=True)[:6]))
    run("part", sources=SOURCES[:1])
    run("easier", reward="outcome")
    for folder, words in [("new", "unfinished"), ("part", "on shell"), ("easier", "other rewards")]:
        done = gate("base", folder)
        assert done.returncode == 2 and words in done.stderr.splitlines()[-1]


def test_lost_questions_do_not_pass_and_new_ones_do(gate):
    run("new", sources=[SOURCES[0], {**SOURCES[1], "tasks": SOURCES[1]["tasks"][:15]}])
    done = gate()
    assert done.returncode == 2 and "lacks 5 of the 40 questions" in done.stderr
    assert gate("new", "base").returncode == 0


def test_two_experiments_are_compared_row_by_row(cli, gate):
    write_jsonl(Path("q.jsonl"), SOURCES[0]["tasks"])
    write_jsonl(Path("docs.jsonl"), SOURCES[0]["corpus"])
    for day, agent in [("mon", "oracle"), ("tue", "oracle"), ("wed", "corrupt")]:
        Path(f"{day}.toml").write_text(
            f"""arguments = {{ reward = "strict", tasks = "q.jsonl", corpus = "docs.jsonl" }}
            players = [{{ agent = "guess" }}, {{ name = "m", agent = "{agent}" }}]"""
        )
        assert cli("run", f"{day}.toml").returncode == 0
    assert gate("mon", "tue").returncode == 0
    fell = gate("mon", "wed")
    assert fell.returncode == 1 and "reward fell in wed: m" in fell.stderr
