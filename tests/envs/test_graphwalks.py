import csv
import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

import searcharena
from searcharena import Task, UsageError
from searcharena.envs import make
from searcharena.grading.nodes import final_nodes
from searcharena.runs.audit import audit
from searcharena.worlds import graphs
from tests.support import Raw, read_jsonl, says, write_jsonl

ROWS = [
    {
        "prompt": f"The graph has the following edges:\na -> b{n}\n\nOperation:\n{operation}\n",
        "answer_nodes": nodes,
        "prompt_chars": 100 * (n + 1),
        "problem_type": kind,
    }
    for n in range(6)
    for kind, operation, nodes in [
        ("bfs", "Perform a BFS from node a and return only the nodes at exactly depth 1.", [f"b{n}"])
        if n % 2
        else ("parents", "Find the parents of node a.", [])
    ]
]


def load(**arguments):
    return searcharena.load("graphwalks", **arguments)


def score(reply, label, truncated=False, **arguments):
    episode = make("graphwalks", arguments).start(Task("t", "", labels={"answer_nodes": label}))
    episode.act({"content": reply}, truncated=truncated)
    return episode.score()


@pytest.fixture
def rows(tmp_path):
    return write_jsonl(tmp_path / "rows.jsonl", ROWS)


@pytest.mark.slow
def test_the_solver_matches_every_real_label(data):
    tasks = [t for n in ("small", "long") for t in load(tasks=data / f"graphwalks/rows_{n}.jsonl").tasks]
    assert len(tasks) == 25
    for task in tasks:
        assert graphs.solve(task.question) == set(task.labels["answer_nodes"]), task.id
    bfs = load(tasks=data / "graphwalks/rows_small.jsonl", problem_type="BFS").tasks
    assert [task.id for task in bfs] == [task.id for task in tasks[:23] if task.id.startswith("bfs-")]


@pytest.mark.slow
def test_official_f1_on_the_cases_and_the_real_replies(data):
    cases, replies = (read_jsonl(data / f"graphwalks/{n}.jsonl") for n in ("scorer_cases", "model_outputs"))
    assert (len(cases), len(replies)) == (14, 31)
    for case in cases:
        assert score(case["response"], case["gold"]).metrics["official_f1"] == case["official_f1"], case
    scores = [score(row["response"], row["answer_nodes"]).metrics for row in replies]
    assert [round(sum(s[name] for s in scores) / 31, 3) for name in ("official_f1", "f1")] == [0.129, 0.516]


@pytest.mark.parametrize(
    ("reply", "nodes"),
    [
        ("**final answer**: ['a', \"b\"]. Done [really].\n", ["a", "b"]),
        ("Final Answer: [x]\n**Final Answer:**\n```json\n[a,\n b,]\n```", ["a", "b"]),
        ("Final Answer: [ ]", []),
        ("Final Answer: [a]\nFinal Answer: unsure [a]", None),
        ("Final Answer: [a, b", None),
        ("[a, b]", None),
        ("<think>Final Answer: [a]</think>Unsure.", None),
        ("Final Answer: [a]</think>Unsure.", None),
        ("<think>Final Answer: [a]", None),
    ],
)
def test_reading_the_answer(reply, nodes):
    assert final_nodes(reply) == nodes


def test_an_empty_label_needs_an_empty_list():
    assert score("Final Answer: []", []).metrics == {"exact": 1, "f1": 1, "parsed": 1, "official_f1": 1}
    assert not any(score("No idea.", []).metrics.values())
    assert not any(score("Final Answer: []", [], truncated=True).metrics.values())


NODES = st.lists(st.text("0123abc", min_size=1, max_size=2), max_size=6)


@given(NODES, NODES, st.text())
def test_scores_follow_the_two_sets(mine, label, before):
    reply = f"{before}\nFinal Answer: [{', '.join(mine)}]"
    exact, overlap = score(reply, label), score(reply, label, scoring="F1")
    assert exact.reward == (set(mine) == set(label)) == (overlap.reward == 1)
    assert (overlap.reward > 0) == bool(set(mine) & set(label) or not mine + label)
    assert overlap.reward == overlap.metrics["official_f1"] == sum(overlap.terms.values())


