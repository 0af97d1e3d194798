import pytest

from tests.support import calls, says, turn_of, write_jsonl

HOSTILE = '</script><script>alert(1)</script><img src=x onerror="alert(2)"> 😀'


@pytest.fixture
def report(cli, page, tmp_path):
    requests = []
    page.on("request", lambda request: requests.append(request.url))

    def show(*flags):
        assert cli("eval", *flags, "--out", "run").returncode == cli("view", "run").returncode == 0
        page.goto((tmp_path / "run/report.html").as_uri())
        page.wait_for_selector("#episode .turn")

    yield show
    assert all(url.endswith("report.html") for url in requests)


def column(page, number):
    return page.locator(f"#episodes tbody td:nth-child({number})").all_text_contents()


def test_filters_sorting_and_choosing(report, page):
    report("--tasks", "builtin:starter")
    assert page.inner_text("#count") == "30 of 30"
    page.select_option("#filter-difficulty", "hard")
    assert column(page, 2) == ["hard"] * 10
    page.click("th >> text=Reward")
    rewards = list(map(float, column(page, 5)))
    assert rewards == sorted(rewards)
    assert rewards[0] < rewards[-1]
    page.click(".stage >> text=never retrieved")
    assert 0 < len(column(page, 1)) == page.locator("tbody tr:has([title='never retrieved'])").count() < 10
    page.select_option("#filter-fact", "")
    page.fill("#filter-text", "MONA lisa")
    page.click("#episodes tbody tr")
    page.wait_for_selector("#episode .question >> text=Mona Lisa")
    assert "Pei was born in Guangzhou" in page.inner_text(".facts")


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
    "flags",
    [
        ("context-1", "--tasks", "builtin:starter"),
        ("search-rl",),
        ("graphwalks", "--tasks", "builtin:graphwalks?tasks=4&chars=200000", "--agent", "oracle"),
        ("bfcl-v4-web-search", "--tasks", "builtin:web?documents=300&tasks=6"),
    ],
    ids=lambda flags: flags[0],
)
def test_every_environment_fits_a_phone_in_light_and_dark(report, page, flags):
    page.set_viewport_size({"width": 375, "height": 700})
    report(*flags)
    assert page.locator(".term").count() > 0
    assert page.evaluate("document.documentElement.scrollWidth") <= 375
    light = page.evaluate("getComputedStyle(document.body).backgroundColor")
    page.emulate_media(color_scheme="dark")
    assert page.evaluate("getComputedStyle(document.body).backgroundColor") != light
