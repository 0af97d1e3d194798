import pytest
from playwright.sync_api import expect

from searcharena import Fault
from tests.server.support import Served
from tests.support import write_jsonl

MARKUP = '<script>alert("text")</script><img src=x onerror=alert(1)>'
DOCUMENTS = [
    {"id": f"gold{MARKUP}", "title": f"Otters {MARKUP}", "text": f"Otters {MARKUP} live in Skye."},
    {"id": "ferry", "title": "Ferries", "text": "The ferry for that island leaves from Mallaig."},
    {"id": "toys", "title": "Toys", "text": "Toy otters are sold in shops. " * 14 + "W" * 200},
    *({"id": f"d{n}", "text": f"Filler {n}."} for n in range(4)),
]
TASKS = [
    {
        "id": "a&b",
        "question": f"Where do otters live? {MARKUP}",
        "answer": "Skye",
        "gold_doc_ids": [DOCUMENTS[0]["id"], "ferry"],
    },
    {"id": "second", "question": "Whence the ferry?", "answer": "Mallaig", "gold_doc_ids": ["ferry"]},
]

expect.set_options(timeout=20_000)


@pytest.fixture
def serve(tmp_path):
    files = {"tasks": TASKS, "corpus": DOCUMENTS}
    sources = {name: write_jsonl(tmp_path / f"{name}.jsonl", rows) for name, rows in files.items()}
    servers = []
    yield lambda args=None, **more: servers.append(Served(args, **sources, **more)) or servers[-1]
    for served in servers:
        served.close()


def submit(page, label, text):
    page.get_by_label(label, exact=True).fill(text)
    page.get_by_label(label, exact=True).press("Enter")


def click(page, area, title, button):
    page.locator(f"{area} li", has_text=title).get_by_role("button", name=button).click()


@pytest.mark.parametrize(("width", "scheme"), [(1280, "light"), (360, "dark")])
def test_a_person_plays_to_the_end(page, serve, width, scheme):
    served, requests = serve({"max_context_tokens": 200}), []
    page.on("request", lambda request: requests.append(request.url))
    page.set_viewport_size({"width": width, "height": 800})
    page.emulate_media(color_scheme=scheme)
    page.goto(f"{served.url}/web")
    expect(page.locator("h1")).to_have_text(TASKS[0]["question"])

    submit(page, "Query", f"otters {MARKUP}")
    click(page, "#results", "Skye", "Read")
    click(page, "#results", "Toys", "Read")
    expect(page.locator("#context li")).to_have_count(2)
    expect(page.locator("#context")).to_contain_text(DOCUMENTS[0]["text"])
    expect(page.locator("#warning")).to_contain_text("nearly full")
    assert 75 < float(page.get_by_role("meter").get_attribute("aria-valuenow")) < 95
    assert page.evaluate("document.documentElement.scrollWidth") == width
    click(page, "#context", "Toys", "Prune")
    expect(page.locator("#warning")).to_be_hidden()
    submit(page, "Answer", "Skye")

    expect(page.locator("#reward")).to_have_text("1.51")
    terms = ["+0.36 / 0.70", "+0.15 / 0.30", "+1.00 / 1.00", "0.00", "0.00"]
    expect(page.locator("#terms td")).to_have_text(terms)
    expect(page.locator("#facts .fate")).to_have_text(["Found and cited", "Missed: no search listed it"])
    expect(page.locator("#facts .text")).to_contain_text([DOCUMENTS[0]["text"], DOCUMENTS[1]["text"]])
    expect(page.locator("body script, body img")).to_have_count(0)
    assert page.evaluate("document.documentElement.scrollWidth") == width
    assert all(url.startswith(served.url) for url in requests)

    page.get_by_role("button", name="Next task").click()
    expect(page.locator("h1")).to_have_text("Whence the ferry?")
    page.reload()
    expect(page.locator("h1")).to_have_text("Whence the ferry?")
    assert served.http.get("/state").json()["episode_id"] is None


def test_running_out_of_steps_shows_what_was_let_go(page, serve):
    page.goto(f"{serve({'max_steps': 3}).url}/web")
    submit(page, "Query", "otters ferry")
    click(page, "#results", "Skye", "Read")
    click(page, "#context", "Skye", "Prune")
    expect(page.locator("#outcome")).to_have_text("You ran out of steps. Accepted: Skye")
    expect(page.locator("#facts .fate")).to_contain_text(["then pruned it", "didn't read it"])


def test_the_strict_reward_counts_only_what_is_ticked(page, serve):
    page.goto(f"{serve({'reward': 'strict'}).url}/web?task=second")
    submit(page, "Query", "otters ferry")
    click(page, "#results", "Ferries", "Read")
    click(page, "#results", "Toys", "Read")
    page.locator("#context li", has_text="Toys").get_by_label("Cite").uncheck()
    submit(page, "Answer", "Mallaig")
    expect(page.locator(".total")).to_have_text("1.00 of 1.00")


def test_a_fault_shows_no_reward(page, serve, monkeypatch):
    def broken(*args, **kwargs):
        raise Fault("the index is gone")

    served = serve()
    monkeypatch.setattr(served.corpus, "search", broken)
    page.goto(f"{served.url}/web")
    submit(page, "Query", "otters")
    expect(page.get_by_role("alert")).to_contain_text("nothing is scored: the index is gone")
    expect(page.locator("#verdict")).to_be_hidden()


def test_the_token_is_the_browsers_password(browser, serve):
    with browser.new_context(http_credentials={"username": "", "password": "sesame"}) as context:
        page = context.new_page()
        page.goto(f"{serve(token='sesame').url}/web")
        submit(page, "Query", "ferry")
        expect(page.locator("#results")).to_contain_text("Mallaig")
