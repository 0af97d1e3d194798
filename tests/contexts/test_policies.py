import json
import sys
from copy import deepcopy
from functools import cache

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import searcharena
from searcharena import Task, UsageError
from searcharena.core.context import first_turn, pinned_note
from searcharena.core.steps import held
from searcharena.runs.players import play_out
from tests.contexts import scripted
from tests.contexts.scripted import each_policy
from tests.support import calls, says

BUDGET = 3000
DOCUMENTS = [
    {"id": f"d{n}", "text": f"Stone{n} is a pebble. " + f"It lies in field {n}. " * 18} for n in range(40)
]
TASK = Task("t", "Where is Stone1?", ("field 1",), (searcharena.Fact((searcharena.Place("d1"),), True),))


@cache
def load(policy, **further):
    arguments = {"context": policy, "token_budget_chars": BUDGET, "max_turns": 40, "keep_turns": 2, **further}
    return searcharena.load(tasks=[TASK], corpus=DOCUMENTS, **arguments)


def start(policy, **further):
    return load(policy, **further).start(TASK)


def find(episode, *numbers):
    return [episode.call("search_corpus", {"query": f"Stone{n}"}) for n in numbers][-1]


def after_the_question(episode):
    """Counted apart from the product's own measure."""
    _, question, *turns = episode.messages()
    made = [call["function"] for message in turns for call in message.get("tool_calls", ())]
    texts = [message["content"] + message.get("reasoning_content", "") for message in turns]
    texts += [call["name"] + call["arguments"] for call in made]
    return question["content"].removeprefix(TASK.question) + "".join(texts)


@each_policy
def test_the_server_gets_the_prompts_that_export_and_the_report_give(policy, model_server, tmp_path):
    server, env = model_server(scripted.model), searcharena.load(**scripted.arguments(policy))
    run = searcharena.evaluate(env, searcharena.Model("m", server.url), tmp_path)
    assert scripted.received(server) == scripted.exported(tmp_path) == scripted.reported(tmp_path)
    for record in run.records():
        was_edited = record["metrics"]["processed_chars"] > record["metrics"]["episode_chars"]
        assert was_edited or policy == "keep"


@pytest.mark.slow
@each_policy
def test_each_policy_keeps_the_rules_of_an_environment(policy):
    searcharena.check_env(searcharena.load(**scripted.arguments(policy, max_turns=8)), tasks=1)


@each_policy
@pytest.mark.parametrize("short_ids", [False, True])
def test_the_oracle_solves_a_bundle_and_the_heuristic_plays_it(policy, short_ids):
    env = searcharena.load(
        tasks="builtin:starter", context=policy, bundle=3, max_examples=2, short_ids=short_ids
    )
    for task in env.tasks:
        for agent, least in (("oracle", 1), ("heuristic", 0.05)):
            play_out(env.agents()[agent], episode := env.start(task))
            assert episode.score().metrics["strict_reward"] >= least
            assert episode.stop == "submitted"


def turn_of(draw, episode):
    ids = [*episode.shown(), "d39_chunk_0"]
    words, some = (
        "word " * draw(st.sampled_from([0, 3, 100, 400, 2000])),
        st.lists(st.sampled_from(ids), max_size=9),
    )
    one_call = st.one_of(
        st.tuples(st.just("search_corpus"), st.fixed_dictionaries({"query": st.just("pebble")})),
        st.tuples(st.just("read_document"), st.fixed_dictionaries({"doc_id": st.sampled_from(ids)})),
        st.tuples(st.just("compact"), st.fixed_dictionaries({"summary": st.sampled_from(["Short.", words])})),
        st.tuples(st.just("curate"), st.fixed_dictionaries({"add_ids": some, "note": st.just(words)})),
        st.tuples(st.just("jot"), st.just({"text": words})),
    )
    where = draw(st.sampled_from(["content", "reasoning_content", "nowhere"]))
    message = calls(*draw(st.lists(one_call, min_size=1, max_size=10)))
    return message if where == "nowhere" else {**message, where: words}


@settings(max_examples=25)
@given(st.sampled_from(scripted.POLICIES[1:]), st.data())
def test_no_play_passes_the_budget_or_earns_what_no_prompt_held(policy, data):
    episode, prompts = start(policy), []
    for _ in range(8):
        prompts.append(episode.messages())
        episode.act(turn_of(data.draw, episode))
        in_prompt = after_the_question(episode)
        assert len(in_prompt) <= BUDGET
        whole = {f"{doc['id']}_chunk_0" for doc in DOCUMENTS if doc["text"].strip() in in_prompt}
        assert set(held(episode.steps)) == whole
    prompts.append(episode.messages())
    episode.act(calls(("search_corpus", {"query": "Stone1"}), ("submit_answer", {"answer": "field 1"})))

    ever = json.dumps(prompts)
    assert set(episode.shown()) == {f"{d['id']}_chunk_0" for d in DOCUMENTS if d["text"].strip() in ever}
    assert prompts == [part.messages[:at] for part in episode.segments() for at in part.turns]


@pytest.mark.parametrize(
    "then",
    [("prune_chunks", {"doc_ids": ["d1"]}), ("submit_answer", {"answer": "x", "supporting_doc_ids": ["d1"]})],
)
def test_a_chunk_that_leaves_in_the_turn_that_found_it_earns_nothing(then):
    episode = start("prune")
    episode.act(calls(("search_corpus", {"query": "Stone1"}), then))
    assert episode.score().reward == episode.score().metrics["trajectory_recall"] == 0


