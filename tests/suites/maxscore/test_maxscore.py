import json
import pickle
import random
import shutil
import subprocess
import sys

import pytest

from searcharena import Corpus
from searcharena.retrieval.lexical import maxscore
from searcharena.retrieval.lexical.maxscore import postings
from tests.envs.test_navigation import navigate_the_filings
from tests.support import ROOT, read_jsonl, write_jsonl

WORDS = [f"w{n}" for n in range(300)]
SHARES = [1 / (n + 1) for n in range(300)]


def words(rng, count):
    return " ".join(rng.choices(WORDS, SHARES, k=count))


def ranking(corpus, query, k):
    hits = corpus.search(query, k)
    return [hit.chunk_id for hit in hits], [hit.score for hit in hits]


def assert_same_hits(folder, queries, ks=(1, 8, 100)):
    default, fast = Corpus.open(folder), Corpus.open(folder, retriever="maxscore")
    for query in queries:
        for k in ks:
            (ids, scores), (fast_ids, fast_scores) = ranking(default, query, k), ranking(fast, query, k)
            assert fast_scores == pytest.approx(scores, rel=1e-5, abs=2e-4), query
            assert fast_ids == ids, query


@pytest.fixture
def index(tmp_path, monkeypatch):
    """3,000 chunks of many lengths, in a dozen segments."""
    monkeypatch.setattr(postings, "_ANALYZED_AT_ONCE", 100)
    monkeypatch.setattr(postings, "_MOST_POSTINGS", 5000)
    rng = random.Random(0)
    rows = [{"id": str(n), "text": words(rng, rng.choice([1, 5, 20, 41, 90, 150]))} for n in range(3000)]
    return Corpus.open(rows, out=tmp_path / "index").path


def test_the_hits_are_the_default_retrievers(index):
    rng = random.Random(1)
    assert_same_hits(index, [words(rng, rng.randint(1, 30)) for _ in range(200)])
    assert_same_hits(index, ["w0 " * 1200, " ".join(WORDS), "unknown", "?"], ks=(3, 10**6))
    assert len(Corpus.open(index, retriever="maxscore").retriever._postings.first_rows) > 10


def test_real_questions_get_the_same_hits(data, tmp_path):
    folder = Corpus.open(data / "hotpotqa-pooled/corpus.jsonl", out=tmp_path / "index").path
    assert_same_hits(
        folder, [row["question"] for row in read_jsonl(data / "hotpotqa-pooled/questions.jsonl")], [10]
    )


def test_ties_go_to_the_earlier_chunk_across_full_segments():
    rows = [{"id": str(n), "text": "same words" + " rare" * (n % 65_535 == 0)} for n in range(66_000)]
    corpus = Corpus.open(rows, retriever="maxscore")
    assert [hit.doc_id for hit in corpus.search("rare same", 4)] == ["0", "65535", "1", "2"]
    assert [hit.doc_id for hit in corpus.search("same", 2, exclude={"2_chunk_0"})] == ["1", "3"]
    assert len(corpus.search("words", 10**9)) == 66_000


def test_an_index_of_format_1_keeps_its_hits(tmp_path):
    shutil.copytree(ROOT / "tests/fixtures/format-1/index", tmp_path / "index")
    assert_same_hits(tmp_path / "index", ["Crust3 flour", "cafe", "北京", "proprietor Owner7"])


def test_a_corpus_with_no_words():
    assert Corpus.open([{"id": "a", "text": "?!"}], retriever="maxscore").search("a word") == []


def test_postings_are_built_once_and_again_if_damaged(index):
    corpus = Corpus.open(index, retriever="maxscore")
    hits, file = corpus.search("w5 w80"), index / "format-3/maxscore/rows"
    built = file.stat().st_mtime_ns
    assert pickle.loads(pickle.dumps(corpus)).search("w5 w80") == hits
    assert file.stat().st_mtime_ns == built
    file.write_bytes(bytes(file.stat().st_size))
    assert Corpus.open(index, retriever="maxscore").search("w5 w80") == hits


