"""Async retrievers, the shapes of frameworks' results, and other projects' servers."""

import asyncio
import json
from types import SimpleNamespace

import pytest

import searcharena
from tests.support import Raw

FACT = "The lighthouse was lit in 1871."
TITLE = "Varn (town)"
TASKS = [{"question": "When was the lighthouse lit?", "answer": "1871", "gold_doc_ids": ["coast/varn.txt"]}]
DOCUMENTS = [
    {"id": "coast/varn.txt", "title": TITLE, "text": f"Varn is a port. {FACT}"},
    {"id": "7", "text": "Oslo has an opera house."},
]
HIT = {"id": "coast/varn.txt", "text": FACT}


def search(retriever, corpus=DOCUMENTS):
    env = searcharena.load("context-1", tasks=TASKS, corpus=corpus, retriever=retriever)
    return env.start(env.tasks[0]).call("search_corpus", {"query": "lighthouse", "k": 4})


def documents_in(step):
    return [passage.doc_id for passage in step.passages]


async def awaited(query, k):
    await asyncio.sleep(0)
    if "(" in query:
        raise ValueError("unbalanced")
    return [HIT]


async def streamed(query, k):
    for hit in await awaited(query, k):
        yield hit


@pytest.mark.parametrize("retriever", [awaited, streamed])
def test_an_async_retriever_works_under_an_async_agent(retriever, tmp_path):
    async def play(episode):
        assert episode.call("search_corpus", {"query": "lit ("}).error
        found = episode.call("search_corpus", {"query": "lighthouse"})
        episode.call("submit_answer", {"answer": "1871", "supporting_doc_ids": found.chunk_ids})

    env = searcharena.load("context-1", tasks=TASKS, corpus=DOCUMENTS, retriever=retriever, reward="strict")
    run = searcharena.evaluate(env, play, tmp_path, rollouts=4, concurrency=4)
    assert [record["reward"] for record in run.records()] == [1] * 4


def document(**metadata):
    return SimpleNamespace(page_content=FACT, metadata=metadata, id="7")


def node(**metadata):
    inner = SimpleNamespace(id_="9c", ref_doc_id="4f", metadata=metadata, get_content=lambda: FACT)
    return SimpleNamespace(node=inner, score=None)


@pytest.mark.parametrize(
    "result",
    [
        document(source="/srv/docs/coast/varn.txt"),
        (document(source=r"docs\coast\varn.txt"), 0.4),
        document(),
        node(file_path="/srv/docs/coast/varn.txt", file_name="varn.txt"),
        node(file_name="varn.txt"),
        node(),
        {"doc_id": "/srv/docs/coast/varn.txt", "text": FACT},
    ],
)
def test_a_frameworks_result_resolves_to_the_corpus(result):
    assert documents_in(search(lambda query, k: [result])) == ["coast/varn.txt"]


def test_with_no_corpus_a_result_goes_by_its_files_name():
    results = [node(file_path="/srv/varn.txt", file_name="varn.txt"), document(source="oslo.txt")]
    assert documents_in(search(lambda query, k: results, corpus=None)) == ["varn.txt", "oslo.txt"]


@pytest.mark.parametrize(
    "entry",
    [
        {"document": {"title": TITLE, "text": FACT, "contents": f'"{TITLE}"\n{FACT}'}, "score": 7.5},
        {"document": {"contents": f'"{TITLE}"\n{FACT}'}},
        {"document": f'""{TITLE}""\n{FACT}', "score": -1.2},
        {"document": f'""Varn (town"\n") {FACT}', "score": -1.2},
        {"document": f'(Title: "{TITLE}") {FACT}', "score": -1.2},
        f'"{TITLE}"\n{FACT}',
    ],
    ids=["bm25", "web", "reranker", "reranker with a bracket", "reranker unconverted", "bare"],
)
def test_search_r1s_servers_that_give_no_id(model_server, entry):
    server = model_server(lambda request: Raw(200, json.dumps({"result": [[entry]]})))
    assert documents_in(search(server.url)) == ["coast/varn.txt"]
    alone = search(server.url, corpus=None)
    assert documents_in(alone) == [TITLE] and f" {TITLE}\n{FACT}" in alone.text
    assert server.requests[0]["topk"] == server.requests[0]["topk_rerank"] > 1


def test_browsecomp_pluss_server_takes_one_query_and_gives_a_flat_list(model_server):
    def serve(request):
        if "query" not in request:
            return Raw(422, json.dumps({"detail": [{"type": "missing", "loc": ["body", "query"]}]}))
        hits = [{"docid": "coast/varn.txt", "document": {"title": TITLE, "text": FACT}}]
        return Raw(200, json.dumps({"result": hits if "lighthouse" in request["query"] else []}))

    server = model_server(serve)
    env = searcharena.load("context-1", tasks=TASKS, retriever=server.url)
    episode = env.start(env.tasks[0])
    assert documents_in(episode.call("search_corpus", {"query": "lighthouse"})) == ["coast/varn.txt"]
    assert not episode.call("search_corpus", {"query": "opera"}).error
    assert ["query" in request for request in server.requests] == [False, True, True]
