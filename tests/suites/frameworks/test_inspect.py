"""The real Inspect, with a scripted model behind its OpenAI-compatible provider."""

import json
import math
import shutil
import time

import inspect_ai
import pytest
from inspect_ai.log import read_eval_log

from searcharena import Arguments, Fault, Step, Tool
from searcharena.core.dialects import Tags
from searcharena.hosts.inspect import arena
from tests.contexts import scripted as policies
from tests.core.capitals import ATLAS, Capitals
from tests.hosts import parity
from tests.support import ROOT, Raw, calls, in_order, says, turn_of

MODEL = "openai-api/local/scripted"
TOO_LONG = [
    {"code": "context_length_exceeded", "message": "Your input exceeds the context window of this model."},
    {
        "code": 400,
        "message": "This model's maximum context length is 4096 tokens. However, you requested 5000.",
    },
    {
        "code": 400,
        "type": "exceed_context_size_error",
        "message": "the request exceeds the available context size",
    },
]


@pytest.fixture
def evaluate(model_server, tmp_path, monkeypatch):
    monkeypatch.setenv("LOCAL_API_KEY", "none")
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))

    def run(task, script, **options):
        server = model_server(script)
        options |= {"log_dir": str(tmp_path), "display": "none", "max_retries": 0, "ctl_server": False}
        (log,) = inspect_ai.eval(task, model=MODEL, model_base_url=server.url, **options)
        assert log.status == "success", log.error
        return log, server.requests

    return run


def rewards(log):
    values = {sample.id: sample.scores["reward"].value for sample in log.samples if sample.scores}
    return {name: value for name, value in values.items() if not math.isnan(value)}


def figures(log):
    return {metric.name: metric.value for score in log.results.scores for metric in score.metrics.values()}


def knows_capitals(request):
    country = next(name for name in ATLAS if name in parity.question_of(request))
    return says(ATLAS[country]) if turn_of(request) else calls(("look_up", {"country": {"name": country}}))


@policies.each_policy
def test_each_context_policy_sends_the_prompts_that_export_writes(policy, evaluate, model_server, tmp_path):
    prompts, expected = policies.reference(policy, model_server, tmp_path)
    log, requests = evaluate(arena("context-1", **policies.arguments(policy)), policies.model)
    assert sorted(policies.plain(request["messages"]) for request in requests) == prompts
    assert sorted(rewards(log).values()) == pytest.approx(expected)


@pytest.mark.parametrize("name", parity.CASES)
def test_the_model_gets_the_prompts_and_scores_of_the_runner(name, evaluate, model_server, tmp_path):
    reference = model_server(parity.Model(name))
    expected = parity.reference(name, reference, tmp_path)
    log, requests = evaluate(arena(name, **parity.CASES[name]), reference.script)

    scores = {sample.id: sample.scores["reward"] for sample in log.samples}
    parity.assert_same({n: {"reward": s.value, **s.metadata["metrics"]} for n, s in scores.items()}, expected)
    assert figures(log)["mean"] == pytest.approx(sum(row["reward"] for row in expected.values()) / 6)
    sent, sent_by_runner = (
        parity.seen_by_model({"messages": request["messages"]} for request in each)
        for each in (requests, reference.requests)
    )
    assert sent == sent_by_runner
    if name in ("context-1", "search-rl"):
        parity.assert_pruned_text_is_gone(requests)


def test_the_command_runs_an_environment_from_the_current_folder(model_server, tmp_path):
    shutil.copy(ROOT / "tests/core/capitals.py", tmp_path)
    model = ["--model", MODEL, "--model-base-url", model_server(knows_capitals).url]
    task = ["searcharena/arena", "-T", "env=capitals:Capitals", "-T", "weight=0.5"]
    parity.run(
        "inspect", "eval", *task, *model, "--env", "LOCAL_API_KEY=none", "--ctl-server=false", cwd=tmp_path
    )
    (path,) = tmp_path.glob("logs/*.eval")
    assert rewards(read_eval_log(path)) == dict.fromkeys(ATLAS, 0.5)


