"""Nothing that an episode holds can take it out of the mean, and true faults can't hide in one."""

import json
import re
import time
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import searcharena
from searcharena import Fault
from searcharena.hosts.common import load_for_training
from searcharena.runs.folder import Run
from tests.support import Raw, calls, read_jsonl, says, turn_of, write_jsonl

DOCUMENTS = [{"id": f"d{n}", "text": f"Stone{n} lies in Field{n}."} for n in range(20)]
ROWS = [
    {"id": f"q{n}", "question": f"Where is Stone{n}?", "answer": f"Field{n}", "gold_doc_ids": [f"d{n}"]}
    for n in range(20)
]
TIMEOUT = 1.0


@pytest.fixture(autouse=True)
def no_pauses(monkeypatch):
    monkeypatch.setattr("searcharena.common.retries.FIRST_PAUSE_SECONDS", 0)


def too_slow():
    time.sleep(TIMEOUT + 0.3)
    return says("Too late.")


FAILURES = {
    "timeout": too_slow,
    "filter": lambda: says("", "content_filter"),
    "aborted": lambda: says("", "aborted"),
    **{str(status): lambda status=status: Raw(status, "{}") for status in (400, 429, 500, 503)},
    "too long": lambda: Raw(400, '{"error": {"message": "over the context length"}}'),
    "bad query": lambda: calls(("search_corpus", {"query": "poison"})),
    "bad answer": lambda: says("poison"),
}


# No policy decides the length of its first prompt.
WAYS = st.tuples(st.sampled_from(list(FAILURES)), st.integers(0, 1)).filter(
    lambda way: way != ("too long", 0)
)


def model(ways):
    """Solves the task numbered N, unless `ways[N]` gives a failure and the turn at which to cause it."""

    def script(request):
        if not (asked := re.search(r"Stone(\d+)", request["messages"][1]["content"])):
            return says("Hello.")
        number, turn = int(asked[1]), turn_of(request)
        if ways[number] and ways[number][1] == turn:
            return FAILURES[ways[number][0]]()
        if not turn:
            return calls(("search_corpus", {"query": asked[0]}))
        return calls(("submit_answer", {"answer": f"Field{number}", "supporting_doc_ids": [f"d{number}"]}))

    return script


def retriever(request):
    if "poison" in request["queries"][0]:
        return Raw(429, "{}")
    found = [{"document": doc} for doc in DOCUMENTS if doc["text"].startswith(request["queries"][0] + " ")]
    return Raw(200, json.dumps({"result": [found]}))


def judge(request):
    return says("Who can say?" if "poison" in request["messages"][-1]["content"] else "Verdict: correct")


@pytest.fixture
def services(model_server):
    return {"retriever": model_server(retriever).url, "judge": "j", "judge_url": model_server(judge).url}


def files(count):
    tasks, corpus = write_jsonl(Path("tasks.jsonl"), ROWS[:count]), write_jsonl(Path("docs.jsonl"), DOCUMENTS)
    return "--tasks", tasks, "--corpus", corpus


@pytest.mark.parametrize(
    ("failure", "stop", "words"),
    [
        ("timeout", "timeout", "In 2 episodes a reply outlasted"),
        ("filter", "refused", "In 2 episodes the server refused"),
        ("bad query", "query_refused", "In 2 episodes the search service refused"),
        ("bad answer", "ungraded", "In 2 episodes the judge"),
    ],
)
def test_a_model_that_solves_half_scores_half(cli, model_server, services, failure, stop, words):
    server = model_server(model([None, (failure, 0)] * 2))
    flags = ["-m", "m", "-b", server.url, "--timeout", TIMEOUT, "--retries", 0, "--out", "run"]
    done = cli("eval", *files(4), "-a", json.dumps({"reward": "strict", **services}), *flags)
    summary = Run("run").summary
    assert (summary["metrics"]["reward"]["mean"], summary["stops"]) == (0.5, {"submitted": 2, stop: 2})
    assert words in done.stdout


@settings(max_examples=8)
@given(st.lists(st.none() | WAYS, min_size=6, max_size=6))
def test_no_policy_raises_its_mean_by_causing_failures(model_server, services, tmp_path_factory, ways):
    env = searcharena.load(tasks=ROWS[:6], corpus=DOCUMENTS, reward="strict", **services)
    timeout = TIMEOUT if any(way and way[0] == "timeout" for way in ways) else 60
    player = searcharena.Model("m", model_server(model(ways)).url, timeout=timeout, retries=0)
    summary = searcharena.evaluate(env, player, tmp_path_factory.mktemp("run"), concurrency=6).summary
    assert summary["faults"] == 0
    assert summary["metrics"]["reward"]["mean"] == pytest.approx(ways.count(None) / 6)


@pytest.mark.parametrize("failure", ["timeout", "filter", "429", "500", "too long"])
def test_a_server_that_fails_every_request_gives_faults(model_server, failure, tmp_path):
    env = searcharena.load(tasks=ROWS[:1], corpus=DOCUMENTS)
    player = searcharena.Model(
        "m", model_server(lambda _: FAILURES[failure]()).url, timeout=TIMEOUT, retries=0
    )
    assert searcharena.evaluate(env, player, tmp_path).summary["stops"] == {"fault": 1}


def test_replies_that_were_sampled_again_are_counted(cli, model_server):
    script, slow_once = model([None]), [too_slow]
    server = model_server(lambda request: slow_once.pop()() if slow_once else script(request))
    done = cli("eval", *files(1), "-m", "m", "-b", server.url, "--timeout", TIMEOUT)
    assert "1 replies outlasted the time-out and were sampled again" in done.stdout


