from searcharena import Corpus
from searcharena.corpus.grep import search as grep
from searcharena.server.library import _grep


def test_a_grep_that_gave_up_does_not_say_that_nothing_matches(monkeypatch):
    corpus = Corpus.open([{"id": str(n), "text": "some plain words " * 50} for n in range(40)])
    assert _grep(corpus, r"\d", 5) == "No passage matches."
    monkeypatch.setattr(grep, "MIN_WORK", 1)
    monkeypatch.setattr(grep, "MAX_WORK", 1)
    assert _grep(corpus, r"\d\d", 5) == corpus.grep(r"\d\d").advice != ""
