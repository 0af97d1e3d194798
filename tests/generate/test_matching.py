import pytest
from hypothesis import given
from hypothesis import strategies as st

from searcharena.generate.matching import quoted, states
from searcharena.grading.answers import matches

TEXT = "The board did not approve it.  Sales rose 1.5% to\n$1,200,000 — “a record” — and can't fall -3 more."


@pytest.mark.parametrize("quote", ["Sales rose 1.5% to $1,200,000", '- "a record" -', "did not approve it."])
def test_white_space_and_typographic_marks_are_free(quote):
    assert len(quoted(TEXT, quote)) == 1


@pytest.mark.parametrize(
    "quote",
    [
        "The board did approve it",
        "Sales rose 15% to",
        "The board ... approve it",
        "...",
        "5% to $1,200,000",
        "Sales rose 1",
        "to $1,200",
        "oard did not",
        "and can",
        "3 more",
        "sales rose",
    ],
)
def test_nothing_else_is(quote):
    assert quoted(TEXT, quote) == []


def test_scripts_without_spaces_can_be_quoted_anywhere():
    assert quoted("会议在东京大学举行", "东京大学") == [(3, 7)]
    assert states("会议在东京大学举行", ["东京大学"]) and not states("会议在东京大学举行", ["京都"])


@pytest.mark.parametrize(
    ("reply", "answer", "right"),
    [
        ("**The Gullhaven Inn**.", "Gullhaven Inn", True),
        ("18000 volumes", "18,000", True),
        ("Zoe Muller", "Zoë Müller", True),
        ("15%", "1.5%", False),
        ("1.5%", "5%", False),
        ("not Paris", "Paris", False),
        ("Rome or Paris", "Paris", False),
        ("12, 13", "12", False),
        ("", "Paris", False),
    ],
)
def test_right_answers(reply, answer, right):
    assert matches(reply, [answer]) is right


@given(st.lists(st.from_regex(r"[a-z]{1,6}|[0-9]{1,3}\.[0-9]", fullmatch=True), min_size=1), st.data())
def test_any_run_of_whole_words_is_found_and_no_match_cuts_a_word(words, data):
    first = data.draw(st.integers(0, len(words) - 1))
    run = words[first : data.draw(st.integers(first + 1, len(words)))]
    text = " ".join(words)
    spans = quoted(text, "\n".join(run))
    assert spans
    assert all(f" {text} "[a : b + 2] == f" {' '.join(run)} " for a, b in spans)
