import json
import shutil

import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import searcharena
from searcharena.runs import export_files
from searcharena.runs.export import export
from searcharena.runs.folder import describe
from searcharena.runs.records import record_of
from searcharena.runs.writing import writing
from tests.support import Raw, calls, in_order, read_jsonl, says, write_jsonl

DOCUMENTS = [
    {"id": "otters", "text": "Sea otters wrap themselves in kelp.\u2028They sleep in rafts, même l'hiver."},
    {"id": "owls", "text": "Barn owls hunt by sound."},
    {"id": "oaks", "text": "Cork oaks are harvested every nine years."},
]
TASK = {"id": "t", "question": "What do otters wrap in?", "answer": "kelp", "gold_doc_ids": ["otters"]}
SEARCH = calls(("search_corpus", {"query": "otters owls oaks"}))
RIGHT = calls(("submit_answer", {"answer": "kelp", "supporting_doc_ids": ["otters"]}))
WRONG = calls(("submit_answer", {"answer": "sand", "supporting_doc_ids": ["otters"]}))


def prune(name):
    return calls(("prune_chunks", {"doc_ids": [name]}))


@pytest.fixture
def sources(tmp_path):
    tasks, corpus = write_jsonl(tmp_path / "t.jsonl", [TASK]), write_jsonl(tmp_path / "c.jsonl", DOCUMENTS)
    return {"tasks": str(tasks), "corpus": str(corpus)}


@pytest.fixture
def play(cli, model_server, sources):
    """play(script, ...) makes the run folder `run`, and gives the requests that the model was sent."""

    def run(script, *flags, env="context-1", args=sources):
        server = model_server(script)
        model = ("-m", "m", "-b", server.url, "-c", 1, "--retries", 0)
        done = cli("eval", env, "-a", json.dumps(args), *model, "--out", "run", *flags)
        assert done.returncode == 0, done.stderr
        return server.requests

    return run


def in_sequence(*replies):
    """A script for rollouts that are played one after another."""
    remaining = iter(replies)
    return lambda request: next(remaining)


def trained_turns(samples):
    """(context, turn) for each assistant message in a completion."""
    return [
        (sample["messages"][:at], message)
        for sample in samples
        for at, message in enumerate(sample["messages"])
        if at >= len(sample["prompt"]) and message["role"] == "assistant"
    ]


SCRIPTS = {
    "context-1": (
        None,
        [
            {**SEARCH, "reasoning_content": "Cast a wide net."},
            prune("owls"),
            prune("no such document"),
            calls(("grep_corpus", {"pattern": "owls"}), ("prune_chunks", {"doc_ids": ["oaks"]}), ("x", "{")),
            calls(("read_document", {"doc_id": "oaks"})),
            RIGHT,
        ],
        [2, 2, 2],
    ),
    "search-rl": (
        None,
        [
            calls(("search", {"query": "otters owls"})),
            calls(("read", {"chunk_ids": ["otters_chunk_0", "owls_chunk_0"]})),
            calls(("prune", {"chunk_ids": ["owls_chunk_0"]})),
            calls(("answer", {"answer": "kelp"})),
        ],
        [3, 1],
    ),
    "graphwalks": ({"tasks": "builtin:graphwalks", "num_examples": 1}, [says("Final Answer: []")], [1]),
    "bfcl-v4-web-search": (
        {"tasks": "builtin:starter", "num_examples": 1},
        [calls(("duckduckgo_search", {"keywords": "Instagram"})), says("Final Answer: 2012")],
        [2],
    ),
}


@pytest.mark.parametrize("env", SCRIPTS)
def test_each_turn_is_trained_once_on_the_request_that_the_server_received(env, play, cli, sources, tmp_path):
    args, turns, turns_per_sample = SCRIPTS[env]
    requests = play(in_order(*turns), env=env, args=args or sources)
    (tmp_path / "t.jsonl").unlink()
    (tmp_path / "c.jsonl").unlink()
    shutil.move(tmp_path / "run", tmp_path / "moved")

    done = cli("export", "moved", "--out", "out.jsonl")

    assert (done.returncode, done.stderr) == (0, "")
    samples = read_jsonl(tmp_path / "out.jsonl")
    replies = [{key: value for key, value in turn.items() if key != "finish_reason"} for turn in turns]
    assert trained_turns(samples) == list(zip((r["messages"] for r in requests), replies, strict=True))
    assert [len(trained_turns([sample])) for sample in samples] == turns_per_sample
    assert [sample["sample"] for sample in samples] == list(range(len(samples)))
    (record,) = read_jsonl(tmp_path / "moved" / "episodes.jsonl")
    for sample in samples:
        assert sample["tools"] == requests[0].get("tools", [])
        assert sample["reward"] == record["reward"]
        assert len(sample["prompt"] + sample["completion"]) == len(sample["messages"])
        assert sample["completion"][0]["role"] == sample["completion"][-1]["role"] == "assistant"

    assert cli("export", "moved", "--out", "turns.jsonl", "--per-turn").returncode == 0
    singles = read_jsonl(tmp_path / "turns.jsonl")
    assert trained_turns(singles) == trained_turns(samples)
    assert [(len(s["completion"]), s["sample"]) for s in singles] == [(1, n) for n in range(len(turns))]


