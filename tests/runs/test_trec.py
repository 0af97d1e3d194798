import csv
import json
from statistics import fmean

import pytest
import pytrec_eval

from tests.support import calls, read_jsonl, says, write_jsonl


def judged(tmp_path, qrels=None):
    """pytrec_eval's figures by query, for out.trec."""
    with (tmp_path / "out.trec").open(encoding="utf-8") as file:
        run = pytrec_eval.parse_run(file)
    if qrels is None:
        with (tmp_path / "out.qrels").open(encoding="utf-8") as file:
            qrels = pytrec_eval.parse_qrel(file)
    return pytrec_eval.RelevanceEvaluator(qrels, {"set_recall", "recip_rank"}).evaluate(run)


@pytest.mark.slow
@pytest.mark.parametrize("env", ["context-1", "search-rl"])
def test_pytrec_eval_agrees_with_our_recall_on_scifact(env, cli, data, tmp_path):
    args = json.dumps({"tasks": str(data / "scifact"), "task_dataset_split": "test"})
    assert cli("eval", env, "-a", args, "-n", -1, "--out", "run").returncode == 0
    assert cli("export", "run", "--out", "out.trec").returncode == 0

    qrels = {}
    with (data / "scifact/qrels/test.tsv").open(newline="") as file:
        for row in csv.DictReader(file, delimiter="\t"):
            qrels.setdefault(row["query-id"], {})[row["corpus-id"]] = int(row["score"])
    theirs = {query: figures["set_recall"] for query, figures in judged(tmp_path, qrels).items()}
    ours = {r["task_id"]: r["metrics"]["recall"] for r in read_jsonl(tmp_path / "run" / "episodes.jsonl")}
    assert theirs == pytest.approx(ours, abs=1e-9)
    assert len(ours) == 300 and 0.3 < fmean(ours.values()) < 1


@pytest.mark.parametrize(("evidence", "recall"), [("retained", 1), ("submitted", 0.5)])
def test_odd_ids_rollouts_and_empty_rankings(evidence, recall, cli, model_server, tmp_path):
    ids = ["sea otter", "sea%20otter", "tab\tand\u00a0é", "pruned"]
    task = {"id": "task one", "question": "Kelp?", "answer": "yes", "gold_doc_ids": [ids[0], ids[2]]}
    write_jsonl(tmp_path / "c.jsonl", [{"id": name, "text": f"kelp {n}"} for n, name in enumerate(ids)])
    write_jsonl(tmp_path / "t.jsonl", [task])
    replies = iter(
        [
            calls(("search_corpus", {"query": "kelp"}), ("prune_chunks", {"doc_ids": ["pruned"]})),
            calls(("submit_answer", {"answer": "yes", "supporting_doc_ids": [ids[1], ids[2]]})),
            says("No idea."),
        ]
    )
    server = model_server(lambda request: next(replies))
    args = json.dumps({"tasks": "t.jsonl", "corpus": "c.jsonl", "evidence": evidence})
    cli("eval", "-a", args, "-m", "m", "-b", server.url, "-r", 2, "-c", 1, "--out", "run")
    cli("export", "run", "--out", "out.trec")
    cli("export", "run", "--out", "out.qrels")

    assert judged(tmp_path) == {
        "task%20one#0": {"set_recall": recall, "recip_rank": 0.5},
        "task%20one#1": {"set_recall": 0, "recip_rank": 0},
    }
    assert [r["metrics"]["recall"] for r in read_jsonl(tmp_path / "run" / "episodes.jsonl")] == [recall, 0]
    ranked = [line.split()[2] for line in (tmp_path / "out.trec").read_text(encoding="utf-8").splitlines()]
    held = ["sea%20otter"] if evidence == "retained" else []
    assert ranked == ["sea%2520otter", "tab%09and%C2%A0é", *held, "%NONE"]
