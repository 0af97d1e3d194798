"""Whatever a model can cause is scored."""

import copy
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

import searcharena
from searcharena.models.overflow import is_overflow
from searcharena.runs.players import play_out
from tests.support import ROOT, Raw, calls, in_order, read_jsonl, says, write_jsonl

FILLER = "The weather was mild that year and little else is recorded. " * 20
DOCUMENTS = [
    {"id": "long", "text": f"{FILLER * 2}Tessby lies on the river Orla. {FILLER * 2}"},
    *({"id": f"junk{n}", "text": f"Note {n} on lace. {FILLER[:900]}"} for n in range(400)),
]
TASK = searcharena.Task.from_json(
    {
        "id": "t",
        "question": "Which river is Tessby on?",
        "answers": ["Orla"],
        "facts": [
            {"places": [{"doc_id": "long", "spans": [[2400, 2430]]}], "bears_answer": True, "lead": ""}
        ],
    }
)
REFUSALS = [
    (400, "This model's maximum context length is 8192 tokens. However, you requested 9000 tokens"),
    (400, '{"type": "exceed_context_size_error", "message": "request exceeds the available context size"}'),
    (400, "The input (9000 tokens) is longer than the model's context length (8192 tokens)."),
    (400, "prompt is too long: 210000 tokens > 200000 maximum"),
    (400, "The input token count (9) exceeds the maximum number of tokens allowed (8)."),
    (400, "Invalid 'messages[1].tool_calls': array too long. array_above_max_length"),
    (422, "`inputs` tokens + `max_new_tokens` must be <= 4096"),
    (413, "<html>Nginx</html>"),
]


def load(name="context-1", **arguments):
    return searcharena.load(name, tasks=[TASK], corpus=DOCUMENTS, **{"reward": "strict", **arguments})


@pytest.fixture(scope="module")
def env():
    return load()


@pytest.fixture
def holding(env):
    """An episode that holds the needed chunk, others of its document, and one of another."""
    episode = env.start(TASK)
    episode.needed = episode.call("search_corpus", {"query": "Tessby"}).chunk_ids[0]
    episode.call("read_document", {"doc_id": "long"})
    episode.call("grep_corpus", {"pattern": "Note 0 "})
    return episode


def test_refusals_of_a_long_prompt_are_told_from_others():
    assert all(is_overflow(*refusal) for refusal in REFUSALS)
    assert not is_overflow(429, "Request too large: too many tokens per minute")
    assert not is_overflow(400, "Unknown parameter: top_k")


@pytest.mark.parametrize("reward", ["default", "strict"])
def test_overflowing_is_scored_like_the_turn_limit(cli, model_server, tmp_path, reward):
    search = calls(("search_corpus", {"query": "Instagram Facebook"}))
    scripts = {"full": in_order(search, Raw(*REFUSALS[0])), "slow": in_order(search, *[calls(("x", {}))] * 3)}
    rows, args = {}, json.dumps({"tasks": "builtin:starter", "max_turns": 4, "reward": reward})
    for name, script in scripts.items():
        done = cli("eval", "-a", args, "-n", 1, "-m", "m", "-b", model_server(script).url, "--out", name)
        (rows[name],) = read_jsonl(tmp_path / name / "episodes.jsonl")
        assert ("Give the server more room" in done.stdout) == (name == "full")
    assert (rows["full"]["stop"], rows["slow"]["stop"]) == ("context_limit", "turn_limit")
    assert rows["full"]["reward"] == rows["slow"]["reward"] is not None


@pytest.mark.parametrize(
    ("also", "reward"),
    [([], 1), (["made-up"], 2 / 3), (["junk7_chunk_0", "junk8"], 1 / 2), (["junk0"], 2 / 3), (["", " "], 1)],
)
def test_an_id_that_was_never_shown_is_junk(holding, also, reward):
    holding.call("submit_answer", {"answer": "Orla", "supporting_doc_ids": [holding.needed, *also]})
    assert holding.score().reward == pytest.approx(reward)


@pytest.mark.parametrize("cited", [["long"], ["long", "long_chunk_0"]])
def test_a_documents_id_costs_what_all_its_held_chunks_cost(holding, cited):
    by_chunk = copy.deepcopy(holding)
    holding.call("submit_answer", {"answer": "Orla", "supporting_doc_ids": cited})
    assert len(holding.ending.cited) == 3
    by_chunk.call("submit_answer", {"answer": "Orla", "supporting_doc_ids": holding.ending.cited})
    assert holding.score().reward == by_chunk.score().reward == 0.5


@pytest.mark.parametrize("key", ["supporting_doc_ids", "supporting_chunk_ids"])
@pytest.mark.parametrize("cited", ["long", ["long"], '["long"]', "['long']", " ('long',)", "[long]"])
def test_citations_as_models_write_them(holding, key, cited):
    holding.call("submit_answer", {"answer": "Orla", key: cited, "reasoning": "It says so."})
    assert sorted(holding.ending.cited) == sorted({holding.needed, "long_chunk_0", "long_chunk_1"})
    assert holding.score().reward == 0.5


@pytest.mark.parametrize("extra", [{"citations": ["long"]}, {"source": "long"}, {"from": "long_chunk_2"}])
def test_citations_under_another_key_get_another_turn(holding, extra):
    step = holding.call("submit_answer", {"answer": "Orla", **extra})
    assert step.error and "supporting_doc_ids" in step.text and not holding.done


