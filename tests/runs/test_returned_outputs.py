"""An agent function that searches by itself, and returns its answer with its evidence."""

import pytest

import searcharena
from searcharena import UsageError
from tests.core.capitals import Capitals

FACT = "The lighthouse of Varn was lit in 1871."
DOCUMENTS = [{"id": "coast/varn.txt", "text": FACT}, {"id": "oslo.txt", "text": "Oslo has an opera house."}]
TASKS = [{"question": "When was Varn lit?", "answer": "1871", "source": "varn.txt"}]


def played(env, returned, folder):
    return next(searcharena.evaluate(env, lambda episode: returned, folder).records())


@pytest.mark.parametrize("name", ["context-1", "search-rl"])
@pytest.mark.parametrize(
    ("evidence", "reward"),
    [({"sources": ["varn.txt"]}, 1), ({"contexts": [FACT.upper(), "Oslo has an opera"]}, 2 / 3), ({}, 0)],
)
def test_returned_evidence_is_paid_as_a_files_is(tmp_path, name, evidence, reward):
    env = searcharena.load(name, tasks=TASKS, corpus=DOCUMENTS, reward="strict")
    record = played(env, {"answer": "1871", **evidence}, tmp_path)
    assert record["reward"] == pytest.approx(reward) and record["metrics"]["exact_match"] == 1
    assert record["metrics"]["recall"] == bool(evidence)
    assert {"turns", "prune_accuracy", "peak_prompt_chars"}.isdisjoint(record["metrics"])


def test_an_environment_with_no_corpus_takes_the_answer(tmp_path):
    env = Capitals()
    assert played(env, {"answer": env.tasks[0].answers[0], "sources": ["atlas"]}, tmp_path)["reward"] == 1


@pytest.mark.parametrize("returned", [{"said": "1871"}, {"answer": "1871", "contexts": [{"x": 1}]}])
def test_another_shape_is_explained(tmp_path, returned):
    with pytest.raises(UsageError, match="agent returned"):
        played(Capitals(), returned, tmp_path)


@pytest.mark.parametrize("context", ["prune", "memory"])
def test_a_reader_answers_from_returned_evidence(tmp_path, context):
    def reader(question, passages):
        return "1871" if "1871" in str(passages) else "unknown"

    env = searcharena.load(tasks=TASKS, corpus=DOCUMENTS, reward="strict", reader=reader, context=context)
    found = played(env, {"answer": "banana", "sources": ["varn.txt"]}, tmp_path / "found")
    missed = played(env, {"answer": "1871", "sources": ["oslo.txt"]}, tmp_path / "missed")
    assert (found["reward"], found["metrics"]["f_beta"], missed["answer"]) == (1, 1, "unknown")
