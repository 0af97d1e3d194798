import asyncio
import contextlib
import itertools
import json
import time
import tomllib
from collections import Counter
from statistics import fmean

import pytest
import verifiers.v1 as vf
from hypothesis import example, given, settings
from verifiers.v1.clients import EvalClientConfig, ModelContext
from verifiers.v1.serve import EnvClient
from verifiers.v1.serve.server import EnvServer
from verifiers.v1.utils.loaders import load_environment, resolve_env_config

import context_1
from searcharena import UsageError, envs
from tests.contexts import scripted as policies
from tests.hosts import failing, mix, parity
from tests.hosts.parity import CASES, WORLD, Model
from tests.support import ROOT, Raw, calls, in_order, read_jsonl, says


def flags(arguments):
    pairs = ((name.replace("_", "-"), value) for name, value in arguments.items())
    return [part for name, value in pairs for part in (f"--env.taskset.{name}", value)]


def vf_eval(name, server, folder, *more, check=True):
    endpoint = ["-m", "scripted", "--client.base-url", server.url, "--client.api-key-var", "LOCAL_KEY"]
    return parity.run("vf-eval", name, *endpoint, "--no-push", *more, cwd=folder, check=check)


def config(name, arguments, **agent):
    return resolve_env_config({"taskset": {"id": name, **arguments}, "agent": agent})


def client(server):
    return EvalClientConfig(base_url=server.url, api_key_var="LOCAL_KEY")


def play(server, name, arguments, n=1, **agent):
    return play_config(server, config(name, arguments, **agent), n)


def play_config(server, resolved, n):
    env = load_environment(resolved)
    context = ModelContext(client=client(server), model="scripted", sampling=vf.SamplingConfig())

    async def main():
        async with env.serving():
            return await asyncio.gather(*(env.run_episode(task, context) for task in env.taskset.take(n)))

    return [episode.traces[0] for episode in asyncio.run(main())]


@pytest.mark.parametrize("name", CASES)
def test_the_same_prompts_and_scores_as_our_own_runner(name, model_server, tmp_path):
    ours, theirs = model_server(model := Model(name)), model_server(model)
    expected = parity.reference(name, ours, tmp_path)
    vf_eval(name, theirs, tmp_path, *flags(CASES[name]))

    traces = [row["traces"][0] for row in read_jsonl(next(tmp_path.rglob("traces.jsonl")))]
    assert {(t["ok"], t["agent"]["runtime"]["type"]) for t in traces} == {(True, "subprocess")}
    scores = {
        t["task"]["data"]["id"]: {"reward": t["rewards"]["reward"]["score"], **t["metrics"]} for t in traces
    }
    parity.assert_same(scores, expected)
    assert parity.seen_by_model(theirs.requests) == parity.seen_by_model(ours.requests)
    if name in ("context-1", "search-rl"):
        parity.assert_pruned_text_is_gone(theirs.requests)


@policies.each_policy
def test_each_context_policy_sends_the_prompts_that_export_writes(policy, model_server, tmp_path):
    prompts, rewards = policies.reference(policy, model_server, tmp_path)
    traces = play(server := model_server(policies.model), "context-1", policies.arguments(policy), n=2)
    assert policies.received(server) == prompts
    assert sorted(trace.reward for trace in traces) == pytest.approx(rewards)


def test_the_same_prompts_and_scores_with_tags(model_server, tmp_path):
    ours, theirs = model_server(model := parity.writes_tags()), model_server(model)
    expected = parity.reference("search-r1", ours, tmp_path, parity.TAGS)
    vf_eval("search-r1", theirs, tmp_path, *flags(parity.TAGS))

    traces = [row["traces"][0] for row in read_jsonl(next(tmp_path.rglob("traces.jsonl")))]
    scores = {
        t["task"]["data"]["id"]: {"reward": t["rewards"]["reward"]["score"], **t["metrics"]} for t in traces
    }
    parity.assert_same_with_tags(scores, expected)
    assert parity.seen_by_model(theirs.requests) == parity.seen_by_model(ours.requests)
    assert {tuple(request["stop"]) for request in theirs.requests} == {("</search>", "</answer>")}


def test_the_resolved_config_is_local_and_ours(model_server, tmp_path):
    server = model_server(None)
    vf_eval("context-1", server, tmp_path, "--dry-run", *flags({"tasks": WORLD, "difficulty": "easy,hard"}))
    saved = json.loads(next(tmp_path.rglob("eval.json")).read_text())["env"]
    resolved = resolve_env_config(saved)
    assert resolved.agent.runtime.type == "subprocess"
    assert resolved.agent_harnesses()["agent"].id == "context-1"
    assert resolved.taskset.arguments() == {"tasks": WORLD, "difficulty": "easy,hard"}