def test_the_command_line(cli, tmp_path):
    source = write_jsonl(
        tmp_path / "c.jsonl", [{"id": "a", "text": "Owls hunt."}, {"id": "b", "text": "Mice"}]
    )
    done = cli("search", source, "owl", "--json", "-a", '{"retriever": "maxscore"}')
    assert [hit["doc_id"] for hit in json.loads(done.stdout)] == ["a"]


def test_a_term_counts_however_often_it_is_written():
    rows = [{"id": n, "text": "0 " * zeros + "x " * (590 - zeros)} for n, zeros in enumerate([300, 500, 256])]
    assert_same_hits(Corpus.open([*rows, {"id": "a", "text": "y"}]).path, ["0", "x 0"])


def test_near_ties_and_very_common_words_are_ranked_alike():
    rng = random.Random(2)
    rows = [
        {"id": n, "text": "all " * rng.randint(1, 3) + words(rng, rng.randint(0, 4))} for n in range(20_000)
    ]
    queries = ["all", "all w299", *(f"all {words(rng, rng.randint(1, 12))}" for _ in range(150))]
    assert_same_hits(Corpus.open(rows).path, queries, ks=(8, 300))


def test_a_large_index_gets_postings_and_the_default_searches_them(tmp_path, monkeypatch):
    rng = random.Random(3)
    rows = [{"id": n, "text": words(rng, 20)} for n in range(5000)]
    small = Corpus.open(rows, out=tmp_path / "small")
    assert not list(small.path.glob("*/maxscore"))
    monkeypatch.setattr(maxscore, "LARGE_CORPUS_CHUNKS", 5000)
    large = Corpus.open(rows, out=tmp_path / "large")
    assert [type(corpus.retriever).__name__ for corpus in (Corpus(small.path), large)] == ["Bm25", "MaxScore"]
    assert (large.retrieval, large.fingerprint) == ({}, small.fingerprint)
    for query in (words(rng, 5) for _ in range(50)):
        assert ranking(large, query, 8)[0] == ranking(small, query, 8)[0]

    (large.path / "format-3/maxscore/rows").write_bytes(b"damaged")
    assert ranking(Corpus(large.path), "w5 w80", 8) == ranking(small, "w5 w80", 8)


def test_a_large_index_that_was_built_without_numba_gets_postings_from_its_source(tmp_path, monkeypatch):
    monkeypatch.setattr(maxscore, "LARGE_CORPUS_CHUNKS", 2)
    rows, out = [{"id": "a", "text": "Owls hunt."}, {"id": "b", "text": "Mice"}], tmp_path / "index"
    with monkeypatch.context() as without:
        without.setattr(maxscore, "is_installed", lambda: False)
        hits = Corpus.open(rows, out=out).search("owl")
    assert type(Corpus.open(out).retriever).__name__ == "Bm25"
    for corpus in (Corpus.open(rows, out=out), Corpus.open(out)):
        assert (type(corpus.retriever).__name__, corpus.search("owl")) == ("MaxScore", hits)


def test_index_and_search_write_the_postings_and_load_no_numba(tmp_path):
    program = """
import atexit, sys
from searcharena.cli import main
from searcharena.retrieval.lexical import maxscore
maxscore.LARGE_CORPUS_CHUNKS = 1
atexit.register(lambda: print("numba" in sys.modules))
main()
"""
    source, out = write_jsonl(tmp_path / "c.jsonl", [{"id": "a", "text": "Owls hunt."}]), tmp_path / "index"
    for command in (["index", source, "--out", out], ["search", out, "owl"]):
        printed = subprocess.check_output([sys.executable, "-c", program, *command], text=True)
        assert printed.split()[-1] == "False"
    assert "Owls hunt." in printed
    assert list(out.glob("*/maxscore/rows"))


def test_within(data):
    navigate_the_filings(data, {"retriever": "maxscore"})