def test_pruned_text_is_in_the_sample_before_the_prune_and_not_in_the_one_after(play, cli, tmp_path):
    play(in_order(SEARCH, prune("owls"), RIGHT))
    cli("export", "run", "--out", "out.jsonl")
    before, after = map(json.dumps, read_jsonl(tmp_path / "out.jsonl"))
    assert "hunt by sound" in before
    assert "hunt by sound" not in after
    assert "nine years" in after


CALL = st.sampled_from(
    [
        *(("grep_corpus", {"pattern": d["id"]}) for d in DOCUMENTS),
        *(("prune_chunks", {"doc_ids": [d["id"]]}) for d in DOCUMENTS),
        ("search_corpus", {"query": "otters owls oaks"}),
        ("search_corpus", "[cut off"),
    ]
)


@settings(max_examples=30)
@given(st.lists(st.lists(CALL, min_size=1, max_size=3), min_size=1, max_size=8))
def test_any_order_of_calls_gives_the_contexts_that_the_model_had(sources, tmp_path_factory, turns):
    env = searcharena.load("context-1", **sources, max_turns=len(turns))
    episode, had = env.start(env.tasks[0]), []
    for turn in turns:
        had.append((episode.messages(), calls(*turn)))
        episode.act(calls(*turn))
    folder = tmp_path_factory.mktemp("run")
    with writing(folder, describe(env, {}, 1, None), env.tasks) as writer:
        writer.add(record_of(episode, 0))

    export(folder, folder / "out.jsonl")

    samples = read_jsonl(folder / "out.jsonl")
    assert trained_turns(samples) == had
    assert len(samples) == 1 + len({s.turn for s in episode.steps if s.pruned and s.turn < len(turns)})


def test_prompt_and_completion_hold_arguments_as_objects_and_content_as_text(play, cli, tmp_path):
    play(in_order({**SEARCH, "content": None}, calls(("search_corpus", '{"query": ')), RIGHT))
    cli("export", "run", "--out", "out.jsonl")
    (sample,) = read_jsonl(tmp_path / "out.jsonl")
    first, _, broken, *_ = sample["completion"]
    assert first["content"] == ""
    assert first["tool_calls"][0]["function"]["arguments"] == {"query": "otters owls oaks"}
    assert broken["tool_calls"][0]["function"]["arguments"] == '{"query": '


@pytest.fixture
def group(play, tmp_path):
    """Four rollouts: right, wrong with the evidence, a fault, and a bare guess. Gives their rewards."""
    play(in_sequence(SEARCH, RIGHT, SEARCH, WRONG, SEARCH, Raw(503), Raw(503), says("No idea.")), "-r", 4)
    right, wrong, fault, guess = (r["reward"] for r in read_jsonl(tmp_path / "run" / "episodes.jsonl"))
    assert fault is None and right > wrong > guess
    return {0: right, 1: wrong, 3: guess}


@pytest.mark.parametrize(
    ("flag", "kept"), [(None, [0, 1, 3]), ("--min-recall", [0, 1]), ("--min-reward", [0])]
)
def test_advantage_is_against_all_of_the_tasks_scored_rollouts(flag, kept, group, cli, tmp_path):
    least = {None: (), "--min-recall": (flag, 1), "--min-reward": (flag, group[0])}[flag]
    done = cli("export", "run", "--out", "out.jsonl", *least)
    advantages = {row["rollout"]: row["advantage"] for row in read_jsonl(tmp_path / "out.jsonl")}
    assert advantages == pytest.approx({n: group[n] - sum(group.values()) / 3 for n in kept})
    assert "Left out: 1 ended by a fault" in done.stdout
    assert not flag or f"{3 - len(kept)} below {flag}" in done.stdout


def test_each_task_is_its_own_group(cli, tmp_path):
    cli("eval", "--tasks", "builtin:starter", "-r", 3, "--out", "run")
    cli("export", "run", "--out", "out.jsonl")
    rows = read_jsonl(tmp_path / "out.jsonl")
    assert len({row["reward"] for row in rows}) > 1
    assert {row["advantage"] for row in rows} == {0}