def test_a_token_limit_is_sent_unless_the_server_refuses_it(cli, model_server):
    script = model([None, None])
    too_many = Raw(
        400, '{"error": {"message": "max_tokens=32768 cannot be greater than max_model_len=8192"}}'
    )
    roomy = model_server(script)
    small = model_server(lambda request: too_many if request.get("max_tokens", 0) > 8192 else script(request))
    for server in (roomy, small):
        assert (
            "(2 submitted); 0 faults" in cli("eval", *files(2), "-m", "m", "-b", server.url, "-c", 1).stdout
        )
    assert [request["max_tokens"] for request in roomy.requests] == [32768] * 4
    assert [request.get("max_tokens") for request in small.requests] == [32768, None, None, None, None]
    assert "Set a lower -t" in cli("eval", *files(2), "-m", "m", "-b", small.url, "-t", 9000).stderr


def run_with(name, outcomes):
    def agent(episode):
        if (outcome := outcomes[int(episode.task.id[1:])]) == "fault":
            raise Fault("Down.")
        return episode.task.answers[0] if outcome == "right" else "banana"

    return searcharena.evaluate(searcharena.load(tasks=ROWS, corpus=DOCUMENTS, reward="outcome"), agent, name)


def test_every_headline_gives_the_range_that_faults_leave(cli):
    summary = run_with("run", ["right", "fault"] * 10).summary
    assert summary["metrics"]["reward"]["with_faults"] == [0.5, 1]
    assert re.search(r"with faults +0.500 to 1.000", cli("rescore", "run", "--out", "again").stdout)


def test_a_change_is_significant_only_if_it_holds_at_both_ends(cli):
    run_with("a", ["wrong", "right", "right", "right"] * 5)
    run_with("weak", ["wrong"] * 20)
    run_with("half", ["right", "fault"] * 10)
    found = json.loads(cli("compare", "a", "half", "--json").stdout)["metrics"]["reward"]
    assert found["difference"]["mean"] == 0.5 and found["difference"]["ci95"][0] > 0
    assert found["difference"]["with_faults"] == [-0.25, 0.25] and not found["significant"]
    shown = cli("compare", "a", "half")
    assert "10 of the 20 episodes of half are faults" in shown.stderr
    assert not re.search(r"\] +\*", shown.stdout)
    assert json.loads(cli("compare", "weak", "half", "--json").stdout)["metrics"]["reward"]["significant"]


@pytest.mark.parametrize(("reward", "passes"), [("strict", 0), ("default", 0), ("outcome", 1)])
def test_solved_is_what_the_reward_pays_in_full(reward, passes, tmp_path):
    env = searcharena.load(tasks=ROWS, corpus=DOCUMENTS, reward=reward)
    for agent, expected in (("guess", passes), ("oracle", 1)):
        metrics = searcharena.evaluate(env, agent, tmp_path / agent, rollouts=2).summary["metrics"]
        assert (metrics["exact_match"]["mean"], metrics["pass@2"]["mean"]) == (1, expected)


def test_right_answers_lead_where_the_reward_pays_for_retrieval(cli):
    for command in (["eval", *files(4), "--out", "run"], ["compare", "run", "run"]):
        shown = cli(*command).stdout
        assert 0 < shown.index("right answers") < shown.index("retrieval reward")
    cli("view", "run")
    index = json.loads(re.search(r'id="index">(.*?)</script>', Path("run/report.html").read_text())[1])
    assert index["leading"][:2] == ["exact_match", "reward"]


def test_our_trainer_adapters_pay_strict_on_all_the_tasks_unless_told():
    rows = [{**ROWS[0], "id": str(n), "question": f"Where is it, number {n}?"} for n in range(120)]
    bare = [{"question": row["question"], "answer": row["answer"]} for row in rows]

    def loaded(**arguments):
        env = load_for_training("context-1", {"tasks": rows, "corpus": DOCUMENTS, **arguments})["train"]
        return env.config.reward, len(env.tasks)

    assert loaded() == ("strict", 120)
    assert loaded(reward="default", max_examples=5) == ("default", 5)
    assert loaded(tasks=bare) == loaded(beta=2) == ("default", 120)


def test_repeated_questions_are_one_observation(tmp_path):
    def interval(rows):
        env = searcharena.load(tasks=rows, corpus=DOCUMENTS, reward="outcome")
        run = searcharena.evaluate(env, lambda episode: "Field0", tmp_path / str(len(rows)))
        return run.summary["metrics"]["reward"]["ci95"]

    assert interval([{**ROWS[n % 2], "id": str(n)} for n in range(40)]) == pytest.approx(interval(ROWS[:2]))


def test_runs_pair_by_question_whatever_the_ids(cli):
    for name, rows in {"a": ROWS[:3], "b": [{**row, "id": f"row{row['id']}"} for row in ROWS[:4]]}.items():
        searcharena.evaluate(searcharena.load(tasks=rows, corpus=DOCUMENTS), out=name)
    assert json.loads(cli("compare", "a", "b", "--json").stdout)["tasks"] == 3
    assert read_jsonl(Path("b/tasks.jsonl"))[0]["id"] == "rowq0"


def test_a_task_that_is_too_long_for_the_server_is_a_fault(model_server, tmp_path):
    env = searcharena.load("graphwalks", tasks="builtin:graphwalks?tasks=2&chars=5000")
    server = model_server(lambda r: FAILURES["too long"]() if len(str(r)) > 2000 else says("Hello."))
    assert searcharena.evaluate(env, searcharena.Model("m", server.url), tmp_path).summary["faults"] == 2
