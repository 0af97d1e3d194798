"""What kind of answer a row's label is."""

import base64
import hashlib
from itertools import cycle

import pytest

from searcharena import Corpus, UsageError
from searcharena.grading.answer_kinds import is_right
from tests.tasks.test_reading import load
from tests.tasks.test_sheets import sheet

SEVERAL, ONE = "Which farms sell wool?", "Who sells wool?"
FARMS = ["Ash", "Birch Hill", "Cole"]
ALL, REORDERED = "Ash, Birch Hill and Cole", "Cole; Ash; Birch Hill"


@pytest.fixture(scope="module")
def corpus():
    return Corpus.open([{"id": "a", "text": "Ash, Birch Hill and Cole sell wool."}])


@pytest.mark.parametrize(
    ("row", "arguments", "right", "wrong", "notice"),
    [
        ({"answer": str(FARMS), "answer_format": "List"}, {}, [ALL, REORDERED], ["Ash"], ""),
        ({"answer": ALL, "answer_type": "Set Answer"}, {}, [REORDERED], ["Ash and Cole"], ""),
        ({"answer": FARMS, "answer_kind": "Ordered list"}, {}, [ALL], [REORDERED, "Ash"], ""),
        (
            {"answer": FARMS, "question": "List the farms in order of size."},
            {},
            [ALL],
            [REORDERED],
            "as a set",
        ),
        ({"answer": FARMS}, {"answer_kind": "set"}, [REORDERED], ["Ash"], ""),
        ({"answer": FARMS, "question": SEVERAL}, {}, [REORDERED], ["Ash"], "as a set"),
        ({"answer": FARMS, "question": SEVERAL}, {"answer_kind": "aliases"}, ["Ash"], [ALL], ""),
        ({"answer": FARMS}, {}, ["Ash"], [ALL], "as aliases"),
        ({"answers": FARMS}, {}, ["Ash"], [ALL], ""),
        ({"answers": FARMS, "question": SEVERAL}, {}, ["Ash"], [ALL], "as aliases"),
        ({"answer": ["Ash Farm", "Ash"], "question": SEVERAL}, {}, ["Ash"], ["Farm"], ""),
        ({"answer": "Ash; Birch Hill; Cole"}, {}, [REORDERED, ALL], ["Ash"], "as a set"),
        ({"answer": "- Ash\n- Birch Hill\n- Cole"}, {}, [REORDERED], ["Ash"], "as a set"),
        ({"answer": "Ash; Cole"}, {"answer_kind": "aliases"}, ["Cole"], ["Ash, Cole"], ""),
        ({"answer": "Ash; Cole", "answer_type": "text"}, {}, ["ash, cole"], ["Cole; Ash"], ""),
        ({"answer": [["Ash", "Ash Farm"], ["Cole"]]}, {}, ["Cole and Ash Farm"], ["Ash, Ash Farm"], ""),
        ({"answer": {"Ash": 3, "Cole": 5}}, {}, ["Cole: 5, Ash: 3"], ["Ash: 5, Cole: 3", "3"], ""),
        ({"answer": [4, 4, 9], "answer_format": "List"}, {}, ["4, 9, 4"], ["4, 9", "4, 9, 9"], ""),
        ({"answer": "Yes; in May", "question": "Is it sold?"}, {}, ["Yes"], ["No"], ""),
        ({"answer": 0, "answer_type": "Yes/No", "question": "Wool is sold."}, {}, ["No"], ["0", "Yes"], ""),
        ({"answer": False, "question": "Is it sold?"}, {}, ["No"], ["Yes"], ""),
        ({"answer": "40 kg", "tolerance": "±2"}, {"tolerance": 9}, ["38 kg", "42000 g"], ["43 kg"], ""),
        ({"answer": "40 kg"}, {"tolerance": "5%"}, ["42"], ["42.1"], ""),
        ({"answer": "1874"}, {"tolerance": "5%"}, ["1874"], ["1875"], ""),
        ({"answer": "40 ± 2 kg"}, {}, ["41 kg", "40 ± 2 kg"], ["43 kg"], ""),
        ({"answer": "18.3%", "answer_format": "Float"}, {}, ["18.29%"], ["18%", "18.4%"], ""),
        ({"answer": "$412bn"}, {}, ["$412,310 million"], ["$413bn", "$412 million"], ""),
        ({"answer": "$412bn"}, {"tolerance": 0}, ["$412 billion"], ["$412,310 million"], ""),
        ({"answer": "$4bn"}, {}, ["$4 billion"], ["$4.3 billion"], ""),
        ({"answer": "Not answerable"}, {}, ["The documents don't say."], ["Ash"], ""),
        ({"answer": "None"}, {}, ["none"], ["The documents don't say."], ""),
        ({"answer": "Na"}, {}, ["Na"], ["N/A"], ""),
        ({"answer": "03/04/2020"}, {}, ["3/4/2020"], ["3 April 2020", "March 4, 2020"], "either of two days"),
        (
            {"answer": 45766, "question": "When is the fair?"},
            {},
            ["19 April 2025"],
            ["45766"],
            "lost its format",
        ),
        ({"answer": 45766}, {}, ["45,766"], ["19 April 2025"], ""),
        ({"__expected": "icontains: Ash"}, {}, ["Ash"], ["icontains: Ash"], ""),
        ({"__expected": "contains-any: Ash, Cole"}, {}, ["Cole"], ["Birch Hill"], ""),
        ({"__expected1": "Ash", "__expected2": "contains: Cole"}, {}, ["Cole and Ash"], ["Cole"], ""),
    ],
)
def test_a_label_means_what_its_row_says(corpus, caplog, row, arguments, right, wrong, notice):
    (task,) = load([{"question": ONE, **row}], corpus=corpus, **arguments).tasks
    assert [answer for answer in [task.answers[0], *right] if not is_right(task, answer)] == []
    assert [answer for answer in wrong if is_right(task, answer)] == []
    assert notice in caplog.text if notice else not caplog.text