def test_a_bad_argument_is_named_without_a_traceback(model_server, tmp_path):
    done = vf_eval("context-1", model_server(None), tmp_path, *flags({"max_turns": 0}), check=False)
    assert done.returncode != 0
    assert "max_turns: Input should be greater than or equal to 1" in done.stdout + done.stderr
    assert "Traceback" not in done.stderr


@pytest.mark.parametrize("name", CASES)
def test_every_argument_is_a_flag(name):
    assert (
        envs.env_type(name).config_type.model_fields.keys()
        <= type(config(name, {}).taskset).model_fields.keys()
    )


@pytest.mark.parametrize("name", CASES)
def test_an_env_server_knows_the_tasks_of_a_config_that_was_saved_for_it(name):
    resolved = config(name, {"tasks": CASES[name]["tasks"]})
    saved = resolve_env_config(resolved.model_dump(mode="json"))
    assert vf.load_taskset(saved.taskset).digest == vf.load_taskset(resolved.taskset).digest


def test_load_environment_names_the_command_to_use():
    with pytest.raises(UsageError, match=r"vf-eval context-1 --env\.taskset\.tasks"):
        context_1.load_environment()


def test_each_prune_forks_the_trace_and_nothing_else_does(model_server):
    traces = play(model_server(Model("context-1")), "context-1", CASES["context-1"], n=6)
    assert [trace.num_branches for trace in traces] == [2, 2, 1, 1, 1, 2]


def test_a_limit_of_verifiers_scores_the_episode_as_it_stands(model_server):
    (trace,) = play(model_server(Model("context-1")), "context-1", CASES["context-1"], max_turns=2)
    assert (trace.ok, trace.stop_condition, trace.metrics["turns"]) == (True, "max_turns", 2)
    assert trace.metrics["trajectory_recall"] > 0


@pytest.mark.parametrize(
    ("script", "agent"),
    [
        (lambda request: Raw(400, '{"error": {"message": "over the context length"}}'), {}),
        (lambda request: time.sleep(2) or says("late"), {"timeout": {"rollout": 0.2}}),
    ],
    ids=["refused", "late"],
)
def test_a_failing_model_server_is_an_error_with_no_reward(script, agent, model_server):
    (trace,) = play(model_server(script), "search-rl", {}, **agent)
    assert (trace.ok, trace.rewards, trace.metrics) == (False, {}, {})


def test_a_backend_that_is_down_is_an_error_with_no_reward(model_server):
    with parity.searxng(status=403) as arguments:
        (trace,) = play(model_server(parity.searches_once), "bfcl-v4-web-search", arguments)
    assert (trace.ok, trace.rewards) == (False, {})
    assert "Fault" in trace.last_error.message


def test_web_calls_wait_together(model_server):
    with parity.searxng(together=12) as arguments:
        traces = play(model_server(parity.searches_once), "bfcl-v4-web-search", arguments, n=12)
    assert [trace.ok for trace in traces] == [True] * 12


def test_a_passing_failure_and_broken_arguments_are_no_faults(model_server):
    script = parity.strict_about_json(in_order(calls(("search", '{"query": ')), says("Paris")))
    failures = [Raw(503, "{}")]
    (trace,) = play(model_server(lambda r: failures.pop() if failures else script(r)), "search-rl", {})
    assert (trace.ok, trace.metrics["mistakes"]) == (True, 1)


def test_the_system_prompt_is_a_text_or_a_file(model_server, tmp_path):
    server = model_server(in_order(says("Paris")))
    (tmp_path / "prompt.txt").write_text("From a file.")
    for prompt in ("Be brief.", tmp_path / "prompt.txt"):
        play(server, "search-rl", {"system_prompt": prompt})
    assert [request["messages"][0]["content"] for request in server.requests] == ["Be brief.", "From a file."]
    with pytest.raises(UsageError, match="system prompt's file"):
        play(server, "search-rl", {"system_prompt": "promt.txt"})


def test_the_curriculum_reaches_an_env_server_as_prime_rl_drives_it(model_server):
    schedule = {
        "beta_schedule_warmup_steps": 0,
        "beta_schedule_decay_steps": 2,
        "difficulty_schedule_steps": 2,
    }
    switches = {"use_beta_schedule": True, "use_difficulty_schedule": True, "tasks_per_step": 40}
    resolved = config("context-1", {"tasks": "builtin:email?documents=150", **schedule, **switches})
    taskset = vf.load_taskset(resolved.taskset)
    assert not taskset.bounded
    assert type(taskset).INFINITE
    tasks = list(itertools.islice(taskset, 120))
    assert len({task.key for task in tasks}) == 120
    levels = [Counter(task.data.difficulty for task in tasks[at : at + 40]) for at in (0, 40, 80)]
    assert [level.most_common(1)[0][0] for level in levels] == ["easy", "medium", "hard"]
    options = {"client": client(model_server(in_order(says("No.")))), "sampling": vf.SamplingConfig()}

    async def main():
        server = EnvServer(resolve_env_config(resolved.model_dump(mode="json")), "tcp://127.0.0.1:0")
        serving, remote = asyncio.create_task(server.run()), EnvClient(server.address)
        try:
            sent = (tasks[at].data.model_dump(mode="json") for at in (39, 40, 119))
            return [await remote.run(task_data=data, model="scripted", **options) for data in sent]
        finally:
            await remote.close()
            serving.cancel()

    assert [episode.traces[0].metrics["beta"] for episode in asyncio.run(main())] == [4, 3, 2]