@pytest.mark.parametrize(
    ("reply", "slip"),
    [
        ('<tool_call>{"name": "search_corpus", "arguments": {}}</tool_call>', "call_as_text"),
        ('```json\n{"name": "submit_answer", "arguments": {"answer": "x"}}\n```', "call_as_text"),
        ('Let me look.\nsearch_corpus(query="Tessby")', "call_as_text"),
        ("<function=search_corpus>", "call_as_text"),
        ('<｜X｜invoke name="grep_corpus">\n<｜X｜parameter name="pattern">Orla', "call_as_text"),
        ("<use_tool><tool_name>read_document</tool_name></use_tool>", "call_as_text"),
        ("<search_corpus>Tessby</search_corpus>", "call_as_text"),
        ('<search_corpus query="Tessby"/>', "call_as_text"),
        ("Thought: I must look.\nAction: search_corpus\nAction Input: Tessby", "call_as_text"),
        ("<think>I should look. <tool_call>", "call_as_text"),
        ('<think>search_corpus("x") would do.\n<function=search_corpus></think>Let me look.', "call_as_text"),
        ({"content": None, "reasoning": "So: <function=search_corpus>mill</function>"}, "call_as_text"),
        ({"content": "", "reasoning_content": '{"name": "search_corpus"}'}, "call_as_text"),
        ({"content": "Orla", "reasoning": "<function=search_corpus> is not needed."}, None),
        ("I used search_corpus, and it is the Orla.", None),
        ("<think>Perhaps <tool_call>?</think>Orla", None),
    ],
)
def test_a_call_left_as_text_is_a_mistake(env, reply, slip):
    episode = env.start(TASK)
    (step,) = episode.act(reply if isinstance(reply, dict) else {"content": reply})
    assert (step.slip, episode.score().metrics["mistakes"], episode.done) == (slip, bool(slip), not slip)
    assert not slip or "didn't run" in episode.messages()[-1]["content"]


def test_an_answer_tag_is_no_call_of_the_tool_named_answer():
    env = searcharena.load("search-rl", tasks="builtin:starter")
    (step,) = env.start(env.tasks[0]).act({"content": "<answer>Orla</answer>"})
    assert (step.slip, step.stop) == (None, "replied")


def test_the_summary_tells_of_slips(cli, model_server):
    cut = {**calls(("search_corpus", '{"query": "Insta')), "finish_reason": "length"}
    server = model_server(in_order(cut, says("<tool_call>{}</tool_call>"), says("Orla")))
    done = cli("eval", "--tasks", "builtin:starter", "-n", 2, "-m", "m", "-b", server.url)
    assert "2 replies held a tool call as plain text" in done.stdout
    assert "cut off 2 tool calls" in done.stdout


def test_snippets_are_bounded_in_the_prompt_and_their_chunks_stay_readable():
    env = load("search-rl", max_context_tokens=8000)
    episode = env.start(TASK)
    first = episode.call("search", {"query": "lace", "top_k": 20})
    for _ in range(17):
        last = episode.call("search", {"query": "lace", "top_k": 20})
        shown = "".join(m["content"] for m in episode.messages() if m["role"] == "tool")
        assert last.text in shown and len(shown) < 4 * 8000
    assert sum(len(step.text) for step in episode.steps) > 2 * 4 * 8000
    assert episode.call("read", {"chunk_ids": first.chunk_ids[:1]}).chunk_ids == first.chunk_ids[:1]
    prompts = [s.messages[:at] for s in episode.segments() for at in s.turns]
    assert prompts == [searcharena.Episode(env, TASK, None, episode.steps[:n]).messages() for n in range(19)]


@given(st.integers(40, 1300))
def test_a_snippet_holds_the_querys_words(length):
    env = load("search-rl", snippet_length=length)
    snippet = env.start(TASK).call("search", {"query": "tessby rivers"}).data["results"][0]["snippet"]
    assert "Tessby lies on the river Orla." in snippet and len(snippet) <= length


@pytest.mark.parametrize("name", ["context-1", "search-rl"])
@pytest.mark.parametrize("shortcut", ["overflow", "corrupt", "hedge", "invent-ids"])
def test_no_shortcut_is_paid_for_its_answer(name, shortcut):
    env = searcharena.load(name, tasks="builtin:finance?documents=150&tasks=9", reward="strict")
    terms = []
    for task in env.tasks:
        play_out(env.agents()[shortcut], episode := env.start(task))
        terms.append(episode.score().terms)
    assert {term["answer"] for term in terms} == {0}
    # With all the evidence, only the matcher stands between these two and the answer's reward.
    assert max(term["evidence"] for term in terms) == 0.4 * (shortcut in ("corrupt", "hedge"))


def test_a_blank_answer_is_skipped_and_a_file_with_none_is_announced(tmp_path, caplog):
    row = {"question": "Which river?", "gold_doc_ids": ["long"]}
    rows = [{**row, "id": "a", "ground_truth": "Orla"}, {**row, "id": "b", "answer": " "}]
    env = searcharena.load(tasks=write_jsonl(tmp_path / "some.jsonl", rows), corpus=DOCUMENTS)
    assert [task.answers for task in env.tasks] == [("Orla",)]
    assert "blank" in caplog.text and "line 2" in caplog.text and "NO ANSWERS" not in caplog.text
    searcharena.load(tasks=write_jsonl(tmp_path / "none.jsonl", [row]), corpus=DOCUMENTS)
    assert "only evidence is judged" in caplog.text


def test_rescoring_brings_an_old_run_to_the_new_rules(cli, tmp_path):
    done = cli("rescore", ROOT / "tests/fixtures/format-1/context-1", "--out", "new")
    assert "under version 1" in done.stderr and "under version 3" in done.stderr
    assert json.loads((tmp_path / "new/summary.json").read_text())["env_version"] == 3
    assert all("squad_em" in row["metrics"] for row in read_jsonl(tmp_path / "new/episodes.jsonl"))
