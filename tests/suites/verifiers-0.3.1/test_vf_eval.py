import asyncio
import json
import time
from collections import Counter

import pytest
import verifiers as vf
from hypothesis import example, given, settings

from tests.contexts import scripted as policies
from tests.hosts import failing, mix, parity
from tests.hosts.parity import CASES, WORLD, Model
from tests.support import Raw, calls, in_order, read_jsonl, says

OF_THE_HOST = ("scored_reward", "num_turns")


def vf_eval(name, arguments, server, folder, *flags):
    endpoint = ["-m", "scripted", "-b", server.url, "-k", "LOCAL_KEY"]
    done = parity.run(
        "vf-eval", "-s", name, "-a", json.dumps(arguments), *endpoint, "-n", 6, *flags, cwd=folder
    )
    (results,) = folder.rglob("results.jsonl")
    return read_jsonl(results), done.stdout


def evaluate(env, server, n=1, rollouts=1):
    client = vf.ClientConfig(api_base_url=server.url, api_key_var="LOCAL_KEY", max_retries=0)
    done = env.evaluate(
        client, "scripted", num_examples=n, rollouts_per_example=rollouts, state_columns=["advantage"]
    )
    return asyncio.run(done)["outputs"]


@pytest.fixture(autouse=True)
def key(monkeypatch, tmp_path):
    monkeypatch.setenv("LOCAL_KEY", "none")
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("name", CASES)
def test_the_same_prompts_and_scores_as_our_own_runner(name, model_server, tmp_path):
    ours, theirs = model_server(model := Model(name)), model_server(model)
    expected = parity.reference(name, ours, tmp_path)
    rows, _ = vf_eval(name, CASES[name], theirs, tmp_path, "-r", 1, "--disable-tui")

    metrics = [{k: v for k, v in row["metrics"].items() if k not in OF_THE_HOST} for row in rows]
    scores = {r["info"]["task_id"]: {"reward": r["reward"], **m} for r, m in zip(rows, metrics, strict=True)}
    parity.assert_same(scores, expected)
    assert parity.seen_by_model(theirs.requests) == parity.seen_by_model(ours.requests)
    if name in ("context-1", "search-rl"):
        parity.assert_pruned_text_is_gone(theirs.requests)


@policies.each_policy
def test_each_context_policy_sends_the_prompts_that_export_writes(policy, model_server, tmp_path):
    prompts, rewards = policies.reference(policy, model_server, tmp_path)
    env, server = vf.load_environment("context-1", **policies.arguments(policy)), model_server(policies.model)
    assert sorted(output["reward"] for output in evaluate(env, server, n=2)) == pytest.approx(rewards)
    assert policies.received(server) == prompts


def test_the_same_prompts_and_scores_with_tags(model_server, tmp_path):
    ours, theirs = model_server(model := parity.writes_tags()), model_server(model)
    expected = parity.reference("search-r1", ours, tmp_path, parity.TAGS)
    rows, _ = vf_eval("search-r1", parity.TAGS, theirs, tmp_path, "-r", 1, "--disable-tui")

    metrics = [{k: v for k, v in row["metrics"].items() if k not in OF_THE_HOST} for row in rows]
    scores = {r["info"]["task_id"]: {"reward": r["reward"], **m} for r, m in zip(rows, metrics, strict=True)}
    parity.assert_same_with_tags(scores, expected)
    assert parity.seen_by_model(theirs.requests) == parity.seen_by_model(ours.requests)
    assert {tuple(request["stop"]) for request in theirs.requests} == {("</search>", "</answer>")}


def test_a_fault_has_no_metrics_and_is_left_out_of_scored_reward(model_server, tmp_path):
    model = Model("context-1")
    failures = {1: Raw(400, "{}"), 2: Raw(400, '{"error": {"message": "over the context length"}}')}

    def script(request):
        """It fails the neutral requests too."""
        number, _ = model.tasks.get(parity.question_of(request), (1, None))
        return failures.get(number) or model(request)

    rows, _ = vf_eval("context-1", CASES["context-1"], model_server(script), tmp_path, "-r", 2)

    faults = [row for row in rows if row["error"]]
    assert sorted(row["example_id"] for row in faults) == [1, 1, 2, 2]
    assert all(not row["metrics"] for row in faults)
    means = json.loads(next(tmp_path.rglob("metadata.json")).read_text())["avg_metrics"]
    assert means["scored_reward"] == pytest.approx(sum(row["reward"] for row in rows if not row["error"]) / 8)


def test_a_fault_is_left_out_of_its_groups_baseline(model_server):
    env = vf.load_environment("bfcl-v4-web-search", **CASES["bfcl-v4-web-search"])
    answer = env.get_eval_dataset()[0]["answer"].split(" | ")[0]
    replies = [says(f"Final Answer: {answer}"), says("Final Answer: wrong")]
    outputs = evaluate(env, model_server(lambda _: replies.pop() if replies else Raw(400, "{}")), rollouts=3)
    assert sorted(output["advantage"] for output in outputs) == pytest.approx([-0.35, 0, 0.35])
    assert [output["reward"] for output in outputs if output["error"]] == [pytest.approx(0.35)]


def test_a_backend_that_is_down_is_an_error(model_server):
    with parity.searxng(status=403) as arguments:
        env = vf.load_environment("bfcl-v4-web-search", **arguments)
        (output,) = evaluate(env, model_server(parity.searches_once))
    assert output["error"]["error"] == "InfraError"
    assert not output["metrics"]


