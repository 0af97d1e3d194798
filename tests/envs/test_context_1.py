import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

import searcharena
from searcharena.core.steps import Step, held
from tests.support import calls, says, write_jsonl

GOLD = ["g1", "g2", "g3"]
LONG = " ".join(f"Sentence number {n} of the long report." for n in range(200))


@pytest.fixture(scope="module")
def load(tmp_path_factory):
    folder = tmp_path_factory.mktemp("context-1")
    documents = {
        "g1": "Gold alpha: the tower was planned by Ada.",
        "g2": "Gold beta: Ada studied in Lyon.",
        "g3": "Gold gamma: the river at Lyon is the Rhone.",
        **{f"j{n}": f"Junk item{n} says nothing of use." for n in range(20)},
        "long": LONG,
        "O'Neil & Co": "Apostrophes abound.",
    }
    write_jsonl(folder / "corpus.jsonl", ({"id": key, "text": text} for key, text in documents.items()))
    task = {"question": "Which river?", "answer": "the Rhone", "gold_doc_ids": GOLD}
    write_jsonl(folder / "tasks.jsonl", [task])
    return lambda **arguments: searcharena.load("context-1", tasks=folder, **arguments)


@pytest.fixture
def start(load):
    def start(**arguments):
        env = load(**arguments)
        return env.start(env.tasks[0])

    return start


def submit(episode, answer, ids):
    episode.call("submit_answer", {"answer": answer, "supporting_doc_ids": ids})
    return episode.score()


def test_three_held_and_cited_with_the_right_answer(start):
    episode = start()
    episode.call("search_corpus", {"query": "gold"})
    assert submit(episode, "Rhone.", GOLD).reward == pytest.approx(2.1)


def test_ten_held_and_cited_with_a_wrong_answer(start):
    episode = start()
    ids = episode.call("search_corpus", {"query": "gold"}).chunk_ids
    ids += episode.call("search_corpus", {"query": "junk", "k": 7}).chunk_ids
    assert submit(episode, "Seine", ids).reward == pytest.approx(1.9155, abs=5e-5)


def test_only_the_answer_bearing_one_with_a_wrong_answer(start):
    episode = start()
    episode.call("search_corpus", {"query": "gold"})
    episode.call("prune_chunks", {"doc_ids": ["g1", "g2_chunk_0"]})
    score = submit(episode, "Seine", ["g3"])
    assert score.reward == pytest.approx(1.5429, abs=5e-5)
    assert score.metrics["prune_accuracy"] == 0


def test_guessed_ids_earn_nothing(start):
    assert submit(start(), "Rhone", [*GOLD, "g3_chunk_0"]).reward == 0


def test_no_citations_no_bonus_and_pruned_chunks_are_not_cited(start):
    episode = start()
    episode.call("search_corpus", {"query": "gold"})
    episode.call("prune_chunks", {"chunk_ids": "g3"})
    assert submit(episode, "Rhone", ["g3"]).metrics["answer_found"] == 0


def test_weights_and_submitted_evidence(start):
    episode = start(
        evidence="submitted", beta=1, f_beta_weight=1, trajectory_reward_weight=0, answer_found_weight=2
    )
    episode.call("search_corpus", {"query": "gold junk"})
    assert submit(episode, "Rhone", ["g3"]).reward == pytest.approx(0.5 + 2 + 0.1)


def test_penalties(start):
    episode = start(max_turns=8)
    episode.call("search_corpus", {"query": "gold junk"})
    for chunk_id in [c for c in held(episode.steps) if c[0] == "j"]:
        episode.call("prune_chunks", {"doc_ids": [chunk_id]})
    score = submit(episode, "Rhone", GOLD)
    assert (score.metrics["prune_penalty"], score.metrics["turn_penalty"]) == (0.2, 0.375)
    assert score.reward == pytest.approx(2.1 - 0.575) == sum(score.terms.values())


def test_the_beta_schedule(load):
    env = load(use_beta_schedule=True)
    betas = [env.start(env.tasks[0], training_step=n).score().metrics["beta"] for n in (0, 1000, 6000, 10**6)]
    assert betas == [4, 4, 3, 2]


def test_search_leaves_out_what_a_search_returned_and_grep_does_not(start):
    episode = start()
    first = episode.call("search_corpus", {"query": "junk", "k": 500}).chunk_ids
    episode.call("prune_chunks", {"doc_ids": first})
    second = episode.call("search_corpus", {"query": "junk", "k": "5"}).chunk_ids
    assert first + second == [f"j{n}_chunk_0" for n in range(13)]
    assert episode.call("grep_corpus", {"pattern": r"item[08]\b"}).chunk_ids == ["j0_chunk_0", "j8_chunk_0"]
    prompt = json.dumps(episode.messages())
    assert (prompt.count("item0 "), prompt.count("item8 "), prompt.count("item1 ")) == (1, 1, 0)