@pytest.mark.parametrize("kind", ["json", "parquet"])
def test_datasets_loads_the_same_rows_from_either_format(kind, play, cli, tmp_path, monkeypatch):
    from datasets import Dataset

    monkeypatch.setattr(export_files, "_ROW_GROUP_CHARS", 1)
    play(in_order(SEARCH, prune("owls"), prune("oaks"), RIGHT))
    cli("export", "run", "--out", "out.jsonl")
    assert cli("export", "run", "--out", "new/OUT.Parquet").returncode == 0
    path = tmp_path / ("out.jsonl" if kind == "json" else "new/OUT.Parquet")
    loaded = getattr(Dataset, f"from_{kind}")(str(path), cache_dir=str(tmp_path / "cache"))
    assert list(loaded) == read_jsonl(tmp_path / "out.jsonl")
    assert pq.ParquetFile(tmp_path / "new/OUT.Parquet").num_row_groups == 3


@pytest.mark.parametrize("cut", [False, True])
def test_an_unfinished_run_is_exported_and_says_so(cut, group, cli, tmp_path):
    path = tmp_path / "run" / "episodes.jsonl"
    first, second, third, _ = path.read_text().splitlines(keepends=True)
    path.write_text(first + second + (third[:50] if cut else ""))
    done = cli("export", "run", "--out", "out.jsonl")
    assert done.returncode == 0
    assert "unfinished: it has 2 of 4 episodes" in done.stderr
    assert ("cut off" in done.stderr) == cut
    assert [row["rollout"] for row in read_jsonl(tmp_path / "out.jsonl")] == [0, 1]


def test_a_refused_export_names_the_cause_and_changes_no_file(group, cli, tmp_path):
    (tmp_path / "old.jsonl").write_text("keep me")

    def files():
        return {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}

    before = files()
    for args, cause in [
        (("run", "--out", "old.jsonl", "--min-reward", 9), "3 below --min-reward"),
        (("run", "--out", "new.parquet", "--min-reward", 9), "Nothing to export"),
        (("run", "--out", "out.txt"), ".jsonl, .parquet, .csv, .trec, .qrels"),
        (("run", "--out", "run/../run/episodes.jsonl"), "is part of the run"),
        (("nowhere", "--out", "old.jsonl"), "not a run folder"),
    ]:
        done = cli("export", *args)
        assert done.returncode == 2
        assert cause in done.stderr
    assert files() == before


def test_recall_and_rankings_are_refused_where_there_are_none(play, cli):
    play(in_order(says("Final Answer: []")), env="graphwalks", args=SCRIPTS["graphwalks"][0])
    assert "measures no recall" in cli("export", "run", "--out", "out.jsonl", "--min-recall", 0.5).stderr
    assert "ranks no documents" in cli("export", "run", "--out", "out.trec").stderr


def test_the_oracles_guesses_are_counted_and_can_be_left_out(cli, tmp_path):
    hidden = {**TASK, "id": "hidden", "question": "Which of the oaks?"}
    env = searcharena.load(tasks=[TASK, hidden], corpus=DOCUMENTS)
    searcharena.evaluate(env, "oracle", tmp_path / "run")
    assert "In 1 of the episodes the oracle searched" in cli("export", "run", "--out", "all.jsonl").stdout
    done = export(tmp_path / "run", tmp_path / "fair.jsonl", skip_guesses=True)
    assert (done.guessing, done.left_out) == (0, {"in which the oracle guessed": 1})
    assert [sample["task_id"] for sample in read_jsonl(tmp_path / "fair.jsonl")] == ["t"]
    with pytest.raises(searcharena.UsageError, match=r"The highest reward is 2\.100"):
        export(tmp_path / "run", tmp_path / "none.jsonl", min_reward=3)


def test_an_export_that_has_gained_a_column_is_not_replaced(group, cli, tmp_path):
    for name, edit in [("out.csv", '"rollout","review"'), ("out.jsonl", '"review": 1, "rollout"')]:
        assert (
            cli("export", "run", "--out", name).returncode
            == cli("export", "run", "--out", name).returncode
            == 0
        )
        (tmp_path / name).write_bytes((tmp_path / name).read_bytes().replace(b'"rollout"', edit.encode(), 1))
        assert "--force" in cli("export", "run", "--out", name).stderr
        assert b"review" in (tmp_path / name).read_bytes()


def test_a_cap_on_samples_keeps_the_answer(play, cli, tmp_path):
    play(in_order(SEARCH, prune("owls"), prune("oaks"), RIGHT))
    cli("export", "run", "--out", "out.jsonl", "--max-per-task", 1)
    (row,) = read_jsonl(tmp_path / "out.jsonl")
    assert "submit_answer" in str(row["completion"])