def test_running_out_of_time_is_an_error(model_server):
    env = vf.load_environment("search-rl")
    env.set_kwargs(timeout_seconds=0.2)
    (output,) = evaluate(env, model_server(lambda request: time.sleep(2) or says("late")))
    assert "ran out of time" in output["error"]["message"]
    assert not output["metrics"]


def test_web_calls_wait_together(model_server):
    with parity.searxng(together=12) as arguments:
        env = vf.load_environment("bfcl-v4-web-search", **arguments)
        outputs = evaluate(env, model_server(parity.searches_once), n=12)
    assert [output["error"] for output in outputs] == [None] * 12


def test_broken_arguments_stay_a_mistake_on_a_strict_server(model_server):
    server = model_server(parity.strict_about_json(in_order(calls(("search", '{"query": ')), says("Paris"))))
    (output,) = evaluate(vf.load_environment("search-rl"), server)
    assert output["error"] is None
    assert output["metrics"]["mistakes"] == 1


def test_the_evaluation_split_is_played_on_its_own_corpus(model_server):
    env = vf.load_environment("context-1", **CASES["context-1"], eval_split="test")
    train, held_out = (
        {row["prompt"][-1]["content"] for row in d} for d in (env.get_dataset(), env.get_eval_dataset())
    )
    assert len(train) == len(held_out) == 6
    assert not train & held_out
    model = Model("context-1", {**CASES["context-1"], "task_dataset_split": "test"})
    outputs = evaluate(env, model_server(model), n=6)
    assert max(output["metrics"]["trajectory_recall"] for output in outputs) == 1


def test_the_training_rows_follow_the_curriculum(model_server):
    schedule = {
        "beta_schedule_warmup_steps": 0,
        "beta_schedule_decay_steps": 2,
        "difficulty_schedule_steps": 2,
    }
    env = vf.load_environment(
        "context-1",
        tasks="builtin:email?documents=150",
        **{"use_beta_schedule": True, "use_difficulty_schedule": True, **schedule},
        **{"tasks_per_step": 40, "num_training_steps": 3},
    )
    rows = env.get_dataset()
    levels = [Counter(info["difficulty"] for info in rows["info"][at : at + 40]) for at in (0, 40, 80)]
    assert [level.most_common(1)[0][0] for level in levels] == ["easy", "medium", "hard"]
    client = vf.ClientConfig(api_base_url=model_server(in_order(says("No."))).url, api_key_var="LOCAL_KEY")
    outputs = asyncio.run(env.generate(rows.select([39, 40, 119]), client, "scripted"))["outputs"]
    assert [output["metrics"]["beta"] for output in outputs] == [4, 3, 2]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"max_turn": 3}, "Did you mean 'max_turns'"),
        ({"tasks_per_step": 4}, "num_training_steps go together"),
    ],
)
def test_bad_arguments_are_named(arguments, message):
    with pytest.raises(RuntimeError, match=message):
        vf.load_environment("context-1", tasks=WORLD, **arguments)


def test_the_same_scores_with_slips_overflow_and_a_judge(model_server, tmp_path):
    arguments, model = parity.rough(model_server)
    expected = parity.reference("context-1", model_server(model), tmp_path, arguments)
    outputs = evaluate(vf.load_environment("context-1", **arguments), model_server(model), n=6)
    scores = {
        row["info"]["task_id"]: {
            "reward": row["reward"],
            **{k: v for k, v in row["metrics"].items() if k not in OF_THE_HOST},
        }
        for row in outputs
    }
    parity.assert_same(scores, expected)


def test_no_policy_raises_its_mean_by_causing_failures(model_server, monkeypatch, tmp_path):
    monkeypatch.setattr("searcharena.common.retries.FIRST_PAUSE_SECONDS", 0)
    env = vf.load_environment("context-1", **failing.arguments(model_server, tmp_path))

    @settings(max_examples=6)
    @given(failing.policies(failing.OF_A_CHAT_SERVER))
    def check(ways):
        outputs = evaluate(env, model_server(failing.model(ways)), n=6)
        failing.assert_only_solving_pays([output["metrics"].get("scored_reward") for output in outputs], ways)

    for ways in failing.each_once(failing.OF_A_CHAT_SERVER):
        check = example(ways)(check)
    check()


def test_a_rollout_that_alone_runs_out_of_time_is_scored(model_server):
    env = vf.load_environment("search-rl")
    env.set_kwargs(timeout_seconds=2)
    (output,) = evaluate(env, model_server(failing.slow_on_the_task))
    assert (output["error"], output["metrics"]["scored_reward"]) == (None, 0)


def test_one_file_gives_training_rows_by_weight_and_evaluation_rows_by_source(model_server, tmp_path):
    file = mix.small_copy(tmp_path)
    env = vf.load_environment("context-1", arguments_file=str(file), tasks_per_step=40, num_training_steps=2)
    server = model_server(model := mix.Model(file))
    client = vf.ClientConfig(api_base_url=server.url, api_key_var="LOCAL_KEY")
    outputs = asyncio.run(env.generate(env.get_dataset(), client, "scripted"))["outputs"]
    assert [output["error"] for output in outputs] == [None] * 80
    model.assert_trained_by_weight(epochs=2)

    outputs = evaluate(env, server, n=-1)
    model.assert_evaluated_once()
    right = {(output["info"]["source"], output["metrics"]["exact_match"]) for output in outputs}
    assert right == {("hotpotqa", 1), ("email-test", 0)}
