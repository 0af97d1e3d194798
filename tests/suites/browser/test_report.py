"""What the report says of each environment. test_finding.py has moving about in it."""

import pytest
from playwright.sync_api import expect

import searcharena
from searcharena import Score
from tests.core.capitals import Capitals
from tests.support import ROOT, calls, in_order, says, turn_of, write_jsonl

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
def view(cli, page, tmp_path):
    requests = []
    page.on("request", lambda request: requests.append(request.url))

    def show(folder):
        assert cli("view", folder, "--out", "report.html").returncode == 0
        page.goto((tmp_path / "report.html").as_uri())
        page.wait_for_selector("#episode .turn")

    yield show
    assert all(url.endswith("report.html") for url in requests)


@pytest.fixture
def report(cli, view):
    def show(*flags):
        done = cli("eval", *flags, "--out", "run")
        assert done.returncode == 0, done.stderr
        view("run")

    return show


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
    funnel = page.locator(".card", has_text="were lost").locator(".stage span").all_inner_texts()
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
