import json
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace
from urllib.parse import urlsplit

import pytest

from searcharena import Fault
from searcharena.web import engines
from tests.web.standins import begin, search


def test_searxng_results(web, site):
    site.routes["/search"] = lambda request: request.hits("One\n line", "Two", "Three")
    episode = begin(web())
    step = episode.call("duckduckgo_search", {"query": "tea & milk", "max_results": "2", "region": "DE-de"})
    assert json.loads(step.text) == [
        {"title": "A page", "href": "http://site.test/p0", "body": "One line"},
        {"title": "A page", "href": "http://site.test/p1", "body": "Two"},
    ]
    assert site.requests[0].query == {"q": "tea & milk", "format": "json", "language": "de-DE"}
    assert "Two" not in search(begin(web(show_snippets=False)), "tea").text


def test_a_suspended_engine_does_not_turn_a_miss_into_a_failure(web, site):
    def route(request):
        found = ["Rain"] if request.query["q"] == engines.SURE_QUERY else []
        request.hits(*found, unresponsive_engines=[["google", "Suspended: CAPTCHA"]])

    site.routes["/search"] = route
    step = search(begin(web()), "xqzzy")
    assert not step.error and "Rain" not in step.text
    assert len(site.requests) == 2


def test_a_query_is_never_a_searxng_command(web, site):
    site.routes["/search"] = lambda request: request.hits("Tea")
    search(begin(web()), "!!g tea :fr <1 site:a.test Yahoo!")
    assert site.requests[0].query["q"] == "g tea fr 1 site:a.test Yahoo!"


def test_mistakes_reach_no_backend(web, site):
    episode = begin(web())
    steps = [search(episode, " "), search(episode, "a" * 501), search(episode, "tea", max_results=0)]
    steps.append(search(episode, "tea", region="us-inner.test/"))
    assert all(step.error for step in steps) and not site.requests


def test_a_searxng_password_is_sent_but_never_shown(web, site):
    site.routes["/searx/search"] = lambda request: request.send(status=500)
    with pytest.raises(Fault) as fault:
        search(begin(web(searxng_url=site.url.replace("//", "//me:hunter2@") + "/searx/search/")), "tea")
    assert site.requests[0].headers["Authorization"] == "Basic bWU6aHVudGVyMg=="
    assert "hunter2" not in str(fault.value)


@pytest.mark.parametrize(
    ("route", "reason", "tries"),
    [
        (lambda r: r.send(status=429), "HTTP 429", 4),
        (lambda r: r.send(status=403), "JSON is off", 1),
        (lambda r: r.send("<html>"), "not SearXNG's JSON", 4),
        (lambda r: r.send("[1]"), "not SearXNG's JSON", 4),
        (lambda r: r.hits(unresponsive_engines=[["google", "CAPTCHA"]]), "CAPTCHA", 8),
    ],
)
def test_a_searxng_that_stays_down_is_a_fault(web, site, route, reason, tries):
    site.routes["/search"] = route
    episode = begin(web())
    with pytest.raises(Fault, match=reason):
        search(episode, "tea")
    with pytest.raises(Fault):
        episode.score()
    assert len(site.requests) == 2 * tries  # as many again for the neutral query


def test_a_query_that_the_engine_alone_refuses_is_scored(web, site):
    site.routes["/search"] = lambda r: r.send(status=429) if "tea" in r.path else r.hits("Fine.")
    search(episode := begin(web()), "tea")
    assert (episode.stop, episode.score().reward) == ("query_refused", 0)


def test_a_passing_failure_is_retried_and_a_miss_is_a_result(web, site):
    site.routes["/search"] = lambda r: r.send(status=503) if len(site.requests) < 3 else r.hits()
    step = search(begin(web()), "tea")
    assert step.text.startswith("No results") and not step.error


@pytest.fixture
def clock(monkeypatch):
    """Time that passes only by sleeping."""
    clock = SimpleNamespace(now=100.0)
    clock.monotonic = lambda: clock.now
    clock.sleep = lambda seconds: setattr(clock, "now", clock.now + seconds)
    monkeypatch.setattr(engines, "time", clock)
    monkeypatch.setattr("tenacity.nap.time", clock)
    return clock


def test_retry_after_is_obeyed_up_to_a_limit(web, site, clock):
    site.routes["/search"] = lambda request: request.send(status=429, Retry_After="86400")
    with pytest.raises(Fault):
        search(begin(web()), "tea")
    assert clock.now == 100 + 2 * 3 * engines.MAX_PAUSE


def test_concurrent_episodes_share_the_rate_limit(web, site, clock):
    site.routes["/search"] = lambda request: request.hits("Tea")
    env = web(searches_per_second=4)
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda number: search(begin(env), f"tea {number}"), range(21)))
    assert clock.now == 105


@pytest.fixture
def ddgs(web, site, monkeypatch):
    """The real ddgs, with every request of every engine sent to the site as /HOST."""
    http = pytest.importorskip("ddgs.http_client").HttpClient
    send = http.request

    def request(self, method, url, **kwargs):
        return send(self, method, f"{site.url}/{urlsplit(url).hostname}", **kwargs)

    monkeypatch.setattr(http, "request", request)
    site.routes["*"] = lambda request: request.send(status=429)
    return lambda **arguments: begin(web(searxng_url=None, searches_per_second=1000, **arguments))


def duckduckgo(known):
    def route(request):
        hit = '<div class="result__body"><h2>Title {0}</h2><a href="https://a.test/{0}">Body {0}</a></div>'
        request.send(
            "<html>" + "".join(map(hit.format, range(12 * (request.query["q"] in known)))) + "</html>"
        )

    return route


def test_ddgs_results(ddgs, site):
    site.routes["/html.duckduckgo.com"] = duckduckgo({"tea"})
    step = search(ddgs(), "tea", max_results=2)
    assert json.loads(step.text)[1:] == [{"title": "Title 1", "href": "https://a.test/1", "body": "Body 1"}]
    assert {request.query["l"] for request in site.requests if "duckduckgo" in request.path} == {"us-en"}


def test_a_true_miss_on_ddgs_is_a_result(ddgs, site):
    site.routes["/html.duckduckgo.com"] = duckduckgo({engines.SURE_QUERY})
    assert search(ddgs(), "zxqv").text.startswith("No results")


def test_a_block_on_ddgs_is_a_fault_and_is_not_cached(ddgs, site, tmp_path, monkeypatch):
    monkeypatch.setattr(engines, "RETRIES", 1)
    # An encyclopedia still answers, which must not pass for a working search.
    site.routes["/grokipedia.com"] = lambda r: r.send(
        json.dumps({"results": [{"title": "Tea", "slug": "t"}]})
    )
    with pytest.raises(Fault, match="blocked"):
        search(ddgs(cache=tmp_path / "web.db"), "tea")
    site.routes["/html.duckduckgo.com"] = duckduckgo({"tea"})
    assert "Body 0" in search(ddgs(cache=tmp_path / "web.db"), "tea").text
