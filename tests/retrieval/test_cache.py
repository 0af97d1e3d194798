from concurrent.futures import ThreadPoolExecutor

import pytest

from searcharena import Corpus
from searcharena.common import query_cache as cache
from searcharena.documents.document import Document
from searcharena.retrieval.lexical.bm25 import Bm25


@pytest.fixture
def corpus(monkeypatch):
    """A corpus whose `asked` lists the searches that reached the index."""
    asked, rank = [], Bm25._rank
    monkeypatch.setattr(
        Bm25, "_rank", lambda self, query, k: asked.append(query[0][0][0]) or rank(self, query, k)
    )
    monkeypatch.setattr(cache, "MAX_ENTRIES", 4)
    corpus = Corpus.open([Document(str(n), f"fish {'chips ' * (n % 7)} w{n % 20}") for n in range(400)])
    corpus.asked = asked
    return corpus


def test_the_same_words_are_searched_once(corpus):
    first = corpus.search("fish and chips")
    corpus.search("Chips, fish?").clear()
    assert corpus.search("fish and chips") == first != []
    assert len(corpus.asked) == 1


def test_k_and_exclusions_are_not_confused(corpus):
    ten = corpus.search("chips", 10)
    assert corpus.search("chips", 5) == ten[:5]
    assert corpus.search("chips", 5, exclude={hit.chunk_id for hit in ten[:5]}) == ten[5:]
    assert corpus.grep("chips", 2) == corpus.grep("chips", 3)[:2]


def test_old_queries_and_long_results_are_not_kept(corpus):
    for word in ["w0", "w1", "w2", "w3", "w4", "w4", "w0"]:
        corpus.search(word)
    assert corpus.asked == ["w0", "w1", "w2", "w3", "w4", "w0"]
    for _ in range(2):
        corpus.search("fish", cache.MAX_K + 1)
    assert corpus.asked.count("fish") == 2


def test_threads_get_what_one_thread_gets(corpus):
    def ask(n):
        return corpus.search(f"chips w{n % 9}"), corpus.grep(f"chips +w{n % 9}")

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(ask, range(200))) == list(map(ask, range(200)))
