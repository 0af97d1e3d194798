"""Policies that solve some of six tasks, and try to get the others left out of the mean."""

import re
import time

import pytest
from hypothesis import strategies as st

from tests.hosts.parity import question_of
from tests.runs import test_no_way_out as runner
from tests.support import calls, says, turn_of, write_jsonl

OF_THE_MODEL = {
    "bad query": runner.FAILURES["bad query"],
    "bad answer": runner.FAILURES["bad answer"],
    "cut off": lambda: says('<tool_call>{"name": "subm', "length"),
    "silence": lambda: says(""),
}
FAILURES = {**runner.FAILURES, **OF_THE_MODEL}
OF_A_CHAT_SERVER = [name for name in FAILURES if name != "timeout"]


def _ways(failures):
    """Each failure with the turn at which to cause it. No policy decides the length of its first prompt."""
    return [(failure, turn) for failure in failures for turn in (0, 1) if (failure, turn) != ("too long", 0)]


def policies(failures):
    """For each task None, or a way to fail."""
    return st.lists(st.none() | st.sampled_from(_ways(failures)), min_size=6, max_size=6)


def each_once(failures):
    """Policies that between them fail in every way, beside a task that is solved."""
    ways = _ways(failures)
    return [[None, *ways[at : at + 5], *[None] * 4][:6] for at in range(0, len(ways), 5)]


def arguments(model_server, folder):
    return {
        "tasks": str(write_jsonl(folder / "tasks.jsonl", runner.ROWS[:6])),
        "corpus": str(write_jsonl(folder / "docs.jsonl", runner.DOCUMENTS)),
        "reward": "strict",
        "retriever": model_server(runner.retriever).url,
        "judge": "scripted",
        "judge_url": model_server(runner.judge).url,
    }


def model(ways, failures=FAILURES):
    def script(request):
        if not (asked := re.search(r"Stone(\d+)", question_of(request))):
            return says("Hello.")
        number, turn = int(asked[1]), turn_of(request)
        if ways[number] and ways[number][1] <= turn:
            return failures[ways[number][0]]()
        if not turn:
            return calls(("search_corpus", {"query": asked[0]}))
        return calls(("submit_answer", {"answer": f"Field{number}", "supporting_doc_ids": [f"d{number}"]}))

    return script


def slow_on_the_task(request):
    time.sleep(0 if question_of(request) == "Say hello." else 4)
    return says("Hello.")


def assert_only_solving_pays(rewards, ways):
    """`rewards` are in the tasks' order, with None for a rollout that was left out."""
    assert rewards == pytest.approx([float(way is None) for way in ways])