@pytest.mark.parametrize(
    ("labels", "meant", "not_meant"),
    [
        (
            ["1\u202f240,5", "1.250", "2,125 kg", "1.250.000"],
            ["1,240.50", "1250", "2.125 kg", "1.25 million"],
            "1.25",
        ),
        (
            ["1240.5", "1.250", "2,125", "70.5-", "4-inch"],
            ["1240.5", "1.25", "2125", "-70.5", "4 inches"],
            "1250",
        ),
        (["19/04/2025", "04/03/2025"], ["19 April 2025", "4 March 2025"], "3 April 2025"),
        (["4/19/2025", "4/3/2025"], ["19 April 2025", "3 April 2025"], "4 March 2025"),
    ],
)
def test_a_sheets_other_rows_settle_its_numbers_and_dates(corpus, tmp_path, labels, meant, not_meant):
    rows = [("Question", "Answer"), *((f"What is item {n}?", label) for n, label in enumerate(labels, 11))]
    tasks = load(sheet(tmp_path, *rows, delimiter=";"), corpus=corpus).tasks
    assert all(map(is_right, tasks, meant)) and not is_right(tasks[1], not_meant)


def test_a_member_in_a_sheet_may_have_aliases(corpus, tmp_path):
    path = sheet(tmp_path, ("Question", "Answer", "Answer type"), (SEVERAL, "Ash | Ash Farm; Cole", "set"))
    assert load(path, corpus=corpus).tasks[0].labels["members"] == [["Ash", "Ash Farm"], ["Cole"]]


@pytest.mark.parametrize(
    ("row", "reason"),
    [
        *(({"answer": cell}, "the answer is a placeholder") for cell in ("nan", "N/A", "TBC", "#REF!", "?")),
        ({"answer": "5", "tolerance": "a bit"}, "the tolerance is no number"),
        ({"answer": "Ash", "answer_type": "boolean"}, "the answer is neither yes nor no"),
        ({"__expected": "llm-rubric: Is polite"}, "its assertion gives no answer to match"),
        ({"__expected": "not-contains: Ash"}, "its assertion gives no answer to match"),
        ({"__expected": "is-json"}, "its assertion gives no answer to match"),
        ({"question": "aGVsbG8x" * 4, "answer": "aGk="}, "the question is encrypted"),
        ({"question": "aGVsbG8x" * 4, "answer": "aGk=", "canary": "another"}, "the question is encrypted"),
    ],
)
def test_what_is_no_label_skips_its_row(corpus, row, reason):
    env = load([{"question": ONE, "answer": "Ash"}, {"question": SEVERAL, **row}], corpus=corpus)
    assert (len(env.tasks), [(s["where"], s["reason"]) for s in env.skipped]) == (
        1,
        [("tasks, row 2", reason)],
    )


def test_browsecomp_rows_are_decrypted_with_their_canary(corpus):
    def hidden(text):
        return base64.b64encode(bytes(a ^ b for a, b in zip(text.encode(), cycle(key)))).decode()

    key, question = hashlib.sha256(b"bird").digest(), "Which farm by the Orla was the first to sell wool?"
    (task,) = load(
        [{"problem": hidden(question), "answer": hidden("Ash"), "canary": "bird"}], corpus=corpus
    ).tasks
    assert (task.question, task.answers) == (question, ("Ash",))


def test_a_wrong_tolerance_is_refused(corpus):
    with pytest.raises(UsageError, match="tolerance: Give an amount"):
        load([{"question": ONE, "answer": "5"}], corpus=corpus, tolerance=-1)


def test_a_sheet_in_a_given_encoding(corpus, tmp_path, caplog):
    path = sheet(tmp_path, ("Question", "Answer"), ("Price?", "£21"), encoding="cp1252")
    assert load(path, corpus=corpus, encoding="cp1252").tasks[0].answers == ("£21",)
    assert not caplog.text
