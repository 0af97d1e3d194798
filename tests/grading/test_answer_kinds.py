from functools import cache
from itertools import permutations

import pytest

import searcharena
from searcharena.core.task import Fact, Place, Task
from searcharena.grading.answer_kinds import is_right, names_all
from searcharena.runs.report.episodes import _items

MEMBERS = [["Anvida redesign", "Anvida"], ["Harbow & Partners"], ["Mara Sandovic"]]


@pytest.mark.parametrize(
    "form",
    [
        "{}, {}, {}",
        "{}, {} and {}.",
        "the {}; {}; and {}",
        "- {}\n- {}\n- {}",
        "1. {}\n2. {}\n3. {}",
        '["{}", "{}", "{}"]',
        "I looked it up.\nFinal Answer: {}, {}, and {}",
    ],
)
def test_a_set_is_right_in_any_order(form):
    for names in permutations(["anvida", "Harbow & Partners", "Mara Sandovic"]):
        assert names_all(form.format(*names), MEMBERS)


@pytest.mark.parametrize(
    "answer",
    [
        "",
        "Anvida, Mara Sandovic",
        "Anvida, Anvida redesign, Mara Sandovic",
        "Anvida, Harbow & Partners, Mara Sandovic, Omar Belik",
        "Anvida, Harbow & Associates, Mara Sandovic",
        "Anvida, Harbow & Partners, Mara Sandovic or Omar Belik",
        "Anvida, Harbow & Partners, not Mara Sandovic",
        "Anvida, Harbow and Partners and Associates, Mara Sandovic",
        "Anvida & Omar Belik, Harbow & Partners, Mara Sandovic",
        "Anvida, Harbow, Mara Sandovic, Partners",
    ],
)
def test_a_set_with_less_or_more_is_wrong(answer):
    assert not names_all(answer, MEMBERS)


@pytest.mark.parametrize(
    ("answer", "members", "right"),
    [
        ("Anvida and Harbow and Partners", [["Harbow & Partners", "Harbow"], ["Anvida"]], True),
        ("Harbow & Anvida", [["Harbow & Partners", "Harbow"], ["Anvida"]], True),
        ("Harbow & Associates, Anvida", [["Harbow & Partners", "Harbow"], ["Anvida"]], False),
        ("Peru, Trinidad and Tobago", [["Trinidad and Tobago"], ["Peru"]], True),
        ("$1,500, $12,000", [["$12,000"], ["$1,500"]], True),
        ("-5, 3", [["-5"], ["3"]], True),
        ("-5, 3", [["5"], ["3"]], False),
    ],
)
def test_a_member_may_look_like_a_list(answer, members, right):
    assert names_all(answer, members) == right


def test_the_report_marks_the_members_that_the_grader_accepts():
    task = Task("t", "?", labels={"members": MEMBERS})
    items = _items("Anvida rollout, Harbow and Partners, not Mara Sandovic", task, searcharena.Legend())
    assert items == {"named": ["Harbow & Partners"], "missing": ["Anvida redesign", "Mara Sandovic"]}


@pytest.mark.parametrize(
    ("answer", "right"),
    [("Unknown.", True), ("The documents don’t say", True), ("", False), ("unknown or Port Darby", False)],
)
def test_abstaining_must_be_plain(answer, right):
    assert is_right(Task("t", "?", ("unknown",), labels={"unanswerable": True}), answer) == right
    assert not is_right(Task("t", "?", ("Port Darby",)), answer)


@pytest.mark.parametrize(("queries", "reward"), [(["owls"], 0), (["owls", "grain"], 1)])
def test_abstaining_needs_every_fact_up_to_the_missing_link(queries, reward):
    corpus = [{"id": "a", "text": "Owls eat mice."}, {"id": "b", "text": "Mice eat grain."}]
    facts = (Fact((Place("a"),)), Fact((Place("b"),)))
    task = Task("t", "Who sells the food of their prey?", ("unknown",), facts, labels={"unanswerable": True})
    env = searcharena.load(tasks=[task], corpus=corpus, reward="outcome")
    episode = env.start(env.tasks[0])
    for query in queries:
        episode.call("search_corpus", {"query": query})
    episode.call("submit_answer", {"answer": "unknown"})
    assert episode.score().reward == reward


@cache
def loaded(name):
    return searcharena.load(name, tasks="builtin:web?documents=150")


@pytest.mark.parametrize("name", ["context-1", "search-rl", "bfcl-v4-web-search"])
def test_abstaining_pays_only_with_the_evidence_and_sets_are_graded(name):
    def score(agent, kind):
        task = next(task for task in loaded(name).tasks if task.tags["kind"] == kind)
        loaded(name).agents()[agent](episode := loaded(name).start(task))
        return episode.score()

    env = loaded(name)
    assert score("guess", "unanswerable").metrics[env.success_metric] == 0
    assert env.is_perfect(score("oracle", "unanswerable"))
    assert env.is_perfect(score("oracle", "set"))