def test_filters(rows):
    def picked(**arguments):
        return "".join(task.id[-1] for task in load(tasks=rows, **arguments).tasks)

    expected = {">400": "45", ">=400": "345", "<200": "0", "<= 200": "01", "==300": "2", "200-400": "123"}
    assert {text: picked(prompt_chars_filter=text) for text in expected} == expected
    assert picked(problem_type="BFS", prompt_chars_filter=">200", num_examples=1) == "3"
    order = picked(shuffle=True, seed=1)
    assert sorted(order) == list("012345") and order not in ("012345", picked(shuffle=True, seed=2))
    assert picked(shuffle=True, seed=1, num_examples=2) == order[:2]
    assert picked(shuffle=True) == picked(shuffle=True)


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        *(
            ({"prompt_chars_filter": t}, "prompt_chars_filter: can't read")
            for t in ("", "5k", 500, "=5", ">1 or 1")
        ),
        ({"prompt_chars_filter": "9-1"}, "backwards"),
        ({"prompt_chars_filter": ">600"}, "'>600' leaves no row.*100 to 600"),
        ({"problem_type": "dfs"}, "'parents' or 'bfs'"),
        ({"problem_type": "bfs", "tasks": "builtin:graphwalks?tasks=1"}, "problem_type='bfs' leaves none"),
        ({"scoring": "recall"}, "'exact' or 'f1'"),
        ({"num_examples": 0}, "leaves no task"),
        ({"tasks": "builtin:email"}, "has no graphs"),
        ({"tasks": "builtin:graphwalks?chars=10"}, "chars"),
        ({"tasks": "builtin:graphwalks?char=5000"}, "Did you mean 'chars'"),
        ({"tasks": "absent.parquet"}, "no file"),
    ],
)
def test_bad_arguments(rows, arguments, reason):
    with pytest.raises(UsageError, match=reason):
        load(**{"tasks": rows, **arguments})


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"prompt": None}, "prompt is missing"),
        ({"answer_nodes": None}, "list"),
        ({"prompt_chars": "x"}, "number"),
    ],
)
def test_bad_rows(tmp_path, change, reason):
    with pytest.raises(UsageError, match=f"line 2: .*{reason}"):
        load(tasks=write_jsonl(tmp_path / "rows.jsonl", [ROWS[0], {**ROWS[1], **change}]))


def test_every_container_gives_the_same_tasks(rows, tmp_path):
    table = pa.Table.from_pylist(ROWS)
    for folder in ("plain", "shards/data", "card"):
        (tmp_path / folder).mkdir(parents=True)
    pq.write_table(table[:4], tmp_path / "plain/a.parquet", row_group_size=3)
    pq.write_table(table[4:], tmp_path / "plain/b.parquet")
    pq.write_table(table, tmp_path / "shards/data/train-00000-of-00001.parquet")
    write_jsonl(tmp_path / "card/all.jsonl", ROWS)
    card = (
        "---\nconfigs:\n- config_name: default\n  data_files:\n  - split: train\n    path: all.jsonl\n---\n"
    )
    (tmp_path / "card/README.md").write_text(card)
    with (tmp_path / "rows.csv").open("w", newline="") as file:
        csv.writer(file).writerows([ROWS[0], *(row.values() for row in ROWS)])

    def tasks(source):
        found = load(tasks=tmp_path / source, shuffle=True, num_examples=5).tasks
        return [(task.id, task.question.strip(), task.labels, task.tags) for task in found]

    for source in ("plain", "shards", "card", "rows.csv"):
        assert tasks(source) == tasks("rows.jsonl"), source
    for source in ("shards", "card"):
        with pytest.raises(UsageError, match=r"has no split 'test'\. Set split"):
            load(tasks=tmp_path / source, split="test")


def test_missing_columns_come_from_the_prompt(tmp_path):
    pq.write_table(pa.Table.from_pylist(ROWS).select(["prompt", "answer_nodes"]), tmp_path / "rows.parquet")
    exact = f"=={len(ROWS[1]['prompt'])}"
    env = load(tasks=tmp_path / "rows.parquet", prompt_chars_filter=exact, problem_type="bfs")
    assert [task.id for task in env.tasks] == ["row-1", "row-3", "row-5"]


