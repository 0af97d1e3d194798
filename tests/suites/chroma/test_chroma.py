"""Against a real `chroma run` on loopback, and embedded Chroma. Only the embeddings are scripted."""

import functools
import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import chromadb
import httpx
import pytest

from searcharena import Corpus, Fault, UsageError
from searcharena.documents.document import Document
from searcharena.retrieval.dense import chroma
from tests.envs.test_navigation import navigate_the_filings
from tests.retrieval.embeddings import embeds, ids, nearest, notes, sent, through
from tests.support import COMMAND, read_jsonl, write_jsonl

ROWS = notes(700)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as free:
        return free.getsockname()[1]


@contextmanager
def running(folder, port):
    command = [Path(sys.executable).with_name("chroma"), "run", "--path", folder, "--host", "127.0.0.1"]
    quiet = os.environ | {"ANONYMIZED_TELEMETRY": "False"}
    with subprocess.Popen([*command, "--port", str(port)], env=quiet, stdout=subprocess.DEVNULL) as process:
        process.url, process.port = f"http://127.0.0.1:{port}", port
        try:
            for _ in range(600):
                try:
                    httpx.get(f"{process.url}/api/v2/heartbeat").raise_for_status()
                    break
                except httpx.TransportError:
                    time.sleep(0.2)
            yield process
        finally:
            process.kill()


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    with running(tmp_path_factory.mktemp("chroma"), free_port()) as process:
        process.client = chromadb.HttpClient(
            process.url, settings=chromadb.Settings(anonymized_telemetry=False)
        )
        yield process


@pytest.fixture
def server(model_server, monkeypatch, tmp_path):
    monkeypatch.setenv("SEARCHARENA_CACHE", str(tmp_path / "cache"))
    return model_server(embeds)


def test_a_server_gives_the_top_ten_of_the_local_vectors(data, store, server):
    source = {"source": data / "hotpotqa-pooled/corpus.jsonl", "id_field": "title"}
    local = Corpus.open(**source, **through(server))
    remote = Corpus.open(**source, **through(server, chroma=store.url))
    queries = [row["question"] for row in read_jsonl(data / "hotpotqa-pooled/questions.jsonl")[:200]]
    with ThreadPoolExecutor(40) as pool:
        ours, theirs = (list(map(ids, pool.map(corpus.search, queries))) for corpus in (local, remote))
    assert sum(a == b and len(a) == 10 for a, b in zip(ours, theirs, strict=True)) >= 190


def test_embedded_chroma_is_shared_by_concurrent_processes(server, tmp_path):
    source = write_jsonl(tmp_path / "notes.jsonl", ROWS)
    args = through(server, chroma=str(tmp_path / "store"), collection_name="notes")
    command = [*COMMAND, "search", source, "w1 w2", "--json", "-a", json.dumps(args)]
    for process in [subprocess.Popen(command, stdout=subprocess.PIPE) for _ in range(2)]:
        hits = json.loads(process.communicate()[0])
        assert [hit["doc_id"] for hit in hits] == nearest(ROWS, "w1 w2")
    hybrid = Corpus.open(source, **{**args, "retriever": "hybrid"})
    assert ids(hybrid.search("w3 w4")) == ids(
        Corpus.open(source, **through(server, retriever="hybrid")).search("w3 w4")
    )


def test_a_full_collection_needs_no_local_vectors_and_a_partial_one_is_completed(store, server):
    args = through(server, chroma=store.url + "/", collection_name="partial")
    [vectors] = Corpus.open(ROWS, **args).path.glob("vectors-*")
    shutil.rmtree(vectors)
    server.requests.clear()
    assert ids(Corpus.open(ROWS, **args).search("w1 w2")) == nearest(ROWS, "w1 w2")
    assert len(sent(server)) == 10 and not vectors.exists()
    collection = store.client.get_collection("partial")
    assert collection.get(["5"])["documents"] == [None]
    collection.delete([str(row) for row in range(450, 700)])
    assert ids(Corpus.open(ROWS, **args).search(ROWS[650]["text"], 1)) == ["n650"]
    assert collection.count() == 700


def test_a_collection_of_anything_else_is_refused_and_left_alone(store, server):
    def refused(message, rows=ROWS[:20], name="mine", **more):
        with pytest.raises(UsageError, match=message):
            Corpus.open(rows, **through(server, chroma=store.url, collection_name=name, **more))

    theirs = store.client.create_collection("theirs", embedding_function=None)
    theirs.add(["a"], [[1.0, 2.0]])
    refused("made by another program", name="theirs")
    assert (theirs.count(), store.client.get_collection("theirs").metadata) == (1, None)
    refused("collection_name", name="no spaces allowed")

    Corpus.open(ROWS[:20], **through(server, chroma=store.url, collection_name="mine"))
    refused("another corpus", rows=ROWS[20:40])
    refused("another model", embedding_model="other")
    server.script = lambda request: embeds(request, seed=1)
    refused("another model than today's 'bag'")
    server.script = embeds
    mine = store.client.get_collection("mine")
    mine.add(["stray"], [[1.0] * 48])
    refused("21 records for 20 chunks")
    mine.modify(metadata={"searcharena_format": 2})
    refused("newer format")