def test_the_prime_rl_recipe_trains_on_one_file_by_weight_and_evaluates_by_source(model_server, tmp_path):
    orchestrator = tomllib.loads((ROOT / "examples" / "prime-rl.toml").read_text())["orchestrator"]
    server = model_server(model := mix.Model(mix.small_copy(tmp_path)))

    def as_an_env_server_gets_it(source):
        with contextlib.chdir(tmp_path):
            resolved = resolve_env_config(source["env"])
        assert resolved.agent.runtime.type == "subprocess"
        saved = resolve_env_config(resolved.model_dump(mode="json"))
        assert vf.load_taskset(saved.taskset).digest == vf.load_taskset(resolved.taskset).digest
        return saved

    (train,) = map(as_an_env_server_gets_it, orchestrator["train"]["source"])
    assert train.taskset.tasks_per_step == orchestrator["batch_size"] // orchestrator["train"]["group_size"]
    traces = play_config(server, train, 80)
    assert all(trace.ok and "strict_reward" in trace.metrics for trace in traces)
    assert {trace.task.data.source for trace in traces} == mix.SHARES.keys()
    model.assert_trained_by_weight(epochs=2)

    logged = {}
    for source in orchestrator["eval"]["source"]:
        traces = play_config(server, as_an_env_server_gets_it(source), 100)
        logged[f"{source['name']}/reward"] = fmean(trace.reward for trace in traces)
        logged[f"{source['name']}/exact_match"] = fmean(trace.metrics["exact_match"] for trace in traces)
    model.assert_evaluated_once()
    mix.assert_logged_by_source(logged, "{}/{}")


def test_a_flag_wins_over_the_file_and_a_wrong_source_is_named(tmp_path):
    chosen = {"arguments_file": mix.small_copy(tmp_path), "reward": "outcome"}
    arguments = config("context-1", {**chosen, "tasks": WORLD}).taskset.arguments()
    assert (arguments["reward"], arguments["short_ids"], "sources" in arguments) == ("outcome", True, False)
    with pytest.raises(ValueError, match="Did you mean 'hotpotqa'"):
        config("context-1", {**chosen, "eval_source": "hotpot"})


def test_an_evaluation_source_of_training_tasks_is_refused(tmp_path):
    file = tmp_path / "mix.toml"
    file.write_text(
        'tasks = "builtin:starter"\neval_sources = [{ name = "same", tasks = "builtin:starter" }]'
    )
    with pytest.raises(ValueError, match="are the training tasks"):
        config("context-1", {"arguments_file": file, "eval_source": "same"})


def test_no_policy_raises_its_mean_by_causing_failures(model_server, monkeypatch, tmp_path):
    monkeypatch.setattr("searcharena.common.retries.FIRST_PAUSE_SECONDS", 0)
    arguments = failing.arguments(model_server, tmp_path)

    @settings(max_examples=6)
    @given(failing.policies(failing.OF_A_CHAT_SERVER))
    def check(ways):
        traces = play(model_server(failing.model(ways)), "context-1", arguments, n=6)
        failing.assert_only_solving_pays([trace.reward if trace.ok else None for trace in traces], ways)
        assert not any("Say hello" in trace.model_dump_json() for trace in traces), "it would be trained on"

    for ways in failing.each_once(failing.OF_A_CHAT_SERVER):
        check = example(ways)(check)
    check()


def test_a_rollout_that_alone_runs_out_of_time_is_scored(model_server):
    (trace,) = play(model_server(failing.slow_on_the_task), "search-rl", {}, timeout={"rollout": 2})
    assert (trace.ok, trace.reward, trace.info["stop"]) == (True, 0, "timeout")


def test_the_same_scores_with_slips_overflow_and_a_judge(model_server, tmp_path):
    arguments, model = parity.rough(model_server)
    expected = parity.reference("context-1", model_server(model), tmp_path, arguments)
    traces = play(model_server(model), "context-1", arguments, n=6)
    assert all(trace.ok for trace in traces)
    parity.assert_same({t.task.data.id: {"reward": t.reward, **t.metrics} for t in traces}, expected)
