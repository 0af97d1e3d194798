import json
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given
from hypothesis import strategies as st

import searcharena
from searcharena import Corpus, Fault, UsageError
from searcharena.retrieval.dense.batching import Batcher
from searcharena.retrieval.fusion import fuse
from tests.retrieval.embeddings import embeds, ids, nearest, notes, refuses, sent, through
from tests.support import read_jsonl, write_jsonl

FLEET = [
    {"id": "ferry", "text": "The ferry leaves at noon"},
    {"id": "car", "text": "car repair"},
    {"id": "clinic", "text": "A doctor opened the clinic"},
]


@pytest.fixture
def server(model_server, monkeypatch, tmp_path):
    monkeypatch.setenv("SEARCHARENA_CACHE", str(tmp_path / "cache"))
    return model_server(embeds)


def test_fusion_by_hand():
    assert fuse([["a", "b", "a", "c"], ["c", "d"]]) == [
        ("c", pytest.approx(1 / 63 + 1 / 61)),
        ("a", 1 / 61),
        ("b", 1 / 62),
        ("d", 1 / 62),
    ]


@given(st.lists(st.lists(st.integers(0, 9), max_size=10), max_size=6))
def test_fused_scores_ignore_the_order_of_the_rankings(rankings):
    fused = fuse(rankings)
    assert dict(fused) == dict(fuse(rankings[::-1]))
    assert {item for item, _ in fused} == {item for ranking in rankings for item in ranking}
    assert [score for _, score in fused] == sorted(dict(fused).values(), reverse=True)


@pytest.mark.parametrize("retriever", ["dense", "Hybrid"])
def test_a_synonym_is_found(server, retriever):
    assert Corpus.open(FLEET).search("automobile") == []
    assert ids(Corpus.open(FLEET, **through(server, retriever=retriever)).search("automobile", 1)) == ["car"]


def test_hybrid_adds_the_reciprocal_ranks(server):
    rows, scores = notes(250), {}
    for ranking in (ids(Corpus.open(rows).search("w1 w2 w3", 100)), nearest(rows, "w1 w2 w3", 100)):
        for rank, name in enumerate(ranking, 1):
            scores[name] = scores.get(name, 0) + 1 / (60 + rank)
    expected = sorted(scores, key=lambda name: (-scores[name], int(name[1:])))[:60]
    hits = Corpus.open(rows, **through(server, retriever="hybrid")).search("w1 w2 w3", 60)
    assert [(hit.doc_id, hit.score) for hit in hits] == [(name, scores[name]) for name in expected]


@pytest.mark.parametrize("retriever", ["dense", "hybrid"])
def test_ties_exclusion_and_odd_queries(server, retriever):
    twins = [{"id": f"t{n}", "text": "same words"} for n in range(130)]
    corpus = Corpus.open(notes(20) + twins, **through(server, retriever=retriever))
    assert ids(corpus.search("same words", 3)) == ["t0", "t1", "t2"]
    shown = {hit.chunk_id for hit in corpus.search("same words", 120)}
    assert ids(corpus.search("same words", 2, exclude=shown)) == ["t120", "t121"]
    assert len(corpus.search("same words", 10**6)) == 150
    assert len(corpus.search("?! \ud800", 4)) == 4
    assert corpus.search(" \n") == corpus.search("same", 0) == []
    with pytest.raises(UsageError, match="the limit is"):
        corpus.search("x" * 10_001)


def test_models_read_titles_and_prefixes(server):
    prefixes = {"embedding_query_prefix": "query: ", "embedding_document_prefix": "passage: "}
    corpus = Corpus.open([{"id": "a", "title": "Owls", "text": "They hoot."}], **through(server, **prefixes))
    corpus.search("birds")
    assert sent(server)[-2:] == ["passage: Owls\nThey hoot.", "query: birds"]


def test_concurrent_queries_share_requests_and_repeats_are_free(server):
    rows, queries = notes(120), [f"w{n} w{n + 1}" for n in range(24)]
    corpus = Corpus.open(rows, **through(server))
    server.requests.clear()
    everyone = threading.Barrier(48)
    server.script = lambda request: time.sleep(0.1) or embeds(request)

    def search(query):
        everyone.wait()
        return ids(corpus.search(query))

    with ThreadPoolExecutor(48) as pool:
        assert list(pool.map(search, queries * 2)) == [nearest(rows, query) for query in queries * 2]
    assert len(server.requests) < 12
    server.requests.clear()
    assert ids(corpus.search(queries[0], 3)) == nearest(rows, queries[0], 3)
    assert server.requests == []


