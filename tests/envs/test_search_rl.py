import json
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

import searcharena
from searcharena import SearchEnvConfig, UsageError
from searcharena.core.steps import Stop, held, used
from searcharena.runs.audit import audit
from tests.support import calls, in_order, read_jsonl, says

DOCUMENTS = [
    {"doc_id": "ada", "content": "Ada Quill founded Zephyr Mills.".ljust(40), "metadata": {"title": "Ada"}},
    {"doc_id": "mills", "content": "Zephyr Mills is in Norwich.".ljust(40), "metadata": {"title": "Zephyr"}},
    *(
        {"doc_id": f"junk{n}", "content": f"Filler note number {n} on lace.".ljust(39) + ".", "metadata": {}}
        for n in range(70)
    ),
]
TASK = {
    "task_id": "t1",
    "question": "Where is the firm that Ada Quill founded?",
    "gold_answer": "Norwich",
    "gold_chunk_ids": ["ada_chunk_0", "mills_chunk_0"],
    "difficulty": "medium",
    "num_hops": 2,
}
GOLD = TASK["gold_chunk_ids"]
JUNK = [f"junk{n}_chunk_0" for n in range(10)]


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("data")
    (folder / "corpus.json").write_text(json.dumps({"documents": DOCUMENTS}))
    (folder / "tasks.json").write_text(json.dumps({"tasks": [TASK]}))
    return {"tasks": folder / "tasks.json", "corpus": folder / "corpus.json"}


@pytest.fixture(scope="module")
def start(files):
    """An episode whose two searches have listed the gold and ten chunks of junk, each of 10 tokens."""

    def begin(training_step=None, **arguments):
        env = searcharena.load("search-rl", **files, **arguments)
        episode = env.start(env.tasks[0], training_step=training_step)
        episode.call("search", {"query": "Zephyr"})
        episode.call("search", {"query": "lace"})
        return episode

    return begin


def finish(episode, read, answer="Norwich", cite=None):
    episode.call("read", {"chunk_ids": read})
    episode.call("answer", {"answer": answer, "supporting_chunk_ids": cite})
    return episode.score().reward


def test_defaults():
    expected = {
        "max_steps": 20,
        "max_context_tokens": 32768,
        "beta": 4.0,
        "f_beta_weight": 0.7,
        "trajectory_reward_weight": 0.3,
        "answer_reward_weight": 1.0,
        "soft_budget_threshold": 0.75,
        "hard_budget_threshold": 0.95,
        "snippet_length": 200,
        "deduplicate_searches": True,
        "use_beta_schedule": False,
        "beta_schedule_start": 4.0,
        "beta_schedule_end": 2.0,
        "beta_schedule_warmup_steps": 1000,
        "beta_schedule_decay_steps": 10000,
    }
    assert SearchEnvConfig().model_dump(include=set(expected)) == expected


def test_the_originals_data_files_load(files):
    env = searcharena.load("search-rl", **files)
    (task,) = env.tasks
    assert (task.id, task.answers, task.difficulty, len(task.facts)) == ("t1", ("Norwich",), "medium", 2)
    assert env.corpus.chunk("ada_chunk_0").title == "Ada"
    assert searcharena.load("search-rl", tasks=files["tasks"].parent).tasks == env.tasks


def test_a_corpus_needs_tasks(files):
    with pytest.raises(UsageError, match="needs its tasks"):
        searcharena.load("search-rl", corpus=files["corpus"])


@pytest.mark.parametrize(
    ("read", "answer", "cite", "default", "strict"),
    [
        (GOLD, "Norwich", GOLD, 2.0, 1.0),
        (GOLD, "the norwich.", None, 2.0, 0.0),
        (GOLD, "banana", GOLD, 1.0, 0.4),
        (GOLD, "Norwich or Leeds", GOLD, 1.0, 0.4),
        (GOLD, "Norwich", GOLD[:1], 1.0, 0.4 * 2 / 3),
        (GOLD, "Norwich", ["made-up"], 1.0, 0.0),
        ([], "Norwich", GOLD, 0.3, 0.0),
        (GOLD[1:], "Norwich", GOLD, 0.7 * 17 * 0.5 / 16.5 + 1.3, 0.4 * 2 / 3),
        (GOLD + JUNK[:2], "Norwich", GOLD, 0.7 * 17 * 0.5 / 9 + 1.3, 1.0),
    ],
)
def test_rewards(start, read, answer, cite, default, strict):
    assert finish(start(), read, answer, cite) == pytest.approx(default)
    assert finish(start(reward="strict"), read, answer, cite) == pytest.approx(strict)


def test_an_answer_on_the_last_step_counts_and_pays_for_its_steps(start):
    assert finish(start(max_steps=4), GOLD) == pytest.approx(2.0 - 0.5)


def test_running_out_of_steps_pays_for_the_context(start):
    episode = start(max_steps=3)
    episode.call("read", {"chunk_ids": GOLD})
    assert (episode.stop, episode.score().reward) == (Stop.TURN_LIMIT, pytest.approx(1.0 - 0.5))


def test_penalties_stop_at_zero(start):
    episode = start()
    for _ in range(5):
        episode.call("prune", {"chunk_ids": []})
    assert episode.score().terms["prune_penalty"] == pytest.approx(-0.2)
    while not episode.done:
        episode.call("prune", {"chunk_ids": []})
    assert sum(episode.score().terms.values()) < 0 == episode.score().reward


def test_snippets_are_free_and_short(start):
    episode = start(snippet_length=9)
    first = episode.steps[0]
    assert {hit["snippet"] for hit in first.data["results"]} == {"Zephyr Mi"}
    assert "Norwich" not in first.text
    assert not held(episode.steps)


