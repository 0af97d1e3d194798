"""The page of several runs."""

import json
import re

import pytest
from playwright.sync_api import expect

from searcharena import Fault, Model, evaluate, load
from tests.suites.browser.test_report import HOSTILE, KEEPER
from tests.support import ROOT, ModelServer, says, write_jsonl

NAMES = ["base", "<img src=x>", "faulty", "best"]
RIGHT = [{0, 1, 2}, {2, 3, 4, 5}, {0}, set(range(8))]
"""The questions that each run answers."""


@pytest.fixture(scope="module")
def tasks(tmp_path_factory):
    rows = [{**KEEPER, "question": f"Number {n}? {HOSTILE}"} for n in range(8)]
    return str(write_jsonl(tmp_path_factory.mktemp("tasks") / "t.jsonl", rows))


@pytest.fixture(scope="module")
def runs(tmp_path_factory, tasks):
    """Three models, and an agent that counts no tokens and meets a fault in the last task."""
    folder, env = tmp_path_factory.mktemp("runs"), load("context-1", tasks=tasks, reward="outcome")
    for name, right in zip(NAMES, RIGHT, strict=True):

        def answer(question, right=right):
            return "Ada" if int(re.search(r"Number (\d)", question)[1]) in right else "Bo"

        def agent(episode):
            if episode.task is env.tasks[7]:
                raise Fault("the index is gone")
            return answer(episode.task.question)

        server = ModelServer(lambda request: says(answer(request["messages"][1]["content"])))
        evaluate(env, agent if name == "faulty" else Model("m", server.url), folder / name, rollouts=2)
        server.close()
    return [folder / name for name in NAMES]


def test_the_table_and_the_plot_are_those_of_compare(runs, cli, view, page, width):
    table = json.loads(cli("compare", *runs, "--json").stdout)["table"]
    view(*runs)
    for row, shown in zip(table, page.locator("#table > table tbody tr").all(), strict=True):
        cell, text = row["sources"]["all"]["reward"], shown.locator("td").first.inner_text()
        assert row["run"] in shown.locator("th").inner_text()
        assert text.startswith(f"{cell['figure']['mean']:.3f}")
        assert ("with faults" in text) == bool(row["faults"])
        if change := cell["change"]:
            assert f"{change['difference']['mean']:+.3f}{'*' * change['significant']} " in text
    expect(page.locator("#filter-x")).to_have_value("tokens an episode")
    expect(page.locator(".point text")).to_have_text(["A", "B", "D"])
    expect(page.locator("#plot")).to_contain_text("Not measured in C")
    a, b, d = (float(point.get_attribute("cy")) for point in page.locator(".point circle").all())
    assert (a - d) / (a - b) == pytest.approx((8 - 3) / (4 - 3))
    page.select_option("#filter-x", "turns an episode")
    expect(page.locator(".point")).to_have_count(4)
    assert page.locator("img").count() == 0


def test_a_task_that_changed_opens_side_by_side(runs, view, page, width):
    view(*runs)
    expect(page.locator("#directions button")).to_have_text(["All 8", "Better 3", "Worse 2", "The same 3"])
    page.locator("#direction-worse").press("Enter")
    expect(page.locator("#direction-worse")).to_be_focused()
    for key in ("/", "ArrowDown", "ArrowDown", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("#episode")).to_be_focused()
    expect(page.locator("h2.question")).to_have_text(f"Number 1? {HOSTILE}")
    expect(page.locator(".side .answer")).to_have_text(["Ada", "Bo"])
    first, second = (side.bounding_box() for side in page.locator(".side").all())
    assert (first["y"] == second["y"]) == (width > 800)

    page.locator("#other-D").press("Enter")
    page.locator("#rollout-b-1").press("Enter")
    page.reload()
    expect(page.locator(".side .about")).to_contain_text(["rollout 0", "rollout 1"])
    expect(page.locator(".side .answer")).to_have_text(["Ada", "Ada"])

    page.select_option("#filter-b", "C")
    page.click("#direction-unpaired")
    expect(page.locator("#side-b")).to_contain_text("Fault, not scored")


def test_the_largest_changes_keep_their_turns(runs, view, page):
    view(runs[0], runs[1])
    whole = len(page.text_content("#block-0"))
    view(runs[0], runs[1], "--max-mb", 0.95 * whole / 1e6)
    expect(page.locator("#directions button").first).to_have_text("All 8")
    expect(page.locator(".side")).to_have_count(2)
    page.click("#direction-same")
    expect(page.locator("#episode")).to_contain_text("a larger --max-mb")


def test_an_experiment_is_shown_by_source(cli, view, page, width, tasks, tmp_path):
    sources = ", ".join(f'{{ name = "{name}", tasks = "{tasks}" }}' for name in ("up", "down"))
    (tmp_path / "sweep.toml").write_text(
        f'num_tasks = 2\nplayers = [{{ agent = "oracle" }}]\nsources = [{sources}]\n'
        'vary = { context = ["prune", "memory"] }'
    )
    assert cli("run", "sweep.toml").returncode == 0
    view("sweep")
    page.get_by_text("By source").press("Enter")
    expect(page.locator("#by-source thead").first.locator("th")).to_contain_text(["up", "down", "all"])
    page.select_option("#filter-source", "down")
    expect(page.locator(".side .about")).to_contain_text(["source: down"] * 2)
    expect(page.locator("#top .caveat")).to_have_count(0)

    view("sweep/oracle,context=memory")
    expect(page.locator("#tasks tbody tr")).to_have_count(4)
    expect(page.locator(".side")).to_have_count(1)


def test_released_runs_of_different_environments_each_keep_their_words(view, page):
    view(*(ROOT / "tests/fixtures/format-1" / name for name in ("context-1", "bfcl-v4-web-search")))
    expect(page.locator("#top")).to_contain_text("differ in their")
    expect(page.locator("#side-a")).to_contain_text("Needed facts")
    expect(page.locator("#side-b")).to_contain_text("no episode of this task")
    page.locator("#tasks td a").last.click()
    expect(page.locator("#side-b")).to_contain_text("Needed sub-answers")
