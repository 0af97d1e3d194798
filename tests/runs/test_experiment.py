import csv
import json
import shutil
from pathlib import Path

import pytest

import searcharena
from searcharena.runs.folder import Run
from tests.support import Raw, read_jsonl, says, write_jsonl
from tests.tasks.test_mixes import source

FILE = """
out = "sweep"
arguments = { reward = "strict" }
players = [{ agent = "oracle" }, { name = "weak", agent = "paste" }]
sources = [
    { tasks = "stone.jsonl", corpus = "stone-docs.jsonl" },
    { tasks = "shell.jsonl", corpus = "shell-docs.jsonl" },
]
vary = { context = ["prune", "memory"] }
"""


@pytest.fixture
def study(cli):
    for word in ("stone", "shell"):
        write_jsonl(Path(f"{word}.jsonl"), source(word)["tasks"])
        write_jsonl(Path(f"{word}-docs.jsonl"), source(word)["corpus"])

    def run(text=FILE, *flags):
        Path("study.toml").write_text(text)
        return cli("run", "study.toml", *flags)

    return run


def test_each_cell_is_a_run_and_the_table_has_them_all(study, cli):
    done = study()
    assert done.returncode == 0, done.stderr
    cells = sorted(path.parent.as_posix() for path in Path("sweep").glob("*/*/summary.json"))
    assert (
        cells[:2] == ["sweep/oracle,context=memory/shell", "sweep/oracle,context=memory/stone"]
        and len(cells) == 8
    )
    assert cli("view", cells[0]).returncode == 0
    header, _, first, *_, last = Path("sweep/table.md").read_text().split("\n\n")[1].splitlines()
    assert header == "| reward | stone | shell | all |"
    assert first.startswith("| oracle, context=prune | 1.000 [") and last.count("\\*)") == 3
    rows = list(csv.DictReader(Path("sweep/table.csv").read_text(encoding="utf-8-sig").splitlines()))
    (row,) = (
        r for r in rows if (r["run"], r["source"], r["metric"]) == ("weak, context=prune", "shell", "reward")
    )
    reward = Run("sweep/weak,context=prune/shell").summary["metrics"]["reward"]["mean"]
    assert (float(row["mean"]), float(row["change"]), row["significant"]) == (
        reward,
        pytest.approx(reward - 1),
        "1",
    )
    assert cli("compare", "sweep").stdout in done.stdout
    metrics = {row["metric"] for row in rows}
    assert {
        "trajectory_recall",
        "peak_prompt_chars",
        "processed_chars",
    } <= metrics and "recall" not in metrics


def test_the_gate_fails_on_a_fall_and_passes_otherwise(study, cli):
    study()
    strong, weak = "sweep/oracle,context=prune", "sweep/weak,context=prune"
    fell = cli("compare", strong, weak, "--fail-on-drop", "reward")
    assert fell.returncode == 1 and "reward fell in" in fell.stderr
    assert cli("compare", weak, strong, "--fail-on-drop", "reward").returncode == 0
    assert (
        cli("compare", strong, "sweep/oracle,context=memory", "--fail-on-drop", "right answers").returncode
        == 0
    )
    assert cli("compare", strong, weak, "--fail-on-drop", "rewrd").returncode == 2
    assert cli("compare", f"{strong}/stone", f"{weak}/shell", "--fail-on-drop", "reward").returncode == 2
    cli(
        "eval",
        "--tasks",
        "stone.jsonl",
        "--corpus",
        "stone-docs.jsonl",
        "-a",
        '{"reward": "strict"}',
        "--out",
        "new",
    )
    assert cli("compare", f"{strong}/stone", "new", "--fail-on-drop", "exact_match").returncode == 1


def test_a_stopped_experiment_goes_on_with_nothing_played_twice(study, model_server):
    def script(request):
        return Raw(401, "{}") if len(server.requests) == 16 else says("No idea.")

    server = model_server(script)
    text = FILE.replace(
        '{ agent = "oracle" }', f'{{ model = "a/b:c", base_url = "{server.url}", concurrency = 1 }}'
    )
    assert study(text).returncode == 2
    assert study(text).returncode == 0
    assert len(server.requests) == 4 * 12 + 1
    refused = study(text.replace('"strict"', '"outcome"'))
    assert refused.returncode == 2 and "reward: 'strict', then 'outcome'" in refused.stderr


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("out =", "otu =", "Did you mean 'out'"),
        ('"memory"', '"memry"', "Did you mean 'memory'"),
        ("context =", "contxt =", "Did you mean 'context'"),
        ('"shell.jsonl"', '"./shel.jsonl"', "the source 'shel'"),
        ('agent = "paste"', 'agent = "pasta"', "Did you mean 'paste'"),
        ('agent = "paste"', 'model = "m", key_var = "NOT_SET"', "NOT_SET is not set"),
        ('name = "weak"', 'name = "oracle"', "Two players"),
        ('corpus = "shell', 'corpos = "shell', "Did you mean 'corpus'"),
    ],
)
def test_the_whole_file_is_checked_before_anything_is_played(study, old, new, words):
    done = study(FILE.replace(old, new))
    assert done.returncode == 2 and words in done.stderr and "study.toml" in done.stderr
    assert not Path("sweep").exists()