def test_reading(start):
    episode = start()
    assert episode.call("read_document", {"doc_id": "long"}).error
    assert episode.call("grep_corpus", {"pattern": "number 0 "}).chunk_ids == ["long_chunk_0"]
    assert episode.call("read_document", {"doc_id": "long"}).chunk_ids == ["long_chunk_1", "long_chunk_2"]
    assert episode.call("read_document", {"doc_id": "long_chunk_4"}).chunk_ids == [
        "long_chunk_4",
        "long_chunk_5",
    ]
    assert episode.call("read_document", {"doc_id": "long_chunk_99"}).error
    assert len(episode.call("prune_chunks", {"doc_ids": ["long"]}).pruned) == 5


def test_results_are_cut_to_what_fits_and_what_was_cut_earns_nothing(start):
    episode = start(token_budget_chars=80)
    step = episode.call("search_corpus", {"query": "gold"})
    assert len(step.chunk_ids) == 2
    assert "1 more did not fit" in step.text
    assert "prune what you don't need" in step.text
    assert episode.score().metrics["trajectory_recall"] == pytest.approx(2 / 3)
    assert "no room" in episode.call("search_corpus", {"query": "gold"}).text
    episode.call("prune_chunks", {"doc_ids": step.chunk_ids})
    assert len(episode.call("search_corpus", {"query": "gold"}).chunk_ids) == 1


def test_the_budget_in_tokens(start, tmp_path):
    from tokenizers import Tokenizer, models, pre_tokenizers

    tokenizer = Tokenizer(models.WordLevel({"?": 0}, unk_token="?"))
    tokenizer.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    tokenizer.save(str(tmp_path / "tokenizer.json"))
    step = start(tokenizer=tmp_path, token_budget=13).call("search_corpus", {"query": "junk"})
    assert len(step.chunk_ids) == 2
    assert "12 of 13 tokens" in step.text


@pytest.mark.parametrize(
    ("tool", "arguments", "advice"),
    [
        ("search_corpus", "[]", "JSON object"),
        ("search_corpus", "null", "JSON object"),
        ("search_corpus", '{"query": "go', "cut off"),
        ("search_corpus", "[" * 100_000, "not valid JSON"),
        ("search_corpus", {"q": "gold"}, '"query": <string>'),
        ("search_corpus", {"query": " "}, "empty"),
        ("search_corpus", {"query": "gold", "k": 0}, "greater than or equal to 1"),
        ("search_corpus", {"query": "gold", "k": -3}, "greater than or equal to 1"),
        ("search_corpus", {"query": "gold " * 9000}, "at most"),
        ("search_corpuz", {}, "'search_corpus'"),
        ("grep_corpus", {"pattern": "(?<=a)b"}, "look-around"),
        ("grep_corpus", {"pattern": "[ab"}, "missing ]"),
        ("prune_chunks", {"doc_ids": ["nowhere"]}, "'nowhere'"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_mistake_gets_one_helpful_result_and_the_episode_goes_on(start, tool, arguments, advice):
    episode = start()
    step = episode.call(tool, arguments)
    assert step.error
    assert advice in step.text
    assert step.text.endswith("characters.]")
    assert [message["role"] for message in episode.messages()[2:]] == ["assistant", "tool"]
    assert not episode.done


def test_forgivable_arguments(start):
    episode = start()
    assert (
        len(episode.call("search_corpus", json.dumps(json.dumps({"query": "gold", "k": None}))).chunk_ids)
        == 3
    )
    assert not episode.call("grep_corpus", {"pattern": "(a+)+$"}).error
    assert not episode.call("search_corpus", '{"query": "\\ud800"}').error
    assert episode.call("prune_chunks", {"doc_ids": '["g1"]'}).pruned == ("g1_chunk_0",)
    assert episode.call("submit_answer", {"answer": 7, "supporting_doc_ids": "[g2_chunk_0]"}).cited == (
        "g2_chunk_0",
    )


def test_a_turn_runs_eight_calls_and_none_after_the_end(start):
    episode = start()
    steps = episode.act(calls(*[("search_corpus", {"query": "junk", "k": 1})] * 10))
    assert [step.error for step in steps] == [False] * 8 + [True] * 2
    steps = episode.act(calls(("submit_answer", {"answer": "x"}), ("search_corpus", {"query": "gold"})))
    assert (steps[1].error, episode.turns, episode.stop) == (True, 2, "submitted")
    with pytest.raises(searcharena.UsageError, match="has ended"):
        episode.call("search_corpus", {"query": "gold"})


@pytest.mark.parametrize(
    "reply",
    [
        "<think>Seine? <Document id=j1></think>"
        "Rhone <Document id=g3_chunk_0> <Document id='g1'/><Document id=g2/>",
        'Rhone\n<Document id="g3"><Justification>It says so.</Justification></Document>\n'
        '<document id = "g1" rank="2">x</document><Document id=g2></Document>',
    ],
)
def test_a_plain_reply_is_the_answer_with_its_documents(start, reply):
    episode = start()
    episode.call("search_corpus", {"query": "gold"})
    (step,) = episode.act({"role": "assistant", "content": reply})
    assert (step.answer, step.cited) == ("Rhone", ("g3_chunk_0", "g1_chunk_0", "g2_chunk_0"))
    assert episode.score().reward == pytest.approx(2.1)


@pytest.mark.parametrize("spelling", ["O'Neil & Co", "'O'Neil & Co'", '"O&#39;Neil &amp; Co"'])
def test_ids_with_marks_can_be_cited_in_a_reply(start, spelling):
    episode = start()
    episode.call("search_corpus", {"query": "apostrophes"})
    assert episode.act(says(f"<Document id={spelling}>"))[0].cited == ("O'Neil & Co_chunk_0",)


def test_limits_end_the_episode_with_no_answer(start):
    cut, slow = start(), start(max_turns=1)
    for episode in (cut, slow):
        episode.call("search_corpus", {"query": "gold"})
    cut.act({"content": "Rhone <Document id=g3>"}, truncated=True)
    assert (cut.stop, cut.score().reward) == ("token_limit", pytest.approx(1.0))
    assert (slow.stop, slow.score().reward) == ("turn_limit", 0)  # no prompt held what its last turn found
    slower = start(max_turns=2)
    slower.call("search_corpus", {"query": "gold"})
    slower.call("search_corpus", {"query": "zzz"})
    assert (slower.stop, slower.score().reward) == ("turn_limit", pytest.approx(0.5))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"max_turn": 3}, "Did you mean 'max_turns'"),
        ({"max_turns": 0}, "max_turns"),
        ({"chunk_size_chars": 200}, "below chunk_size_chars"),
        ({"task_dataset_name": "other.jsonl"}, "same argument"),
        ({"difficulty": "herd"}, "Did you mean 'hard'"),
        ({"reward": "strct"}, "'strict'"),
        ({"max_examples": 0}, "leaves no task"),
    ],
)
def test_bad_arguments(load, arguments, message):
    with pytest.raises(searcharena.UsageError, match=message):
        load(**arguments)


