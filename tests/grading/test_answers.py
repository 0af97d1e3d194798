import re

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from searcharena.grading.answers import answer_f1, bfcl_correct, final_answer, is_near_miss, matches
from searcharena.grading.mentions import spaced, wrote
from searcharena.grading.squad import squad_em, squad_f1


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
    assert matches(reply, ["Paris"])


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
    assert not matches(reply, ["Paris"])


SAME = "7.0=7|1,200=1200|$222 million=222 Million|.50=0.5|−5=-5|The Hague=hague|J.K. Rowling=J. K. Rowling"
SAME += "|Hyōgo=Hyogo|O’Connell=O'Connell|2024/10/25=2024-10-25|5km=5 km|東京=東京。|?=?|7.=7"
DIFFERENT = "3.5=35|-5=5|-$5=5|1-8=18|3 5=3.5|1,2=12|.5=5|70=7|C++=C|C#=C|कि=का|=?|!=?|The=|Vitamin A=Vitamin"


def test_normalising():
    for pairs, expected in ((SAME, True), (DIFFERENT, False)):
        for mine, label in (pair.split("=") for pair in pairs.split("|")):
            assert matches(mine, [label]) == matches(label, [mine]) == expected, (mine, label)


@given(st.integers(-(10**12), 10**12), st.integers(-(10**12), 10**12))
def test_numbers_are_equal_only_if_they_are(a, b):
    assert matches(f"{a:,}.00", [str(a)])
    assert matches(f"{a:,}", [str(b)]) == (a == b)
    assert matches(f"{a}.5", [f"{a}5"]) is False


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
    final_answer(reply).encode()
    assert final_answer(final_answer(reply)) == final_answer(reply)
    assume(not re.search(r"(?i)\b(or|not)\W*$", reply))  # that would be a hedge
    assert final_answer(f"{reply}\nFinal Answer: Paris") == "Paris"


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


def test_f1():
    assert answer_f1("red fox", ["fox", "blue whale"]) == pytest.approx(2 / 3)
    assert answer_f1("北京大学", ["北京"]) == pytest.approx(2 / 3)
    assert answer_f1("**four**", ["4"]) == 1
    assert answer_f1("yes and no", ["yes"]) == answer_f1("no", ["no man's land"]) == 0
    assert answer_f1("35", ["3.5"]) == answer_f1("", ["A"]) == answer_f1("A", []) == 0


def test_squads_rule_keeps_its_flaws():
    assert squad_em("35", ["3.5"]) and squad_em("", ["A"]) and not squad_em("Rhone", ["Rhône"])
    assert squad_f1("yes and no", ["yes"]) == 0.5


@pytest.mark.parametrize(("loss", "gain"), [("(1,577)", "1577"), ("($3.2 million)", "$3.2 million")])
def test_a_label_in_brackets_may_be_a_loss(loss, gain):
    assert not matches(gain, [loss])
    assert matches(f"Final Answer: {loss}.", [loss])


def test_a_near_miss_is_refused_and_shares_words_with_its_label():
    def metrics(answer):
        return {"exact_match": float(matches(answer, ["Oslo"])), "answer_f1": answer_f1(answer, ["Oslo"])}

    assert [is_near_miss(metrics(answer)) for answer in ("People say Oslo", "Oslo", "Bern")] == [
        True,
        False,
        False,
    ]
    assert not is_near_miss({**metrics("People say Oslo"), "matched": 0})
