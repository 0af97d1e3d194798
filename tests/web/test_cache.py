import itertools
import json
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from searcharena import UsageError
from searcharena.web import browser
from tests.support import calls, in_order, read_jsonl, says
from tests.web.standins import begin, fetch, search


def test_a_recorded_run_replays_offline(web, network, model_server, cli, tmp_path, monkeypatch):
    site, count, flaky = network.site, itertools.count(), itertools.count()
    site.routes = {
        "/search": lambda r: r.hits(f"Usher sang, visit {next(count)}."),
        "/born": lambda r: r.send(f"<p>Born in Dallas, Texas. Visit {next(count)}.</p>"),
        "/flaky": lambda r: r.send("<p>Dallas Cowboys</p>", 200 if next(flaky) else 503),
    }
    pages = ["born", "born", "born", "flaky", "flaky", "flaky", "flaky", "missing"]
    model = model_server(
        in_order(
            calls(("duckduckgo_search", {"keywords": "halftime singer"})),
            calls(*(("fetch_url_content", {"url": f"http://site.test/{page}"}) for page in pages)),
            calls(("fetch_url_content", {"url": "http://10.0.0.1/"})),
            says("Final Answer: 7"),
        )
    )
    network.ours.add(model.server_port)

    def run(out, **more):
        arguments = {"searxng_url": site.url, "cache": "web.db", "failure_rate": 0.2, **more}
        command = ["eval", "bfcl-v4-web-search", "--tasks", "tasks.jsonl", "-a", json.dumps(arguments)]
        done = cli(*command, "-m", "scripted", "-b", model.url, "-r", 4, "-c", 4, "--out", out)
        assert done.returncode == 0, done.stderr
        records = [{**record, "seconds": 0} for record in read_jsonl(tmp_path / out / "episodes.jsonl")]
        return sorted(records, key=lambda record: record["rollout"])

    recorded = run("live")
    site.requests.clear()
    monkeypatch.setattr(browser, "readable", lambda *args: "What another release would extract.")
    assert run("replay", offline=True) == recorded
    assert not site.requests
    assert [record["reward"] for record in recorded] == [pytest.approx(0.7 + 0.3 * 3 / 4)] * 4


def test_a_miss_in_replay_ends_the_episode_which_is_scored(web, site, tmp_path):
    site.routes["/search"] = lambda request: request.hits("Tea")
    search(begin(web(cache=tmp_path / "web.db")), "tea")
    env = web(cache=tmp_path / "web.db", offline=True, searxng_url=None)
    assert "Tea" in search(begin(env), " tea ").text
    unrecorded = [search(begin(env), "coffee"), fetch(begin(env), "http://site.test/")]
    assert [step.stop for step in unrecorded] == ["query_refused"] * 2
    assert "no record of the search 'coffee'" in unrecorded[0].data["refusal"]
    assert "no record of the page http://site.test/" in unrecorded[1].data["refusal"]
    assert len(site.requests) == 1


def test_a_recorded_failure_replays_and_the_next_try_is_live(web, site, tmp_path):
    site.routes["*"] = lambda request: request.send(status=503)
    fetch(begin(web(cache=tmp_path / "web.db")), "http://site.test/")
    site.routes["*"] = "<p>Back.</p>"
    episode = begin(web(cache=tmp_path / "web.db"))
    assert "503" in fetch(episode, "http://site.test/").text
    assert fetch(episode, "http://site.test/").text == "Back."


def test_a_recorded_refusal_yields_to_allow_private_hosts(web, site, tmp_path):
    site.routes["*"] = "<p>Intranet.</p>"
    assert fetch(begin(web(cache=tmp_path / "web.db")), site.url).error
    assert (
        fetch(begin(web(cache=tmp_path / "web.db", allow_private_hosts=True)), site.url).text == "Intranet."
    )


def test_writers_that_race_all_see_one_answer(web, site, tmp_path):
    count = itertools.count()
    site.routes["/search"] = lambda request: request.hits(f"Visit {next(count)}")
    with ThreadPoolExecutor(8) as pool:
        texts = pool.map(lambda _: search(begin(web(cache=tmp_path / "new/web.db")), "tea").text, range(16))
        assert len(set(texts)) == 1


def test_a_file_that_is_not_our_cache_is_refused_and_left_alone(web, tmp_path):
    (text := tmp_path / "notes.txt").write_text("Some notes. " * 20)
    with closing(sqlite3.connect(other := tmp_path / "other.db")) as db:
        db.execute("CREATE TABLE mine (a)")
    web(cache=(newer := tmp_path / "newer.db"))
    with closing(sqlite3.connect(newer)) as db:
        db.execute("PRAGMA user_version = 99")
    for path, reason in [(text, "not a database"), (other, "not a searcharena"), (newer, "newer format")]:
        before = path.read_bytes()
        with pytest.raises(UsageError, match=reason):
            web(cache=path)
        assert path.read_bytes() == before
    with pytest.raises(UsageError, match="no cache"):
        web(cache=tmp_path / "absent.db", offline=True)
    with pytest.raises(UsageError, match="Can't use"):
        web(cache=tmp_path)
