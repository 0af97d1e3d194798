"""The dialect of tags, and the segments of an episode."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

import searcharena
from searcharena.core.dialects import Call, Tags
from tests.core.test_own_retriever import DOCUMENTS, TASKS
from tests.support import calls

TAGS = Tags({"search": "query", "answer": "text"})


@pytest.mark.parametrize(
    ("written", "truncated", "kept", "expected"),
    [
        ("Hm <search> a </search> made up", False, "Hm <search> a </search>", [("search", {"query": "a"})]),
        ("<answer>b", False, "<answer>b</answer>", [("answer", {"text": "b"})]),
        ("<answer>b", True, "<answer>b", []),
        ("no tag", False, "no tag", []),
        ("</search>", False, "</search>", []),
    ],
)
def test_a_turn_of_tags_has_at_most_one_action(written, truncated, kept, expected):
    message, found = TAGS.read({"role": "assistant", "content": written}, truncated)
    assert (message["content"], found) == (kept, expected)


@given(st.lists(st.sampled_from(["<search>", "</search>", "<answer>", "</answer>", "a", " "])), st.booleans())
def test_a_logged_turn_reads_the_same_again(pieces, truncated):
    message, found = TAGS.read({"content": "".join(pieces)}, truncated)
    assert TAGS.read(message, truncated)[1] == found


@given(st.text("ab >/\né"))
def test_a_written_call_is_read_back(text):
    assert TAGS.read(TAGS.write(Call("search", {"query": text}), 1), False)[1] == [
        ("search", {"query": text.strip()})
    ]


@pytest.fixture(scope="module")
def env():
    return searcharena.load("context-1", tasks=TASKS, corpus=DOCUMENTS)


PLACES = st.sampled_from(["oslo", "lima"])
CALLS = st.one_of(
    PLACES.map(lambda place: ("grep_corpus", {"pattern": f"(?i){place}"})),
    PLACES.map(lambda place: ("prune_chunks", {"doc_ids": [place]})),
)


@given(turns=st.lists(st.lists(CALLS, min_size=1, max_size=3), max_size=6))
def test_segments_give_each_turn_the_prompt_that_it_had(env, turns):
    episode, prompts, prunes = env.start(env.tasks[0]), [], []
    for turn in turns:
        prompts.append(episode.messages())
        prunes.append(any(step.pruned for step in episode.act(calls(*turn))))
    segments = episode.segments()
    assert [segment.messages[:at] for segment in segments for at in segment.turns] == prompts
    assert len(segments) == bool(turns) + sum(prunes[:-1])
