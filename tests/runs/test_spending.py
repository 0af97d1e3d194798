import json
from pathlib import Path

import pytest

from searcharena.core.errors import UsageError
from searcharena.runs.spending import Price, Spending
from tests.support import says

STARTER = ("eval", "--tasks", "builtin:starter", "-n", 4)


def test_latency_and_cost_leave_faults_out_of_all_but_the_total():
    spending, usage = Spending(), {"prompt_tokens": 1000, "completion_tokens": 100}
    for n in range(1, 101):
        spending.add({"reward": 0, "solved": n <= 25, "seconds": n, "usage": usage})
    spending.add({"reward": None, "solved": None, "seconds": 9999, "usage": usage})
    figures = spending.figures(Price.parse("$2, 10")._asdict())
    assert figures["latency"] == {"mean": 50.5, "median": 50, "p95": 95}
    assert figures["cost"] == pytest.approx({"total": 0.303, "per_episode": 0.003, "per_solved": 0.012})


@pytest.mark.parametrize("text", ["", "1", "1,2,3", "-1,2", "nan,1", "1,inf", "in,out"])
def test_a_wrong_price(text):
    with pytest.raises(UsageError, match="--price"):
        Price.parse(text)


def test_compare_shows_what_each_solved_task_cost(cli, model_server):
    def only_the_first(request):
        return says("2012" if "Instagram" in request["messages"][1]["content"] else "No idea")

    model = ("-m", "m", "-b", model_server(only_the_first).url, "-a", '{"reward": "outcome"}')
    assert (
        "$0.0800 for each solved task" in cli(*STARTER, *model, "--price", "1000,2000", "--out", "a").stdout
    )
    assert "$0.0800" in cli(*STARTER, *model, "--out", "a", "--resume").stdout
    cli("rescore", "a", "--price", "100,200", "--out", "b")
    rows = [line.split() for line in cli("compare", "a", "b").stdout.splitlines()]
    assert ["cost", "for", "each", "solved", "task", "$0.0800", "$0.008000"] in rows


def test_the_closing_table_is_short_unless_asked(cli):
    short, full = cli(*STARTER, "--out", "a").stdout, cli(*STARTER, "--all-metrics").stdout
    assert "exact_match" in short and "runs from 0 to 2.1" in short and "searcharena view a" in short
    assert "squad_f1" not in short and "squad_f1" in full
    assert "squad_f1" in json.loads(Path("a/summary.json").read_text())["metrics"]
