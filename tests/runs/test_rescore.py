import json
import re
import shutil

import pytest

import searcharena
from searcharena.runs.folder import Run
from tests.support import Raw, read_jsonl, says


@pytest.mark.parametrize(
    "flags",
    [
        (
            "context-1",
            "--tasks",
            "builtin:starter",
            "-a",
            '{"use_beta_schedule": true, "training_step": 6000}',
        ),
        ("search-rl",),
        ("graphwalks", "--tasks", "builtin:graphwalks?tasks=5&chars=3000", "--agent", "oracle"),
        ("bfcl-v4-web-search", "--tasks", "builtin:web?documents=300&tasks=6"),
    ],
    ids=lambda flags: flags[0],
)
def test_unchanged_settings_give_every_episode_back_with_no_index(cli, tmp_path, monkeypatch, flags):
    monkeypatch.setenv("SEARCHARENA_CACHE", str(tmp_path / "cache"))
    assert cli("eval", *flags, "--out", "a").returncode == 0
    shutil.rmtree(tmp_path / "cache", ignore_errors=True)
    assert cli("rescore", "a", "--out", "b").returncode == cli("view", "b").returncode == 0
    assert read_jsonl(tmp_path / "b/episodes.jsonl") == read_jsonl(tmp_path / "a/episodes.jsonl")
    assert not (tmp_path / "cache").exists()


def test_other_settings_give_what_a_new_run_would(cli, tmp_path):
    flags, other = ("eval", "--tasks", "builtin:starter"), ("-a", '{"reward": "strict", "beta": 1}')
    cli(*flags, "--out", "a")
    cli(*flags, *other, "--out", "fresh")
    cli("rescore", "a", *other, "--out", "b")
    a, b, fresh = (read_jsonl(tmp_path / name / "episodes.jsonl") for name in ("a", "b", "fresh"))
    assert [row.pop("seconds") for row in a] == [row.pop("seconds") for row in b]
    assert all(row.pop("seconds") > 0 for row in fresh)
    assert a != b == fresh
    assert json.loads((tmp_path / "b/summary.json").read_text())["config"]["reward"] == "strict"


def test_faults_stay_faults_and_nothing_is_overwritten(cli, model_server, tmp_path):
    server = model_server(
        lambda request: Raw(503) if re.search("Instagram|Say hello", str(request)) else says("x")
    )
    cli(
        "eval",
        "--tasks",
        "builtin:starter",
        "-n",
        2,
        "-m",
        "m",
        "-b",
        server.url,
        "--retries",
        0,
        "--out",
        "a",
    )
    assert "1 faults" in cli("rescore", "a", "--out", "b").stdout
    assert "already holds a run" in cli("rescore", "a", "--out", "b").stderr
    assert "another --out" in cli("rescore", "a", "--out", "a").stderr
    assert "needs a new run" in cli("rescore", "a", "-a", '{"max_turns": 3}', "--out", "c").stderr
    assert not (tmp_path / "c").exists()


def test_a_plain_rescore_keeps_the_range_of_tasks_without_evidence(cli):
    rows = [{"question": f"What is {n} and one?", "answer": str(n + 1)} for n in range(4)]
    env = searcharena.load(tasks=rows, corpus=[{"id": "a", "text": "Sums."}])
    run = searcharena.evaluate(env, lambda episode: "2" if "1" in episode.task.question else "3", out="run")
    assert cli("rescore", "run", "--out", "again").returncode == 0
    again = Run("again").summary
    assert again["rules"] == run.summary["rules"]
    assert again["rules"]["reward_range"] == [0, 1]
    assert again["metrics"] == run.summary["metrics"]
