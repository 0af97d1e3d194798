"""The TRL host, driven as GRPOTrainer drives it. tests/suites/models/test_grpo.py has the real trainer."""

import asyncio
import json
from collections import Counter
from types import SimpleNamespace

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from searcharena import UsageError
from searcharena.hosts.common import load_splits
from searcharena.hosts.trl import Arena
from tests.hosts import failing, parity
from tests.support import calls, read_jsonl, says


def arena_of(name, **arguments):
    return Arena(load_splits(name, arguments))


def started(arena, row):
    rollout = arena.environment_factory()
    rollout.reset(**row)
    return rollout


def call_tools(rollout, turns):
    for turn in turns:
        for function in (call["function"] for call in turn.get("tool_calls", ())):
            if method := getattr(rollout, function["name"], None):
                method(**json.loads(function["arguments"]))


@pytest.fixture(scope="module")
def arenas():
    return {
        "context-1": arena_of("context-1", tasks="builtin:starter", max_turns=4, token_budget_chars=900),
        "search-rl": arena_of("search-rl", max_steps=12, max_context_tokens=150),
    }


@pytest.mark.parametrize("name", ["context-1", "search-rl"])
@given(data=st.data())
def test_any_transcript_earns_what_it_earns_in_a_plain_episode(name, arenas, data):
    arena = arenas[name]
    words = st.sampled_from(["Instagram", "Facebook acquired", "Google", "", "("])
    chunk = st.sampled_from([hit.chunk_id for hit in arena.env.corpus.search("Facebook Instagram Google", 4)])
    values = {"query": words, "pattern": words, "k": st.integers(0, 2), "top_k": st.integers(0, 2)}
    values |= {"doc_id": chunk, "answer": st.just("2012")}
    tools = [st.just(("browse", {}))]
    for function in (tool["function"] for tool in arena.env.tools):
        keys = function["parameters"]["properties"]
        arguments = st.fixed_dictionaries({key: values.get(key, st.lists(chunk, max_size=3)) for key in keys})
        tools.append(st.tuples(st.just(function["name"]), arguments))
    working = st.lists(st.one_of(tools[:-1]), min_size=1, max_size=11).map(lambda pairs: calls(*pairs))
    turns = data.draw(st.lists(working | tools[-1].map(calls) | working, max_size=6))
    turns.append(says("2012"))

    rollout, plain, logged = started(arena, arena.train_dataset[0]), arena.env.start(arena.env.tasks[0]), {}
    call_tools(rollout, turns)
    for turn in turns:
        if not plain.done:
            plain.act(turn)
    assert arena.reward([turns], [rollout], log_metric=logged.__setitem__) == [plain.score().reward]
    expected = {"fault": 0, "reward": plain.score().reward, **plain.score().metrics}
    assert logged == {f"{name}/{k}": v for k, v in expected.items()}


def test_calls_of_one_turn_do_not_use_up_the_turn_limit_and_late_calls_are_harmless(arenas):
    rollout = started(arenas["context-1"], arenas["context-1"].train_dataset[0])
    results = [rollout.grep_corpus(pattern="Instagram", k=1) for _ in range(6)]
    assert "_chunk_0]" in results[0] and not any("has ended" in result for result in results)
    assert rollout.submit_answer(answer="2012") == "Submitted."
    assert "has ended" in rollout.search_corpus(query="Instagram")


def test_a_bug_that_trl_would_show_to_the_model_stops_the_training(monkeypatch):
    arena, turns = arena_of("search-rl"), [calls(("search", {"query": "Instagram"})), says("2012")]
    rollout = started(arena, arena.train_dataset[0])
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(type(arena.env.corpus), "search", lambda *args, **kwargs: 1 / 0)
        call_tools(rollout, turns)
    with pytest.raises(ZeroDivisionError):
        arena.reward([turns], [rollout])


@pytest.mark.parametrize(("status", "reward"), [(200, 1.0), (403, None)])
def test_web_calls_wait_together_and_scoring_asks_nothing_again(status, reward):
    with parity.searxng(status, together=4) as arguments:
        arena = arena_of("bfcl-v4-web-search", **arguments)
        rollouts = [started(arena, row) for row in arena.train_dataset]

        async def search():
            await asyncio.gather(*(r.duckduckgo_search(keywords=f"city {n}") for n, r in enumerate(rollouts)))

        asyncio.run(search())
    transcripts = [
        [calls(("duckduckgo_search", {"keywords": f"city {n}"})), says("Final Answer: Oslo")]
        for n in range(4)
    ]
    assert arena.reward(transcripts, rollouts) == [reward] * 4


