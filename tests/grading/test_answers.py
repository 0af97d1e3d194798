import pytest
from hypothesis import given
from hypothesis import strategies as st

from searcharena.grading.answers import bfcl_correct, marked_answer, same_answer, spaced, wrote


@pytest.mark.parametrize(
    "reply",
    [
        "Paris",
        "So it is **Lyon**, no, **Paris** after all.",
        "Answer: Lyon\nAnswer: Paris\nSource: **a page**",
        "**Final Answer:** Paris",
        "**Final answer**: **Paris**.",
        "### FINAL ANSWER:\r\n\r\nParis\r\n\r\nI hope that helps.",
        "Final Answer: Paris\nWhy this answer: it fits.",
        "Answer: Paris\nSub-answer: France",
        "<answer>Lyon</answer> Wait. Final Answer: Paris",
        "Final Answer: <answer>\nParis\n</answer> Done.",
        "<answer>Final Answer: Paris</answer>",
        "{'answer': 'Paris', 'context': 'The final answer: it is not Lyon.'}",
        '```json\n{"context": "See **this**", "answer": "Par\\u0069s"}\n```',
        "Final Answer: {'answer': Paris, 'context': 'It's clear'}",
        "{'answer': 'Lyon', 'context': ''}\nFinal Answer: Paris",
    ],
)
def test_the_marked_answer(reply):
    assert same_answer(marked_answer(reply), ["Paris"])


@pytest.mark.parametrize(
    "reply",
    [
        "It may be Paris.",
        "Final Answer: Paris or Lyon",
        "Final Answer: **Paris** or **Lyon**",
        "Final Answer: Paris\nFinal Answer: Lyon",
        "Final Answer:\nParis\nLyon",
        "**Paris**\nFinal Answer:",
        "{'answer': 'Lyon', 'context': 'Paris'}",
        "{'answer': ['Paris', 'Lyon']}",
    ],
)
def test_a_hedge_or_a_mention_is_not_the_answer(reply):
    assert not same_answer(marked_answer(reply), ["Paris"])


SAME = "7.0=7|1,200=1200|$222 million=222 Million|.50=0.5|−5=-5|The Hague=hague|J.K. Rowling=J. K. Rowling"
SAME += "|Hyōgo=Hyogo|O’Connell=O'Connell|2024/10/25=2024-10-25|5km=5 km|東京=東京。|?=?|7.=7"
DIFFERENT = "3.5=35|-5=5|-$5=5|1-8=18|3 5=3.5|1,2=12|.5=5|70=7|C++=C|C#=C|कि=का|=?|!=?|The=|Vitamin A=Vitamin"


def test_normalising():
    for pairs, expected in ((SAME, True), (DIFFERENT, False)):
        for mine, label in (pair.split("=") for pair in pairs.split("|")):
            assert same_answer(mine, [label]) == same_answer(label, [mine]) == expected, (mine, label)


@given(st.integers(-(10**12), 10**12), st.integers(-(10**12), 10**12))
def test_numbers_are_equal_only_if_they_are(a, b):
    assert same_answer(f"{a:,}.00", [str(a)])
    assert same_answer(f"{a:,}", [str(b)]) == (a == b)
    assert same_answer(f"{a}.5", [f"{a}5"]) is False


PIECES = [
    "Final Answer:",
    "Answer:",
    "<answer>",
    "</answer>",
    "{'answer':",
    "'",
    '"',
    "}",
    "**",
    "\n",
    "\\ud800",
]


@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=5)).map("".join))
def test_any_reply_parses_and_a_last_marker_decides(reply):
    marked_answer(reply).encode()
    assert marked_answer(f"{reply}\nFinal Answer: Paris") == "Paris"


@given(st.text("ab7,.-_' s+#é東", max_size=12), st.data())
def test_an_exact_echo_is_always_recognised(argument, data):
    start = data.draw(st.integers(0, len(argument)))
    phrase = argument[start : data.draw(st.integers(start, len(argument)))]
    if spaced(phrase).strip() and spaced(phrase) in spaced(argument):
        assert wrote(argument, phrase)


def test_the_leaderboards_rule():
    assert bfcl_correct("It was 35, or so.", ["3.5"]) and bfcl_correct(
        "(unc-chapel hill)", ["UNC-Chapel Hill"]
    )
    assert not bfcl_correct("It was 17.", ["7"])
