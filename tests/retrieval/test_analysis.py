from unittest.mock import patch

from hypothesis import given
from hypothesis import strategies as st

from searcharena.retrieval.lexical import analysis, names, words

PIECES = [
    *"The the A Will IT U.S. Émile 東京 C++ sign-off running maxRetry 1 577 12.5 555 ( ) - . ?".split(),
    *[" ", " ", " ", "  ", "\n", "\t", "\r", "\x0b", "\x1c", "\x00", "\u00a0", "\u2028"],
]
TEXTS = st.lists(st.sampled_from(PIECES), max_size=12).map("".join)


def word_by_word(text):
    written = (word.decode() for word in names.with_phrases(text).encode().split())
    return [term for word in written for term in words.analyzer().analyze(names.with_further_terms(word))]


@given(st.lists(st.lists(TEXTS, max_size=4), max_size=5), st.sampled_from([0, 5, 1000]))
def test_batches_get_the_terms_that_each_word_gets_alone(batches, kept):
    with patch.multiple(analysis, _KEPT_WORDS=kept, _WORDS_A_PIECE=3):
        terms_of = analysis.Analysis().terms_of
        for texts in batches:
            assert [terms.split() for terms in terms_of(texts).to_pylist()] == list(map(word_by_word, texts))


@given(
    st.lists(st.sampled_from(["7", "123", "4567", " ", " (", ")", ") ", ")-", "é"]), max_size=9).map("".join)
)
def test_the_quick_check_passes_over_no_spaced_number(text):
    with patch.object(names, "_may_have_spaced_numbers", lambda text: True):
        unchecked = list(names.phrases(text))
    assert list(names.phrases(text)) == unchecked


def test_the_padding_of_a_table_takes_no_room_among_its_terms():
    row = "Cash" + " " * 40 + "12" + " " * 30 + "\n"
    assert analysis.Analysis().terms_of([row * 2]).to_pylist() == ["cash 12 cash 12 "]