def test_under_keep_a_full_context_leaves_only_submitting():
    episode = start("keep")
    step = find(episode, *range(1, 7))
    assert step.error and "Call submit_answer." in step.text
    assert len(episode.segments()) == 1
    episode.act({**calls(("search_corpus", {"query": "Stone9"})), "content": "word " * 500})
    assert find(episode, 9).error
    episode.call("submit_answer", {"answer": "field 1", "supporting_doc_ids": ["d1"]})
    assert episode.score().reward == pytest.approx(2.1)


def test_recent_masks_in_batches_and_a_masked_chunk_can_be_read_again():
    episode = start("recent")
    find(episode, *range(1, 9))
    assert "[d1_chunk_0] (pruned)" in after_the_question(episode) and "Stone7 is" in after_the_question(
        episode
    )
    assert sum(step.edits_context for step in episode.steps) == 1
    find(episode, *range(9, 30))
    assert first_turn(episode.steps) > 1 and len(episode.segments()) < 12
    assert "Stone1 is" in episode.call("read_document", {"doc_id": "d1"}).text


def test_a_chunk_that_has_left_is_found_by_another_query_and_the_same_query_goes_on():
    episode = start("summary")
    first = episode.call("search_corpus", {"query": "pebble", "k": 2}).chunk_ids
    assert not episode.call("search_corpus", {"query": "Stone0"}).chunk_ids
    episode.call("compact", {"summary": "Nothing."})
    assert not set(first) & set(episode.call("search_corpus", {"query": "pebble", "k": 2}).chunk_ids)
    assert episode.call("search_corpus", {"query": "Stone0"}).chunk_ids == ["d0_chunk_0"]


def test_a_summary_takes_the_place_of_the_turns_before_it():
    episode = start("summary")
    assert "Call compact now" in find(episode, 1, 2, 3, 4, 5).text
    too_long = episode.call("compact", {"summary": "word " * 201})
    assert too_long.error and "at most 1000" in too_long.text
    episode.call("compact", {"summary": "It is in d1_chunk_0."})
    assert [(turn, message["role"]) for turn, message in episode.prompt()] == [(0, "system"), (0, "user")]
    assert episode.messages()[1]["content"].endswith("It is in d1_chunk_0.")
    episode.act(calls(("compact", {"summary": "Still d1."}), ("search_corpus", {"query": "Stone8"})))
    assert [turn for turn, _ in episode.prompt()] == [0, 0, 8, 8, 8]
    episode.call("submit_answer", {"answer": "field 1", "supporting_doc_ids": ["d1_chunk_0"]})
    assert episode.score().reward == pytest.approx(2.1)


def test_the_memory_outlasts_the_turns_and_is_what_f_beta_judges():
    episode = start("memory")
    find(episode, 1, 2)
    unseen = episode.call("curate", {"add_ids": ["d30_chunk_0"]})
    assert unseen.error and "You can add 'd2_chunk_0', 'd1_chunk_0'" in unseen.text
    episode.call("curate", {"add_ids": ["d1", "d2_chunk_0"], "note": "Field one, I think."})
    assert not pinned_note(episode.steps)
    find(episode, *range(3, 12))
    memory = pinned_note(episode.steps)
    assert (
        "[d1_chunk_0] Stone1 is a pebble." in memory
        and "- Field one, I think." in memory
        and "- Stone4" in memory
    )
    assert episode.score().metrics["precision"] == 0.5
    episode.call("curate", {"remove_ids": ["d2"]})
    episode.call("submit_answer", {"answer": "field 1", "supporting_doc_ids": ["d1", "d3"]})
    assert episode.score().metrics["f_beta"] == 1
    assert episode.score().metrics["strict_reward"] == pytest.approx(2 / 3)


def test_with_a_full_context_grep_tells_nothing_of_unseen_text():
    episode = start("prune")
    episode.call("search_corpus", {"query": "pebble"})
    there, not_there = (
        deepcopy(episode).call("grep_corpus", {"pattern": p}).text for p in ("Stone39", "Stone99")
    )
    assert there == not_there and "no room" in there


def test_the_sizes_are_those_of_the_prompts():
    episode = start("summary")
    opening = sum(len(message["content"]) for message in episode.messages())
    find(episode, 1, 2)
    before_compacting = opening + len(after_the_question(episode))
    episode.call("compact", {"summary": "Short."})
    after_compacting = opening + len(after_the_question(episode))
    episode.act(says("field 1"))
    metrics = episode.score().metrics
    assert metrics["peak_prompt_chars"] == pytest.approx(before_compacting, rel=0.01)
    assert metrics["processed_chars"] == pytest.approx(before_compacting + after_compacting, rel=0.03)
    assert metrics["episode_chars"] == pytest.approx(before_compacting, rel=0.04)


def test_a_stored_run_needs_none_of_its_policys_code(cli, model_server, tmp_path, monkeypatch):
    source = scripted.ROOT / "examples/window_context.py"
    (tmp_path / "gone.py").write_text(source.read_text())
    monkeypatch.setattr(sys, "path", list(sys.path))
    given = json.dumps(scripted.arguments("gone:Window"))
    assert (
        cli("eval", "-a", given, "-m", "m", "-b", model_server(scripted.model).url, "--out", "run").returncode
        == 0
    )
    (tmp_path / "gone.py").unlink()
    del sys.modules["gone"]
    for command in (["view"], ["export", "--out", "sft.jsonl"], ["rescore", "--out", "again"]):
        assert cli(*command, "run").returncode == 0
    assert set((tmp_path / "again/episodes.jsonl").open()) == set((tmp_path / "run/episodes.jsonl").open())


@pytest.mark.parametrize(
    ("policy", "words"),
    [("sumary", "Did you mean 'summary'"), ("json:loads", "subclass of searcharena.Context")],
)
def test_a_wrong_policy_is_named(policy, words):
    with pytest.raises(UsageError, match=words):
        load(policy)
