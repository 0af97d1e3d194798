import importlib
import importlib.util
import itertools
import shutil
import subprocess
import sys
import zipfile
from collections import Counter

import pytest

import searcharena
from searcharena import UsageError
from searcharena.envs import ENVS
from searcharena.hosts import trl
from searcharena.hosts.common import find, for_training, load_splits
from tests.hosts.parity import CASES
from tests.support import ROOT, write_jsonl

MODULES = [name.replace("-", "_") for name in ENVS]
WORLD = "builtin:email?documents=150"


@pytest.mark.parametrize("name", CASES)
def test_every_environment_has_an_evaluation_split(name):
    splits = load_splits(name, {**CASES[name], "eval_split": "test"})
    train, held_out = ({task.question for task in splits[split].tasks} for split in ("train", "eval"))
    assert len(train) == len(held_out) == 6
    assert not train & held_out


def test_a_file_has_no_splits_so_another_must_be_named(tmp_path):
    first, second = (
        write_jsonl(tmp_path / f"{city}.jsonl", [{"prompt": "Which city?", "answer": city}])
        for city in ("Oslo", "Lima")
    )
    arguments = {"hf_dataset_name": str(first), "searxng_url": "http://127.0.0.1:1"}
    with pytest.raises(UsageError, match="evaluation tasks are the training tasks"):
        load_splits("bfcl-v4-web-search", {**arguments, "eval_split": "test"})
    splits = load_splits("bfcl-v4-web-search", {**arguments, "eval_tasks": str(second)})
    assert [env.tasks[0].answers for env in splits.values()] == [("Oslo",), ("Lima",)]


def test_a_task_that_has_moved_is_refused():
    env = searcharena.load("search-rl")
    assert find(env, 1, env.tasks[1].id) == env.tasks[1]
    for position in (0, 10**6):
        with pytest.raises(UsageError, match="Did the tasks change"):
            find(env, position, env.tasks[1].id)


def test_counted_steps_move_from_easy_to_hard_and_a_restart_goes_on_where_it_stopped():
    arguments = {"tasks": WORLD, "use_difficulty_schedule": True, "difficulty_schedule_steps": 2}
    draws = list(itertools.islice(for_training(searcharena.load(**arguments), 50), 150))
    levels = [Counter(d.task.difficulty for d in draws if d.training_step == step) for step in range(3)]
    assert [level.most_common(1)[0][0] for level in levels] == ["easy", "medium", "hard"]
    restarted = for_training(searcharena.load(**arguments, training_step=1), 50)
    assert list(itertools.islice(restarted, 100)) == draws[50:]


def test_a_schedule_that_cannot_move_is_reported(caplog):
    env = searcharena.load("search-rl", use_beta_schedule=True)
    assert [draw.task for draw in for_training(env, None)] == list(env.tasks)
    assert "Set tasks_per_step" in caplog.text


@pytest.mark.parametrize("module", MODULES)
def test_a_missing_verifiers_names_the_install_command(module, monkeypatch):
    monkeypatch.setitem(sys.modules, "verifiers", None)
    entry = importlib.import_module(module)
    for use in (entry.load_environment, lambda: entry.Taskset):
        with pytest.raises(UsageError, match=r'pip install "\.\[verifiers\]"'):
            use()
    assert not hasattr(entry, "__path__")


def test_a_missing_trl_names_the_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "trl", None)
    with pytest.raises(UsageError, match=r'pip install "\.\[trl\]"'):
        trl.load("search-rl")


@pytest.mark.skipif(not shutil.which("uv"), reason="needs uv")
def test_the_wheel_holds_the_modules_that_verifiers_looks_for(tmp_path):
    subprocess.run(["uv", "build", "--quiet", "--wheel", "--out-dir", tmp_path, ROOT], check=True)
    names = zipfile.ZipFile(next(tmp_path.glob("*.whl"))).namelist()
    assert {name for name in names if "/" not in name} == {f"{module}.py" for module in MODULES}
