import json
import pickle
from collections import Counter
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import searcharena
from searcharena import UsageError
from searcharena.hosts.common import for_training, load_splits
from searcharena.hosts.training import Training
from searcharena.runs.folder import Run
from tests.support import write_jsonl

WORLD = "builtin:email?documents=150&tasks=6"


def source(word, count=12, **further):
    """Every source has the same ids, for tasks and documents alike."""
    documents = [{"id": f"d{n}", "text": f"The {word} number{n} lies in {word}field{n}."} for n in range(30)]
    rows = [
        {
            "id": f"q{n}",
            "question": f"Where is {word} number{n}?",
            "answer": f"{word}field{n}",
            "gold_doc_ids": [f"d{n}"],
            "type": "odd" if n % 2 else "even",
        }
        for n in range(count)
    ]
    return {"name": word, "tasks": rows, "corpus": documents, **further}


def one(word="stone", count=12, **arguments):
    given = source(word, count)
    return searcharena.load(tasks=given["tasks"], corpus=given["corpus"], **arguments)


def ids(env):
    return [task.id for task in env.tasks]


@pytest.mark.parametrize("name", ["context-1", "search-rl", "search-r1"])
def test_each_source_has_its_own_corpus_and_its_own_row(name, tmp_path):
    env = searcharena.load(
        name,
        sources=[source("stone", 3), source("shell", 2), {"tasks": "builtin:starter", "max_examples": 1}],
    )
    summary = searcharena.evaluate(pickle.loads(pickle.dumps(env)), "oracle", tmp_path).summary
    rows = {
        name: (group["tasks"], group["metrics"]["trajectory_recall"]["mean"])
        for name, group in summary["by"]["source"].items()
    }
    assert rows == {"stone": (3, 1), "shell": (2, 1), "starter": (1, 1)}
    assert "stonefield" not in json.dumps(summary["config"])


def test_a_mix_keeps_the_rules_of_an_environment():
    searcharena.check_env(searcharena.load(sources=[source("stone", 1), source("shell", 1)], max_turns=4))


def test_the_limit_is_spread_by_weight_and_a_small_source_gives_way():
    def shares(limit):
        env = searcharena.load(
            sources=[source("stone", weight=2), source("shell"), source("bone", 1)], max_examples=limit
        )
        return list(Counter(task.tags["source"] for task in env.tasks).values())

    assert [shares(3), shares(10), shares(-1)] == [[1, 1, 1], [6, 3, 1], [12, 12, 1]]


def test_draws_follow_the_weights_whatever_the_sizes():
    env = searcharena.load(sources=[source("stone", 2, weight=3), source("shell", 20)])
    drawn = Counter(env.sample(seed).tags["source"] for seed in range(2000))
    assert drawn["stone"] / 2000 == pytest.approx(0.75, abs=0.03)
    assert len({draw.task.id for draw in for_training(env, None, may_be_evaluating=True)}) == 22


def test_repeating_the_flag_makes_a_mix(cli):
    for word in ("stone", "shell"):
        write_jsonl(Path(f"{word}.jsonl"), source(word)["tasks"])
    write_jsonl(Path("docs.jsonl"), source("stone")["corpus"])
    flags = [
        "--tasks",
        "stone.jsonl",
        "--tasks",
        "shell.jsonl",
        "--tasks",
        "builtin:starter",
        "--corpus",
        "docs.jsonl",
    ]
    done = cli("eval", *flags, "-n", 6, "--out", "run")
    assert [
        line.split()[:2] for line in done.stdout.splitlines() if line.startswith(("sto", "she", "sta"))
    ] == [["shell", "2"], ["starter", "2"], ["stone", "2"]]
    assert cli("eval", *flags, "-n", 6, "--out", "run", "--resume").returncode == 0
    assert "takes one source" in cli("eval", "graphwalks", *flags[:4]).stderr


def test_arguments_come_from_a_file_with_paths_from_its_folder(cli):
    Path("study").mkdir()
    write_jsonl(Path("study/q.jsonl"), source("stone")["tasks"])
    write_jsonl(Path("study/docs.jsonl"), source("stone")["corpus"])
    Path("study/a.toml").write_text(
        'reward = "strict"\n[[sources]]\ntasks = "q.jsonl"\ncorpus = "docs.jsonl"\n'
    )
    assert cli("eval", "-a", "@study/a.toml", "--out", "run").returncode == 0
    assert Run("run").summary["config"]["reward"] == "strict"
    assert "Can't read nowhere.toml" in cli("eval", "-a", "@nowhere.toml").stderr
    Path("bad.toml").write_text("reward = strict")
    assert "bad.toml is not valid TOML" in cli("eval", "-a", "@bad.toml").stderr