def test_a_setting_that_confounds_another_gets_a_warning(study):
    def warnings(vary):
        return study(FILE.replace('context = ["prune", "memory"]', vary), "--check").stderr

    assert "Only 2 chunks of 5,000 characters fit" in warnings("chunk_size_chars = [600, 5000]")
    assert "fit the budget" not in warnings("chunk_size_chars = [600, 1200]")
    assert "different scales" in warnings('reward = ["strict", "outcome"]')


def test_a_name_stays_text_in_the_table(study):
    study(FILE.replace('"weak"', '"=a|<b>[c](d)"'))
    assert "| =a\\|\\<b\\>[c\\](d), context=prune |" in Path("sweep/table.md").read_text()
    assert '"\'=a|<b>[c](d), context=prune"' in Path("sweep/table.csv").read_text()


@pytest.mark.parametrize("cache", ["kept", "cleared"])
def test_select_writes_a_folder_that_trains_as_it_is(study, cli, cache, monkeypatch, tmp_path):
    def agent(episode):
        number, rollouts = int(episode.task.id.rpartition("q")[2]), played.count(episode.task.id)
        played.append(episode.task.id)
        if number < 2 or (number < 5 and rollouts):
            episode.env.agents()["oracle"](episode)

    monkeypatch.setenv("SEARCHARENA_CACHE", str(tmp_path / "cache"))
    played = []
    sources = [
        {"tasks": f"{w}.jsonl", "corpus": f"{w}-docs.jsonl", "weight": n}
        for n, w in [(3, "stone"), (1, "shell")]
    ]
    searcharena.evaluate(searcharena.load(sources=sources, reward="strict"), agent, "run", rollouts=2)
    if cache == "cleared":
        shutil.rmtree(tmp_path / "cache")
    assert "Kept 6 of 24" in cli("select", "run", "--mixed", "--out", "mixed").stdout
    assert "Kept 10 of 24" in cli("select", "run", "--min-reward", 0.5, "--out", "good").stdout
    assert cli("select", "run", "--min-reward", 2, "--out", "none").returncode == 2
    for path in [*Path().glob("*.jsonl")]:
        path.unlink()
    shutil.rmtree(tmp_path / "cache")

    env = searcharena.load(tasks="mixed", reward="strict")
    assert sorted(task.id for task in env.tasks) == [
        f"{w}/q{n}" for w in ("shell", "stone") for n in (2, 3, 4)
    ]
    assert sum(env.sample(seed).tags["source"] == "stone" for seed in range(400)) == pytest.approx(
        300, abs=30
    )
    assert searcharena.evaluate(env, "oracle", "again").summary["metrics"]["reward"]["mean"] == 1


def test_select_keeps_a_disguise_and_takes_bundles_apart(cli):
    given = json.dumps({"disguise": 3, "bundle": 2, "reward": "strict"})
    cli("eval", "--tasks", "builtin:starter", "-a", given, "-n", 2, "--agent", "oracle", "--out", "run")
    assert "Kept 4 of 4" in cli("select", "run", "--min-reward", 1, "--out", "kept").stdout
    env, asked = searcharena.load(tasks="kept", reward="strict"), Path("run/tasks.jsonl").read_text()
    assert all(json.dumps(task.question) in asked for task in env.tasks)
    assert searcharena.evaluate(env, "oracle", "again").summary["metrics"]["reward"]["mean"] == 1


def test_export_drops_repeats_and_caps_a_task(cli):
    cli("eval", "--tasks", "builtin:starter", "-n", 2, "-r", 3, "--agent", "paste", "--out", "run")
    for flags, count in [([], 6), (["--drop-repeats"], 2), (["--max-per-task", 2], 4)]:
        cli("export", "run", "--out", "out.jsonl", *flags)
        assert len(read_jsonl(Path("out.jsonl"))) == count
