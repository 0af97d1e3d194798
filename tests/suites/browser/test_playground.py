from dataclasses import replace

import pytest
from playwright.sync_api import expect

from searcharena import Fault
from searcharena.core.steps import Verdict
from searcharena.core.task import Fact, Place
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


@pytest.fixture
def serve(tmp_path):
    files = {"tasks": TASKS, "corpus": DOCUMENTS}
    sources = {name: write_jsonl(tmp_path / f"{name}.jsonl", rows) for name, rows in files.items()}
    servers = []
    yield lambda args=None, **more: servers.append(Served(args, **{**sources, **more})) or servers[-1]
    for served in servers:
        served.close()


def with_task(served, monkeypatch, **changes):
    task, start = replace(served.env.tasks[1], **changes), served.env.start
    monkeypatch.setattr(served.env, "start", lambda _, **options: start(task, **options))
    return f"{served.url}/web?task=second"


def submit(page, label, text):
    page.get_by_label(label, exact=True).fill(text)
    page.get_by_label(label, exact=True).press("Enter")


def control(page, area, title, button):
    return page.locator(f"{area} li", has_text=title).get_by_role("button", name=button)


def click(page, area, title, button):
    control(page, area, title, button).click()


def steps_left(page, number):
    expect(page.locator("#steps")).to_have_text(f"{number} of 20 steps left")


def read_all(page, query="otters ferry", hits=3):
    """Two steps: a search, and one read of all its results."""
    submit(page, "Query", query)
    expect(page.locator("#results li")).to_have_count(hits)
    for box in page.locator("#results").get_by_role("checkbox").all():
        box.check()
    page.get_by_role("button", name="in one step").first.click()
    expect(page.locator("#context li")).to_have_count(hits)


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
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    click(page, "#context", "Toys", "Prune")
    expect(page.locator("#warning")).to_be_hidden()
    submit(page, "Answer", "Skye")

    expect(page.locator("#reward")).to_have_text("1.51")
    terms = ["+0.36 / 0.70", "+0.15 / 0.30", "+1.00 / 1.00", "0.00", "0.00"]
    expect(page.locator("#terms td")).to_have_text(terms)
    expect(page.locator("#facts .fate")).to_have_text(["Found and cited", "Missed: no search listed it"])
    expect(page.locator("#facts .text")).to_contain_text([DOCUMENTS[0]["text"], DOCUMENTS[1]["text"]])
    expect(page.locator("body script, body img")).to_have_count(0)
    assert page.evaluate("document.documentElement.scrollWidth") <= width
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


def test_two_tabs_on_one_task_lose_none_of_each_others_work(browser, serve):
    served = serve()
    with browser.new_context() as window:
        first, second = window.new_page(), window.new_page()
        for tab in (first, second):
            tab.goto(f"{served.url}/web")
            steps_left(tab, 20)
        read_all(first)
        steps_left(first, 18)
        first.get_by_label("Answer", exact=True).press_sequentially("Isle of Skye")
        expect(second.get_by_label("Answer", exact=True)).to_have_value("Isle of Skye")
        steps_left(second, 18)
        submit(second, "Query", "filler")
        steps_left(second, 17)
        steps_left(first, 17)
        first.reload()
        steps_left(first, 17)
        expect(first.get_by_label("Answer", exact=True)).to_have_value("Isle of Skye")


def test_reload_back_and_the_task_list_lose_nothing(page, serve, width):
    served = serve(max_episodes=2)
    page.goto(f"{served.url}/web")
    read_all(page)
    page.locator("#context li", has_text="Toys").get_by_label("Cite").uncheck()
    page.get_by_label("Answer", exact=True).fill("Sky")

    def all_is_there():
        steps_left(page, 18)
        expect(page.locator("#results li")).to_have_count(3)
        expect(page.locator("#citing")).to_contain_text("Cites 2 chunks")
        expect(page.get_by_label("Answer", exact=True)).to_have_value("Sky")

    for _ in range(3):  # The server has room for two episodes, so none may be left open.
        page.reload()
        all_is_there()
    page.get_by_role("button", name="Choose a task").press("Enter")
    expect(page.locator("#tasks li").first).to_contain_text("begun")
    page.keyboard.press("ArrowDown")
    page.keyboard.press("ArrowDown")
    all_is_there()
    page.keyboard.press("Enter")
    expect(page.locator("h1")).to_have_text("Whence the ferry?")
    page.go_back()
    all_is_there()

    page.get_by_role("button", name="Restart").press("Enter")
    page.keyboard.press("Enter")
    all_is_there()
    page.get_by_role("button", name="Restart").click()
    page.get_by_role("button", name="Discard and restart").click()
    steps_left(page, 20)


