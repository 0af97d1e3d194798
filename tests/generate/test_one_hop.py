"""`generate --one-hop` with a scripted model, over pages that each name a mill's owner."""

import json
import re

import pytest

import searcharena
from searcharena.generate.one_hop import passage_in_turn
from tests.support import calls, read_jsonl, says, write_jsonl

MILLS = 5


def sentence(n):
    return f"Since last spring Gale{n} mill has been owned and run by Owner{n}."


def writer(closed="Miller", **changes):
    def script(request):
        prompt, tools = request["messages"][-1]["content"], request.get("tools", [])
        n = re.search(r"Gale(\d)|$", prompt)[1]
        if tools and tools[0]["function"]["name"] == "propose_question":
            good = {"question": f"Who owns Gale{n}?", "answer": f"Owner{n}", "quote": sentence(n)}
            return calls(("propose_question", good | {k: v.format(n=n) for k, v in changes.items()}))
        if tools:
            return calls(("report", {"same_facts": []}))
        return says(f"Owner{n}" if "passages alone" in prompt else closed.format(n=n))

    return script


@pytest.fixture
def generate(cli, model_server, tmp_path):
    write_jsonl(tmp_path / "mills.jsonl", [{"id": f"mill{n}", "text": sentence(n)} for n in range(MILLS)])

    def run(script, *flags, tasks=1):
        server = model_server(script)
        model = ("-m", "m", "-b", server.url)
        result = cli("generate", "mills.jsonl", "--one-hop", *model, "-n", tasks, "--out", "out", *flags)
        result.requests = server.requests
        result.outcomes = [row["outcome"] for row in read_jsonl(tmp_path / "out/attempts.jsonl")]
        return result

    return run


def test_a_question_that_one_search_answers_is_kept_and_plays(generate, cli):
    result = generate(writer(), tasks=MILLS)
    assert result.outcomes == ["accepted"] * MILLS and "4 train and 1 test" in result.stdout
    env = searcharena.load(tasks="out", reward="strict")
    for task in env.tasks:
        episode = env.start(task)
        found = episode.call("search_corpus", {"query": task.question, "k": 1})
        answer = re.search(r"Owner\d", found.text)[0]
        episode.call("submit_answer", {"answer": answer, "supporting_doc_ids": found.chunk_ids})
        assert re.fullmatch(r"Who owns Gale\d\?", task.question) and episode.score().reward == 1
    assert json.loads(cli("audit", "--tasks", "out", "--json").stdout)["unsolvable"] == []

    again = generate(writer(), "--resume", "-c", 1, tasks=MILLS + 1)
    assert set(again.outcomes[MILLS:]) == {"repeat"}
    assert "asked already" in again.requests[0]["messages"][0]["content"]


@pytest.mark.parametrize(
    ("reason", "script"),
    [
        ("needs_context", writer(question="According to the passage, who owns Gale{n}?")),
        ("needs_context", writer(question="Who owns the mill in this document?")),
        ("copied", writer(question="Since last spring Gale{n} mill has been owned and run by whom?")),
        ("answer_in_question", writer(question="Does Owner{n} own Gale{n}, or who?")),
        ("answer_not_in_evidence", writer(answer="Owner9")),
        ("bad_quote", writer(quote="Gale{n} belongs to Owner{n}")),
        ("malformed", writer(answer="yes")),
        ("malformed", lambda request: calls(("propose_question", {"question": "Who?"}))),
        ("known", writer(closed="Owner{n}")),
        ("no_proposal", lambda request: says("Nothing here is worth asking.")),
    ],
)
def test_each_check_rejects_a_bad_question(generate, monkeypatch, reason, script):
    monkeypatch.setattr("searcharena.generate.pipeline.ATTEMPTS_A_TASK", 1)
    assert generate(script).outcomes == [reason]


def test_the_model_mends_its_question(generate):
    bad, good = writer(question="Who owns the mill described above?"), writer()
    result = generate(lambda r: (good if "Mend that" in str(r) or "worth" not in str(r) else bad)(r))
    assert result.outcomes == ["accepted"]
    assert "'described above'" in result.requests[1]["messages"][0]["content"]


@pytest.mark.parametrize("count", [1, 2, 12, 25])
def test_every_passage_has_its_turn_before_any_has_two(count):
    corpus = searcharena.Corpus.open([{"id": str(n), "text": f"Page {n}."} for n in range(count)])
    assert len({passage_in_turn(corpus, 3, number).doc_id for number in range(1, count + 1)}) == count
