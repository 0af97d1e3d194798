import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

import searcharena
from searcharena import UsageError
from searcharena.tasks.bundles import numbered, questions_of, split_answers
from tests.support import read_jsonl, says

DOCUMENTS = [{"id": f"d{n}", "text": f"Stone{n} lies in Field{n}."} for n in range(9)]
ROWS = [
    {"id": f"q{n}", "question": f"Where is Stone{n}?", "answer": f"Field{n}", "gold_doc_ids": [f"d{n}"]}
    for n in range(7)
]


def load(**arguments):
    return searcharena.load(tasks=ROWS, corpus=DOCUMENTS, **{"reward": "strict", "bundle": 2, **arguments})


def submit(env, answer, also=()):
    episode = env.start(env.tasks[0])
    needed = [fact.places[0].doc_id for fact in episode.task.facts]
    episode.call("grep_corpus", {"pattern": "|".join(f"Stone{name[1:]}" for name in [*needed, *also])})
    right = [question.answers[0] for question in questions_of(episode.task)]
    episode.call("submit_answer", {"answer": answer(*right), "supporting_doc_ids": [*needed, *also]})
    return episode


def test_bundles_are_drawn_by_the_seed_and_share_no_question():
    drawn = [[q.id for task in load(seed=seed).tasks for q in questions_of(task)] for seed in (0, 0, 1)]
    assert drawn[0] == drawn[1] != drawn[2]
    assert len(drawn[0]) == len(set(drawn[0])) == 6
    assert len(load(max_examples=2).tasks) == 2


def test_the_turn_limit_grows_unless_it_is_given():
    assert [load(**given).max_turns for given in ({"bundle": 1}, {"bundle": 3}, {"max_turns": 24})] == [
        24,
        48,
        24,
    ]


def test_a_bundle_larger_than_its_source_is_refused():
    with pytest.raises(UsageError, match="bundle=8 needs at least 8 tasks, and the source has 7"):
        load(bundle=8)


@pytest.mark.parametrize(
    ("answer", "reward"),
    [
        (lambda a, b: [a, b], 1),
        (lambda a, b: {"2": b, "1": a}, 1),
        (lambda a, b: f"2. {b}\n1. {a}", 1),
        (lambda a, b: f"1. {a}\n2. banana", 0.7),
        (lambda a, b: f"2. {b}", 0.7),
        (lambda a, b: f"1. {a}\n1. {b}\n2. {b}", 0.7),
        (lambda a, b: [b, a], 0.4),
    ],
)
def test_each_question_is_graded_by_itself(answer, reward):
    assert submit(load(), answer).score().reward == pytest.approx(reward)


def test_junk_is_shared_out():
    score = submit(load(), lambda a, b: [a, b], also=["d8"]).score()
    assert [part.reward for part in score.parts] == pytest.approx([2 / 2.5] * 2)
    assert score.metrics["precision"] == pytest.approx(1 / 1.5)


def test_answers_without_numbers_get_another_turn():
    episode = submit(load(), lambda a, b: f"{a} and {b}")
    assert not episode.done and "2 lines" in episode.steps[-1].text


@pytest.mark.parametrize(
    "text",
    [
        "1. 2.5 m\n2. 1999",
        "Answers:\n**1.** 2.5 m\n**2.** 1999\n\nThat is all.",
        "1) 2.5 m; 2) 1999",
        "Q1: 2.5 m\nQ2: 1999",
        "2.5 m\n1999",
        '["1. 2.5 m", 1999]',
    ],
)
def test_answers_as_models_write_them(text):
    assert split_answers(text, 2) == ["2.5 m", "1999"]


@given(
    st.lists(st.from_regex(r"[A-Za-z0-9][a-z0-9 .]{0,12}[a-z0-9]", fullmatch=True), min_size=2, max_size=12)
)
def test_numbered_lines_give_their_answers_back(answers):
    assert split_answers(numbered(answers), len(answers)) == answers


@given(st.text(), st.integers(2, 5))
def test_any_text_gives_one_answer_for_each_question(text, count):
    assert len(split_answers(text, count)) == count


def test_a_judge_is_asked_about_each_answer_and_the_run_keeps_each_question(cli, model_server, tmp_path):
    judge = model_server(lambda request: says("Verdict: correct"))
    env = load(judge="j", judge_url=judge.url, max_examples=1)

    def agent(episode):
        episode.steps += submit(env, lambda a, b: [a, "the second field"]).steps

    searcharena.evaluate(env, agent, "run")
    (request,) = judge.requests
    assert json.loads(request["messages"][-1]["content"])["candidate_answer"] == "the second field"
    assert cli("rescore", "run", "--out", "again").returncode == 0
    (record,) = read_jsonl(tmp_path / "again/episodes.jsonl")
    assert [(question["reward"], question["right"]) for question in record["questions"]] == [(1, True)] * 2
    assert (record["solved"], record["diagnosis"]) == (True, ["right", "right"])
