import re

import pytest

import searcharena
from searcharena.core.episode import Episode
from searcharena.core.steps import Step, held
from tests.support import apart_from_sizes, calls, says

WORLD = "builtin:email?documents=150&tasks=6"
DOCUMENTS = [
    {"id": "long", "text": " ".join(f"Otter fact number {n} is a sentence of its own." for n in range(12))},
    {"id": "c1", "text": "Badgers eat worms."},
]


@pytest.fixture(scope="module")
def small():
    tasks = [{"question": "What do badgers eat?", "answer": "worms", "gold_doc_ids": ["c1"]}]
    sizes = {"chunk_size_chars": 100, "chunk_overlap_chars": 0, "max_read_chars": 100}
    return searcharena.load(tasks=tasks, corpus=DOCUMENTS, short_ids=True, reward="strict", **sizes)


def played(env, task):
    episode = env.start(task)
    env.agents()["oracle"](episode)
    return episode


@pytest.mark.parametrize("name", ["context-1", "search-rl"])
def test_handles_change_only_the_names(name):
    full, short = (searcharena.load(name, tasks=WORLD, short_ids=on) for on in (False, True))
    for task in full.tasks:
        before, after = played(full, task), played(short, task)
        assert apart_from_sizes(after.score()) == apart_from_sizes(before.score())
        assert [(s.chunk_ids, s.pruned, s.cited) for s in after.steps] == [
            (s.chunk_ids, s.pruned, s.cited) for s in before.steps
        ]
        assert not re.search(r"_chunk_\d", str(after.messages()))
        stored = [Step.from_json(step.to_json()) for step in after.steps]
        assert Episode(short, task, steps=stored).score() == after.score()


def test_a_handle_keeps_its_meaning_after_a_prune_and_beats_a_document_of_that_name(small):
    episode = small.start(small.tasks[0])
    otter = episode.call("search_corpus", {"query": "number 5", "k": 1})
    badger = episode.call("search_corpus", {"query": "badgers", "k": 1})
    assert (otter.text[:4], badger.text[:4]) == ("[c1]", "[c2]")
    assert episode.call("prune_chunks", {"doc_ids": ["[C1]"]}).pruned == tuple(otter.chunk_ids)
    assert episode.call("grep_corpus", {"pattern": "number 5"}).text.startswith("[c1]")
    assert "'c9'" in episode.call("prune_chunks", {"doc_ids": ["c9"]}).text


def test_a_document_can_be_read_to_its_end_and_back_by_handles(small):
    episode = small.start(small.tasks[0])
    step = episode.call("search_corpus", {"query": "number 5", "k": 1})
    step = episode.call("read_document", {"doc_id": "c1-9"})
    while following := re.search(r"goes on at (\S+)\.", step.text):
        step = episode.call("read_document", {"doc_id": following[1]})
        assert "_chunk_" not in step.text
    assert set(held(episode.steps)) == {hit.chunk_id for hit in small.corpus.chunks("long")}
    assert episode.call("read_document", {"doc_id": "c1+99"}).error


@pytest.mark.parametrize(
    ("ids", "reward"),
    [
        (["c1"], 1),
        (["c1_chunk_0"], 1),
        (["c1", "c1_chunk_0"], 1),
        (["c1", "c2"], 2 / 3),
        (["c1", "c1+1"], 2 / 3),
    ],
)
def test_citations_by_handle_earn_what_full_ids_do_and_an_invented_one_is_junk(small, ids, reward):
    reply = says("worms " + "".join(f'<Document id="{name}"></Document>' for name in ids))
    for ending in (calls(("submit_answer", {"answer": "worms", "supporting_doc_ids": ids})), reply):
        episode = small.start(small.tasks[0])
        episode.call("search_corpus", {"query": "badgers", "k": 1})
        episode.act(ending)
        assert episode.score().reward == pytest.approx(reward)


def test_the_oracle_explains_each_turn_and_prunes_only_for_room():
    tight, roomy = (
        searcharena.load(tasks=WORLD, reward="strict", token_budget_chars=size) for size in (8000, 200_000)
    )
    pruned = 0
    for task in tight.tasks:
        cramped, free = played(tight, task), played(roomy, task)
        assert cramped.score().reward == free.score().reward == 1
        assert len(free.segments()) == 1
        pruned += len(cramped.segments()) - 1
        for step in cramped.steps:
            assert step.message is None or re.fullmatch(r".+\.", step.message["content"])
    assert pruned


def test_the_brief_wording_gives_the_same_tools_and_says_how_full_the_context_is():
    tasks = [{"question": "What do badgers eat?", "answer": "worms", "gold_doc_ids": ["c1"]}]
    full, brief = (
        searcharena.load(tasks=tasks, corpus=DOCUMENTS, short_ids=on, token_budget_chars=24)
        for on in (False, True)
    )
    for wordy, short in zip(full.tools, brief.tools, strict=True):
        assert {**short["function"], "description": ""} == {**wordy["function"], "description": ""}
        assert 0 < len(short["function"]["description"]) < len(wordy["function"]["description"])
    episode = brief.start(brief.tasks[0])
    found = episode.call("search_corpus", {"query": "badgers", "k": 1})
    assert found.text.endswith("[Context 75% full: prune or finish]")
    assert episode.call("prune_chunks", {"doc_ids": ["c1"]}).text.endswith("[Context 0% full]")