def test_a_failed_batch_fails_all_its_callers_and_no_later_ones():
    def run(items):
        time.sleep(0.01)
        if min(items) < 0:
            raise Fault("down")
        return [item * 2 for item in items]

    batcher = Batcher(run)
    with ThreadPoolExecutor(16) as pool:
        failed = [pool.submit(batcher, -n) for n in range(1, 17)]
        assert all(isinstance(future.exception(5), Fault) for future in failed)
        assert list(pool.map(batcher, range(100))) == list(range(0, 200, 2))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"retriever": "hybird"}, "Did you mean 'hybrid'"),
        ({"retreiver": "hybrid"}, "Did you mean 'retriever'"),
        ({"embedding_model": "e5"}, 'embedding_model needs retriever="hybrid"'),
        ({"chroma": "store"}, 'chroma needs retriever="hybrid"'),
        ({"rerank_candidates": 20}, "rerank_candidates needs reranker"),
        ({"retriever": "dense", "embedding_key_var": "KEY"}, "needs embedding_base_url"),
        ({"retriever": "dense", "chroma": "store", "chroma_key_var": "KEY"}, "needs chroma to be an address"),
        ({"retriever": "dense", "chroma": "localhost:8000"}, "an address like http://"),
        ({"retriever": "dense", "embedding_base_url": "localhost:8000"}, "must look like http://"),
        ({"retriever": "dense", "embedding_key_var": "sk-secret"}, "the name of the environment variable"),
    ],
)
def test_wrong_arguments(arguments, message):
    with pytest.raises(UsageError, match=message) as refusal:
        Corpus.open(FLEET, **arguments)
    assert "sk-secret" not in str(refusal.value)


@pytest.mark.parametrize(
    ("module", "arguments", "extra"),
    [
        ("sentence_transformers", {"retriever": "hybrid"}, "dense"),
        ("sentence_transformers", {"reranker": "any"}, "dense"),
        ("chromadb", {"retriever": "dense", "chroma": "store"}, "chroma"),
    ],
)
def test_a_missing_extra_names_its_install_command(monkeypatch, module, arguments, extra):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(UsageError, match=rf'pip install "\.\[{extra}\]"'):
        Corpus.open(FLEET, **arguments)


def test_bm25_loads_nothing_of_dense_search_and_collection_name_switches_nothing_on():
    assert type(Corpus.open(FLEET, retriever="bm25", collection_name="mail")) is Corpus
    program = """if True:
        import sys
        from searcharena.documents.document import Document
        from searcharena.tasks.corpora import CorpusConfig, open_corpus
        open_corpus([Document("a", "owl")], CorpusConfig.parse({"collection_name": "mail"})).search("owl")
        assert not {"searcharena.retrieval.hybrid", "openai", "usearch", "chromadb"} & set(sys.modules)
    """
    subprocess.run([sys.executable, "-c", program], check=True)


def test_index_and_search_commands(server, cli, tmp_path):
    write_jsonl(tmp_path / "fleet.jsonl", FLEET)
    args = json.dumps(through(server, retriever="hybrid"))
    assert cli("search", "fleet.jsonl", "rep.ir", "--grep", "-a", args).stdout.count("car repair") == 1
    assert server.requests == []
    assert "Embedding 3 chunks with bag" in cli("index", "fleet.jsonl", "--out", "idx", "-a", args).stderr
    (tmp_path / "idx").rename(tmp_path / "moved")
    found = cli("search", "moved", "physician", "--json", "-a", args)
    assert json.loads(found.stdout)[0]["doc_id"] == "clinic"
    assert "Embedding" not in found.stderr


@pytest.mark.parametrize("env", ["context-1", "search-rl"])
def test_an_outage_is_a_fault_that_resume_mends_and_no_key_is_kept(server, cli, tmp_path, monkeypatch, env):
    monkeypatch.setenv("EMBED_KEY", "sk-secret")
    task = {"question": "Who repairs an automobile?", "answer": "repair", "gold_doc_ids": ["car"]}
    sources = {
        "tasks": write_jsonl(tmp_path / "tasks.jsonl", [task]),
        "corpus": write_jsonl(tmp_path / "fleet.jsonl", FLEET),
    }
    args = through(server, retriever="hybrid", embedding_key_var="EMBED_KEY")
    command = ["eval", env, "--out", "run", "-a", json.dumps({**args, **sources}, default=str)]
    assert searcharena.load(env, **sources, **args).corpus.num_chunks == 3
    # Only the check on opening passes. A failure of the model's query alone would be no fault.
    server.script = lambda r: embeds(r) if "harbour" in str(r) else refuses(503, "sk-secret is down")
    failed = cli(*command)
    [record] = read_jsonl(tmp_path / "run/episodes.jsonl")
    assert record["reward"] is None and "503" in record["fault"]
    kept = [path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()]
    assert b"sk-secret" not in b"".join([*kept, failed.stdout.encode(), failed.stderr.encode()])
    server.script = embeds
    assert cli(*command, "--resume").returncode == 0
    assert read_jsonl(tmp_path / "run/episodes.jsonl")[0]["reward"] > 0
    assert set(server.keys) == {"Bearer sk-secret"}
