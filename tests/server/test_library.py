import threading

import pytest

from searcharena import Corpus
from searcharena.corpus.grep import search as grep
from searcharena.server import library
from tests.documents.test_files import write
from tests.support import write_jsonl


def test_a_grep_that_gave_up_does_not_say_that_nothing_matches(monkeypatch):
    corpus = Corpus.open([{"id": n, "text": "some plain words " * 50} for n in range(40)])
    greps = library._Greps()
    assert greps.next(corpus, r"\d", 5, None) == "No passage matches."
    monkeypatch.setattr(grep, "MAX_WORK", 100_000_000)
    said = greps.next(corpus, "[a-z].{300}w.{9}w", 5, None)
    assert "too much work" in said and "No passage" not in said


def test_a_greps_place_is_forgotten_after_a_while(monkeypatch):
    corpus, greps = Corpus.open([{"id": n, "text": "same"} for n in range(3)]), library._Greps()
    monkeypatch.setattr(library, "_GREP_SECONDS", -1)
    assert greps.next(corpus, "same", 1, None) == greps.next(corpus, "same", 1, None)


@pytest.mark.parametrize("source", ["docs", "rows.jsonl", "set", "docs-index", "rows.jsonl-index"])
def test_the_tools_are_right_while_the_corpus_is_still_opening(tmp_path, monkeypatch, source):
    write(tmp_path, {"docs/a.txt": "alpha", "set/corpus.jsonl": '{"id": 1, "text": "x"}'})
    write_jsonl(tmp_path / "rows.jsonl", [{"id": 1, "text": "x"}])
    corpus = Corpus.open(
        tmp_path / source.removesuffix("-index"), out=tmp_path / f"{source.removesuffix('-index')}-index"
    )
    monkeypatch.setattr(library, "_START_SECONDS", 0)
    opened = threading.Event()
    assert library.LiveCorpus(str(tmp_path / source), opened.wait).has_files == corpus.has_files
    opened.set()