def test_searches_do_not_repeat_unless_told_to(start):
    assert start().call("search", {"query": "Zephyr"}).data["total_found"] == 0
    assert start(deduplicate_searches=False).call("search", {"query": "Zephyr"}).data["total_found"] == 2


def test_top_k_is_capped(start):
    assert start().call("search", {"query": "lace", "top_k": 10**12}).data["total_found"] == 50


def test_only_listed_chunks_can_be_read_and_guessing_tells_nothing(files):
    env = searcharena.load("search-rl", **files)
    guesses = [GOLD[0], JUNK[0], "absent_chunk_0"]
    data = env.start(env.tasks[0]).call("read", {"chunk_ids": guesses}).data
    assert (data["chunks"], data["invalid_ids"]) == ([], guesses)


def test_the_budget_warns_then_blocks_then_frees(start):
    episode = start(max_context_tokens=52)
    assert "full" not in episode.call("read", {"chunk_ids": JUNK[:3]}).text
    assert "nearly full" in episode.call("read", {"chunk_ids": JUNK[3:4]}).text
    data = episode.call("read", {"chunk_ids": JUNK[3:8]}).data
    assert (data["tokens_added"], data["budget_exceeded"], data["chunks_truncated"]) == (10, True, 3)
    for tool, arguments in [("search", {"query": "note"}), ("read", {"chunk_ids": GOLD})]:
        assert "only prune and answer" in episode.call(tool, arguments).data["error"]
    freed = episode.call("prune", {"chunk_ids": [*JUNK[:2], JUNK[0], GOLD[0]]}).data
    assert freed == {"chunks_removed": 2, "tokens_freed": 20, "invalid_ids": GOLD[:1]}
    assert not episode.call("search", {"query": "note"}).error


def test_pruned_text_leaves_the_prompt_and_can_be_read_again(start):
    episode = start()
    episode.call("read", {"chunk_ids": GOLD})
    episode.call("prune", {"chunk_ids": GOLD[1:]})
    assert "Norwich" not in json.dumps(episode.messages())
    assert finish(episode, GOLD[1:]) == 2.0


def test_each_call_of_a_turn_is_a_step(start):
    episode = start(max_steps=3)
    steps = episode.act(calls(("read", {"chunk_ids": GOLD}), ("answer", {"answer": "Norwich"})))
    assert (steps[1].error, episode.stop, episode.turns) == (True, Stop.TURN_LIMIT, 3)


ids = st.lists(st.sampled_from([*GOLD, *JUNK, "nothing"]), max_size=6)
moves = st.one_of(
    st.tuples(st.sampled_from(["read", "prune"]), st.fixed_dictionaries({"chunk_ids": ids})),
    st.tuples(st.just("search"), st.fixed_dictionaries({"query": st.text(), "top_k": st.integers()})),
)


@given(st.lists(moves, max_size=15), st.integers(1, 80), ids)
def test_any_play_keeps_the_budget_and_the_rewards_range(start, played, budget, cite):
    episode, tokens = start(max_context_tokens=budget), 0
    for tool, arguments in played:
        data = episode.call(tool, arguments).data
        tokens += data.get("tokens_added", 0) - data.get("tokens_freed", 0)
        assert tokens == used(held(episode.steps)) <= budget
    episode.call("answer", {"answer": "Norwich", "supporting_chunk_ids": cite})
    metrics = episode.score().metrics
    assert 0 <= metrics["default_reward"] <= 2 and 0 <= metrics["strict_reward"] <= 1


@pytest.mark.parametrize(("step", "beta"), [(None, 4), (1000, 4), (6000, 3), (11000, 2), (10**9, 2)])
def test_the_beta_schedule(start, step, beta):
    assert start(step, use_beta_schedule=True).score().metrics["beta"] == beta
    assert start(step).score().metrics["beta"] == 4


def test_sampling_moves_from_easy_to_hard():
    env = searcharena.load("search-rl", use_difficulty_schedule=True)
    for step, level in [(0, "easy"), (5000, "medium"), (10000, "hard"), (10**6, "hard")]:
        drawn = Counter(env.sample(seed, training_step=step).difficulty for seed in range(300))
        assert drawn[level] > 220 and len(drawn) == 3
    assert {env.sample(seed, difficulty="hard").difficulty for seed in range(20)} == {"hard"}


def test_the_audit_plays_here_too():
    found = audit(searcharena.load("search-rl", tasks="builtin:email?documents=300&tasks=12"))
    strict = found.rewards["strict"]
    assert not found.unsolvable
    assert set(strict.pop("oracle").values()) == {1.0}
    assert set(found.rewards["default"]["guess"].values()) == {0.0}
    assert max(means[level] for means in strict.values() for level in ("medium", "hard")) < 0.4


def test_eval_offers_the_four_actions_to_a_model(cli, files, model_server, tmp_path):
    turns = calls(("search", {"query": "Zephyr"})), calls(("read", {"chunk_ids": GOLD})), says("Norwich")
    model = model_server(in_order(*turns))
    sources = ["--tasks", files["tasks"], "--corpus", files["corpus"]]
    assert cli("eval", "search-rl", *sources, "-m", "m", "-b", model.url, "--out", "run").returncode == 0
    names = [tool["function"]["name"] for tool in model.requests[0]["tools"]]
    assert names == ["search", "read", "prune", "answer"]
    assert [row["reward"] for row in read_jsonl(tmp_path / "run" / "episodes.jsonl")] == [2.0]
