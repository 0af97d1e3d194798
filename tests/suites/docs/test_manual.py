import re
import socket

import pytest

from tests import manual
from tests.generate.test_generate import author, corpus  # noqa: F401
from tests.support import says

AT_HAND = {"a model", "a running server"}
ELSEWHERE = {"an extra", "a key", "a GPU", "the network", "Docker", "minutes"}
SERVE = """searcharena serve --port {0} &
curl -s --retry 60 --retry-delay 1 --retry-connrefused 127.0.0.1:{0}/health
"""


@pytest.mark.parametrize(
    "page", [page for page in manual.PAGES if manual.script(page, AT_HAND)], ids=lambda page: page.stem
)
def test_the_commands_of_a_page_run(page, model_server, corpus, tmp_path):  # noqa: F811
    (tmp_path / "my-documents").mkdir()
    corpus.rename(tmp_path / "my-documents" / corpus.name)
    write = author()

    def model(request):
        if request["model"] == "JUDGE":
            return says("Verdict: incorrect")
        playing = any(tool["function"]["name"].endswith("answer") for tool in request.get("tools", ()))
        return says("2012") if playing else write(request)

    # The tests that the README names are the ones that .ci/run has just run.
    commands = manual.script(page, AT_HAND).replace("uv run pytest ", "uv run pytest --version ")
    commands = re.sub(r"http://localhost:\d+/v1", model_server(model).url, commands)
    if any("a running server" in needs for needs, _ in manual.blocks(page)):
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        commands = SERVE.format(port) + commands.replace("localhost:8000", f"127.0.0.1:{port}")
    manual.run(commands, tmp_path)


@pytest.mark.parametrize("page", manual.PAGES, ids=lambda page: page.stem)
def test_a_page_has_known_needs(page):
    assert all(needs <= AT_HAND | ELSEWHERE for needs, _ in manual.blocks(page))
