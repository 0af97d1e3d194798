import json
import socket
from dataclasses import replace
from functools import cache
from types import SimpleNamespace

import pytest

import searcharena
from searcharena import Corpus, Fault, UsageError
from searcharena.retrieval import service
from tests.support import Raw, write_jsonl

FACT = "The lighthouse of Varn was lit in 1871."
FILLER = [f"Ledger entry {n} records barrels of salt and coils of rope." for n in range(200)]
DOCUMENTS = [
    {"id": "varn", "title": "Varn", "text": " ".join([*FILLER[:120], FACT, *FILLER[120:]])},
    {"id": "oslo", "title": "Oslo", "text": "Oslo has an opera house."},
    {"id": "lima", "title": "Lima", "text": "Lima lies on the coast."},
]
TASKS = [{"question": "When was the lighthouse of Varn lit?", "answer": "1871", "gold_doc_ids": ["varn"]}]
SEARCH = {"context-1": "search_corpus", "search-rl": "search"}


def search(query, k):
    words = set(query.lower().strip("?").split())
    return [document for document in DOCUMENTS if document["id"] in words][:k]


def retrieve(request):
    """Answers as Search-R1's own server does."""
    entries = [
        {"document": {"id": hit["id"], "contents": f'"{hit["title"]}"\n{hit["text"]}'}, "score": 1.0}
        for hit in search(request["queries"][0], request["topk"])
    ]
    return Raw(200, json.dumps({"result": [entries]}))


def started(retriever, name="context-1", **arguments):
    env = searcharena.load(name, tasks=TASKS, retriever=retriever, **arguments)
    return env.start(env.tasks[0])


def searched(retriever, query="varn lighthouse", **arguments):
    return started(retriever, **arguments).call("search_corpus", {"query": query})


@pytest.mark.parametrize("name", SEARCH)
@pytest.mark.parametrize("corpus", [DOCUMENTS, None], ids=["corpus", "no corpus"])
@pytest.mark.parametrize("way", ["function", "object", "module", "url"])
def test_the_heuristic_finds_the_evidence_through_any_retriever(own_folder, model_server, name, corpus, way):
    (own_folder / "mine.py").write_text(f"def search(query, k):\n    return {DOCUMENTS[:1]}\n")
    retriever = {
        "function": lambda: search,
        "object": lambda: SimpleNamespace(search=lambda q, k: (SimpleNamespace(**d) for d in search(q, k))),
        "module": lambda: "mine:search",
        "url": lambda: model_server(retrieve).url,
    }[way]()
    env = searcharena.load(name, tasks=TASKS, corpus=corpus, retriever=retriever)
    (record,) = searcharena.evaluate(env, out="run").records()
    assert record["metrics"]["trajectory_recall"] == 1
    assert record["metrics"]["f_beta"] > 0
    assert any(FACT in step["text"] for step in record["steps"])
    assert any("grep" in tool for tool in env.toolbox) == (corpus is not None and name == "context-1")


@pytest.mark.parametrize(
    "text",
    [
        FACT,
        " ".join([*FILLER[100:120], FACT, *FILLER[120:130]]),
        f"Varn\n{FACT}",
        FACT.lower().replace(" ", "  "),
        DOCUMENTS[0]["text"],
        "",
    ],
    ids=["sentence", "across chunks", "title first", "normalised", "whole", "no text"],
)
def test_a_passage_that_is_cut_differently_is_located_in_the_corpus(text):
    episode = started(lambda query, k: [{"doc_id": "varn", "title": "Varn", "text": text}], corpus=DOCUMENTS)
    passages = episode.call("search_corpus", {"query": "lighthouse lit"}).passages
    assert 1 <= len(passages) <= 3
    assert any(FACT in DOCUMENTS[0]["text"][passage.start : passage.end] for passage in passages)
    assert not episode.call("read_document", {"doc_id": "varn"}).error


def test_a_retriever_cannot_bring_in_documents_silently(caplog):
    step = searched(lambda query, k: [{"id": 7, "text": FACT}], corpus=DOCUMENTS)
    assert FACT in step.text
    assert "'7', which is not in the corpus" in caplog.text


def test_a_second_search_leaves_out_what_the_first_gave():
    episode = started(search)
    first, second = (episode.call("search_corpus", {"query": "oslo lima", "k": 1}) for _ in range(2))
    assert [passage.doc_id for passage in (*first.passages, *second.passages)] == ["oslo", "lima"]


