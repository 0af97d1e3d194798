"""Every environment that takes a text answer judges it in the same way."""

import pytest

import searcharena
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
