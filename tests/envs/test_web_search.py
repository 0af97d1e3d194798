import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import searcharena
from searcharena import UsageError
from searcharena.envs import make
from searcharena.envs.web_search.agents import AGENTS
from searcharena.runs.audit import audit
from searcharena.runs.records import episode_of, record_of
from searcharena.tasks import reading as reader
from tests.support import write_jsonl
from tests.web.standins import ROW, begin, fetch, network, search  # noqa: F401

NAME = "bfcl-v4-web-search"
WORLD = "builtin:web?documents=300"
MARKERS = [
    "{}".format,
    "I searched.\nFinal Answer: {}".format,
    "Answer: {}".format,
    "It is <answer>{}</answer>.".format,
    "It is **{}**, I think.".format,
    lambda answer: str({"answer": answer, "context": "From a page."}),
    lambda answer: json.dumps({"answer": answer, "context": "From a page."}),
    "{{'answer': '{}', 'context': 'From a page.'}}".format,
]

pytestmark = pytest.mark.usefixtures("network")


def load(**arguments):
    return searcharena.load(NAME, **arguments)


def read(tasks, **arguments):
    return load(tasks=tasks, searxng_url="http://unused.test", **arguments)


def metrics(env, task, reply, **how):
    episode = env.start(task)
    episode.act({"content": reply}, **how)
    return episode.score().metrics


@pytest.mark.slow
def test_the_leaderboards_questions(data):
    env = read(data / "bfcl")
    assert len(env.tasks) == 100 and env.tasks == read(data / "bfcl/BFCL_v4_web_search.json").tasks
    assert env.tasks[1].labels["subanswers"] == ROW["subanswers"]
    for task in env.tasks:
        for reply in (mark(answer) for answer in task.answers for mark in MARKERS):
            assert metrics(env, task, reply)["exact_match_reward"] == 1, reply


@pytest.mark.slow
def test_a_list_of_integers_fools_only_the_leaderboards_rule(data):
    env = read(data / "bfcl")
    for reply in (", ".join(map(str, range(2031))), "Final Answer: " + " ".join(map(str, range(2031)))):
        scores = [metrics(env, task, reply) for task in env.tasks]
        assert sum(score["exact_match_reward"] for score in scores) == 0
        assert sum(score["bfcl_accuracy"] for score in scores) == 27


def test_thinking_and_cut_off_replies_are_no_answer(tmp_path):
    env = read(write_jsonl(tmp_path / "tasks.jsonl", [ROW]))
    for reply, how, expected in [
        ("<think>Final Answer: 8</think>7", {}, 1),
        ("<think>Final Answer: 7</think>Unsure.", {}, 0),
        ("Final Answer: 7", {"truncated": True}, 0),
    ]:
        assert metrics(env, env.tasks[0], reply, **how)["exact_match_reward"] == expected


def test_every_shape_of_row_gives_the_same_task(tmp_path):
    chat = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": ROW["prompt"]}]
    labels = {key: ROW[key] for key in ("id", "answer", "subanswers")}
    hops = [{"subquestion": "?", "answer": answer} for answer in ROW["subanswers"]]
    rows = [
        ROW,
        {**ROW, "answer": "['7' 'seven']", "subanswers": " | ".join(ROW["subanswers"])},
        {**labels, "prompt": chat},
        {**labels, "Messages": json.dumps(chat), "answer": "['7', 'seven']"},
        {"id": "cowboys", "question": [chat], "ground_truth": [7.0, "seven"], "source": hops},
        {"prompt": chat, "info": json.dumps(labels)},
    ]
    [task] = read(write_jsonl(tmp_path / "tasks.jsonl", rows)).tasks
    assert (task.question, task.answers) == (ROW["prompt"], ("7", "seven"))
    assert task.labels["subanswers"] == ROW["subanswers"]


def test_a_sheet_is_read_as_in_the_other_environments(tmp_path):
    rows = [
        "Question,Answer,Expected answer,Source,Page",
        "Who?,A bot's,Ann; Bo,gone.pdf,iv",
        "When?,1900,,,",
    ]
    (tmp_path / "q.csv").write_text("\n".join(rows))
    env = read(tmp_path / "q.csv")
    assert [(task.answers, task.facts) for task in env.tasks] == [(("Ann; Bo",), ())]
    assert metrics(env, env.tasks[0], "Final Answer: Bo and Ann")["exact_match_reward"] == 1
    assert [(row["where"][-6:], row["reason"]) for row in env.skipped] == [("line 3", "the answer is blank")]
    assert read(tmp_path / "q.csv", answer_column="Answer").tasks[1].answers == ("1900",)


def test_a_folder_in_the_hubs_layout(tmp_path):
    (tmp_path / "hub/data").mkdir(parents=True)
    rows = [{**ROW, "id": f"q{n}", "prompt": [{"role": "user", "content": f"Q{n}?"}]} for n in range(3)]
    pq.write_table(pa.Table.from_pylist(rows), tmp_path / "hub/data/validation-00000-of-00001.parquet")
    env = load(hf_dataset_name=tmp_path / "hub", searxng_url="http://unused.test", num_examples=2)
    assert [task.question for task in env.tasks] == ["Q0?", "Q1?"]
    with pytest.raises(UsageError, match=r"has no split 'test'\. Set hf_split"):
        read(tmp_path / "hub", hf_split="test")


