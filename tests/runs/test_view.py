"""Where `view` writes. tests/suites/browser has what the pages show."""

from pathlib import Path

from tests.support import ROOT

RUN = ROOT / "tests/fixtures/format-1/context-1"


def test_several_runs_go_to_one_page_that_replaces_only_its_own_kind(cli):
    page = Path("comparison.html")
    page.write_text("mine")
    assert cli("view", RUN, RUN).returncode == 2
    assert page.read_text() == "mine"
    page.unlink()
    for runs in ([RUN] * 2, [RUN] * 3):
        assert cli("view", *runs).returncode == 0
        assert page.read_text(encoding="utf-8").count('"player": ') == len(runs)


def test_a_folder_that_is_no_run_is_named(cli):
    done = cli("view", RUN, "gone")
    assert done.returncode == 2
    assert "gone is not a run folder" in done.stderr
    assert not list(Path().glob("*.html"))
