import random

import pytest
import re2

import searcharena
from searcharena import Corpus, UsageError
from searcharena.corpus.chunk_file import text_array
from searcharena.corpus.grep import scans
from searcharena.corpus.grep import search as grep
from searcharena.corpus.grep.patterns import parse

LETTERS = random.Random(0)
TEXTS = [
    "".join(LETTERS.choices("abcdefnopqrs ", k=600)) + " 123456789012" * (n % 100 == 3) for n in range(400)
]
COSTLY_OPENING = "(?i)(e|a| |s|r)" + "(a|b|c|d|e|f|n|o|p|r|s| )" * 18 + "qz.?x" + "." * 30 + "q"


@pytest.fixture(scope="module")
def corpus():
    return Corpus.open([{"id": str(n), "text": text} for n, text in enumerate(TEXTS)])


def scanned(pattern):
    return [str(n) for n, text in enumerate(TEXTS) if re2.search(pattern, text)]


def speeds(pattern):
    planned = scans.plan(parse(pattern), 10**8, lambda work: None)
    return ["slow" if isinstance(scan, scans.StreamScan) else "fast" for scan in planned]


@pytest.mark.parametrize(
    "pattern",
    [
        r"\d{4}",
        r"\b[A-Z]{9}-\d{7}\b",
        r"(?i)\b(smith|jones)\b.*19\d\d",
        r"\w+@\w+\.com",
        r".{0,900}word.{0,900}",
    ],
)
def test_an_ordinary_pattern_gets_one_fast_scan(pattern):
    assert speeds(pattern) == ["fast"]


@pytest.mark.parametrize(
    "pattern",
    [r"[A-Z].{0,100}\d{12}", r"(?s)[a-m].{300}\d{12}", r"\b.{40}\d", r"e\w{30}\d", r"\z.\pL{1,100}x"],
)
def test_a_costly_pattern_reads_only_what_a_looser_one_finds(pattern):
    assert speeds(pattern) == ["fast", "slow"]


@pytest.mark.parametrize(
    "pattern", ["[a-m]" + "." * 40 + "x", r"a.*1|b.*2|c.*3|d.*4|e.*5|f.*6|g.*7|h.*8|i.*9|j.*0|k.*_"]
)
def test_a_costly_pattern_with_no_count_is_known_as_slow(pattern):
    assert speeds(pattern) == ["slow"]


@pytest.mark.parametrize(
    "pattern",
    [r"(?s)[a-m].{300}\d{12}", r"[a-f].{0,100}\d{12}", r".{0,999}9012.{0,999}", r"\b(s \w*){0,3}\d{12}$"],
)
def test_loosening_loses_no_match(corpus, pattern):
    found = corpus.grep(pattern, 400)
    assert ([hit.doc_id for hit in found], found.advice) == (scanned(pattern), "")
    assert found


def test_a_gap_after_a_common_word_is_searched_to_the_end():
    texts = [f"Acme {'filler ' * (150 if n < 500 else 2)} invoice" for n in range(502)]
    found = Corpus.open([{"id": n, "text": text} for n, text in enumerate(texts)]).grep(
        r"(?i)\bacme.{0,200}invoice"
    )
    assert ([hit.doc_id for hit in found], found.advice) == (["500", "501"], "")


@pytest.mark.parametrize("pattern", [r"\d{4}.{0,50}married.{0,50}\d{4}", r"\d{4}.{0,80}\d{4}.{0,80}\$\d"])
def test_several_gaps_are_searched_to_the_end(pattern):
    far, near = (f"1950 {'so ' * gap} married {'so ' * gap} 1960 {'so ' * gap} $5" for gap in (100, 3))
    corpus = Corpus.open([{"id": n, "text": near if n == 299 else far} for n in range(300)])
    found = corpus.grep(pattern)
    assert ([hit.doc_id for hit in found], found.advice) == (["299"], "")


def test_a_few_long_chunks_among_short_ones_are_searched_to_the_end():
    texts = ["x"] * 1500 + [f"Acme {'filler ' * 150} invoice"] * 20 + ["Acme invoice"]
    corpus = Corpus.open([{"id": n, "text": text} for n, text in enumerate(texts)])
    found = corpus.grep("Acme.{0,200}invoice")
    assert ([hit.doc_id for hit in found], found.advice) == (["1520"], "")


def test_streams_match_what_re2_matches():
    rng = random.Random(0)
    signs = ["ab", "K", "k", "ſ", "s", "é", "ß", " ", "\n", "1", "中", "\0", "😀"]
    texts = ["".join(rng.choices(signs, k=rng.randint(0, 9))) for _ in range(60)]
    atoms = r"ab k s é 1 . \b ^ $ \A \z \W \n [^a] \p{Han} (a|b|) (k?s*) (\Bb|.\B.) (.|\n)".split()
    counts = ["", "", "", "*", "+", "?", "{2}", "{0}", "{1,3}", "{2,}"]
    for _ in range(300):
        parts = (rng.choice(atoms) + rng.choice(counts) for _ in range(rng.randint(1, 4)))
        pattern = rng.choice(["", "(?i)", "(?s)", "(?m)"]) + "".join(parts)
        found = scans.StreamScan(parse(pattern)).run(text_array(texts), lambda work: None)
        assert list(found) == [n for n, text in enumerate(texts) if re2.search(pattern, text)], pattern


def test_a_costly_pattern_may_still_take_single_bytes():
    corpus = Corpus.open([{"id": n, "text": f"a{sign * 50}z " * 10} for n, sign in enumerate("xé" * 30)])
    assert [hit.doc_id for hit in corpus.grep(r"[a-m]\C{100}z", 2)] == ["1", "3"]


def test_a_costly_opening_reaches_the_limit_like_any_other_part(corpus, monkeypatch):
    monkeypatch.setattr(grep, "MIN_WORK", 15_000_000)
    assert "too much work" in corpus.grep(COSTLY_OPENING).advice


def test_past_the_limit_come_the_matches_so_far_and_advice(corpus, monkeypatch):
    monkeypatch.setattr(grep, "MIN_WORK", 8_000_000)
    monkeypatch.setattr(scans, "_STREAM_BYTES", 3000)
    pattern = r"[a-f].{40}[n-s].{40}a[b-f]{3}n"
    found = corpus.grep(pattern, 400)
    searched = int(re2.search(r"first (\d+) of 400 chunks", found.advice)[1])
    assert [hit.doc_id for hit in found] == [row for row in scanned(pattern) if int(row) < searched]
    assert 0 < len(found) < len(scanned(pattern))
    assert Corpus.open(corpus.path).grep(pattern, 400).advice == found.advice
    assert not corpus.grep(pattern, 1).advice


def test_the_model_gets_the_advice_and_plays_on(corpus, monkeypatch):
    monkeypatch.setattr(grep, "MIN_WORK", 1_000_000)
    tasks = [{"question": "Which?", "answer": "this", "gold_doc_ids": ["3"]}]
    env = searcharena.load("context-1", tasks=tasks, corpus=corpus.path)
    episode = env.start(env.tasks[0])
    step = episode.call("grep_corpus", {"pattern": "[a-m]" + "." * 40 + "x"})
    assert "too much work" in step.text and "No chunk matches" not in step.text
    assert not episode.done


def test_deep_nesting_is_refused(corpus):
    with pytest.raises(UsageError, match="deep"):
        corpus.grep("(a|" * 200 + ")" * 200)
