"""What the report says of each environment. test_finding.py has moving about in it."""

import json
from pathlib import Path

import pytest
from playwright.sync_api import expect

import searcharena
from searcharena import Fault, Score
from tests.core.capitals import Capitals
from tests.support import ROOT, calls, in_order, read_jsonl, says, turn_of, write_jsonl

HOSTILE = '</script><script>alert(1)</script><img src=x onerror="alert(2)"> 😀'
KEEPER = {
    "question": "Who kept it?",
    "truth": "Ada",
    "supporting_items": [{"id": "log", "item_quotes": ["Ada was the keeper"]}],
    "items_and_contents": {
        "log": f"The lighthouse. {'Nothing to see here. ' * 30}Ada was the keeper.",
        "x": "x",
    },
}


@pytest.fixture
def keeper(tmp_path):
    return write_jsonl(tmp_path / "keeper.jsonl", [KEEPER, {**KEEPER, "question": ""}])


def test_the_turn_view_shows_what_the_model_saw_as_text(report, page, model_server, tmp_path):
    row = {
        "question": f"Who? {HOSTILE}",
        "truth": "Ada",
        "supporting_items": [{"id": "gold", "item_quotes": ["Ada did it"]}],
        "items_and_contents": {"gold": f"owl {HOSTILE} Ada did it, once.", HOSTILE: f"owl junk {HOSTILE}"},
    }
    turns = [
        calls(("search_corpus", {"query": "owl"}), (HOSTILE, HOSTILE)),
        calls(("prune_chunks", {"doc_ids": [HOSTILE]})),
        calls(("grep_corpus", {"pattern": "owl"})),
        says(HOSTILE),
    ]
    server = model_server(lambda request: turns[turn_of(request)])
    report("--tasks", write_jsonl(tmp_path / "t.jsonl", [row]), "-m", HOSTILE, "-b", server.url)

    for selector in ("h1", ".question", ".answer", ".chunk.gold .text"):
        assert HOSTILE in page.text_content(selector)
    assert page.locator("img").count() == 0
    assert page.locator("mark").all_text_contents() == ["Ada did it"]
    struck = page.locator(".chunk.pruned .text")
    assert struck.evaluate("node => getComputedStyle(node).textDecorationLine") == "line-through"
    assert page.locator(".budget > div").count() == 5
    for turn, request in zip(page.locator("div.turn").all(), server.requests, strict=True):
        turn.get_by_text("Prompt as the model saw it").click()
        assert turn.locator(".prompt .content").all_text_contents() == [
            m["content"] for m in request["messages"]
        ]


@pytest.mark.parametrize(
    ("flags", "best", "stages"),
    [
        (("context-1", "--tasks", "builtin:starter"), "2.1", ["Retrieved", "Read", "Kept", "Cited"]),
        (
            ("search-rl", "-a", '{"reward": "strict", "cost_weight": 0.1}'),
            "1",
            ["Retrieved", "Read", "Kept", "Cited"],
        ),
        (("search-r1",), "1", ["Retrieved"]),
        (("graphwalks", "--tasks", "builtin:graphwalks?tasks=4&chars=200000"), "1", []),
        (("bfcl-v4-web-search", "--tasks", "builtin:web?documents=300&tasks=6"), "1", ["Retrieved"]),
    ],
    ids=["context-1", "search-rl", "search-r1", "graphwalks", "web"],
)
def test_every_environment_explains_all_its_figures_at_any_width(report, page, flags, best, stages):
    report(*flags, "--agent", "oracle", "-n", 3, "-r", 2)
    expect(page.locator(".figure:has(h2:has-text('reward')) .scale").first).to_have_text(f"of {best}")
    funnel = page.locator("#funnel .stage span").all_inner_texts()
    assert [line.split()[0] for line in funnel] == stages
    page.locator("#metrics summary").press("Enter")
    meanings = page.locator("#metrics .meaning, .term > small").all_inner_texts()
    assert len(meanings) > 5
    assert all(meanings)
    assert bool(page.locator("mark").count()) == bool(stages)
    clipped = """[...document.querySelectorAll(".card, .scroll, th, td")]
        .filter((node) => node.scrollWidth > node.clientWidth + 1).length"""
    for width in (1280, 375):
        page.set_viewport_size({"width": width, "height": 700})
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        assert page.evaluate(clipped) == 0
        expect(page.locator("th:visible")).to_have_count(4 if stages else 3)
    if page.context.browser.browser_type.name == "chromium":  # Playwright can't set Firefox's scheme
        light = page.evaluate("getComputedStyle(document.body).backgroundColor")
        page.emulate_media(color_scheme="dark")
        assert page.evaluate("getComputedStyle(document.body).backgroundColor") != light


