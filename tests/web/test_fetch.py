import gzip
import random
import re
import socket
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given
from hypothesis import strategies as st

from searcharena.web import client
from searcharena.web.pages import readable
from tests.web.standins import begin, fetch, search

ARTICLE = """<html><head><title>Tea</title><script>var tracker = 1</script></head><body>
<nav><a href="/">Home</a> <a href="/login">Log in</a></nav>
<article><h1>Tea</h1>{}<h2>Trade</h2><p>It is sold by <b>weight</b> at the market, before dawn.</p></article>
<footer>All rights reserved</footer></body></html>""".format(
    "".join(f"<p>Leaf number {n} is dried over charcoal, and then rolled by hand.</p>" for n in range(40))
)


def whole(episode, url, **arguments):
    """Every part of a page, by following the marks."""
    parts, offset = [], 0
    while offset is not None:
        step = fetch(episode, url, offset=offset, **arguments)
        assert not step.error, step.text
        more = re.search(r"offset=(\d+)\.\]$", step.text)
        parts.append(step.text.partition("\n\n[Characters ")[0])
        offset = int(more[1]) if more else None
    return parts


def test_modes(web, site):
    site.routes["/tea"] = ARTICLE
    episode = begin(web())
    markdown, plain, raw = (
        fetch(episode, "http://site.test/tea", mode=mode).text for mode in ("markdown", "Truncate", "raw")
    )
    assert "## Trade" in markdown and "**weight**" in markdown
    assert "sold by weight" in plain and "#" not in plain
    assert not re.search("tracker|Log in|rights reserved|<p>", markdown + plain)
    assert raw == ARTICLE
    assert "'markdown', 'truncate' or 'raw'" in fetch(episode, "http://site.test/tea", mode="pdf").text


def test_the_parts_of_a_long_page_join_up_and_need_one_download(web, site):
    site.routes["/tea"] = ARTICLE
    episode = begin(web(page_chars=500))
    parts = whole(episode, "http://site.test/tea", mode="raw")
    assert "".join(parts) == ARTICLE and len(parts) > 5 and max(map(len, parts)) <= 500
    assert episode.steps[-1].text.endswith("This is the last part.]")
    assert "past the page's end" in fetch(episode, "http://site.test/tea", mode="raw", offset=10**6).text
    assert len(site.requests) == 1


@pytest.mark.slow
def test_wikipedia_pages_give_clean_text(web, site, data):
    env = web(page_chars=1_000_000)
    pages = sorted((data / "wikipedia").glob("*.html"))
    assert len(pages) == 39
    for number, page in enumerate(pages):
        site.routes[f"/{number}"] = lambda request, page=page: request.send(
            page.read_bytes(), kind="text/html"
        )
        text = fetch(begin(env), f"http://site.test/{number}").text
        assert len(text) > 300, page.name
        if page.stem == "PBS":
            assert "| Key people | Paula Kerger (President and CEO); Afsaneh Beschloss" in text
        furniture = r"Navigation menu|Create account|Privacy policy|mw\.loader"
        furniture += r"|</(div|span|script|a)>|\[edit\]|<sup>\[|\ufffd"
        assert not (found := re.search(furniture, text.replace("\\", ""))), (page.name, found)


def test_text_in_other_forms(web, site):
    french = "<html><head><meta charset='iso-8859-1'></head><p>Le café est très apprécié à Genève.</p></html>"
    site.routes = {
        "/stated": lambda r: r.send("<p>Привет</p>".encode("cp1251"), kind="text/html; charset=windows-1251"),
        "/meta": lambda r: r.send(french.encode("latin-1"), kind="text/html"),
        "/wrong": lambda r: r.send("<p>Größe</p>", kind="text/html; charset=no-such"),
        "/slow": lambda r: r.send("<p>abc-def</p>", kind="text/html; charset=punycode"),
        "/gzip": lambda r: r.send(gzip.compress(b"<p>Packed.</p>"), Content_Encoding="gzip"),
        "/json": lambda r: r.send('{"a": "<b>"}', kind="application/json"),
        "/untyped": lambda r: r.send("<p>Bare.</p>", kind=None),
        "/empty": lambda r: r.send(""),
        "/script": "<html><script>go()</script></html>",
        "/many": "<html><body>" + "<i>a</i> " * 40_000,
    }
    episode = begin(web(page_chars=100))
    texts = {path: fetch(episode, f"http://site.test{path}").text for path in site.routes}
    assert texts.pop("/many").startswith("a a a")
    assert list(texts.values()) == [
        *(
            "Привет",
            "Le café est très apprécié à Genève.",
            "Größe",
            "abc-def",
            "Packed.",
            '{"a": "<b>"}',
            "Bare.",
        ),
        *["The page has no text."] * 2,
    ]