def test_the_trainers_step_sets_beta_and_difficulty_and_a_group_shares_its_task():
    schedule = {
        "beta_schedule_warmup_steps": 0,
        "beta_schedule_decay_steps": 2,
        "difficulty_schedule_steps": 2,
    }
    switches = {"use_beta_schedule": True, "use_difficulty_schedule": True, "eval_split": "test"}
    arena = arena_of("context-1", tasks="builtin:email?documents=600", **schedule, **switches)
    levels = {task.question: task.difficulty for task in arena.env.tasks}
    state, logged, seen = SimpleNamespace(global_step=0), {}, []
    for state.global_step in range(3):
        group = [arena.environment_factory() for _ in range(2)]
        questions = [{rollout.reset(**row) for rollout in group} for row in arena.train_dataset]
        arena.reward([[says("No.")]] * 2, group, state, logged.__setitem__)
        usual = Counter(levels[question] for (question,) in questions).most_common(1)[0][0]
        seen.append((usual, logged["context-1/beta"]))
    assert seen == [("easy", 4), ("medium", 3), ("hard", 2)]
    assert arena.train_dataset[0]["prompt"][-1] == {"role": "user", "content": ""}
    assert arena.eval_dataset[0]["prompt"][-1]["content"] not in ("", *levels)
    assert group[0].reset(**arena.eval_dataset[0]) is None


def test_the_reward_needs_the_factory(arenas):
    with pytest.raises(UsageError, match="environment_factory"):
        arenas["search-rl"].reward([[says("2012")]])


def test_the_same_scores_with_slips_overflow_and_a_judge(model_server, tmp_path):
    """TRL hands over the transcript as far as it had room, and doesn't say that a reply was cut off."""
    arguments, model = parity.rough(model_server)
    expected = parity.reference("context-1", model_server(model), tmp_path, arguments)
    arena, scores = arena_of("context-1", **arguments), {}
    for row, task in zip(arena.train_dataset, arena.env.tasks, strict=True):
        (played,) = (r for r in read_jsonl(tmp_path / "reference/episodes.jsonl") if r["task_id"] == task.id)
        completion, logged = [step["message"] for step in played["steps"] if "message" in step], {}
        (reward,) = arena.reward([completion], [started(arena, row)], log_metric=logged.__setitem__)
        assert logged.pop("context-1/fault") == 0
        scores[task.id] = {"reward": reward, **{key.partition("/")[2]: v for key, v in logged.items()}}
    parity.assert_same(scores, expected)
    assert [(s["exact_match"], s["matched"]) for s in scores.values()][:2] == [(1, 0), (0, 0)]


@pytest.mark.parametrize("policy", ["recent", "summary", "memory"])
def test_a_policy_that_rewrites_the_prompt_is_refused_before_training(policy):
    with pytest.raises(UsageError, match="only appends"):
        arena_of("context-1", tasks="builtin:starter", context=policy)


def test_no_policy_raises_its_mean_by_causing_failures(model_server, monkeypatch, tmp_path):
    monkeypatch.setattr("searcharena.common.retries.FIRST_PAUSE_SECONDS", 0)
    arena = arena_of("context-1", **failing.arguments(model_server, tmp_path))
    failures = {**failing.OF_THE_MODEL, "no room": lambda: None}

    async def play(script, row, rollout):
        """TRL's loop, which ends at a reply with no call, or where it has no room."""
        completion = []
        while len(completion) < 6 and (reply := script({"messages": row["prompt"] + completion})):
            completion.append(reply)
            if "tool_calls" not in reply:
                break
            function = reply["tool_calls"][0]["function"]
            result = await getattr(rollout, function["name"])(**json.loads(function["arguments"]))
            completion.append({"role": "tool", "content": result})
        return completion

    @settings(max_examples=8)
    @given(failing.policies(list(failures)))
    def check(ways):
        script, rows = failing.model(ways, failures), list(arena.train_dataset)
        rollouts = [started(arena, row) for row in rows]
        completions = [asyncio.run(play(script, *pair)) for pair in zip(rows, rollouts, strict=True)]
        failing.assert_only_solving_pays(arena.reward(completions, rollouts), ways)

    for ways in failing.each_once(failures):
        check = example(ways)(check)
    check()
