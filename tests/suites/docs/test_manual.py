import pytest

from tests import manual
from tests.generate.test_generate import corpus  # noqa: F401

ELSEWHERE = {"an extra", "a key", "a GPU", "the network", "Docker", "minutes"}


@pytest.mark.parametrize(
    "page", [page for page in manual.PAGES if manual.script(page, manual.AT_HAND)], ids=lambda page: page.stem
)
def test_the_commands_of_a_page_run(page, model_server, corpus, tmp_path):  # noqa: F811
    manual.follow(page, model_server, corpus, tmp_path)


@pytest.mark.parametrize("page", manual.PAGES, ids=lambda page: page.stem)
def test_a_page_has_known_needs(page):
    assert all(needs <= manual.AT_HAND | ELSEWHERE for needs, _ in manual.blocks(page))