@pytest.mark.parametrize(
    ("sources", "words"),
    [
        ([{"tasks": WORLD, "wieght": 2}], "'email': Unknown argument 'wieght'. Did you mean 'weight'"),
        ([{"tasks": WORLD, "weight": 0}], "weight"),
        ([{"name": "a"}], "needs its tasks"),
        ([{"name": "a", "tasks": WORLD}] * 2, "Two sources are called 'a'"),
        ([{"name": "../a", "tasks": WORLD}], "name"),
        ([{"name": "lost", "tasks": "./nowhere.jsonl"}], "In the source 'lost'"),
        ([source("stone", reseed=True)], "reseed needs"),
    ],
)
def test_a_wrong_source_is_named(sources, words):
    with pytest.raises(UsageError, match=words):
        searcharena.load(sources=sources)


def test_tasks_are_chosen_by_id_by_tag_and_by_a_seed():
    assert ids(one(task_ids=["q3", "q1"])) == ["q3", "q1"]
    assert ids(one(where={"type": "Odd"}, max_examples=2)) == ["q1", "q3"]
    first, again, other = (ids(one(shuffle=True, seed=seed, max_examples=5)) for seed in (1, 1, 2))
    assert first == again != other and first != ids(one(max_examples=5))
    for wrong, words in [
        ({"task_ids": ["q99"]}, "q99"),
        ({"where": {"typ": "odd"}}, "'type'"),
        ({"where": {"type": "od"}}, "'odd'"),
    ]:
        with pytest.raises(UsageError, match=words):
            one(**wrong)


@settings(max_examples=5)
@given(st.integers(20, 30), st.sampled_from([0.2, 0.5]))
def test_a_holdout_parts_the_questions_and_no_edit_moves_one(count, share):
    train, test = (
        set(ids(one(count=count, holdout=share, task_dataset_split=part))) for part in ("train", "test")
    )
    assert not train & test and len(train | test) == count
    assert set(ids(one(count=20, holdout=share, task_dataset_split="test"))) <= test


def test_evaluation_sources_inherit_nothing_of_the_training_tasks():
    training = {
        "tasks": "builtin:starter",
        "disguise": 5,
        "difficulty": "easy",
        "max_examples": 3,
        "reward": "strict",
    }
    held_out = load_splits("context-1", {**training, "eval_sources": [source("stone"), {"tasks": WORLD}]})[
        "eval"
    ]
    test_split = searcharena.load(tasks=WORLD, task_dataset_split="test")
    questions = [task.question for task in held_out.tasks]
    assert set(questions) == {task.question for task in [*one().tasks, *test_split.tasks]}
    assert held_out.config.reward == "strict"

    by_the_older_name = load_splits(
        "context-1",
        {"tasks": source("stone")["tasks"], "corpus": source("stone")["corpus"], "eval_tasks": WORLD},
    )
    assert by_the_older_name["eval"].tasks == test_split.tasks


def test_evaluation_tasks_with_no_documents_search_the_training_corpus():
    stone = source("stone")
    arguments = {"tasks": stone["tasks"][:6], "corpus": stone["corpus"], "eval_tasks": stone["tasks"][6:]}
    splits = load_splits("context-1", arguments)
    assert splits["eval"].corpus.fingerprint == splits["train"].corpus.fingerprint


def test_a_world_and_a_disguise_take_a_new_seed_in_each_epoch():
    sources = [
        {"name": "world", "tasks": WORLD, "reseed": True},
        {"name": "masked", "tasks": "builtin:starter", "disguise": 1, "reseed": True},
        {"name": "plain", "tasks": "builtin:starter"},
    ]
    training = Training(arguments={"sources": sources})
    first = training.splits["train"]
    second = training.start("train", 0, step=7, epoch=1).env
    changed = {name for name in first.fingerprints if first.fingerprints[name] != second.fingerprints[name]}
    assert changed == {"tasks", "corpus of world", "corpus of masked"}
    assert second.fingerprints == pickle.loads(pickle.dumps(first)).in_epoch(1).fingerprints
    for task in second.tasks[:3]:
        second.agents()["oracle"](episode := second.start(task))
        assert episode.score().reward == 1


def test_a_mix_is_narrowed_by_source_and_by_the_ids_that_a_run_shows():
    def ids(**selection):
        return [
            task.id
            for task in searcharena.load(sources=[source("stone"), source("shell")], **selection).tasks
        ]

    assert ids(task_ids=["shell/q3", "stone/q1"]) == ["stone/q1", "shell/q3"]
    assert ids(where={"source": "shell", "type": "odd"}) == [f"shell/q{n}" for n in range(1, 12, 2)]
    with pytest.raises(UsageError, match="as in stone/q1"):
        ids(task_ids=["q1"])


@pytest.mark.parametrize(
    "training",
    [{"disguise": 5}, {"bundle": 4, "seed": 1}, {"holdout": 0.25}],
    ids=lambda given: next(iter(given)),
)
def test_evaluating_on_the_training_questions_is_refused(training):
    evaluation = [{"name": "same", "tasks": "builtin:starter"}, WORLD]
    with pytest.raises(UsageError, match="of 'same' are the training tasks"):
        load_splits("context-1", {"tasks": "builtin:starter", **training, "eval_sources": evaluation})
