"""The address rule. The resolver and the connect call are stand-ins, so nothing leaves loopback."""

import shutil
import ssl
import subprocess

import pytest

from searcharena.web import client
from tests.web.standins import PUBLIC, Site, begin, fetch

PRIVATE = """127.0.0.1 127.1 2130706433 0x7f.1 0x7f000001 017700000001 0 0.0.0.0 10.0.0.1 172.16.0.1
192.168.1.1
169.254.0.7 100.64.0.1 192.0.0.200 198.18.0.1 224.0.0.1 255.255.255.255 [::1] [::] [0:0:0:0:0:0:0:1]
[::ffff:127.0.0.1] [::ffff:a00:1] [::127.0.0.1] [64:ff9b::7f00:1] [2002:7f00:1::] [2001::1] [fe80::1]
[fec0::1] [fd00::1] [ff02::1] localhost LOCALHOST site.test@127.0.0.1 127.0.0.1#@site.test""".split()


@pytest.fixture
def episode(web, network):
    network.names["localhost"] = ["127.0.0.1"]
    network.site.routes["*"] = "<p>The page itself.</p>"
    return begin(web())


def test_private_addresses_are_refused_in_any_spelling(episode, network):
    for host in PRIVATE:
        assert "private or local" in fetch(episode, f"http://{host}/").text, host
    assert network.dialled == []


def test_other_schemes_and_broken_urls_are_refused(episode, network, tmp_path):
    (file := tmp_path / "note.txt").write_text("private words")
    urls = [
        file.as_uri(),
        f"FILE://{file}",
        str(file),
        "ftp://site.test/",
        "data:text/plain,hi",
        "",
        "http://",
    ]
    urls += ["//site.test/", "http://site.test:99999/", "http://[::1", "http://0177.0.0.1/", "http://xn--/"]
    urls += ["http://site.test/\r\nX: y", "http://①②⑦.0.0.1/", "http://127%2e0.0.1/", f"http://{'a' * 300}/"]
    for url in urls:
        step = fetch(episode, url)
        assert step.error and "private words" not in step.text, url
    assert network.dialled == [] and not episode.done


def test_a_public_host_is_dialled_by_the_address_that_was_checked(episode, network):
    answers = iter([[PUBLIC], ["127.0.0.1"]])
    network.names["rebinding.test"] = lambda: next(answers)
    assert fetch(episode, "http://rebinding.test/a").text == "The page itself."
    assert network.site.requests[0].headers["Host"] == "rebinding.test"
    assert "private or local" in fetch(episode, "http://rebinding.test/b").text
    assert network.dialled == [PUBLIC]


@pytest.mark.parametrize("addresses", [["10.0.0.1"], [PUBLIC, "127.0.0.1"], ["::ffff:192.168.0.1"]])
def test_a_name_with_a_private_address_is_refused(episode, network, addresses):
    network.names["inner.test"] = addresses
    assert "private or local" in fetch(episode, "http://inner.test/").text
    assert network.dialled == []


def test_public_ipv6_is_allowed(episode, network):
    for host in ("[2606:2800:220:1::1]", "[64:ff9b::5db8:d822]"):
        assert not fetch(episode, f"http://{host}/").error


def test_every_redirect_is_checked(episode, network):
    network.names["inner.test"] = ["10.0.0.1"]
    network.site.routes["/go"] = lambda request: request.send(status=302, Location=request.query["to"])
    for target, reason in [
        ("http://127.1/", "private or local"),
        ("//inner.test/", "private or local"),
        ("/go?to=http://inner.test/", "private or local"),
        ("file:///note.txt", "Only whole http"),
        ("http://site.test:port/", "not a valid URL"),
    ]:
        assert reason in fetch(episode, f"http://site.test/go?to={target}").text, target
    assert fetch(episode, "http://site.test/go?to=/page").text == "The page itself."
    assert set(network.dialled) == {PUBLIC}


def test_proxy_variables_are_ignored(web, network, monkeypatch):
    network.site.routes["*"] = "<p>Direct.</p>"
    for name in ("http_proxy", "HTTP_PROXY", "all_proxy"):
        monkeypatch.setenv(name, network.site.url)
    assert fetch(begin(web()), "http://site.test/page").text == "Direct."
    assert network.dialled == [PUBLIC] and network.site.requests[0].path == "/page"


def test_allow_private_hosts_lifts_the_address_rule_only(web, site):
    site.routes["*"] = "<p>Intranet.</p>"
    episode = begin(web(allow_private_hosts=True))
    assert fetch(episode, f"{site.url}/wiki").text == "Intranet."
    assert "Only whole http" in fetch(episode, "file:///note.txt").text


@pytest.mark.skipif(not shutil.which("openssl"), reason="needs openssl to make a certificate")
def test_a_certificate_is_checked_against_the_name(episode, network, tmp_path, monkeypatch):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=site.test"
    extra = ["-addext", "subjectAltName=DNS:site.test", "-keyout", key, "-out", certificate]
    subprocess.run([*command.split(), *extra], check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    secure = Site(context)
    try:
        secure.routes["*"], port = "<p>Secure.</p>", secure.server_port
        network.ours.add(port)
        assert "certificate" in fetch(episode, f"https://site.test:{port}/untrusted").text
        monkeypatch.setattr(client, "_trust", lambda: ssl.create_default_context(cafile=certificate))
        assert fetch(episode, f"https://site.test:{port}/").text == "Secure."
        assert "certificate" in fetch(episode, f"https://other.test:{port}/").text
    finally:
        secure.close()