def test_picking_rows_reads_no_prompt(tmp_path):
    path = tmp_path / "rows.parquet"
    pq.write_table(pa.Table.from_pylist(ROWS), path, row_group_size=3)
    column = pq.read_metadata(path).row_group(0).column(0)
    with path.open("r+b") as file:
        file.seek(column.dictionary_page_offset)
        file.write(b"\xff" * column.total_compressed_size)
    tasks = load(tasks=path, problem_type="bfs").tasks
    assert len(tasks) == 3 and tasks[-1].question == ROWS[5]["prompt"]
    with pytest.raises(UsageError, match="Can't read the prompts"):
        tasks[0]


@given(st.integers(0, 99), st.integers(0, 99), st.integers(1000, 6000))
def test_generated_labels_agree_with_shortest_paths(seed, number, chars):
    from scipy.sparse import csgraph, csr_array

    problem = graphs.Problem(graphs.Options(seed=seed, chars=chars), "train", number)
    prompt, answer = problem.make()
    assert chars - 125 < len(prompt) == problem.chars <= chars
    edges = [line.split(" -> ") for line in prompt.splitlines() if " -> " in line]
    nodes = list(dict.fromkeys(source for source, _ in edges))
    assert len(edges) / len(nodes) in range(1, 6) and {len(node) for node in nodes} == {10}
    ends = [[nodes.index(edge[side]) for edge in edges] for side in (0, 1)]
    hops = csgraph.shortest_path(csr_array(([1] * len(edges), ends), (len(nodes),) * 2), unweighted=True)
    asked = prompt.rpartition("Operation:")[2].replace(".", " ").split()
    node = nodes.index(asked[5])
    fits = hops[:, node] == 1 if problem.type == "parents" else hops[node] == int(asked[14])
    assert answer == {name for name, fit in zip(nodes, fits, strict=True) if fit} == graphs.solve(prompt)


def test_generated_graphs_depend_on_the_seed_and_the_split():
    def prompts(options="", **arguments):
        return {t.question for t in load(tasks=f"builtin:graphwalks?chars=2000{options}", **arguments).tasks}

    train = prompts()
    assert len(train) == 200 and prompts("&tasks=20") < train
    assert train.isdisjoint(prompts("&seed=1") | prompts(split="test"))


def test_shortcuts_earn_little():
    rewards = audit(load(tasks="builtin:graphwalks?chars=5000")).rewards["default"]
    assert rewards["oracle"] == {"all": 1} and rewards["every-node"] == {"all": 0}
    assert 0 < rewards["empty"]["all"] < 0.1


@pytest.mark.slow
def test_the_longest_rows_go_through_the_runner(data, cli, model_server, tmp_path):
    def solver(request):
        [message] = request["messages"]
        assert len(message["content"]) > 1_740_000 and "tools" not in request
        if "Perform a BFS" in message["content"][-1000:]:
            return Raw(
                400, json.dumps({"error": {"message": "This model's maximum context length is 8192."}})
            )
        return says(f"Final Answer: {sorted(graphs.solve(message['content']))}")

    source, server = data / "graphwalks/rows_long.jsonl", model_server(solver)
    done = cli("eval", "graphwalks", "--tasks", source, "-m", "m", "-b", server.url, "-r", 3, "--out", "run")
    summary = json.loads((tmp_path / "run/summary.json").read_text())
    assert (summary["episodes"], summary["faults"], summary["metrics"]["reward"]["mean"]) == (6, 3, 1)
    assert "maximum context length" in done.stdout
    assert [list(groups) for groups in summary["by"].values()] == [
        ["bfs", "parents"],
        ["500k+"],
    ]  # faults too
    assert sum(file.stat().st_size for file in (tmp_path / "run").iterdir()) < 1.1 * source.stat().st_size


def test_with_no_model_eval_says_what_to_pass(cli):
    done = cli("eval", "graphwalks")
    assert done.returncode == 2 and "-m MODEL" in done.stderr and "--agent oracle" in done.stderr
