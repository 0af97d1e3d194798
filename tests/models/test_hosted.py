"""How hosted APIs word their refusals and their counts."""

import json

import pytest

import searcharena
from searcharena import Model, UsageError
from searcharena.models.chat import ChatModel
from searcharena.models.refusals import Refusal
from tests.support import Raw, calls, says, turn_of

PROMPT = [{"role": "user", "content": "Hello?"}]


def error(status, message, **fields):
    return Raw(status, json.dumps({"error": {"message": message, **fields}}))


def play(model_server, script, **options):
    env = searcharena.load(tasks="builtin:starter")
    ChatModel(Model("m", model_server(script).url, retries=0, **options)).play(
        episode := env.start(env.tasks[0])
    )
    return episode


@pytest.mark.parametrize(
    ("refusal", "advice"),
    [
        (error(413, "Request too large: tokens per minute", code="rate_limit_exceeded"), "in a minute"),
        (
            error(429, "Quota", details=[{"violations": [{"quotaId": "RequestsPerDayPerProject"}]}]),
            "no quota",
        ),
        (error(402, "This request requires more credits, or fewer max_tokens."), "lower -t"),
        (
            error(400, "max_tokens=9000cannot be greater than max_model_len=8192", param="max_tokens"),
            "lower -t",
        ),
    ],
)
def test_a_limit_of_the_account_or_the_server_stops_the_run(model_server, refusal, advice):
    with pytest.raises(UsageError, match=advice):
        play(model_server, lambda request: refusal, max_tokens=9000)


def test_geminis_wait_is_read_from_the_body():
    assert Refusal(429, error(429, "Slow down", details=[{"retryDelay": "37s"}]).body).pause == 37


def test_a_call_that_we_made_up_for_gemini_gets_its_stand_in_signature(model_server):
    def gemini(request):
        if not turn_of(request):
            return says("", "malformed_function_call")
        if "skip_thought_signature_validator" not in json.dumps(request["messages"]):
            return error(400, "Function call is missing a thought_signature in functionCall parts.")
        return says("2012")

    assert play(model_server, gemini).ending.answer == "2012"


def test_thinking_that_is_only_in_the_total_is_counted(model_server):
    usage = {"prompt_tokens": 100, "completion_tokens": 5, "total_tokens": 4105}
    answer = Raw(200, json.dumps({"choices": [{"message": {"content": "Hi."}}], "usage": usage}))
    reply = ChatModel(Model("m", model_server(lambda request: answer).url)).complete(PROMPT)
    assert reply.usage == {"prompt_tokens": 100, "completion_tokens": 4005}


def test_moderation_of_one_prompt_is_no_wrong_key(model_server):
    flagged = error(403, "Your chosen model requires moderation and your input was flagged")
    episode = play(model_server, lambda request: flagged if "Instagram" in str(request) else says("Hello."))
    assert episode.stop == "refused"


def test_the_neutral_request_has_the_reasoning_that_deepseek_needs(model_server):
    def deepseek(request):
        turns = [message for message in request["messages"] if message["role"] == "assistant"]
        if any("reasoning_content" not in turn for turn in turns) or "Instagram" in str(turns):
            return error(400, "Invalid request")
        return {**calls(("search_corpus", {"query": "Instagram"})), "reasoning_content": "Hm."}

    assert play(model_server, deepseek).stop == "refused"


def test_a_response_format_is_left_out_once_it_is_refused(model_server):
    server = model_server(lambda request: error(400, "No.") if "response_format" in request else says("Hi."))
    chat = ChatModel(Model("m", server.url))
    for _ in range(2):
        assert chat.complete(PROMPT, response_format={"type": "json_object"}).message["content"] == "Hi."
    assert ["response_format" in request for request in server.requests] == [True, False, False]


def test_a_gateways_headers_go_only_where_openais_key_does(model_server, monkeypatch, tmp_path):
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "Helicone-Auth: secret-1\nAuthorization: Bearer secret-2")
    monkeypatch.setenv("OPENAI_ORG_ID", "secret-3")
    monkeypatch.setenv("OPENAI_API_KEY", "key")
    other, own = (model_server(lambda _: says("2012")) for _ in range(2))
    monkeypatch.setenv("OPENAI_BASE_URL", own.url)
    env = searcharena.load(tasks="builtin:starter", max_examples=1)
    for number, server in enumerate((other, own)):
        searcharena.evaluate(env, searcharena.Model("m", server.url), tmp_path / str(number))
    assert other.headers and "secret" not in str(other.headers)
    assert "secret-1" in str(own.headers)
