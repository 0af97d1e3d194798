import json
import resource
import shutil
import socket
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

from searcharena import Corpus, Fault, UsageError
from searcharena.retrieval.dense import endpoint, retriever
from searcharena.retrieval.dense import nearest as finders
from tests.retrieval.embeddings import embeds, ids, nearest, notes, refuses, sent, through
from tests.support import Raw

ROWS = notes(600)  # two blocks: 512 and 88
QUERIES = [f"w{n} w{n + 7} w{n + 20}" for n in range(5)]
EXPECTED = [nearest(ROWS, query) for query in QUERIES]


@pytest.fixture
def server(model_server):
    return model_server(embeds)


@pytest.fixture
def index(tmp_path):
    return shutil.copytree(Corpus.open(ROWS).path, tmp_path / "index")


@pytest.fixture
def graph(monkeypatch):
    monkeypatch.setattr(finders, "EXACT_UP_TO", 100)
    monkeypatch.setattr(finders, "SHARD_ROWS", 250)
    monkeypatch.setattr(finders, "_ROWS_PER_STEP", 150)


def embedded_on_opening(index, server, **more):
    """Opens the index, checks its hits, and says how many chunks that embedded."""
    server.requests.clear()
    corpus = Corpus.open(index, **through(server, **more))
    count = len(sent(server)) - 1
    assert [ids(corpus.search(query)) for query in QUERIES] == EXPECTED
    return count


def stored(index, pattern):
    [path] = index.glob(f"vectors-*/{pattern}")
    return path


def flip(path, at):
    content = bytearray(path.read_bytes())
    content[at] ^= 0x40
    path.write_bytes(content)


@contextmanager
def disk_full_at(size):
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


def test_vectors_are_built_once_and_damage_is_mended_block_by_block(index, server):
    assert embedded_on_opening(index, server) == 600
    assert embedded_on_opening(index, server) == 0
    data, sums = stored(index, "vectors.f32"), stored(index, "checksums.u32")
    flip(data, 3)
    assert embedded_on_opening(index, server) == 512
    data.write_bytes(data.read_bytes()[:-10])
    assert embedded_on_opening(index, server) == 88
    flip(sums, 5)
    assert embedded_on_opening(index, server) == 88
    stored(index, "manifest.json").write_text("{")
    assert embedded_on_opening(index, server) == 600
    data.unlink()
    assert embedded_on_opening(index, server) == 600


@pytest.mark.parametrize("files", [["vectors.f32", "checksums.u32"], ["*.*[2n]"]])
def test_vectors_of_another_corpus_are_replaced(index, server, tmp_path, files):
    other = Corpus.open(notes(600, seed=1), out=tmp_path / "other", **through(server)).path
    embedded_on_opening(index, server)
    for pattern in files:
        for path in other.glob(f"vectors-*/{pattern}"):
            shutil.copy(path, stored(index, path.name))
    assert embedded_on_opening(index, server) == 600


def test_another_model_gets_its_own_vectors_and_may_not_borrow_a_name(index, server):
    embedded_on_opening(index, server)
    server.script = lambda request: embeds(request, seed=1)
    with pytest.raises(UsageError, match="came from another model"):
        Corpus.open(index, **through(server))
    other = Corpus.open(index, **through(server, embedding_model="other"))
    assert ids(other.search(ROWS[7]["text"], 1)) == ["n7"]
    server.script = embeds
    assert embedded_on_opening(index, server) == 0


def test_a_newer_format_is_refused(index, server):
    embedded_on_opening(index, server)
    stored(index, "manifest.json").write_text('{"format": 2}')
    with pytest.raises(UsageError, match="newer format"):
        Corpus.open(index, **through(server))


@pytest.mark.slow
def test_a_killed_build_resumes(index, server):
    midway, killed = threading.Event(), threading.Event()

    def script(request):
        if ROWS[512]["text"] in request["input"]:
            midway.set()
            killed.wait(60)
        return embeds(request)

    server.script = script
    program = f"from searcharena import Corpus; Corpus.open({str(index)!r}, **{through(server)})"
    with subprocess.Popen([sys.executable, "-c", program]) as process:
        reached = midway.wait(60)
        process.kill()
    killed.set()
    assert reached
    assert embedded_on_opening(index, server) == 88


def test_concurrent_builds_embed_each_chunk_once(index, server):
    with ThreadPoolExecutor(3) as pool:
        opened = list(pool.map(lambda _: Corpus.open(index, **through(server)), range(3)))
    assert len(sent(server)) == 600 + 3
    assert [ids(corpus.search(QUERIES[0])) for corpus in opened] == [EXPECTED[0]] * 3


def test_a_full_disk_keeps_what_was_written(index, server):
    with disk_full_at(100_000), pytest.raises(UsageError, match="Can't write the vectors"):
        Corpus.open(index, **through(server))
    assert embedded_on_opening(index, server) == 88


