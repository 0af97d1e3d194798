"""Finding an episode in the report, and keeping one's place."""

import re
import shutil

import pytest
from playwright.sync_api import expect

import searcharena
from searcharena import Fault
from searcharena.runs.folder import Run
from searcharena.runs.report import write_report
from tests.suites.browser.test_report import KEEPER
from tests.support import read_jsonl, write_jsonl


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """30 tasks of 2 rollouts. The third task's episodes are faults."""
    env, folder = searcharena.load("context-1", tasks="builtin:starter"), tmp_path_factory.mktemp("finding")

    def agent(episode):
        if episode.task.id == env.tasks[2].id:
            raise Fault("the index is gone")
        return env.agents()["heuristic"](episode)

    searcharena.evaluate(env, agent, out=folder, rollouts=2)
    write_report(Run(folder), folder / "report.html")
    return folder


@pytest.fixture
def url(run, page, width):
    page.goto(url := (run / "report.html").as_uri())
    page.wait_for_selector("#episode .about")
    return url


def shows(page, record):
    expect(page.locator(".about")).to_contain_text(f"Task {record['task_id']} · rollout {record['rollout']} ")


def test_an_address_names_a_task_and_a_rollout(run, url, page, tmp_path):
    records = read_jsonl(run / "episodes.jsonl")
    for _ in range(2):
        page.goto(f"{url}#55")
        shows(page, records[55])
        expect(page.locator(".about")).to_be_in_viewport()
        address = page.url.partition("#")[2]
        other = page.locator("tbody tr:not(.chosen)").first
        other.click()
        expect(page.locator(".about")).not_to_contain_text(f"Task {records[55]['task_id']} ")
    page.go_back()
    shows(page, records[55])

    resumed = shutil.copytree(run, tmp_path / "resumed")
    write_jsonl(resumed / "episodes.jsonl", records[::-1])
    write_report(Run(resumed), resumed / "report.html")
    page.goto(f"{(resumed / 'report.html').as_uri()}#{address}")
    shows(page, records[55])
    for unknown in ("#task=gone", "#9999"):
        page.goto(url + unknown)
        expect(page.locator("#episode")).to_contain_text("no episode at this address")


def test_filters_are_in_the_history(url, page):
    page.select_option("#filter-difficulty", "hard")
    expect(page.locator("#count")).to_have_text("20 of 60")
    page.locator("#filter-text").press_sequentially("LISA mona")
    expect(page.locator("#episode .question")).to_contain_text("Mona Lisa")
    page.reload()
    expect(page.locator("#filter-text")).to_have_value("LISA mona")
    page.fill("#filter-text", "lisa zebra")
    expect(page.locator("#nothing")).to_be_visible()
    page.go_back()
    page.go_back()
    expect(page.locator("#count")).to_have_text("20 of 60")
    expect(page.locator("#filter-text")).to_have_value("")
    page.go_back()
    expect(page.locator("#count")).to_have_text("60 of 60")

    page.click("#count-fact-pruned")
    lost = page.locator("tbody tr:has([title='pruned'])").count()
    assert 0 < lost == page.locator("tbody tr").count()


def test_faults_sort_last_both_ways(url, page):
    for descending in (False, True):
        page.click("#sort-reward")
        rewards = page.locator("td.reward").all_inner_texts()
        while page.get_attribute("#later", "aria-disabled") == "false":
            page.click("#later")
            rewards += page.locator("td.reward").all_inner_texts()
        assert rewards[58:] == ["–", "–"]
        assert rewards[:58] == sorted(rewards[:58], key=float, reverse=descending)
        assert rewards[0] != rewards[57]


def test_a_few_keys_reach_any_episode_and_its_other_rollouts(run, url, page):
    tasks = read_jsonl(run / "tasks.jsonl")
    for key in ("Tab", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("#episode")).to_be_focused()
    for key in ("/", "ArrowDown", "End", "ArrowUp", "Enter"):
        page.keyboard.press(key)
    shows(page, {"task_id": tasks[-1]["id"], "rollout": 0})
    expect(page.locator("#episode")).to_be_focused()
    expect(page.locator("tr.chosen")).to_contain_text("rollout 0")
    for key in ("Tab", "Tab", "Tab", "Tab", "Tab", "Enter"):
        page.keyboard.press(key)
    shows(page, {"task_id": tasks[-1]["id"], "rollout": 1})
    expect(page.locator("#rollout-1")).to_be_focused()


