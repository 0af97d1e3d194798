import datetime
import random
from decimal import Decimal

import pytest

from searcharena.grading.answers import answer_f1, final_answer, matches
from searcharena.grading.values import same_figures
from tests.grading.spellings import ROWS

SCALES = {"": 0, " thousand": 3, " million": 6, " billion": 9}
UNITS = [
    ["${}", "{} dollars", "USD {}"],
    ["€{}", "{} euros", "{} EUR"],
    ["£{}", "GBP {}"],
    ["{}%", "{} percent", "{} per cent"],
    ["{} kg", "{} kilograms"],
    ["{} km", "{} kilometres", "{} kilometers"],
    ["{} miles", "{} mi"],
    ["{} days"],
    ["{} weeks"],
]
MARKERS = ["{}", "{}.", "**{}**", "<answer>{}</answer>", "Final Answer: {}", "\\boxed{{{}}}", "It is **{}**."]
DATES = ["%d %B %Y", "%B %d, %Y", "%b. %d %Y", "%Y-%m-%d", "%Y/%m/%d", "%d-%b-%Y", "%A, %d %B %Y"]


def spelt(rng, negative, number, power, unit):
    word = rng.choice(list(SCALES))
    digits = format(number.scaleb(power - SCALES[word]), rng.choice(["f", ",f"]))
    digits += "0" * rng.randrange(3) if "." in digits else rng.choice(["", ".00"])
    return (rng.choice("-−") if negative else "") + rng.choice(unit).format(digits + word)


def test_spellings():
    assert [(label, answer) for label, answer, right in ROWS if matches(answer, [label]) != right] == []


def test_an_answer_taken_out_is_taken_out():
    assert all(final_answer(final_answer(answer)) == final_answer(answer) for _, answer, _ in ROWS)


def test_a_number_matches_in_any_spelling_and_never_when_changed():
    rng = random.Random(0)
    for _ in range(300):
        negative, power = rng.random() < 0.3, rng.choice([0, 3, 6])
        digits = rng.randrange(1, 10 ** rng.randint(1, 7))
        number = Decimal(digits).scaleb(-rng.randrange(3))
        unit, other_unit = rng.sample(UNITS, 2)
        label, mark = spelt(rng, negative, number, power, unit), rng.choice(MARKERS).format
        answer = mark(spelt(rng, negative, number, power, unit))
        assert matches(answer, [label]), (answer, label)
        for changed in (
            (negative, number + Decimal(rng.randint(1, 9)).scaleb(rng.randint(-3, 3)), power, unit),
            (not negative, number, power, unit),
            (negative, number, power + rng.choice([-3, -1, 1, 3]), unit),
            (negative, number, power, other_unit),
        ):
            answer = mark(spelt(rng, *changed))
            assert not matches(answer, [label]), (answer, label)


def test_a_date_matches_in_any_spelling_and_never_when_changed():
    rng = random.Random(0)
    for _ in range(300):
        date = datetime.date(1100, 1, 1) + datetime.timedelta(rng.randrange(350_000))
        other = date + datetime.timedelta(rng.choice([-365, -31, -1, 1, 7, 30, 365]))
        label, form = date.strftime(rng.choice(DATES)), rng.choice(MARKERS).format(rng.choice(DATES))
        assert matches(date.strftime(form), [label]), (form, label)
        assert not matches(other.strftime(form), [label]), (form, label)


def test_long_numbers_are_exact():
    digits = "7" * 5000
    assert matches(f"{digits}.0", [digits]) and not matches(f"{digits[:-1]}8", [digits])
    assert not matches("1e999999999999", ["1e999999999998"]) and not matches("1e-9999", ["0"])
    assert not matches(f"{digits}-{digits}", [f"1914-{digits}"])


@pytest.mark.parametrize(
    "piece", ["(", " ", "{", "\\boxed{", "**a** ", "<answer>", "<think>", "1,", "\u0301\u0316"]
)
def test_a_flood_is_wrong(piece):
    reply = f"x{piece * 10_000}x"
    assert not matches(reply, ["Oslo"]) and answer_f1(reply, ["Oslo"]) == 0


def test_no_mixture_of_pieces_raises():
    rng = random.Random(0)
    pieces = [word for _, answer, _ in ROWS for word in answer.split()] + [" "] * 500 + list("-/.,0\ud800\0")
    for _ in range(500):
        answer, label = ("".join(rng.choices(pieces, k=rng.randint(1, 6))) for _ in range(2))
        assert 0 <= answer_f1(answer, [label]) <= 1
        assert matches(answer, [answer]) == bool(answer.strip())


def test_an_alias_must_keep_the_figures():
    assert same_figures("$5,000,000", "$5 million") and same_figures("patent ZT71", "ZT71")
    assert not same_figures("$5 billion", "$5 million") and not same_figures("-5", "5")
