"""A question sheet is neither searched nor overwritten."""

import pytest

import searcharena

SHEET = "Our checks\nQuestion,Answer,Source file\nHow many days of leave?,28,leave.txt\n"


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "docs/hr").mkdir(parents=True)
    (tmp_path / "docs/hr/leave.txt").write_text("Staff have 28 days off.")
    (tmp_path / "docs/hr/checks.csv").write_text(SHEET)
    return tmp_path / "docs"


def test_a_sheet_among_the_documents_is_not_searched(folder, caplog):
    env = searcharena.load(tasks=folder / "hr/checks.csv", corpus=folder)
    assert [hit.doc_id for hit in env.corpus.search("How many days of leave?")] == ["hr/leave.txt"]
    assert "it holds the tasks" in caplog.text


def test_export_replaces_only_its_own_spreadsheets(folder, cli, tmp_path):
    (tmp_path / "other.csv").write_text(SHEET)
    cli("eval", "--tasks", "docs/hr/checks.csv", "--corpus", "docs", "--out", "run")
    for name in ("docs/hr/checks.csv", "other.csv"):
        assert cli("export", "run", "--out", name).returncode == 2
        assert (tmp_path / name).read_text() == SHEET
    assert [cli("export", "run", "--out", "results.csv").returncode for _ in range(2)] == [0, 0]


def test_a_retriever_with_other_ids_is_pointed_out(folder, cli, tmp_path):
    (tmp_path / "other_ids.py").write_text(
        "def search(query, k):\n    return [{'id': 7, 'text': '28 days'}]\n"
    )
    done = cli("eval", "--tasks", "docs/hr/checks.csv", "-a", '{"retriever": "other_ids:search"}')
    assert "Check that your retriever's ids" in done.stdout


def test_another_answer_key_among_the_documents_is_not_searched_either(folder, caplog):
    (folder / "copy.csv").write_text("Question,Expected answer\nHow many days of leave?,28\n")
    assert searcharena.Corpus.open(folder).document("copy.csv") is None
    assert "looks like a sheet of tasks" in caplog.text


def test_a_mistyped_source_is_told_its_nearest_file(folder, tmp_path):
    (folder / "Leave policy.txt").write_text("Leave is booked online.")
    (tmp_path / "q.csv").write_text(SHEET + "Where is it booked?,online,Leave polcy.txt\n")
    (skipped,) = searcharena.load(tasks=tmp_path / "q.csv", corpus=folder).skipped
    assert "did you mean 'Leave policy.txt'?" in skipped["detail"]


def test_a_row_of_totals_is_no_task(folder, tmp_path):
    (tmp_path / "q.csv").write_text(SHEET + "TOTAL:,28,\n")
    env = searcharena.load(tasks=tmp_path / "q.csv", corpus=folder)
    assert (len(env.tasks), env.skipped[0]["reason"]) == (1, "it is a row of totals")