def test_metrics_are_means_over_all_epochs(evaluate):
    answers = iter(["Dodoma", "Arusha", "Arusha", "Arusha"])
    log, _ = evaluate(arena(Capitals()), lambda request: says(next(answers)), limit=1, epochs=4)
    assert figures(log)["mean"] == figures(log)["exact_match"] == 0.25


class ToolDown(Capitals):
    def look_up(self, episode, call):
        if episode.task.id == "Peru":
            raise Fault("The atlas is down")
        return super().look_up(episode, call)


class ScoreDown(Capitals):
    def score(self, episode):
        if episode.task.id == "Peru":
            raise Fault("The checker is down")
        return super().score(episode)


def fails_on_peru(reply, turn=1, is_down=True):
    """A server that `is_down` fails a neutral request too."""

    def script(request):
        if parity.question_of(request) == "Say hello.":
            return reply() if is_down else says("Hello.")
        fails = "Peru" in parity.question_of(request) and turn_of(request) == turn
        return reply() if fails else knows_capitals(request)

    return script


def refusal(error):
    return lambda: Raw(400, json.dumps({"error": error}))


@pytest.mark.parametrize(
    ("env", "script", "options"),
    [
        (ToolDown, knows_capitals, {}),
        (ToolDown, knows_capitals, {"score_on_error": True}),
        (ScoreDown, knows_capitals, {}),
        (Capitals, fails_on_peru(lambda: Raw(503)), {}),
        (Capitals, fails_on_peru(refusal(TOO_LONG[0]), turn=0), {}),
        (Capitals, fails_on_peru(lambda: time.sleep(8) or says("")), {"time_limit": 4}),
    ],
)
def test_a_fault_is_left_out_of_the_mean(evaluate, env, script, options):
    log, _ = evaluate(arena(env), script, **options)
    assert rewards(log) == {"Tanzania": 1, "Finland": 1}
    assert figures(log)["mean"] == figures(log)["exact_match"] == 1


@pytest.mark.parametrize("turn", [0, 1])
@pytest.mark.parametrize("status", [400, 503])
def test_a_server_that_fails_only_on_what_an_episode_holds_is_no_way_out(evaluate, status, turn):
    log, _ = evaluate(arena(Capitals), fails_on_peru(lambda: Raw(status, "{}"), turn, is_down=False))
    assert rewards(log) == {"Tanzania": 1, "Finland": 1, "Peru": 0}


@pytest.mark.parametrize("error", TOO_LONG)
def test_filling_the_context_is_scored(evaluate, error):
    log, _ = evaluate(arena(Capitals), fails_on_peru(refusal(error)), sample_id="Peru")
    assert rewards(log) == {"Peru": 0}
    assert log.samples[0].scores["reward"].metadata["stop"] == "context_limit"


@pytest.mark.parametrize("limit", [{"token_limit": 20}, {"message_limit": 4}])
def test_running_into_a_limit_of_inspect_is_scored(evaluate, limit):
    log, _ = evaluate(arena(Capitals), lambda request: calls(("countries", {})), **limit)
    assert all(sample.limit for sample in log.samples)
    assert rewards(log) == dict.fromkeys(ATLAS, 0)


def test_broken_arguments_are_the_models_mistake(evaluate):
    script = parity.strict_about_json(in_order(calls(("look_up", '{"country": ')), says("Dodoma")))
    log, requests = evaluate(arena(Capitals), script, limit=1)
    assert rewards(log) == {"Tanzania": 1}
    assert "not valid JSON" in requests[-1]["messages"][-1]["content"]


class Find(Arguments):
    """Find a country's capital."""

    country: str


class Tagged(Capitals):
    dialect = Tags({"find": "country"})

    def make_tools(self):
        return [Tool("find", Find, lambda episode, call: Step(ATLAS[call.country]))]


def test_a_model_that_acts_by_tags_is_stopped_at_them(evaluate):
    log, requests = evaluate(arena(Tagged), in_order(says("<find>Tanzania"), says("Dodoma")), limit=1)
    assert rewards(log) == {"Tanzania": 1}
    assert [(request["stop"], request.get("tools")) for request in requests] == [(["</find>"], None)] * 2
    assert [m["content"] for m in requests[-1]["messages"][2:]] == ["<find>Tanzania</find>", "Dodoma"]