def test_a_slip_of_the_hand_spends_no_step(page, serve, width):
    page.goto(f"{serve().url}/web")
    page.get_by_label("Query").fill("otters ferry")
    page.get_by_role("button", name="Search", exact=True).dblclick(delay=100)
    steps_left(page, 19)
    page.get_by_label("Query").press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("no step was spent")
    page.get_by_role("button", name="Dismiss").click()
    for title in ("Ferries", "Skye", "Toys"):
        control(page, "#results", title, "Read").press("Enter")
    steps_left(page, 16)
    control(page, "#context", "Ferries", "Prune").dblclick(delay=200)
    page.keyboard.press("Enter")
    submit(page, "Answer", " ")
    expect(page.get_by_role("alert")).to_contain_text("empty")
    page.keyboard.press("Enter")
    steps_left(page, 15)
    expect(page.locator("#context li")).to_have_count(2)
    page.get_by_role("button", name="End with no answer").click()
    expect(page.locator("#outcome")).to_contain_text("You gave no answer.")


def test_a_lost_reply_and_a_hung_request_can_be_sent_again(page, serve):
    page.goto(f"{serve().url}/web")
    steps_left(page, 20)
    page.evaluate("""() => {
        const send = fetch;
        window.fetch = (...request) => (window.fetch = send)(...request).then(() => Promise.reject());
    }""")
    submit(page, "Query", "otters ferry")
    expect(page.get_by_role("button", name="Send again")).to_be_focused()
    page.keyboard.press("Enter")
    expect(page.locator("#results li")).to_have_count(3)
    steps_left(page, 19)

    page.route("**/web/play", lambda route: None, times=1)
    click(page, "#results", "Ferries", "Read")
    expect(page.get_by_role("alert")).to_contain_text("slow")
    click(page, "#results", "Skye", "Read")
    expect(page.locator("#context li")).to_have_count(2)
    steps_left(page, 17)


def test_an_episode_outlives_the_server(page, serve):
    page.goto(f"{serve().url}/web")
    read_all(page)

    servers = [serve()]

    def forward(body):
        response = servers[-1].http.post("/web/play", content=body)
        return [response.text, {"status": response.status_code}]

    page.expose_function("forward", forward)
    page.evaluate("() => { window.fetch = async (_, { body }) => new Response(...await forward(body)); }")
    click(page, "#context", "Toys", "Prune")
    steps_left(page, 17)
    servers.append(serve({"reward": "strict"}))
    click(page, "#context", "Ferries", "Prune")
    expect(page.get_by_role("alert")).to_contain_text("other tasks, documents or rules")
    expect(page.get_by_role("button", name="Load them")).to_be_visible()


def test_the_result_marks_a_needless_citation(page, serve, width):
    page.goto(f"{serve({'reward': 'strict'}).url}/web")
    read_all(page)
    submit(page, "Answer", "Skye")
    expect(page.locator(".total")).to_have_text("0.80 of 1.00")
    expect(page.locator("#terms td.warn")).to_have_count(2)
    expect(page.locator("#needless .bad")).to_contain_text(["Toy otters"])
    expect(page.locator("#context li", has_text="Not needed")).to_contain_text(["Toys"])


def test_a_fact_is_quoted_from_the_place_that_was_cited(page, serve, monkeypatch):
    served = serve({"reward": "strict"})
    either = Fact((Place("toys"), Place("ferry", ((38, 45),))))
    page.goto(with_task(served, monkeypatch, answers=(), facts=(either,)))
    submit(page, "Query", "ferry")
    click(page, "#results", "Ferries", "Read")
    steps_left(page, 18)
    page.get_by_role("button", name="Hand in the evidence").click()
    expect(page.locator("#facts .text")).to_have_text("Ferries: Mallaig")
    expect(page.locator(".total")).to_have_text("1.00 of 1.00")
    expect(page.locator("#outcome")).to_contain_text("only your evidence is judged")
    expect(page.locator("#verdict .bad")).to_have_count(0)


def test_several_chunks_go_in_one_step_with_the_question_in_sight(page, serve, width):
    page.set_viewport_size({"width": width, "height": 560})
    page.goto(f"{serve().url}/web")
    read_all(page, "otters ferry filler", hits=5)
    page.keyboard.press("End")
    page.wait_for_function("scrollY > 150")
    expect(page.locator("h1")).to_be_in_viewport(ratio=1)
    expect(page.locator("#steps")).to_be_in_viewport(ratio=1)
    for box in page.get_by_label("Cite").all()[:3]:
        box.press("Space")
    page.get_by_role("button", name="Prune 3 unticked chunks").press("Enter")
    expect(page.locator("#context li")).to_have_count(2)
    steps_left(page, 17)


