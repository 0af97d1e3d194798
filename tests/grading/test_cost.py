import json
from functools import cache

import pytest
from hypothesis import given
from hypothesis import strategies as st

import searcharena
from searcharena import UsageError
from searcharena.core.episode import Episode
from searcharena.core.steps import Step, held
from searcharena.grading.cost import tokens_used
from searcharena.runs.audit import audit
from searcharena.runs.players import play_out
from tests.support import calls

TOOLS = {"context-1": ("search_corpus", "submit_answer"), "search-rl": ("search", "answer")}


@cache
def load(name, reward, weight):
    return searcharena.load(name, tasks="builtin:starter", reward=reward, cost_weight=weight)


def play(env, *, right=True, junk=0, waste=0):
    search, submit = TOOLS[env.name]
    episode = env.start(env.tasks[0])
    found = episode.call(search, {"query": "Facebook acquired Instagram company year"}).chunk_ids[: 1 + junk]
    if "read" in env.toolbox:
        episode.call("read", {"chunk_ids": found})
    for _ in range(waste):
        episode.act({**calls(("browse", {})), "content": "Let me see. " * 500})
    episode.call(submit, {"answer": "2012" if right else "banana", "supporting_chunk_ids": found})
    assert set(found) <= set(held(episode.steps))
    return episode


@given(
    st.sampled_from(list(TOOLS)),
    st.sampled_from(["strict", "default"]),
    st.sampled_from([0.1, 1.0]),
    st.integers(0, 7),
    st.integers(0, 6),
)
def test_a_cost_never_raises_a_score_nor_puts_a_right_answer_below_a_wrong_one(
    name, reward, weight, junk, waste
):
    def without_cost(episode):
        return Episode(load(name, reward, 0.0), episode.task, steps=episode.steps).score().reward

    env = load(name, reward, weight)
    cheap, dear = (play(env, junk=junk, waste=n) for n in (waste, waste + 1))
    failed = play(env, right=False, junk=junk, waste=waste + 1)
    assert failed.score().reward == without_cost(failed)
    assert failed.score().reward < dear.score().reward < cheap.score().reward < without_cost(cheap)
    assert sum(dear.score().terms.values()) == pytest.approx(dear.score().reward)


def test_the_audit_reports_what_would_be_paid():
    def hoard_earns(weight):
        env = load("context-1", "strict", weight)
        paid = audit(env, tasks=env.tasks[:1]).rewards["strict"]["hoard"]
        play_out(env.agents()["hoard"], episode := env.start(env.tasks[0]))
        assert list(paid.values()) == [episode.score().reward]
        return episode.score().reward

    assert 0 < hoard_earns(0.1) < hoard_earns(0.0)


def test_a_right_answer_without_its_evidence_is_not_lifted():
    env = load("context-1", "strict", 0.5)
    episode = env.start(env.tasks[0])
    episode.call("submit_answer", {"answer": "2012"})
    assert episode.score().reward == 0


def cost(message, **details):
    return tokens_used([Step(message=message, **details)])


def test_hosts_that_spell_a_turn_differently_charge_the_same():
    arguments = {"query": "café", "k": 2}
    decoded = {"tool_calls": [{"function": {"name": "search", "arguments": arguments}}], "content": None}
    spellings = [
        {**calls(("search", json.dumps(arguments, indent=2))), "content": "<think>\nHmm\n</think>\n"},
        {**calls(("search", json.dumps(arguments, ensure_ascii=False))), "reasoning": "Hmm"},
        {**decoded, "reasoning_content": "Hmm\n"},
    ]
    assert len({cost(message, usage={"completion_tokens": n}) for n, message in enumerate(spellings)}) == 1


@pytest.mark.parametrize(
    "arguments", ['{"query": "a", "notes": "%s"}', '{"query": "%s", "query": "a"}', '{"query": "a" %s']
)
def test_text_hidden_in_a_call_is_charged(arguments):
    assert cost(calls(("search", arguments % ("x" * 400)))) > 100


def test_a_prune_takes_nothing_back():
    env = load("context-1", "strict", 0.5)
    episode = env.start(env.tasks[0])
    found = episode.call("search_corpus", {"query": "Instagram"})
    before = episode.score().metrics["tokens"]
    episode.call("prune_chunks", {"doc_ids": found.chunk_ids})
    assert episode.score().metrics["tokens"] > before > len(found.text) / 4


def test_repeated_thinking_tags_are_charged():
    assert cost({"content": "<think></think>" * 41}) == 150


@pytest.mark.parametrize(
    ("name", "weight"), [("context-1", "exact_match_weight"), ("search-rl", "answer_reward_weight")]
)
def test_a_cost_that_could_charge_nothing_is_refused(name, weight):
    with pytest.raises(UsageError, match=f"cost_weight would have no effect.*{weight}=0"):
        searcharena.load(name, tasks="builtin:starter", cost_weight=1, **{weight: 0})
    strict = searcharena.load(name, tasks="builtin:starter", cost_weight=1, reward="strict", **{weight: 0})
    assert play(strict).score().terms["token_cost"] < 0

    tasks, corpus = [{"question": "Who?", "gold_doc_ids": ["a"]}], [{"id": "a", "text": "Ann."}]
    with pytest.raises(UsageError, match="cost_weight charges right answers"):
        searcharena.load(name, tasks=tasks, corpus=corpus, cost_weight=1).prepare()


def test_in_web_search_a_right_answer_pays_for_its_tokens_and_stays_above_a_wrong_one():
    tasks, corpus = [{"prompt": "Which city?", "answer": ["Oslo"]}], [{"text": "It is Oslo."}]
    env = searcharena.load("bfcl-v4-web-search", tasks=tasks, corpus=corpus, cost_weight=1)

    def reward(answer, words):
        episode = env.start(env.tasks[0])
        episode.act({**calls(("duckduckgo_search", {"keywords": "it is"})), "content": "Hm. " * words})
        episode.act({"content": f"Final Answer: {answer}"})
        return episode.score().reward

    assert reward("Bergen", 0) == reward("Bergen", 10_000) <= 0.3
    assert 0.3 < reward("Oslo", 10_000) < reward("Oslo", 0) < 1
