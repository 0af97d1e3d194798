"""What earns `subanswer_reward`, against a backend that repeats all that it is sent."""

import html
from urllib.parse import unquote

import pytest

from tests.web.standins import begin, fetch, search


def earned(episode):
    return episode.score().metrics["subanswer_reward"]


@pytest.fixture
def episode(web, site):
    site.routes["/search"] = lambda request: request.hits(f"Results for {request.query['q']}")
    site.routes["*"] = lambda r: r.send(html.unescape(unquote(unquote(r.path))), kind="text/plain")
    return begin(web())


def test_echoes_earn_nothing(episode):
    search(episode, "Usher Dallas, Texas Dallas Cowboys 7")
    search(episode, "USHER's ｄａｌｌａｓ texas 7.0 -7")
    paths = ["Usher/Dallas_Texas/Dallas-Cowboys/7", "?q=Dallas+Cowboys", "%55sher%20%37", "%2555sher"]
    for path in [*paths, "%26%2385%3Bsher"]:
        assert not fetch(episode, f"http://site.test/{path}").error
    fetch(episode, "Usher 7")
    episode.call("Usher Dallas Cowboys 7", {})
    episode.act({"content": "Usher, Dallas, Texas, Dallas Cowboys, 7."})
    assert sum("Usher" in step.text for step in episode.steps) >= 5
    assert earned(episode) == 0


def test_results_earn_once_each_as_whole_words(episode, site):
    site.routes["/search"] = lambda r: r.hits("Pusher, 17, 7.5, 3.7, 7,000 and B7 in Dallas", "Texas")
    search(episode, "one")
    assert earned(episode) == 0
    site.routes["/search"] = lambda request: request.hits("USHER's home is Dallas (Texas).", "Usher")
    search(episode, "two")
    assert earned(episode) == 2 / 4
    site.routes["/team"] = "<p>The Dallas Cowboys won 7.</p>"
    fetch(episode, "http://site.test/team")
    episode.act({"content": "Final Answer: Seven"})
    assert episode.score().terms == {"exact_match_reward": 0.7, "subanswer_reward": 0.3}
    assert episode.score().reward == 1


def test_only_what_was_shown_earns(web, site):
    site.routes["/search"] = lambda request: request.hits("Usher")
    site.routes["/long"] = lambda request: request.send(
        "In 1997 " + "word " * 50 + "Usher", kind="text/plain"
    )
    episode = begin(web(show_snippets=False, page_chars=100))
    search(episode, "singer")
    assert fetch(episode, "http://site.test/long", offset=6).text.startswith("7 word")
    assert "[Characters 7 to" in fetch(episode, "http://site.test/long", offset=7).text
    assert earned(episode) == 0
    assert set(episode.env.diagnose(episode, False)) == {"never retrieved"}
    fetch(episode, "http://site.test/long", offset=200)
    assert earned(episode) == 1 / 4
    assert episode.env.diagnose(episode, True)[:2] == ["right", "never retrieved"]
