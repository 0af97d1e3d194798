import json

import pytest

from tests.support import read_jsonl

STARTER = ("eval", "--tasks", "builtin:starter")


def compared(cli, a, b):
    return json.loads(cli("compare", a, b, "--json").stdout)


def test_a_run_differs_from_itself_by_zero(cli):
    cli(*STARTER, "-r", 2, "--out", "a")
    found = compared(cli, "a", "a")
    assert "pass@2" in found["metrics"]
    for difference in (metric["difference"] for metric in found["metrics"].values()):
        assert difference["mean"] == 0 == sum(difference["ci95"])
    assert found["gained"] == found["lost"] == found["warnings"] == found["largest_changes"] == []


def test_differences_are_paired_and_flips_are_listed(cli, tmp_path):
    cli(*STARTER, "-n", 6, "--out", "a")
    cli(*STARTER, "-n", 4, "--agent", "oracle", "-a", '{"max_turns": 30}', "--out", "b")
    found = compared(cli, "a", "b")
    first = read_jsonl(tmp_path / "a/episodes.jsonl")[:4]
    assert found["metrics"]["reward"]["difference"]["mean"] == pytest.approx(
        2.1 - sum(r["reward"] for r in first) / 4
    )
    assert {task["task_id"] for task in found["gained"]} == {record["task_id"] for record in first}
    assert len(compared(cli, "b", "a")["lost"]) == 4
    shown = cli("compare", "a", "b")
    assert "Solved only in B: 4" in shown.stdout
    for warning in ("differ in their tasks", "max_turns: 24, then 30", "2 tasks are scored in only one"):
        assert warning in shown.stderr
    assert "corpus" not in shown.stderr


def test_runs_with_nothing_in_common_and_folders_that_are_no_runs(cli):
    for level in ("easy", "hard"):
        cli(*STARTER, "-n", 1, "-a", json.dumps({"difficulty": level}), "--out", level)
    assert "no scored task in common" in cli("compare", "easy", "hard").stderr
    assert "not a run folder" in cli("compare", "easy", ".").stderr


def test_an_unfinished_run_with_a_cut_off_line_opens_everywhere_and_says_so(cli, tmp_path):
    cli(*STARTER, "-n", 3, "--out", "a")
    log = tmp_path / "a/episodes.jsonl"
    log.write_bytes(log.read_bytes()[:-50])
    for command in (["view", "a"], ["compare", "a", "a"], ["rescore", "a", "--out", "b"]):
        done = cli(*command)
        assert done.returncode == 0
        assert "unfinished: it has 2 of 3 episodes. Its last line was cut off" in done.stderr
    assert "unfinished" in (tmp_path / "a/report.html").read_text()