def test_graphs_give_the_scans_hits_and_only_a_damaged_shard_is_rebuilt(index, server, graph, caplog):
    embedded_on_opening(index, server)
    sound = {path: path.read_bytes() for path in index.glob("vectors-*/graph*")}
    assert len(sound) == 3
    flip(stored(index, "graph-200-400-*"), 30_000)
    with caplog.at_level("INFO", "searcharena"):
        corpus = Corpus.open(index, **through(server))
    assert caplog.messages == ["Linking 200 vectors for fast search."]
    assert {path: path.read_bytes() for path in index.glob("vectors-*/graph*")} == sound
    with ThreadPoolExecutor(5) as pool:
        assert list(map(ids, pool.map(corpus.search, QUERIES))) == EXPECTED
    assert len(corpus.search("w1", 1000)) == 600


def test_a_graph_cut_short_by_a_full_disk_is_not_kept(index, server, graph):
    embedded_on_opening(index, server)
    path = stored(index, "graph-0-*")
    size = path.stat().st_size
    path.unlink()
    for limit in (size // 2, size - 1):
        with disk_full_at(limit), pytest.raises(UsageError, match="Can't write the vectors"):
            Corpus.open(index, **through(server))
        assert len(list(index.glob("vectors-*/graph*"))) == 2
    assert embedded_on_opening(index, server) == 0


@pytest.mark.parametrize(
    "reply",
    [
        refuses(503),
        refuses(401),
        refuses(400),
        Raw(200, "<html>"),
        Raw(200, '{"data": []}'),
        Raw(200, '{"data": [{"embedding": [1, 2]}]}'),
        Raw(200, json.dumps({"data": [{"embedding": [float("nan")] * 48}]})),
    ],
)
def test_a_failing_endpoint_is_a_fault_until_it_recovers(server, reply):
    corpus = Corpus.open(ROWS[:20], **through(server))
    server.script = lambda request: reply
    with pytest.raises(Fault):
        corpus.search("w1")
    server.script = embeds
    assert ids(corpus.search("w1")) == nearest(ROWS[:20], "w1")


def test_a_silent_endpoint_is_a_fault(server, monkeypatch):
    monkeypatch.setattr(endpoint, "RETRIES", 0)
    corpus, over = Corpus.open(ROWS[:20], **through(server)), threading.Event()
    corpus.retriever._embedder.encode._client.timeout = 0.05
    server.script = lambda request: over.wait(30) and embeds(request)
    with pytest.raises(Fault, match="gave no answer"):
        corpus.search("w1")
    over.set()


@pytest.mark.parametrize("outage", [True, False])
def test_a_model_swapped_during_a_run_is_a_fault(server, monkeypatch, outage):
    monkeypatch.setattr(retriever, "RECHECK_SECONDS", 1000 if outage else 0)
    corpus = Corpus.open(ROWS[:20], **through(server))
    if outage:
        server.script = lambda request: refuses(503)
        with pytest.raises(Fault, match="503"):
            corpus.search("w1")
    server.script = lambda request: embeds(request, seed=1)
    for query in ("w1", "w2"):
        with pytest.raises(Fault, match="no longer the model"):
            corpus.search(query)


def test_a_servers_limits_on_batches_and_lengths_cause_no_fault(server, caplog):
    def strict(request):
        too_much = len(request["input"]) > 4 or max(map(len, request["input"])) > 400
        return refuses(400, "too long") if too_much else embeds(request)

    server.script = strict
    corpus = Corpus.open([*ROWS[:9], {"id": "long", "text": "car " * 250}], **through(server))
    assert ids(corpus.search("automobile " * 900, 1)) == ["long"]
    assert ids(corpus.search(ROWS[5]["text"], 1)) == ["n5"]
    assert caplog.text.count("Long texts are cut") == 1


def test_a_wrong_address_model_or_key_is_the_users_mistake(server, monkeypatch):
    monkeypatch.setattr(endpoint, "RETRIES", 0)
    with socket.socket() as closed, pytest.raises(UsageError, match="Check embedding_base_url") as refusal:
        closed.bind(("127.0.0.1", 0))
        url = f"http://me:hunter2@127.0.0.1:{closed.getsockname()[1]}/v1"
        Corpus.open(ROWS[:3], **through(server, embedding_base_url=url))
    assert "hunter2" not in str(refusal.value)
    for status, message in ((404, "Check embedding_model"), (401, "Check embedding_key_var")):
        server.script = lambda request, status=status: refuses(status)
        with pytest.raises(UsageError, match=message):
            Corpus.open(ROWS[:3], **through(server))
    with pytest.raises(UsageError, match="NO_SUCH_KEY is not set"):
        Corpus.open(ROWS[:3], **through(server, embedding_key_var="NO_SUCH_KEY"))


def test_openais_key_goes_to_no_other_server_unasked(server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-secret")
    Corpus.open(ROWS[:3], **through(server))
    assert set(server.keys) == {"Bearer none"}
