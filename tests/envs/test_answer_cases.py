"""Every environment that takes a text answer judges it in the same way."""

import json

import pytest

import searcharena
from searcharena.grading.answer_kinds import is_right
from tests.grading.spellings import ROWS
from tests.support import calls, read_jsonl, write_jsonl

WAYS = {
    "context-1, submitted": ("context-1", "submit_answer", "supporting_doc_ids"),
    "context-1, replied": ("context-1", None, None),
    "search-rl, submitted": ("search-rl", "answer", "supporting_chunk_ids"),
    "search-rl, replied": ("search-rl", None, None),
    "web, replied": ("bfcl-v4-web-search", None, None),
}


def misjudged(rows, way, folder):
    name, tool, citations = WAYS[way]
    labels = list(dict.fromkeys(label for label, _, _ in rows))
    tasks = [
        {"id": str(n), "question": f"Question {n}?", "answer": [label], "gold_doc_ids": ["d"]}
        for n, label in enumerate(labels)
    ]
    corpus = write_jsonl(folder / "documents.jsonl", [{"id": "d", "text": "A page."}])
    env = searcharena.load(name, tasks=write_jsonl(folder / "tasks.jsonl", tasks), corpus=corpus)
    by_label = {task.answers[0]: task for task in env.tasks}
    wrong = []
    for label, answer, right in rows:
        episode = env.start(by_label[label])
        episode.act(calls((tool, {"answer": answer, citations: []})) if tool else {"content": answer})
        if episode.score().metrics[env.success_metric] != right:
            wrong.append((label, answer))
    return wrong


@pytest.mark.parametrize("way", WAYS)
def test_the_shared_cases(data, way, tmp_path):
    rows = read_jsonl(data.parent / "cases" / "answers.jsonl")
    assert misjudged([(row["label"], row["answer"], row["right"]) for row in rows], way, tmp_path) == []


@pytest.mark.parametrize("way", WAYS)
def test_other_spellings_and_hedges(way, tmp_path):
    assert misjudged(ROWS, way, tmp_path) == []


@pytest.fixture
def cases(data):
    return data.parent / "cases" / "grading"


def test_the_shared_sheet_answers(cases):
    rows = read_jsonl(cases / "sheet-answers.jsonl")
    tasks = [{"question": row["question"], "answer": row["label"]} for row in rows]
    env = searcharena.load(tasks=tasks, corpus=cases / "docs.jsonl")
    assert [is_right(task, row["answer"]) for task, row in zip(env.tasks, rows, strict=True)] == [
        row["right"] for row in rows
    ]


TOWNS = ["Brenn; Calder; Dunmow"]


@pytest.mark.parametrize(
    ("name", "corpus", "answers", "gold", "skipped"),
    [
        ("list-answers/tasks.json", "docs.jsonl", TOWNS, ["orla"], 0),
        ("set-order/tasks.csv", "docs.jsonl", TOWNS, [], 0),
        ("nested-answers/tasks.json", "docs.jsonl", ["Mill opening: 1874; Sheep fair: May", "1874"], [], 0),
        ("placeholder-answers/tasks.jsonl", "docs.jsonl", ["1874"], [], 2),
        ("encrypted/browse.csv", "docs.jsonl", ["1874"], [], 0),
        ("promptfoo/tests.csv", "docs.jsonl", ["1874", "May"], [], 0),
        ("gaia/metadata.jsonl", "docs.jsonl", ["1874", "May"], [], 0),
        ("evidence-column/questions.jsonl", "docs.jsonl", ["1874"], ["mill"], 0),
        ("bright/examples.jsonl", "docs.jsonl", [], ["mill"], 0),
        ("span-labels/questions.csv", "docs.jsonl", [], ["mill"], 0),
        ("graded-qrels/queries.tsv", "docs.jsonl", [], ["mill", "orla", "wool"], 0),
        ("duplicate-gold/tasks.jsonl", "duplicate-gold/docs.jsonl", ["1874"], ["mill", "mill-copy"], 0),
        ("headerless-corpus", None, [], ["1"], 0),
        ("own-pages/crag.jsonl", None, ["1874"], [], 0),
        ("llamaindex/rag_dataset.json", "docs.jsonl", ["1874"], ["mill"], 0),
    ],
)
def test_the_shared_task_files(cases, name, corpus, answers, gold, skipped):
    env = searcharena.load(tasks=cases / name, corpus=corpus and cases / corpus)
    assert [task.answers[0] for task in env.tasks if task.answers] == answers
    assert [place.doc_id for task in env.tasks for fact in task.facts for place in fact.places] == gold
    assert len(env.skipped) == skipped
    if answers == TOWNS:
        assert is_right(env.tasks[0], "Dunmow, Brenn and Calder") and not is_right(env.tasks[0], "Brenn")


@pytest.mark.parametrize(
    ("name", "outcome"),
    [("call-in-thinking", (False, 1, 0)), ("call-markup", (False, 1, 0)), ("cited-answer", (True, 0, 1))],
)
def test_the_shared_replies(cases, name, outcome):
    env = searcharena.load(tasks=cases / "tasks.jsonl", corpus=cases / "docs.jsonl")
    episode = env.start(env.tasks[0])
    episode.call("search_corpus", {"query": "mill"})
    episode.act(json.loads((cases / name / "reply.json").read_text(encoding="utf-8")))
    metrics = episode.score().metrics
    assert (episode.done, metrics["mistakes"], metrics["exact_match"]) == outcome
