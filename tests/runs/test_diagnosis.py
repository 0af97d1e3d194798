import json

import pytest

import searcharena
from searcharena.runs.records import record_of
from tests.support import write_jsonl

FILLER = "Nothing to see here. " * 100
SEARCH = ("search_corpus", {"query": "lighthouse", "k": 1})
READ = ("read_document", {"doc_id": "log"})


@pytest.fixture(scope="module")
def tasks(tmp_path_factory):
    row = {
        "question": "Who kept it?",
        "truth": "Ada",
        "supporting_items": [{"id": "log", "item_quotes": ["Ada was the keeper"]}],
        "items_and_contents": {"log": f"The lighthouse. {FILLER}Ada was the keeper.", "x": "x", "y": "y"},
    }
    return write_jsonl(tmp_path_factory.mktemp("diagnosis") / "tasks.jsonl", [row])


def submit(answer, *ids):
    return "submit_answer", {"answer": answer, "supporting_doc_ids": ids}


@pytest.mark.parametrize(
    ("name", "script", "fate"),
    [
        ("context-1", [("search_corpus", {"query": "x"}), submit("Ada", "log")], "never retrieved"),
        ("context-1", [SEARCH, submit("Ada", "log")], "shown but not read"),
        ("context-1", [SEARCH, READ, ("prune_chunks", {"doc_ids": ["log"]}), submit("Ada", "log")], "pruned"),
        ("context-1", [SEARCH, READ, submit("Ada", "log_chunk_0")], "held but not cited"),
        ("context-1", [SEARCH, READ, submit("Bo", "log")], "cited but answered wrongly"),
        ("context-1", [SEARCH, READ, submit("Ada", "log")], "right"),
        ("search-rl", [("search", {"query": "keeper"}), ("answer", {"answer": "Ada"})], "shown but not read"),
    ],
)
def test_an_agent_that_fails_in_one_way_gets_that_diagnosis(tasks, name, script, fate):
    env = searcharena.load(name, tasks=tasks)
    episode = env.start(env.tasks[0])
    for call in script:
        assert not episode.call(*call).error
    assert record_of(episode, 0)["diagnosis"] == [fate]


def test_the_closing_table_counts_every_needed_fact(cli, tmp_path):
    done = cli("eval", "--tasks", "builtin:starter", "--agent", "oracle", "-n", 3, "-r", 2, "--out", "run")
    counts = json.loads((tmp_path / "run/summary.json").read_text())["diagnosis"]
    assert counts["right"] == sum(counts.values()) == 2 * (1 + 2 + 4)
    assert ["right", "14", "100%"] in [line.split() for line in done.stdout.splitlines()]