@pytest.mark.parametrize(
    ("answer", "cited", "outcome", "fate"),
    [("Ada", [], "Right answer 1", "held but not cited"), ("", ["log"], "No answer 1", "cited")],
)
def test_answers_are_counted_apart_from_facts(
    report, page, model_server, keeper, answer, cited, outcome, fate
):
    submit = calls(("submit_answer", {"answer": answer, "supporting_doc_ids": cited}))
    server = model_server(in_order(calls(("search_corpus", {"query": "keeper"})), submit))
    report("--tasks", keeper, "-m", "m", "-b", server.url, "--price", "1000,2000")
    expect(page.locator(".card", has_text="came out").locator(".stage")).to_contain_text([outcome])
    expect(page.locator("ol.facts .tag")).to_have_text(fate)
    assert "wrongly" not in page.inner_text("body")
    expect(page.locator(".figure", has_text="$")).to_contain_text("$0.04 in all")
    expect(page.locator(".figure", has_text="median")).to_contain_text("seconds")
    expect(page.locator("#skipped")).to_contain_text("1 row of the source gave no task")


def test_a_snippet_claims_only_what_it_shows_and_a_judge_gives_its_reason(report, page, model_server, keeper):
    turns = [
        ("search", {"query": "lighthouse"}),
        ("read", {"chunk_ids": ["c1"]}),
        ("answer", {"answer": "Miss L."}),
    ]
    server = model_server(in_order(*map(calls, turns)))
    arguments = '{"short_ids": true, "grader": "tests.suites.browser.test_report:lenient"}'
    report("search-rl", "--tasks", keeper, "-m", "m", "-b", server.url, "-a", arguments)
    expect(page.locator(".chunk .tag")).to_have_text(
        ["fact 1 is in the chunk, outside this snippet", "fact 1"]
    )
    expect(page.locator(".chunk.gold summary small")).to_have_text("c1")
    expect(page.locator(".verdict")).to_contain_text("lenient found it right")


def lenient(question, accepted, answer):
    return True


def test_tags_show_the_prompt_as_sent_and_mark_the_fact(report, page, model_server, keeper):
    server = model_server(
        in_order(says("Hmm."), says("<search>keeper</search>"), says("<answer>Ada</answer>"))
    )
    report("search-r1", "--tasks", keeper, "-m", "m", "-b", server.url)
    expect(page.locator("mark")).to_have_text("Ada was the keeper")
    expect(page.locator("div.turn").first).to_contain_text("neither a search nor an answer")
    page.get_by_text("Prompt as the model saw it").last.click()
    sent = [message["content"] for message in server.requests[-1]["messages"]]
    assert page.locator(".prompt .content").all_text_contents() == sent


def test_a_released_web_run_shows_results_as_cards_with_gold(view, page):
    view(ROOT / "tests/fixtures/format-1/bfcl-v4-web-search")
    assert '"href"' not in page.inner_text("#episode")
    expect(page.locator(".chunk.gold .tag").first).to_contain_text("sub-answer")
    assert page.locator("mark").first.text_content().lower() in page.inner_text("ol.facts").lower()
    assert "cited" not in page.inner_text("body").lower()


def test_graphwalks_shows_the_operation_and_each_node(view, page, width):
    env = searcharena.load("graphwalks", tasks="builtin:graphwalks?tasks=2&chars=5000")
    searcharena.evaluate(env, lambda episode: "Final Answer: [nowhere]", out="run")
    view("run")
    expect(page.locator("td a")).to_contain_text(["Find the parents of node", "Perform a BFS from node"])
    assert "->" not in page.inner_text("#episodes")
    expect(page.locator("dd .tag.warn")).to_have_text(env.tasks[0].labels["answer_nodes"])
    expect(page.locator("dd .tag.bad")).to_have_text(["wrong answer", "nowhere"])