@pytest.mark.parametrize("error", [ConnectionError, RuntimeError, Fault])
def test_a_retriever_that_goes_down_is_a_fault_even_behind_a_cache(error):
    engine = SimpleNamespace(up=True)

    @cache
    def cached(query, k):
        if not engine.up:
            raise error("no route")
        return search(query, k)

    episode = started(cached)
    episode.call("search_corpus", {"query": "oslo"})
    engine.up = False
    with pytest.raises(Fault, match="no route"):
        episode.call("search_corpus", {"query": "lima"})
    with pytest.raises(Fault):
        episode.score()


@pytest.mark.parametrize("error", [ValueError, TimeoutError, OSError])
def test_a_query_that_breaks_the_retriever_is_the_models_mistake(error, caplog):
    def touchy(query, k):
        if "(" in query:
            raise error("unbalanced")
        return search(query, k)

    episode = started(touchy)
    assert episode.call("search_corpus", {"query": "varn ("}).error
    assert episode.call("search_corpus", {"query": "varn"}).passages
    assert episode.score().reward > 0
    assert "unbalanced" in caplog.text


def test_an_engine_that_refuses_a_large_k_gives_what_it_can():
    def small(query, k):
        if k > 2:
            raise ValueError("k is larger than the index")
        return DOCUMENTS[1:][:k]

    assert [passage.doc_id for passage in searched(small).passages] == ["oslo", "lima"]


@pytest.mark.parametrize("status", [400, 500, 502, 504])
def test_a_service_is_blamed_only_when_it_fails_on_plain_queries_too(model_server, status):
    touchy = model_server(lambda request: Raw(status) if "(" in request["queries"][0] else retrieve(request))
    assert searched(touchy.url, "varn (").error
    with pytest.raises(Fault, match=str(status)):
        searched(model_server(lambda request: Raw(status)).url)


def test_a_service_that_is_not_listening_is_a_fault(monkeypatch):
    monkeypatch.setattr(service, "RETRIES", 0)
    with socket.socket() as held, pytest.raises(Fault, match="gave no answer"):
        held.bind(("127.0.0.1", 0))
        searched(f"http://127.0.0.1:{held.getsockname()[1]}")


def test_a_services_key_is_sent_and_is_kept_out_of_the_run(model_server, monkeypatch, tmp_path):
    monkeypatch.setenv("SEARCH_KEY", "sk-not-for-logs")
    server = model_server(lambda request: Raw(500, "sk-not-for-logs is over its quota"))
    env = searcharena.load("context-1", tasks=TASKS, retriever=server.url, retriever_key_var="SEARCH_KEY")
    assert searcharena.evaluate(env, out=tmp_path).summary["faults"] == 1
    assert set(server.keys) == {"Bearer sk-not-for-logs"}
    assert not any("sk-not-for-logs" in path.read_text() for path in tmp_path.iterdir())


@pytest.mark.parametrize("results", [None, "text", {"hits": []}, ["text"], [{"id": "a"}], [{"text": "b"}]])
def test_results_of_another_shape_are_explained(results):
    with pytest.raises(UsageError, match="doc_id"):
        searched(lambda query, k: results)


def test_tasks_and_documents_in_memory_are_the_same_as_in_files(tmp_path):
    files = write_jsonl(tmp_path / "tasks.jsonl", TASKS), write_jsonl(tmp_path / "docs.jsonl", DOCUMENTS)
    expected = searcharena.load("context-1", tasks=files[0], corpus=files[1])
    for tasks, corpus in [
        (TASKS, DOCUMENTS),
        (iter(TASKS), iter(DOCUMENTS)),
        (expected.tasks, Corpus.open(DOCUMENTS)),
    ]:
        env = searcharena.load("context-1", tasks=tasks, corpus=corpus)
        assert env.corpus.fingerprint == expected.corpus.fingerprint
        # A row with no id is named after its source.
        assert [replace(task, id="") for task in env.tasks] == [replace(expected.tasks[0], id="")]
        assert env.corpus.search("lighthouse")[0].text == expected.corpus.search("lighthouse")[0].text


def test_a_query_that_a_service_refuses_with_status_200_is_a_mistake(model_server):
    refusal = Raw(200, json.dumps({"error": "bad query"}))
    touchy = model_server(lambda request: refusal if "(" in request["queries"][0] else retrieve(request))
    env = searcharena.load("context-1", tasks=TASKS, retriever=touchy.url)
    episode = env.start(env.tasks[0])
    assert episode.call("search_corpus", {"query": "varn"}).passages
    assert episode.call("search_corpus", {"query": "varn ("}).error and not episode.done
