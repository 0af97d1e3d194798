"""Grep's limit on work, and going on where a call stopped."""

import random

import pytest
import re2

from searcharena import Corpus, UsageError
from searcharena.corpus.grep import scans
from searcharena.corpus.grep import search as grep
from searcharena.corpus.grep.cost import SMALL, size
from searcharena.corpus.grep.patterns import parse

LETTERS = random.Random(0)
TEXTS = [
    "".join(LETTERS.choices("abcdefnopqrs ", k=600)) + " 123456789012" * (n % 100 == 3) for n in range(400)
]


@pytest.fixture(scope="module")
def corpus():
    return Corpus.open([{"id": str(n), "text": text} for n, text in enumerate(TEXTS)])


def scanned(pattern):
    return [str(n) for n, text in enumerate(TEXTS) if re2.search(pattern, text)]


def all_calls(corpus, pattern, k):
    calls = [corpus.grep(pattern, k)]
    while calls[-1].next_start is not None:
        calls.append(corpus.grep(pattern, k, start=calls[-1].next_start))
    return calls


def listed(calls):
    return [hit.doc_id for call in calls for hit in call]


@pytest.mark.parametrize(
    "pattern",
    [r"\d{4}-\d\d", r"(?i)\b(cat|dog|horse|owl|rat|eel|ox|hen|yak)\b", r"revenue.*20\d\d", r"\w+@\w+\.com"],
)
def test_an_ordinary_pattern_is_small(pattern):
    assert size(parse(pattern)) <= SMALL


@pytest.mark.parametrize(
    "pattern",
    [r"[a-m].{20}x", "e" + "." * 20, "(e|t| )" * 20, r"(.?){20}", "a" * 20, r"\pL{10}", r"the.{0,21}x"],
)
def test_a_pattern_that_may_have_many_states_is_not(pattern):
    assert size(parse(pattern)) > SMALL


@pytest.mark.parametrize(
    "pattern",
    [
        r"(?s)[a-m].{300}\d{12}",
        r"[a-f].{0,100}\d{12}",
        r".{0,999}9012.{0,999}",
        r"\b(s \w*){0,3}\d{12}$",
        r"\b(x{20}|\d{3}\d?.{0,200}\d{3})\b",
    ],
)
def test_a_costly_pattern_with_a_rare_piece_is_searched_to_the_end(corpus, pattern):
    found = corpus.grep(pattern, 400)
    assert (listed([found]), found.advice, found.next_start) == (scanned(pattern), "", None)
    assert found


def test_a_gap_after_a_word_is_searched_through_hundreds_of_near_misses():
    texts = [f"Revenue {'filler ' * (150 if n < 200 else 2)} invoice" for n in range(202)]
    corpus = Corpus.open([{"id": n, "text": text} for n, text in enumerate(texts)])
    found = corpus.grep(r"(?i)\brevenue.{0,100}invoice")
    assert (listed([found]), found.advice) == (["200", "201"], "")


def test_a_long_list_of_words_is_one_scan(corpus, monkeypatch):
    read, matching = [], scans.matching
    monkeypatch.setattr(scans, "matching", lambda texts, p: read.append(p) or matching(texts, p))
    pattern = rf"\b({'|'.join(f'{n}0' for n in range(99))}|123456789012)\b"
    assert listed([corpus.grep(pattern)]) == scanned(pattern) != [] and len(read) <= 3


def test_pieces_lose_no_match():
    rng = random.Random(0)
    signs = ["ab", "K", "k", "ſ", "s", "é", "ß", " ", "\n", "1", "中", "\0", "😀"]
    texts = ["x" + "".join(rng.choices(signs, k=rng.randint(0, 30))) for _ in range(60)]
    corpus = Corpus.open([{"id": n, "text": text} for n, text in enumerate(texts)])
    atoms = r"ab k s é 1 . . . \b ^ $ \W \n [^a] (a|b|) (k?s*) (.{9}|\Bb) (.|\n) (.{5}k.{5})".split()
    counts = ["", "", "", "*", "+", "?", "{2}", "{0}", "{1,3}", "{2,}", "{9}", "{0,12}", "{3,12}"]
    large = 0
    for _ in range(250):
        parts = (rng.choice(atoms) + rng.choice(counts) for _ in range(rng.randint(1, 4)))
        pattern = rng.choice(["", "(?i)", "(?s)", "(?m)"]) + "".join(parts)
        wanted = [str(n) for n, text in enumerate(texts) if re2.search(pattern, text)]
        assert listed(all_calls(corpus, pattern, 60)) == wanted, pattern
        large += bool(wanted) and size(parse(pattern)) > SMALL
    assert large > 50


@pytest.mark.parametrize("k", [1, 7, 400])
@pytest.mark.parametrize("pattern", ["abc", r"[a-f].{40}[n-s].{40}a[b-f]{3}n"])
def test_repeated_calls_list_every_match_once_within_the_limit(corpus, monkeypatch, pattern, k):
    monkeypatch.setattr(grep, "MAX_WORK", 200_000_000)
    calls = all_calls(Corpus(corpus.path), pattern, k)
    assert listed(calls) == scanned(pattern)
    assert any(call.advice for call in calls) or pattern == "abc" or k == 1
    assert all(len(call) == k or call.advice for call in calls[:-1])


def test_past_the_limit_come_the_matches_so_far_and_advice(corpus):
    pattern = r"[a-f].{40}[n-s].{240}a[b-f]{2}n"
    found = corpus.grep(pattern, 400)
    assert f"first {found.next_start} of 400 chunks" in found.advice
    assert listed([found]) == [row for row in scanned(pattern) if int(row) < found.next_start] != []
    assert Corpus(corpus.path).grep(pattern, 400).advice == found.advice
    assert not corpus.grep(pattern, 1).advice


def test_re2_reads_no_more_than_the_limit_allows(corpus, monkeypatch):
    read, matching = [], scans.matching
    monkeypatch.setattr(
        scans, "matching", lambda texts, p: read.append((p, len(texts))) or matching(texts, p)
    )
    assert corpus.grep("[a-m].{500}[a-f].{400}s").advice
    assert 0 < sum(count for pattern, count in read if "500" in pattern) < 25


def test_a_pattern_that_could_never_get_past_a_chunk_is_refused(corpus):
    with pytest.raises(UsageError, match="too much work"):
        corpus.grep("a" + "(b?.?){1000}" * 20 + "s")


def test_deep_nesting_is_refused(corpus):
    with pytest.raises(UsageError, match="deep"):
        corpus.grep("(a|" * 200 + ")" * 200)