class Unexplained(Capitals):
    reward_range = (-5.0, float("inf"))

    def score(self, episode):
        return Score(-2.0 * len(episode.task.id), {"look_ups": 1, "constructor": 1200}, {"constructor": -8.0})


def test_an_environment_with_no_legend_claims_nothing(view, page, width):
    searcharena.evaluate(Unexplained(), lambda episode: episode.call("countries", {}).text, out="run")
    view("run")
    expect(page.locator(".figure p:first-of-type")).to_have_text(["-12.667", "1.000", "1,200.000"])
    expect(page.locator(".stage")).to_contain_text(["Not solved 3"])
    expect(page.locator(".spread .axis span").first).to_have_text("-16")
    expect(page.locator("#episode .result")).to_have_text("Tanzania, Finland, Peru")
    assert not {"NaN", "undefined", "null", "function"} & set(page.inner_text("body").split())


def test_a_fact_in_a_snippet_is_said_to_be_there(report, page, model_server, keeper):
    server = model_server(in_order(calls(("search", {"query": "Ada keeper"})), says("Ada")))
    report("search-rl", "--tasks", keeper, "-m", "m", "-b", server.url)
    expect(page.locator("mark")).to_have_text("Ada was the keeper")
    expect(page.locator(".miss")).to_contain_text("A snippet showed all of it")


@pytest.mark.parametrize(
    ("reward", "fate"), [("default", "held and paid for"), ("strict", "held but not cited")]
)
def test_a_fact_that_was_paid_for_is_not_lost(report, page, model_server, keeper, reward, fate):
    turns = [("search", {"query": "keeper"}), ("read", {"chunk_ids": ["c1"]}), ("answer", {"answer": "Ada"})]
    server = model_server(in_order(*map(calls, turns)))
    arguments = json.dumps({"short_ids": True, "reward": reward})
    report("search-rl", "--tasks", keeper, "-m", "m", "-b", server.url, "-a", arguments)
    expect(page.locator("ol.facts .tag")).to_have_text(fate)
    expect(page.locator("#funnel .bad:has-text('1')")).to_have_count(int(reward == "strict"))
    expect(page.locator("#funnel .note")).to_contain_text("a mean over episodes, and counts what was held")
    expect(page.locator("h3.context")).to_contain_text("tokens, of a budget of 32,768")


def test_a_prompt_has_its_own_tools_and_the_reasoning_sent_back(report, view, page, model_server, keeper):
    thinking = {"reasoning_content": f"Hm. {HOSTILE}", "reasoning_details": [{"signature": "signed"}]}
    server = model_server(
        in_order({**calls(("search_corpus", {"query": "keeper"})), **thinking}, says("Ada"))
    )
    report("--tasks", keeper, "-m", "m", "-b", server.url)
    page.get_by_text("Prompt as the model saw it").last.press("Enter")
    sent = server.requests[-1]
    expect(page.locator(".prompt .reasoning")).to_have_text(sent["messages"][2]["reasoning_content"])
    expect(page.locator(".prompt")).to_contain_text('"signature": "signed"')
    schemas = page.locator(".tool details pre").all_text_contents()
    assert list(map(json.loads, schemas)) == [tool["function"]["parameters"] for tool in sent["tools"]]

    (record,) = read_jsonl(Path("run/episodes.jsonl"))
    older = [{"type": "function", "function": {"name": "find", "description": "As it once was."}}]
    write_jsonl(Path("run/episodes.jsonl"), [{**record, "tools": older}])
    view("run")
    page.get_by_text("Prompt as the model saw it").last.press("Enter")
    expect(page.locator(".tool > pre")).to_have_text(["find As it once was."])