SOUP = [
    "<table><tr><td><ul><li>a",
    "<li>b",
    "<sup><a href='#n'>1</a></sup>",
    "&#1;",
    "\ufffe",
    "<p>",
    "</td>",
]


@given(st.lists(st.sampled_from(SOUP)).map("".join), st.booleans())
def test_broken_html_still_gives_text(soup, markdown):
    assert "Kept words" in readable(f"<html><body><p>Kept words, before the soup.</p>{soup}", markdown)


def endless(piece, pause=0.0, head=b"HTTP/1.0 200 OK\r\nContent-Type: text/html\r\n\r\n"):
    def route(request):
        request.wfile.write(head)
        while not request.server.closing.wait(pause):
            request.wfile.write(piece)

    return route


BAD_PAGES = {
    "missing": (lambda r: r.send("Usher", 404), "HTTP 404 Not Found"),
    "limited": (lambda r: r.send(status=429, Retry_After="3600"), "HTTP 429"),
    "endless": (endless(b"word " * 20_000), "larger than the limit"),
    "bomb": (lambda r: r.send(gzip.compress(b" " * 20_000_000, 1), Content_Encoding="gzip"), "larger than"),
    "broken gzip": (lambda r: r.send("plain", Content_Encoding="gzip"), "compression is broken"),
    "dripping body": (endless(b"a", 0.02), "Timed out"),
    "dripping headers": (endless(b"a", 0.02, b"HTTP/1.0 200 OK\r\nX: "), "Timed out"),
    "silent": (lambda r: r.server.closing.wait(), "Timed out"),
    "not http": (lambda r: r.wfile.write(b"hello\r\n\r\n"), "no valid answer"),
    "loop": (lambda r: r.send(status=301, Location="/again"), "More than 5 redirects"),
    "image": (lambda r: r.send(b"\x89PNG", kind="image/png"), "binary content (image/png)"),
    "mislabelled": (lambda r: r.send(random.Random(0).randbytes(5000)), "binary content"),
    "unlabelled": (lambda r: r.send(random.Random(0).randbytes(5000), kind=None), "binary content"),
}


@pytest.mark.parametrize("name", BAD_PAGES)
def test_a_bad_page_is_a_tool_result(web, site, name):
    site.routes["*"], reason = BAD_PAGES[name]
    episode = begin(web(timeout=0.2 if reason == "Timed out" else 10))
    step = fetch(episode, "http://site.test/")
    assert step.error and reason in step.text
    assert not episode.done and episode.score().reward == 0


def test_an_unknown_host_is_a_tool_result(web):
    assert fetch(begin(web()), "http://nowhere.invalid/").text == "Error: The host was not found."


def test_simulated_failures_are_seeded_and_can_be_tried_again(web, site):
    site.routes["*"] = lambda request: request.send("Fine.", kind="text/plain")

    def play(**arguments):
        episode = begin(web(**arguments))
        return [fetch(episode, f"http://site.test/{n % 5}").text for n in range(100)]

    texts = play(failure_rate=0.3)
    assert texts == play(failure_rate=0.3) != play(failure_rate=0.3, seed=1)
    assert 55 < texts.count("Fine.") < 85 and all("Fine." in texts[n::5] for n in range(5))
    assert all(any(kind in text for text in texts) for kind in ("403", "429", "503", "Timed out"))
    assert set(play()) == {"Fine."} and "Fine." not in play(failure_rate=1)


@pytest.mark.slow
def test_among_a_thousand_calls_one_that_hangs_times_out_alone(web, site, monkeypatch):
    site.routes["/search"] = lambda request: request.hits(request.query["q"])
    site.routes["/hang"] = lambda request: request.server.closing.wait()
    site.routes["*"] = lambda request: request.send(request.path, kind="text/plain")
    dial, lock, sockets, peak = socket.create_connection, threading.Lock(), [], [0]

    def counted(*args, **kwargs):
        with lock:
            sockets[:] = [*(sock for sock in sockets if sock.fileno() >= 0), dial(*args, **kwargs)]
            peak[0] = max(peak[0], len(sockets))
            return sockets[-1]

    monkeypatch.setattr(socket, "create_connection", counted)
    monkeypatch.setattr(client, "MAX_CONNECTIONS", 8)
    env = web(timeout=3)

    def call(number):
        if number % 2:
            return search(begin(env), f"/{number}")
        return fetch(begin(env), f"http://site.test/{number or 'hang'}")

    with ThreadPoolExecutor(100) as pool:
        hung, *steps = pool.map(call, range(1000))
    assert "Timed out" in hung.text
    assert all(f"/{number}" in step.text and not step.error for number, step in enumerate(steps, 1))
    assert 1 < peak[0] <= 2 * 8  # searches and fetches each have their own slots
    assert all(sock.fileno() < 0 for sock in sockets)
