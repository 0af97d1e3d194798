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


ABSTENTIONS = """
Unknown. | The documents don’t say | There is none | The emails don't say who | None. | Nobody | N/A
| I don't know | Not stated in the documents. | It cannot be determined from the corpus
| Insufficient information. | No document names the auditor of Mara's firm. | I couldn't find it
| Not answerable | No such firm exists | Unknown (not mentioned in any filing)
| The auditor of Harbow is not named anywhere. | There is no record of one
| Sorry, I was unable to determine that. | Based on the documents, this is not specified
| Final Answer: **unknown** | None of the emails mention who audits it
| Not enough information to answer | The corpus is silent on this
| Unknown — the documents do not say who audits Harbow. | That isn't recorded. | Not in the corpus
| I searched, but the documents don't give the auditor | No information available
| Can't tell from these emails | The answer is unknown. | Unknown [3] | No answer
"""
OFFERS = """
| No | Harbow | unknown or Port Darby | Unknown, probably Harbow | Unknown. Harbow.
| Port Darby (not stated) | The documents don't say, but it is Harbow | Not stated; Port Darby
| unknown port darby | No one but Harbow | The documents name nobody other than Harbow
| It is not Port Darby | None except Harbow | Darby is not confirmed
| The emails don't say whether it is Port Darby | Not stated, 1904 | I don't know. walnut
| There is none, only Harbow | Harbow, as the documents don't say otherwise | Unknown?
| The unknown soldier | Not found in 1904 | Mara | The documents don't say but suggest harbow
| The auditor is Harbow and no document says more
"""


def test_any_plain_abstention_is_right_and_none_that_offers_an_answer():
    labels = {"unanswerable": True, "subanswers": ["Harbow"]}
    task = Task("t", "Who audits Mara's firm?", ("unknown",), labels=labels)
    abstentions, offers = ([answer.strip() for answer in text.split("|")] for text in (ABSTENTIONS, OFFERS))
    assert [answer for answer in abstentions if not is_right(task, answer)] == []
    assert [answer for answer in offers if is_right(task, answer)] == []
    answerable = Task("t", task.question, ("Port Darby",))
    assert not any(is_right(answerable, answer) for answer in [*abstentions, *offers])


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