def test_context_edits_and_the_memory_are_shown(report, page, width, model_server, keeper):
    turns = [
        calls(("search_corpus", {"query": "keeper"})),
        calls(("curate", {"add_ids": ["log"], "note": HOSTILE})),
        *[{**calls(("grep_corpus", {"pattern": "nowhere"})), "content": "Thinking aloud. " * 40}] * 3,
        calls(("submit_answer", {"answer": "Ada", "supporting_doc_ids": ["log"]})),
    ]
    replies = iter(turns)
    server = model_server(lambda request: next(replies))
    arguments = '{"context": "memory", "token_budget_chars": 2500, "keep_turns": 1}'
    report("--tasks", keeper, "-m", "m", "-b", server.url, "-a", arguments)
    expect(page.locator(".curated .tag")).to_have_text(["log_chunk_0"])
    expect(page.locator(".edit").first).to_contain_text("gone from the prompt")
    pinned = page.locator(".edit pre").last.text_content()
    assert HOSTILE in pinned
    assert server.requests[-1]["messages"][1]["content"].endswith(pinned)
    expect(page.locator(".chunk.gold .tag")).to_contain_text(["fact 1", "left the prompt", "cited"])
    expect(page.locator(".chunk.pruned, #count-fact-kept")).to_have_count(0)
    expect(page.locator("h3.context")).to_contain_text("characters, of a budget of 2,500")


def test_a_bundle_shows_each_question_with_the_readers_answer(view, page, width, tmp_path):
    rows = [KEEPER, {**KEEPER, "question": "Who else?", "truth": "Bo"}]
    tasks = str(write_jsonl(tmp_path / "t.jsonl", rows))
    env = searcharena.load("context-1", tasks=tasks, bundle=2, reader=lambda question, passages: "Ada")

    def agent(episode):
        episode.call("search_corpus", {"query": "keeper"})
        episode.call("submit_answer", {"supporting_doc_ids": ["log"]})

    searcharena.evaluate(env, agent, out="run")
    view("run")
    expect(page.locator("dl")).to_contain_text("partly right")
    expect(page.locator("dl")).to_contain_text("gave this answer, from the cited chunks alone")
    expect(page.locator(".bundled", has_text="Who kept it?").locator(".tag")).to_have_text(
        ["right answer", "cited"]
    )
    expect(page.locator(".bundled", has_text="Who else?")).to_contain_text("wrong answer Ada Accepted: Bo")


def test_sources_lead_the_groups_with_the_range_that_faults_leave(view, page, width, tmp_path):
    rows = [KEEPER, {**KEEPER, "question": "Who else?"}]
    sources = [
        {"name": name, "tasks": str(write_jsonl(tmp_path / "t.jsonl", rows))} for name in ("up", "down")
    ]
    env = searcharena.load("context-1", sources=sources, reward="outcome")

    def agent(episode):
        if episode.task is env.tasks[-1]:
            raise Fault("the index is gone")
        return "Ada"

    searcharena.evaluate(env, agent, out="run")
    view("run")
    expect(page.locator("#top .note")).to_contain_text("down, up")
    expect(page.locator(".with-faults").first).to_contain_text("from 0.75 to 1.00")
    expect(page.locator("#groups .bad")).to_have_text(["with faults 0.50 to 1.00"])


def test_many_nodes_are_folded(view, page, width):
    env = searcharena.load("graphwalks", tasks="builtin:graphwalks?tasks=1&chars=5000")
    nodes = ", ".join(f"n{number}" for number in range(2000))
    searcharena.evaluate(env, lambda episode: f"Final Answer: [{nodes}]", out="run")
    view("run")
    expect(page.locator(".items .tag").first).to_be_hidden()
    page.get_by_text("All 2,000").press("Enter")
    expect(page.locator(".items .tag").first).to_be_visible()


def test_a_run_made_elsewhere_shows_what_was_handed_in(cli, view, page, keeper, tmp_path):
    row = {"question": KEEPER["question"], "answer": "Ada", "sources": ["log", HOSTILE]}
    done = cli("score", write_jsonl(tmp_path / "a.jsonl", [row]), "--tasks", keeper, "--out", "run")
    assert done.returncode == 0, done.stderr
    view("run")
    expect(page.locator(".chunk .tag")).to_contain_text(["fact 1", "cited", "cited, but not needed"])
    assert page.locator("img").count() == 0
