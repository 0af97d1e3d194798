import json

import pytest

import searcharena
from searcharena.runs.folder import Run
from tests.support import Raw, says
from tests.tasks.test_mixes import one


def last_word(question, passages):
    return passages[0].split()[-1]


def submit(env, *documents):
    episode = env.start(env.tasks[0])
    episode.call("grep_corpus", {"pattern": "number[01] "})
    episode.call("submit_answer", {"answer": "stonefield0", "supporting_doc_ids": documents})
    return episode


def test_the_reader_answers_from_the_cited_text_alone(model_server):
    server = model_server(
        lambda request: says(
            "Final Answer: " + json.loads(request["messages"][1]["content"])["passages"][0].split()[-1]
        )
    )
    env = one(reader="llama3.2:latest", reader_url=server.url, reward="strict")
    assert list(env.tools[-1]["function"]["parameters"]["properties"]) == ["supporting_doc_ids"]
    assert submit(env, "d0").score().reward == 1
    assert "number1" not in json.dumps(server.requests)
    assert submit(env, "d1").ending.answer.startswith("stonefield1")
    assert (submit(env).ending.answer, len(server.requests)) == ("", 2)


def test_its_answer_is_logged_so_rescoring_needs_no_reader(cli):
    searcharena.evaluate(one(reader=last_word, reward="strict", bundle=1), "oracle", "run")
    assert cli("rescore", "run", "-a", '{"reward": "outcome"}', "--out", "again").returncode == 0
    assert Run("again").summary["metrics"]["reward"]["mean"] == 1
    assert "stonefield0" not in json.dumps(next(Run("run").records())["steps"][-1]["message"])


def test_only_a_reader_that_is_down_is_a_fault(model_server, monkeypatch):
    monkeypatch.setattr("searcharena.common.retries.FIRST_PAUSE_SECONDS", 0)
    picky = model_server(lambda request: Raw(400, "{}") if "number1" in str(request) else says("Hello."))
    assert submit(one(reader="r", reader_url=picky.url), "d1").ending.answer == ""
    with pytest.raises(searcharena.Fault, match="The reader failed"):
        submit(one(reader="r", reader_url=model_server(lambda request: Raw(503, "{}")).url), "d0")


@pytest.mark.parametrize(("cited", "reward"), [(["d0"], 1), (["d0", "d1"], 2 / 3), (["d1"], 0)])
def test_the_evidence_reward_is_strict_without_the_answer(cited, reward):
    env = one(reward="evidence")
    episode = env.start(env.tasks[0])
    episode.call("grep_corpus", {"pattern": "number[01] "})
    episode.call("submit_answer", {"answer": "banana", "supporting_doc_ids": cited})
    assert episode.score().reward == pytest.approx(reward)
    assert env.solved(episode, episode.score()) == ("d0" in cited)
