"""The real embedding model and reranker, on small slices. benchmarks/dense.py measures the whole sets."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from searcharena import Corpus, UsageError
from tests.retrieval.embeddings import ids
from tests.support import read_jsonl

EMBEDDER, RERANKER = "sentence-transformers/all-MiniLM-L6-v2", "cross-encoder/ms-marco-MiniLM-L6-v2"
NOTES = [
    {"id": "garage", "text": "The garage fixes cars and trucks."},
    {"id": "clinic", "text": "Our doctor sees patients on Mondays."},
    {"id": "tease", "text": "How many people live in Oslo? People often ask how many live in Oslo."},
    {"id": "oslo", "text": "Norway's capital, Oslo, has a population of 717,000 people."},
]


def test_paraphrases_are_found_alone_and_in_a_batch():
    wanted = {"automobile repair": "garage", "physician appointment": "clinic", "physician " * 999: "clinic"}
    assert not any(map(Corpus.open(NOTES).search, wanted))
    alone, together = (Corpus.open(NOTES, retriever="hybrid") for _ in range(2))
    with ThreadPoolExecutor(3) as pool:
        found = list(pool.map(together.search, wanted))
    assert found == list(map(alone.search, wanted))
    assert [hits[0].doc_id for hits in found] == list(wanted.values())


def test_the_reranker_reorders_its_candidates_only():
    query = "How many people live in Oslo?"
    assert ids(Corpus.open(NOTES).search(query)) == ["tease", "oslo"]
    corpus = Corpus.open(NOTES, reranker=RERANKER)
    best, second = corpus.search(query)
    assert (best.doc_id, second.doc_id) == ("oslo", "tease") and best.score > second.score
    assert ids(corpus.search(query, exclude={best.chunk_id})) == ["tease"]
    assert corpus.search("zebra") == []
    assert ids(Corpus.open(NOTES, reranker=RERANKER, rerank_candidates=1).search(query, 1)) == ["tease"]


def test_recall_on_a_slice_of_hotpotqa(data):
    questions = read_jsonl(data / "hotpotqa-pooled/questions.jsonl")[:8]
    source = data / "hotpotqa-pooled/corpus.jsonl"
    options = {"retriever": "hybrid", "reranker": RERANKER, "rerank_candidates": 15}
    corpus = Corpus.open(source, id_field="title", max_docs=80, **options)
    with ThreadPoolExecutor(8) as pool:
        found = list(pool.map(lambda row: ids(corpus.search(row["question"], 5)), questions))
    assert (
        sum(title in hits for q, hits in zip(questions, found, strict=True) for title in q["gold_titles"])
        >= 11
    )


def test_a_model_that_cannot_do_the_job_is_refused(tmp_path):
    with pytest.raises(UsageError, match="is not a cross-encoder"):
        Corpus.open(NOTES, reranker=EMBEDDER)
    with pytest.raises(UsageError, match="Can't load the embedding_model"):
        Corpus.open(NOTES, retriever="dense", embedding_model=tmp_path / "nothing")