def test_every_task_and_difficulty_can_be_reached(page, serve, width, tmp_path):
    levels = ["easy", "hard"]
    tasks = [
        {**TASKS[1], "id": f"t{n}", "question": f"Ferry {n}?", "difficulty": levels[n % 2]}
        for n in range(600)
    ]
    page.goto(f"{serve(tasks=write_jsonl(tmp_path / 'many.jsonl', tasks)).url}/web")
    steps_left(page, 20)
    page.get_by_role("button", name="Choose a task").click()
    page.get_by_label("Difficulty").select_option("hard")
    page.get_by_role("button", name="Later").click()
    expect(page.locator("#task-count")).to_have_text("21 to 40 of 300")
    page.get_by_label("Find a task").fill("597 FERRY")
    page.get_by_role("button", name="Ferry 597?").click()
    expect(page.locator("h1")).to_have_text("Ferry 597?")
    submit(page, "Answer", "Oban")
    page.get_by_role("button", name="Next task").click()
    expect(page.locator("h1")).to_have_text("Ferry 599?")
    page.get_by_role("button", name="Random hard").click()
    expect(page.locator("h1")).not_to_have_text("Ferry 599?")
    expect(page.locator("#difficulty")).to_have_text("hard")


def test_giving_up_too_soon_is_not_called_a_wrong_answer(page, serve, monkeypatch):
    served = serve({"reward": "strict"})
    page.goto(with_task(served, monkeypatch, answers=("unknown",), labels={"unanswerable": True}))
    submit(page, "Answer", "unknown")
    expect(page.locator("#outcome")).to_have_text("“unknown” is right, but came too soon to count.")
    expect(page.locator("#terms")).to_contain_text("until your searches have listed every fact")


def test_a_task_with_no_answer_shows_the_accepted_word(page, serve, tmp_path):
    tasks = write_jsonl(tmp_path / "none.jsonl", [{**TASKS[1], "answer": "unknown", "kind": "unanswerable"}])
    page.goto(f"{serve(tasks=tasks).url}/web")
    expect(page.locator("#guide")).to_contain_text("with “unknown” if the documents don't say")
    submit(page, "Answer", "Oban")
    expect(page.locator("#outcome")).to_have_text("“Oban” is not correct. Accepted: unknown")
    page.get_by_role("button", name="Try again").click()
    submit(page, "Query", "ferry")
    click(page, "#results", "Ferries", "Read")
    submit(page, "Answer", "There is none")
    expect(page.locator(".total")).to_have_text("2.00 of 2.00")


def test_a_miss_says_what_the_player_was_shown(page, serve, monkeypatch, tmp_path):
    text = f"The ferry is blue. {'Nothing here. ' * 200}It leaves from Mallaig."
    corpus = write_jsonl(tmp_path / "long.jsonl", [{"id": "ferry", "text": text}, *DOCUMENTS[::2]])
    places = [
        Place("ferry", ((len(text) - 8, len(text) - 1),)),
        Place("toys", ((0, 10),)),
        Place("ferry", ((4, 9),)),
    ]
    page.goto(with_task(serve(corpus=corpus), monkeypatch, facts=tuple(Fact((place,)) for place in places)))
    submit(page, "Query", "blue toy")
    click(page, "#results", "blue", "Read")
    page.get_by_label("Cite").uncheck()
    submit(page, "Answer", "Mallaig")
    fates = ["only other parts of its document", "a snippet showed it", "In your context, but not cited"]
    expect(page.locator("#facts .fate")).to_contain_text(fates)


@pytest.mark.parametrize(
    ("reward", "labels", "rule"),
    [("default", {"gold_doc_ids": []}, "Only the answer is"), ("evidence", {}, "Only your citations are")],
)
def test_the_rules_are_those_of_the_task(page, serve, tmp_path, reward, labels, rule):
    tasks = write_jsonl(tmp_path / "sheet.jsonl", [{**TASKS[1], **labels}])
    page.goto(f"{serve({'reward': reward}, tasks=tasks).url}/web")
    expect(page.locator("#guide")).to_contain_text(rule)
    read_all(page, "ferry", hits=1)
    submit(page, "Answer", "Mallaig")
    expect(page.locator(".total")).to_have_text("1.00 of 1.00")
    expect(page.locator("#verdict .bad")).to_have_count(0)


def test_a_step_that_would_be_refused_is_not_spent(page, serve, width):
    page.goto(f"{serve({'max_context_tokens': 160}).url}/web")
    submit(page, "Query", "otters ferry")
    click(page, "#results", "Toys", "Read")
    steps_left(page, 18)
    click(page, "#results", "Ferries", "Read")
    expect(page.get_by_role("alert")).to_have_text(
        "The context is full, so prune before you read. No step was spent."
    )
    submit(page, "Query", "filler")
    expect(page.get_by_role("alert")).to_contain_text("prune before you search")
    click(page, "#context", "Toys", "Prune")
    click(page, "#results", "Ferries", "Read")
    click(page, "#results", "Toys", "Read")
    expect(page.get_by_role("alert")).to_contain_text("there is room for 148")
    steps_left(page, 16)


