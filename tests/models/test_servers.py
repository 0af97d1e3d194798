import json

import pytest

import searcharena
from searcharena import Model
from searcharena.core.errors import Fault, UsageError
from searcharena.models.chat import ChatModel
from tests.models import servers
from tests.models.servers import completion, error, failing_to_parse, pruning
from tests.support import Raw, apart_from_sizes, calls, in_order, read_jsonl, says, turn_of

SEARCH = calls(("search_corpus", {"query": "Facebook acquisition Instagram", "k": 1}))


@pytest.fixture(scope="module")
def env():
    return searcharena.load(tasks="builtin:starter")


@pytest.fixture(autouse=True)
def no_pauses(monkeypatch):
    monkeypatch.setattr("searcharena.common.retries.FIRST_PAUSE_SECONDS", 0)


@pytest.fixture
def play(env, model_server):
    def run(script, env=env, **options):
        run.server, episode = model_server(script), env.start(env.tasks[0])
        ChatModel(Model("m", run.server.url, max_tokens=99, **options)).play(episode, seed=1)
        return episode

    return run


DIALECTS = {
    "openai": servers.openai_responses,
    "azure": servers.azure,
    "ollama": servers.ollama,
    "llama.cpp": servers.llama_cpp,
    "vllm, mistral": servers.strict,
    "claude": servers.claude_gateway,
    "deepseek": servers.breaking_off_once("insufficient_system_resource"),
    "sglang": failing_to_parse(lambda raw: Raw(500, json.dumps({"message": f"failed to parse JSON: {raw}"}))),
    "sglang by type": failing_to_parse(lambda raw: error(500, raw, type="malformed_tool_call")),
    "groq": failing_to_parse(lambda raw: error(400, "Failed", code="tool_use_failed", failed_generation=raw)),
    "litellm": failing_to_parse(
        lambda raw: error(500, f"litellm.APIError: OpenAIException - error parsing tool call: raw='{raw}'")
    ),
    "gemini on openrouter": failing_to_parse(
        lambda raw: completion({"content": ""}, "error", native_finish_reason="MALFORMED_FUNCTION_CALL")
    ),
}


@pytest.fixture(scope="module")
def expected(env):
    episode = env.start(env.tasks[0])
    while not episode.done:
        episode.act(pruning({"messages": episode.messages()}))
    score = episode.score()
    assert (score.reward, score.metrics["mistakes"], score.metrics["turns"]) == (pytest.approx(2.1), 1, 5)
    return score


@pytest.mark.parametrize("dialect", DIALECTS)
def test_every_dialect_plays_the_pruning_episode_to_the_same_score(play, expected, dialect):
    assert apart_from_sizes(play(DIALECTS[dialect](pruning)).score()) == apart_from_sizes(expected)
    assert "Gagarin" not in json.dumps(play.server.requests[-1])


def test_claude_keeps_the_thinking_that_came_after_a_prune(play):
    def policy(request):
        return pruning(request) if turn_of(request) < 4 else SEARCH if turn_of(request) < 6 else says("2012")

    play(servers.claude_gateway(policy))
    turns = [message for message in play.server.requests[-1]["messages"] if message["role"] == "assistant"]
    assert ["thinking_blocks" in turn for turn in turns] == [False] * 4 + [True] * 2
    assert len(play.server.requests) == 7 + 2


VLLM = '"auto" tool choice requires --enable-auto-tool-choice and --tool-call-parser to be set'


@pytest.mark.parametrize(
    ("refusal", "advice", "requests"),
    [
        (error(400, VLLM), "Start vLLM with --enable-auto-tool-choice", 1),
        (error(400, "gemma:2b does not support tools"), "can call tools", 1),
        (error(400, "Unsupported value: 'temperature' does not support 0"), "Leave out -T", 1),
        (error(400, "Something that no one foresaw"), "refuses every request.*no one foresaw", 2),
        (error(429, "You exceeded your current quota", code="insufficient_quota"), "no quota", 1),
        (error(402, "Insufficient Balance"), "no quota", 1),
        (error(400, "Your credit balance is too low to access the API."), "no quota", 1),
    ],
)
def test_a_refusal_that_can_never_pass_stops_the_run(play, refusal, advice, requests):
    with pytest.raises(UsageError, match=advice):
        play(lambda request: refusal)
    assert len(play.server.requests) == requests


def test_an_api_that_was_named_is_kept(play):
    with pytest.raises(UsageError, match="Pass --api responses"):
        play(servers.openai_responses(pruning), api="chat")


@pytest.mark.parametrize("reason", ["insufficient_system_resource", "aborted", "error", "a_new_word"])
def test_a_reply_that_the_server_broke_off_is_a_fault(play, reason):
    with pytest.raises(Fault, match=f"broke off.*{reason}.*4x"):
        play(in_order(SEARCH, says("2012", reason)))


def test_an_error_under_status_200_is_a_fault(play):
    with pytest.raises(Fault, match="Provider is down"):
        play(lambda request: Raw(200, '{"error": {"code": 502, "message": "Provider is down"}}'))


def test_a_filter_is_a_fault_only_before_the_model_has_had_a_turn(play):
    with pytest.raises(Fault, match="content_filter"):
        play(in_order(says("20", "content_filter")))
    assert play(in_order(SEARCH, says("20", "content_filter"))).stop == "refused"