NAMES = st.sampled_from(["g1", "g3_chunk_0", "j1", "j2_chunk_0", "long", "long_chunk_2", "nothing"])
WORDS = st.sampled_from(["gold", "junk", "long report", "Ada", "item1", "number 7"])
CALL = st.one_of(
    st.tuples(st.just("search_corpus"), st.fixed_dictionaries({"query": WORDS, "k": st.integers(-1, 9)})),
    st.tuples(st.just("grep_corpus"), st.fixed_dictionaries({"pattern": WORDS | st.text(max_size=4)})),
    st.tuples(st.just("read_document"), st.fixed_dictionaries({"doc_id": NAMES})),
    st.tuples(st.just("prune_chunks"), st.fixed_dictionaries({"doc_ids": st.lists(NAMES, max_size=4)})),
    st.tuples(st.sampled_from(["search_corpus", "prune_chunks", ""]), st.text(max_size=12)),
)


@given(budget=st.integers(30, 4000), turns=st.lists(st.lists(CALL, min_size=1, max_size=3), max_size=8))
def test_the_prompt_shows_exactly_the_held_chunks_within_the_budget(load, budget, turns):
    env = load(token_budget_chars=budget)
    episode = env.start(env.tasks[0])
    for turn in turns:
        assert len(episode.act(calls(*turn))) == len(turn)
        results = "\n".join(message["content"] for message in episode.messages() if message["role"] == "tool")
        texts = {c: env.corpus.chunk(c).text for step in episode.steps for c in step.chunk_ids}
        context = held(episode.steps)
        assert {c: results.count(text) for c, text in texts.items()} == {c: int(c in context) for c in texts}
        assert sum(len(texts[c]) for c in context) <= budget
    stored = [Step.from_json(json.loads(json.dumps(step.to_json()))) for step in episode.steps]
    assert stored == episode.steps


def test_a_model_that_keeps_failing_is_told_what_would_work():
    env = searcharena.load("context-1", tasks="builtin:starter", max_turns=6)
    episode = env.start(env.tasks[0])
    first = episode.call("read_document", {"doc_id": "doc_001"}).text
    found = episode.call("search_corpus", {"query": "Instagram", "k": 1})
    second = episode.call("read_document", {"doc_id": "doc_002"}).text
    assert "Call search_corpus first." in first and env.stuck_advice not in first + found.text
    assert found.chunk_ids[0] in second and second.endswith(env.stuck_advice)