def test_the_default_is_the_hub_and_a_failed_load_is_an_error(monkeypatch):
    def unreachable(source, split, config, *argument_names):
        raise UsageError(f"Can't load {split} of {source}.")

    monkeypatch.setattr(reader, "load_hub", unreachable)
    for arguments in ({}, {"hf_dataset_name": "bfcl_v4_web_search"}):
        with pytest.raises(UsageError, match=r"validation of arcee-ai/bfcl_v4_web_search.*builtin:web"):
            load(**arguments)
    config = make(NAME, {"use_hf_dataset": False}).config
    assert (config.source, config.chosen_backend) == ("builtin:web", "corpus")


@pytest.mark.parametrize(
    ("rows", "reason"),
    [
        ([], "no usable task"),
        ([{"answer": "7"}], "line 1: not a task"),
        ([{"prompt": "Q?", "answer": []}], "the answer is blank.*line 1"),
        ([{**ROW, "subanswers": [["a"]]}], "line 1.*expected text"),
    ],
)
def test_bad_rows(tmp_path, rows, reason):
    with pytest.raises(UsageError, match=reason):
        read(write_jsonl(tmp_path / "tasks.jsonl", rows))


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        ({"offline": True}, "Name it with cache"),
        ({"backend": "SearXNG"}, "needs searxng_url"),
        ({"searxng_url": "localhost:8080"}, "whole URL"),
        ({"backend": "corpus"}, "needs its documents"),
        ({"backend": "ddgs", "corpus": "docs"}, "corpus is for the corpus backend"),
        ({"backend": "bing"}, "'ddgs', 'searxng' or 'corpus'"),
        ({"tasks": WORLD, "corpus": "docs"}, "brings its own corpus"),
        ({"tasks": WORLD, "num_examples": 0}, "leaves no task"),
        ({"failure_rate": 2}, "failure_rate"),
    ],
)
def test_bad_arguments(arguments, reason):
    with pytest.raises(UsageError, match=reason):
        load(**arguments)


@pytest.mark.slow
def test_the_audit_of_the_closed_web(network):  # noqa: F811
    found = audit(env := load(tasks=WORLD, num_examples=15))
    answerable = sum(task.tags["kind"] != "unanswerable" for task in env.tasks) / 15
    means = {agent: sum(levels.values()) / len(levels) for agent, levels in found.rewards["default"].items()}
    assert means["oracle"] == 1 and not found.unsolvable
    assert means["echo"] < 0.05 and means["guess"] == pytest.approx(0.7 * answerable)
    assert max(means["hoard"], means["stuff"]) <= 0.3 and 0.1 < means["heuristic"] < 0.9
    assert network.dialled == []


def test_a_stored_episode_scores_the_same_with_nothing_loaded():
    env = load(tasks=WORLD, show_snippets=False, failure_rate=0.2)
    AGENTS["oracle"](episode := env.start(env.tasks[1]))
    config = env.config.model_dump(mode="json")
    assert make(NAME, config).config == env.config
    stored = episode_of(json.loads(json.dumps(record_of(episode, 0))), make(NAME, config), episode.task, None)
    assert stored.score() == episode.score() and stored.score().reward == 1
    assert "_loaded" not in vars(stored.env)


def test_any_corpus_is_a_closed_web(tmp_path):
    documents = [
        {"id": "a/b #1", "text": "The halftime singer was Usher, who is from Dallas, Texas."},
        {"id": "team", "text": "The Dallas Cowboys are a team.", "url": "https://nfl.test/dallas"},
        {"id": "wins", "text": "The team won 7 games.", "url": "https://nfl.test/dallas"},
    ]
    tasks, corpus = write_jsonl(tmp_path / "tasks.jsonl", [ROW]), write_jsonl(tmp_path / "d.jsonl", documents)
    episode = begin(env := load(tasks=tasks, corpus=corpus))
    results = json.loads(search(episode, "singer team").text)
    assert {fetch(episode, result["href"]).text for result in results} == {d["text"] for d in documents}
    assert not fetch(episode, "https://nfl.test/dallas/#top").error
    assert "404" in fetch(episode, "https://site.test/").text
    assert search(episode, "zxqv").text.startswith("No results")
    AGENTS["oracle"](episode := begin(env))
    assert episode.score().reward == 1


def test_with_no_model_the_live_web_says_what_to_pass(cli, tmp_path, network):  # noqa: F811
    write_jsonl(tmp_path / "tasks.jsonl", [ROW])
    done = cli("eval", NAME, "--tasks", "tasks.jsonl", "-a", json.dumps({"searxng_url": network.site.url}))
    assert done.returncode == 2 and "-m MODEL" in done.stderr and network.dialled == []
