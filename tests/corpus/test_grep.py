import random

import pyarrow as pa
import pyarrow.compute as pc
import pytest
import re2
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from searcharena import Corpus, UsageError
from searcharena.corpus.grep import scans
from searcharena.corpus.grep.literals import ANYTHING, required
from searcharena.corpus.grep.patterns import parse
from searcharena.documents.document import Document

WORDS = [
    *"alpha Alpha ALPHA alph alphaa beta betabeta task TAS\u212a ta\u017fk straße STRASSE STRAẞE".split(),
    *"σοφος ΣΟΦΟΣ İzmir izmir 東京都 1,234.5 a.b(c) [beta] x{01} a|b".split(),
]
SYNTAX = [
    *r"? * + ?? +? {0} {1} {2} {0,1} {1,} {01} {,2} { } | ( ) (?: (?i) (?i: (?-i) (?s) (?P<n> (?<m>".split(),
    *r". .* ^ $ \b \w \d \s \pL \p{Greek} \x61 \x{61} \141 \0 \n \. \\ \( \[ \| \Q \E \A \z".split(),
    *r"[ ] [^ [a-z] []a] [^]a] [\]|] [(] [[:alpha:]] [+-[:alpha:] - :]".split(),
    " ",
]
TEXTS = [
    random.Random(n).choice(["", " ", "\n"]).join(random.Random(n).choices(WORDS, k=1 + n % 3))
    for n in range(600)
]

pieces = st.sampled_from(WORDS)
pieces |= st.builds(lambda word, a, b: word[a:][:b], pieces, st.integers(0, 2), st.integers(1, 5))
soups = st.lists(pieces | st.sampled_from(SYNTAX), min_size=1, max_size=6).map("".join)
trees = st.recursive(
    pieces.map(re2.escape),
    lambda inner: st.builds(
        str.format,
        st.sampled_from(["{}{}", "{}|{}", "({})?{}", "(?:{})+{}", "{}.*{}", "(?i:{}){}", "{}({})", "{}*{}"]),
        inner,
        inner,
    ),
    max_leaves=4,
)


@pytest.fixture(scope="module")
def corpus():
    return Corpus.open([Document(str(n), text) for n, text in enumerate(TEXTS)])


def check(corpus, pattern):
    """Whether the pattern is valid. If so, grep must agree with a scan of every text."""
    try:
        scanned = pc.match_substring_regex(pa.array(TEXTS), pattern).to_pylist()
    except pa.ArrowInvalid:
        with pytest.raises(UsageError, match="RE2"):
            corpus.grep(pattern)
        return False
    assert [int(hit.doc_id) for hit in corpus.grep(pattern, 1000)] == [n for n, m in enumerate(scanned) if m]
    return True


@settings(max_examples=400)
@given(st.sampled_from(["", "(?i)"]), soups | trees)
def test_narrowing_returns_the_chunks_of_a_full_scan(corpus, flags, pattern):
    assume(check(corpus, flags + pattern))


@pytest.mark.parametrize(
    "pattern",
    [
        *r"alphax(?i)* alphax+(?i)* alpha+a\b alphx{0}a zzzz|  zzzz[+-[:alpha:]|beta] \Qa.b(c)\E".split(),
        *r"\x61lpha \141lpha \x{61}lpha \pLlpha \p{Ll}lpha []a]lpha [^]|]lpha (?P<name>a)lpha x{01}".split(),
        *"(?i)task (?i)straße (?i)σοφοσ (?i)İzmir 東京".split(),
        "(" * 400 + "alpha" + ")" * 400,
    ],
)
def test_awkward_patterns(corpus, pattern):
    assert check(corpus, pattern) and corpus.grep(pattern)


def test_every_pair_that_re2_takes_for_the_same_letter_folds_alike():
    everything = "".join(map(chr, [*range(0xD800), *range(0xE000, 0x20000)]))
    cased = [c for c in everything if c.upper() != c.lower() and required(parse(c)) != ANYTHING]
    partners = "".join(re2.findall(f"(?i)[{''.join(cased)}]", everything))
    assert len(partners) > 1500
    for letter in cased:
        assert {c.casefold() for c in re2.findall(f"(?i){letter}", partners)} == {letter.casefold()}


def test_what_a_pattern_requires():
    assert required(parse(r"(?i)\bJohn\s(Smith|Jones)s?\.")) == [["John", [["Smith"], ["Jones"]], "."]]
    assert required(parse(r"\d*|x")) == [[], ["x"]]


def test_a_rare_word_is_looked_for_in_few_chunks_across_batches(monkeypatch):
    rows = [0, 4095, 4096, 8202]
    texts = (f"Entry {n} of the ledger {'in Zanzibar' * (n in rows)}" for n in range(8203))
    corpus = Corpus.open([Document(str(n), text) for n, text in enumerate(texts)])
    read, matches = [], scans.matching
    monkeypatch.setattr(scans, "matching", lambda texts, p: read.append(len(texts)) or matches(texts, p))
    assert [int(hit.doc_id) for hit in corpus.grep("anzibar")] == rows
    assert [int(hit.doc_id) for hit in corpus.grep("(?i)ZANZIBAR|Timbuktu", 3)] == rows[:3]
    assert corpus.grep("zanzibar") == []
    assert sum(read) < 50


@pytest.mark.parametrize("space", [" ", "\u00a0", "\u202f", "\u2009"], ids=ascii)
@pytest.mark.parametrize(
    "written", [" ", r"\s+", "[ ,]", r"[,\s]", "[[:space:]]", r"\x20", "\u00a0", r"\ ", r"\Q \E"], ids=ascii
)
def test_a_space_matches_a_no_break_one(space, written):
    corpus = Corpus.open([Document("a", f"Stock{space}on hand"), Document("b", "Stock-on hand")])
    assert [hit.doc_id for hit in corpus.grep(f"Stock{written}on hand")] == ["a"]


def test_what_is_no_space_matches_no_no_break_one():
    corpus = Corpus.open([Document("a", "one\u00a0two")])
    assert not any(corpus.grep(f"one{sign}two") for sign in [r"[\\s]", "[,s]", r"\\s", r"\d"])


@pytest.mark.parametrize("pattern", ["Kestrel", r"(?i)^kestrel.{0,50}plan$"])
def test_a_title_gives_its_documents_first_chunk_once(pattern):
    documents = [
        Document("long", "Nothing to see here. " * 20, "Kestrel wing plan"),
        Document("text", "Kestrel tail plan", "Other"),
        Document("both", "Kestrel nest plan", "Kestrel egg plan"),
        Document("untitled", "A kite"),
    ]
    corpus = Corpus.open(documents, chunk_size_chars=100, chunk_overlap_chars=0)
    assert [hit.chunk_id for hit in corpus.grep(pattern)] == ["long_chunk_0", "text_chunk_0", "both_chunk_0"]
    assert not corpus.grep("^$") and not corpus.grep(r"plan\sNothing")


def test_going_on_across_batches():
    corpus = Corpus.open([Document(str(n), "tick" if n % 1000 == 0 else "tock") for n in range(9001)])
    first = corpus.grep("tick", 5)
    second = corpus.grep("tick", 5, start=first.next_start)
    assert [int(hit.doc_id) for hit in first + second] == list(range(0, 9001, 1000))
    assert (first.next_start, second.next_start, corpus.grep("tick", start=10**9)) == (5000, None, [])