def test_a_collection_changed_during_a_run_is_a_fault(store, server):
    corpus = Corpus.open(ROWS[:20], **through(server, chroma=store.url, collection_name="changed"))
    collection = store.client.get_collection("changed")
    collection.delete([str(row) for row in range(15)])
    with pytest.raises(Fault, match="lost records"):
        corpus.search("w1")
    collection.add(["stray"], [[1.0] * 48])
    with pytest.raises(Fault, match="no chunk of this corpus"):
        corpus.search("w1")
    store.client.delete_collection("changed")
    with pytest.raises(Fault, match="does not exist"):
        corpus.search("w1")


def test_a_server_that_hangs_or_dies_is_a_fault_until_it_is_back(server, tmp_path, monkeypatch):
    port = free_port()
    with running(tmp_path / "store", port) as process:
        args = through(server, chroma=process.url)
        corpus = Corpus.open(ROWS[:50], **args)
        process.send_signal(signal.SIGSTOP)
        with monkeypatch.context() as patch, pytest.raises(Fault, match="no answer in"):
            patch.setattr(chroma, "TIMEOUT_SECONDS", 0.3)
            corpus.search("w1")
    with pytest.raises(Fault, match=r"Chroma at http://127\.0\.0\.1:\d+ failed"):
        corpus.search("w1")
    with pytest.raises(UsageError, match="Can't open the store"):
        Corpus.open(ROWS[:50], **args)
    with running(tmp_path / "store", port):
        assert ids(corpus.search("w1")) == nearest(ROWS[:50], "w1")


def test_the_cloud_client_takes_its_variables_and_keeps_to_its_limits(store, server, monkeypatch):
    local = {"cloud_host": "127.0.0.1", "cloud_port": store.port, "enable_ssl": False}
    monkeypatch.setattr(chromadb, "CloudClient", functools.partial(chromadb.CloudClient, **local))
    monkeypatch.delenv("CHROMA_API_KEY", raising=False)
    with pytest.raises(UsageError, match="CHROMA_API_KEY is not set"):
        Corpus.open(ROWS, **through(server, chroma="cloud"))
    monkeypatch.setenv("CHROMA_API_KEY", "ck-secret")
    monkeypatch.setenv("CHROMA_TENANT", "default_tenant")
    monkeypatch.setenv("CHROMA_DATABASE", "default_database")
    requests, send = [], httpx.Client.send
    monkeypatch.setattr(httpx.Client, "send", lambda c, r, **kw: requests.append(r) or send(c, r, **kw))

    corpus = Corpus.open(ROWS, **through(server, chroma="Cloud", collection_name="cloudy"))
    found = ids(corpus.search("w1 w2", 500))
    assert len(set(found)) == 500 and found[:10] == nearest(ROWS, "w1 w2")
    requests = [request for request in requests if request.url.port == store.port]
    assert {request.headers["X-Chroma-Token"] for request in requests} == {"ck-secret"}
    bodies = [json.loads(request.content or "{}") for request in requests]
    assert max(body.get("n_results", 0) for body in bodies) == 300
    assert max(json.dumps(body.get("where")).count('"$') for body in bodies) == 3
    assert not any("$nin" in json.dumps(body.get("where")) for body in bodies)
    assert max(len(body.get("ids") or ()) for body in bodies) == 300

    requests = []
    Corpus.open(ROWS, **through(server, chroma=store.url, collection_name="cloudy"))
    assert requests and not any("ck-secret" in str(request.headers.raw) for request in requests)
    monkeypatch.setenv("TOKEN", "let-me-in")
    Corpus.open(ROWS, **through(server, chroma=store.url, collection_name="cloudy", chroma_key_var="TOKEN"))
    assert requests[-1].headers["Authorization"] == "Bearer let-me-in"


@pytest.mark.parametrize("inside", [range(0, 700, 2), range(20, 660), [5], [*range(320), 500, 699]], ids=len)
def test_within_gives_the_best_of_the_scope(store, server, inside):
    files = [f"{n} {'in' if n in inside else 'out'}.txt" for n in range(700)]
    documents = [Document(row["id"], row["text"], file=file) for row, file in zip(ROWS, files, strict=True)]
    corpus = Corpus.open(documents, **through(server, chroma=store.url))
    assert ids(corpus.search("w1 w2", 10, within="in")) == nearest([ROWS[n] for n in inside], "w1 w2")
    assert set(ids(corpus.search("w3", 700, within="in"))) == {f"n{n}" for n in inside}


def test_an_agent_keeps_to_a_filing(data, store, server):
    navigate_the_filings(data, through(server, retriever="hybrid", chroma=store.url))
