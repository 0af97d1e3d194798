"""What can be checked in the manual without running it. tests/suites/docs runs its commands."""

import re

import pytest

from tests.manual import PAGES
from tests.support import ROOT

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)


def prose(page):
    return re.sub(r"(?ms)^```.*?^```$", "", page.read_text(encoding="utf-8"))


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", prose(page).lower())
    return [re.sub(r"[^\w -]", "", heading).replace(" ", "-") for heading in headings]


@each_page
def test_every_link_leads_to_one_place(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose(page)):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            assert anchors(linked).count(anchor) == 1, f"{target}#{anchor}"


def test_the_readme_links_every_page():
    readme, *pages = PAGES
    assert [page.name for page in pages if f"(docs/{page.name}" not in prose(readme)] == []


def test_the_pages_that_the_code_names_exist():
    files = [
        file for name in ("src", "server", "examples", "benchmarks") for file in (ROOT / name).rglob("*")
    ]
    texts = [file.read_text(encoding="utf-8") for file in files if file.suffix in {".py", ".toml", ".yaml"}]
    named = {name for text in texts for name in re.findall(r"\bdocs/[\w-]+\.md", text)}
    assert named
    assert [name for name in named if not (ROOT / name).exists()] == []