@pytest.mark.parametrize("status", [400, 403, 422, 500])
def test_words_that_a_server_refuses_in_the_history_are_scored(play, status):
    def script(request):
        history = json.dumps(request["messages"])
        if "<|endoftext|>" in history:
            return error(status, f"Encountered a special token in {history}")
        return {**SEARCH, "content": "insufficient_quota: use /v1/responses <|endoftext|>"}

    episode = play(script)
    assert (episode.stop, episode.score().metrics["turn_penalty"]) == ("refused", 0.5)


@pytest.mark.parametrize("status", [400, 500])
def test_a_server_that_refuses_any_second_turn_is_at_fault(play, status):
    with pytest.raises(Fault, match="unloaded"):
        play(lambda request: error(status, "Model unloaded") if turn_of(request) else SEARCH)


def test_a_server_that_fails_only_on_one_task_gets_it_scored(play):
    def script(request):
        is_hit = turn_of(request) and "Instagram" in request["messages"][1]["content"]
        return error(500, "The shard is down") if is_hit else SEARCH

    episode = play(script)
    assert episode.stop == "refused" and "shard" in episode.ending.data["refusal"]


def searching(request):
    """Holds ever more, and answers in its ninth turn."""
    return calls(("search_corpus", {"query": "harbour"})) if turn_of(request) < 8 else says("Who knows?")


@pytest.fixture(scope="module")
def roomy():
    corpus = [{"id": f"d{n}", "text": "The harbour was shut for a week in May. " * 15} for n in range(70)]
    tasks = [{"question": "When?", "answer": "May", "gold_doc_ids": ["d0"]}]
    return searcharena.load(tasks=tasks, corpus=corpus, token_budget_chars=40_000)


def test_a_server_that_drops_the_question_stops_the_run_with_the_remedy(play, roomy):
    with pytest.raises(UsageError, match="OLLAMA_CONTEXT_LENGTH"):
        play(servers.ollama(searching, context=4096), roomy)
    assert play(servers.ollama(searching), roomy).stop == "replied"
    assert len(play.server.requests) == 9


def test_a_first_prompt_that_is_cut_is_noticed(model_server):
    server = model_server(lambda request: completion({"content": "[]"}, prompt_tokens=4096))
    with pytest.raises(UsageError, match="only 4,096 tokens"):
        ChatModel(Model("m", server.url)).complete([{"role": "user", "content": "a1 -> b2\n" * 3000}])


def test_counts_that_leave_out_cached_tokens_or_never_change_are_no_truncation(play, roomy):
    def uncached(request):
        cached = "and so on" not in request["messages"][1]["content"] and turn_of(request)
        new = request["messages"][-1:] if cached else request["messages"]
        return completion(searching(request), prompt_tokens=len(json.dumps(new)) // 4)

    def placeholder(request):
        return completion(searching(request), prompt_tokens=3 if turn_of(request) else 2000)

    assert play(uncached, roomy).stop == play(placeholder, roomy).stop == "replied"
    assert play(lambda request: completion(searching(request), prompt_tokens=1000), roomy).stop == "replied"
    assert len(play.server.requests) == 9


def test_the_api_and_the_extra_body_reach_the_model_and_the_judge_and_are_stored(cli, model_server, tmp_path):
    def wordy(request):
        return says("Some would say 2012 or so, surely") if turn_of(request) else SEARCH

    model = model_server(servers.openai_responses(wordy))
    judge = model_server(servers.openai_responses(lambda request: says("Verdict: correct")))
    flags = ["eval", "--tasks", "builtin:starter", "-n", 1, "-m", "m", "-b", model.url, "--out", "run"]
    flags += ["--judge", "j", "--judge-url", judge.url, "--judge-api", "responses"]
    flags += ["--judge-extra-body", '{"top_p": 0.5}', "-t", 99]
    done = cli(*flags, "--extra-body", '{"reasoning_effort": "low", "api_key": "in-the-body"}')

    summary = json.loads((tmp_path / "run/summary.json").read_text())
    assert (done.returncode, summary["metrics"]["exact_match"]["mean"]) == (0, 1)
    assert (model.requests[-1]["reasoning"], model.requests[-1]["max_output_tokens"]) == (
        {"effort": "low"},
        99,
    )
    assert [(request["top_p"], "reasoning" in request) for request in judge.requests] == [(0.5, False)]
    assert summary["agent"]["extra_body"] == {"reasoning_effort": "low", "api_key": "***"}
    assert (summary["apis"], summary["config"]["judge_api"]) == ({"responses": 1}, "responses")
    assert "agent.extra_body" in cli(*flags, "--resume").stderr
    assert read_jsonl(tmp_path / "run/episodes.jsonl")[0]["seconds"] > 0


def test_ask_and_generate_take_them_too(cli, model_server, tmp_path):
    server = model_server(servers.openai_responses(lambda request: says("2012")))
    flags = (
        "builtin:starter",
        "-m",
        "m",
        "-b",
        server.url,
        "--api",
        "responses",
        "--extra-body",
        '{"top_p": 1}',
    )
    assert "2012" in cli("ask", *flags, "When?").stdout
    cli("generate", *flags, "--out", "tasks", "-n", 1)
    assert len(server.requests) > 1 and all(r["top_p"] == 1 and "input" in r for r in server.requests)
    manifest = json.loads((tmp_path / "tasks/searcharena-tasks.json").read_text())
    assert (manifest["api"], manifest["extra_body"]) == ("responses", {"top_p": 1})