def test_an_answer_cites_the_read_that_is_on_its_way(page, serve):
    page.goto(f"{serve({'reward': 'strict'}).url}/web?task=second")
    submit(page, "Query", "ferry")
    steps_left(page, 19)
    page.route("**/web/play", lambda route: None, times=1)
    click(page, "#results", "Ferries", "Read")
    submit(page, "Answer", "Mallaig")
    expect(page.locator(".total")).to_have_text("1.00 of 1.00")


def test_a_set_may_take_several_lines(page, serve, width, monkeypatch):
    members = {"members": [["Kyle Pier"], ["Oban Quay"]]}
    page.goto(with_task(serve(), monkeypatch, answers=("Kyle Pier, Oban Quay",), labels=members))
    page.get_by_label("Answer", exact=True).click()
    page.keyboard.insert_text("Oban Quay\nKyle Pier")
    page.keyboard.press("Shift+Enter")
    expect(page.locator("#answer")).to_have_value("Oban Quay\nKyle Pier\n")
    page.keyboard.press("Enter")
    expect(page.locator("#outcome")).to_contain_text("is correct")


def test_a_finished_result_is_not_judged_again(page, serve, monkeypatch):
    served, judged = serve(), []
    monkeypatch.setattr(
        served.env, "grade", lambda task, answer: judged.append(answer) or Verdict(len(judged) == 1)
    )
    page.goto(f"{served.url}/web?task=second")
    read_all(page, "ferry", hits=1)
    submit(page, "Answer", "the port")
    for _ in range(2):  # A reloaded page has a new episode, as it has after a restart of the server.
        expect(page.locator(".total")).to_have_text("2.00 of 2.00")
        expect(page.locator("#steps")).to_have_text("Ended after 3 steps")
        page.reload()
    assert judged == ["the port"]


def test_no_notice_covers_or_discards_the_answer(page, serve, width):
    page.set_viewport_size({"width": width, "height": 480})
    page.goto(f"{serve().url}/web")
    read_all(page)
    uncovered = """(box) => {
        const { x, y, height } = box.getBoundingClientRect();
        return [2, height - 2].every((down) => document.elementFromPoint(x + 20, y + down) === box);
    }"""
    submit(page, "Answer", "")
    expect(page.get_by_role("alert")).to_be_in_viewport()
    assert page.locator("#answer").evaluate(uncovered)
    page.keyboard.type("Skye")
    expect(page.get_by_role("button", name="End with no answer")).to_be_hidden()
    page.route("**/web/play", lambda route: route.abort(), times=1)
    page.keyboard.press("Enter")
    expect(page.get_by_role("button", name="Send again")).to_be_in_viewport()
    assert page.locator("#answer").evaluate(uncovered)
    page.keyboard.press("Enter")
    expect(page.locator("#outcome")).to_have_text("“Skye” is correct.")


def test_the_focus_stays_in_sight(page, serve, width):
    def focus_is_on(selector):
        expect(page.locator(selector)).to_be_focused()
        expect(page.locator(selector)).to_be_in_viewport()
        expect(page.locator(selector)).to_have_css("outline-style", "solid")

    page.goto(f"{serve().url}/web")
    steps_left(page, 20)
    page.route("**/web/play", lambda route: route.abort(), times=1)
    submit(page, "Query", "otters ferry")
    focus_is_on("text=Send again")
    page.keyboard.press("Enter")
    steps_left(page, 19)
    focus_is_on("#query")
    for title in ("Ferries", "Skye"):
        control(page, "#results", title, "Read").press("Enter")
        focus_is_on(f"#results li:has-text('{title}') .have")
    control(page, "#context", "Ferries", "Prune").press("Enter")
    steps_left(page, 16)
    focus_is_on("#context li")
    control(page, "#context", "Skye", "Prune").press("Enter")
    focus_is_on("#nothing")


def test_the_picker_says_what_the_difficulty_hides(page, serve, width, tmp_path):
    tasks = [
        {**TASKS[0], "difficulty": "hard"},
        {**TASKS[1], "question": "Where's the ferry?", "difficulty": "easy"},
    ]
    page.goto(f"{serve(tasks=write_jsonl(tmp_path / 'two.jsonl', tasks)).url}/web?difficulty=hard")
    steps_left(page, 20)
    page.get_by_role("button", name="Choose a task").press("Enter")
    page.get_by_label("Find a task").fill("“ferry”, where’s")
    expect(page.locator("#hidden-tasks")).to_contain_text("The difficulty hides 1 task")
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")
    expect(page.locator("#tasks li")).to_contain_text(["Where's the ferry?"])