@pytest.mark.parametrize(
    "spoil",
    [lambda line: "{oops", lambda line: "[]", lambda line: line.replace('"groups"', '"other"')],
    ids=["not JSON", "not an episode", "a field is missing"],
)
def test_a_failed_view_leaves_the_good_report(run, cli, tmp_path, spoil):
    folder = shutil.copytree(run, tmp_path / "spoilt")
    lines = (folder / "episodes.jsonl").read_text().splitlines()
    lines[1] = spoil(lines[1])
    (folder / "episodes.jsonl").write_text("\n".join(lines))
    done = cli("view", folder)
    assert done.returncode == 2
    assert "episodes.jsonl" in done.stderr
    assert (folder / "report.html").read_bytes() == (run / "report.html").read_bytes()


def test_an_episode_that_opens_by_itself_is_in_the_address(url, page):
    page.select_option("#filter-difficulty", "hard")
    expect(page.locator(".about")).to_contain_text("hard")
    task = page.inner_text(".about").split()[1]
    assert f"task={task}&rollout=0" in page.url
    page.click("#sort-reward")
    page.click("#sort-reward")
    expect(page.locator(".about")).to_contain_text(f"Task {task} ")


def test_a_count_lists_what_it_counts_under_the_filters(run, url, page):
    hard = [r for r in read_jsonl(run / "episodes.jsonl") if r["groups"]["difficulty"] == "hard"]
    page.select_option("#filter-difficulty", "hard")
    expect(page.locator("#count-outcome-no-answer b")).to_have_text(str(sum(not r["fault"] for r in hard)))
    for name, fate in [("cited", "cited but answered wrongly"), ("pruned", "pruned")]:
        facts = [record["diagnosis"].count(fate) for record in hard]
        button = page.locator(f"#count-fact-{name}")
        assert str(sum(facts)) in button.inner_text().split()
        button.press("Enter")
        expect(page.locator("#count")).to_have_text(f"{sum(map(bool, facts))} of 60")
        expect(button).to_have_attribute("aria-pressed", "true")
    button.press("Enter")
    expect(page.locator("#count")).to_have_text("20 of 60")
    expect(button).to_be_focused()
    expect(page.locator("#count-fact-held-but-not-cited")).to_be_disabled()


def test_punctuation_and_length_hide_no_question(report, page, tmp_path):
    questions = [
        'Did O\'Neill, the "Keeper", pay 1,200?',
        "Who’s Zoë?",
        f"Opening words {'and so on ' * 400}closing?",
    ]
    tasks = write_jsonl(tmp_path / "t.jsonl", [{**KEEPER, "question": question} for question in questions])
    report("--tasks", tasks)
    typed = {"“keeper” O’Neill": 0, "pay, did, 1200": 0, '"who\'s zoe"': 1, "(closing) opening!": 2}
    for words, number in typed.items():
        page.fill("#filter-text", words)
        expect(page.locator("td a")).to_have_text([re.compile(f"^{re.escape(questions[number][:20])}")])
    expect(page.locator("h2.question")).to_have_text(re.compile(r"^Opening words .* … .* closing\?$"))


def test_a_large_run_lists_every_episode_and_keeps_the_turns_that_fit(run, view, page, tmp_path):
    view(run, "--max-mb", 0.03)
    blocks = re.findall(r'id="block-\d+">(.*?)<', (tmp_path / "report.html").read_text())
    assert 0 < sum(map(len, blocks)) <= 30_000
    expect(page.locator("#count")).to_have_text("60 of 60")
    for wanted, shown in [("row.episode", "Ending"), ("!row.episode", "a larger --max-mb")]:
        task = page.evaluate(
            f"JSON.parse(document.getElementById('index').text).rows.find((row) => {wanted})"
        )
        page.fill("#filter-text", task["task_id"])
        expect(page.locator("#episode")).to_contain_text(shown)
