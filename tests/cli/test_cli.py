import json
import subprocess
import sys

import pytest

from tests.support import says, write_jsonl


def test_a_bare_eval_says_what_it_runs_on(cli):
    done = cli("eval", "-n", 3)
    assert done.returncode == 0
    assert "builtin:email" in done.stderr
    assert "3 episodes" in done.stdout


def test_help_loads_no_heavy_library():
    code = "import sys; from searcharena.cli import make_app; make_app(); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert not {"pydantic", "pyarrow", "numpy", "openai", "tantivy", "fastapi"} & set(loaded.split())


def test_index_then_search_and_text_stays_text(cli, tmp_path):
    write_jsonl(tmp_path / "docs.jsonl", [{"id": "a", "text": "Owls [/bold] :smile: \x1b[2J hoot"}])
    assert "1 documents" in cli("index", "docs.jsonl", "--out", "idx").stdout
    assert "Owls [/bold] :smile: [2J hoot" in cli("search", "idx", "owl").stdout
    assert json.loads(cli("search", "idx", "ho+t", "--grep", "--json").stdout)[0]["chunk_id"] == "a_chunk_0"
    assert "holds something else" in cli("index", "builtin:starter", "--out", "idx").stderr


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["context1"], "Did you mean 'context-1'"),
        (["-a", "{max_turns: 3}"], "not valid JSON"),
        (["-a", "[1]"], "JSON object"),
        (["-a", '{"max_serch_results": 3}'], "Did you mean 'max_search_results'"),
        (["--agent", "oracel"], "Did you mean 'oracle'"),
        (["--tasks", "builtin:emial"], "Did you mean 'email'"),
        (["--tasks", "nowhere.jsonl"], "no file or folder"),
        (["-b", "http://127.0.0.1:9/v1"], "need a model"),
        (["-m", "x", "-b", "localhost:8000"], "must look like"),
        (["--corpus", "docs"], "searcharena generate"),
        (["--tasks", "builtin:graphwalks"], "eval graphwalks"),
        (["-a", '{"split": "test"}'], "Did you mean 'task_dataset_split'"),
        (["-a", '{"token_budget": 100}'], "would have no effect"),
        (["-m", "x"], "OPENAI_API_KEY is not set"),
    ],
)
def test_a_users_mistake_exits_2_with_one_message(cli, flags, message):
    done = cli("eval", *flags)
    assert done.returncode == 2
    assert message in done.stderr.splitlines()[-1]


def test_what_could_be_misread_is_pointed_out(cli, model_server):
    replies = iter([says("<tool_call>{}</tool_call>"), says("Let me", "length")])
    model = ("-m", "m", "-b", model_server(lambda _: next(replies, says("I give up."))).url)
    split = ("-a", '{"task_dataset_split": "test"}')
    done = cli("eval", "--tasks", "builtin:starter", "-n", 2, *model, *split, "--out", "typo", "--resume")
    assert "No episode called a tool" in done.stdout
    assert "cut off 1 replies" in done.stdout
    assert "has no splits" in done.stderr
    assert "no run in typo to resume" in done.stderr


def test_a_page_of_tables_keeps_its_rows_and_missing_gold_is_named(cli, tmp_path):
    (tmp_path / "docs").mkdir()
    rows = "<tr><th>GPU</th><th>Hour</th></tr><tr><td>H100</td><td>$2.49</td></tr>"
    (tmp_path / "docs/prices.html").write_text(
        f"<html><body><h1>Prices</h1><table>{rows}</table></body></html>"
    )
    assert "H100 | $2.49" in cli("search", "docs", "H100").stdout
    (tmp_path / "q.csv").write_text("question,answer,gold_doc_ids\nHow much?,$2.49,docs/prices.html\n")
    assert cli("eval", "--tasks", "q.csv", "--corpus", "docs").returncode == 0
    (tmp_path / "q.csv").write_text("question,answer,gold_doc_ids\nHow much?,$2.49,docs/fees.html\n")
    refusal = cli("eval", "--tasks", "q.csv", "--corpus", "docs").stderr
    assert "q.csv, line 2 names 'docs/fees.html'; the corpus has ids such as 'prices.html'" in refusal
