import json

import pytest

from tests.support import write_jsonl


def test_the_audit_lists_each_kind_of_flaw(cli, tmp_path):
    texts = {"a": "Owls eat mice.", "b": "Mice eat grain.", "c": "Grain needs rain.", "huge": "word " * 200}
    write_jsonl(tmp_path / "corpus.jsonl", ({"id": key, "text": text} for key, text in texts.items()))
    rows = [
        ("sound", "What does the prey of owls live on?", "grain", ["a", "b"]),
        ("pasted", "Owls and mice: what is at the end?", "grain", ["a", "b"]),
        ("leaky", "Is it rain that it needs?", "rain", ["c"]),
        ("choice", "Does it need rain or snow?", "rain", ["c"]),
        ("too-big", "Which is it?", "word", ["huge"]),
    ]
    write_jsonl(
        tmp_path / "t.jsonl",
        (dict(zip(("id", "question", "answer", "gold_doc_ids"), r, strict=True)) for r in rows),
    )
    flags = ("audit", "--tasks", "t.jsonl", "-a", '{"token_budget_chars": 500}')

    done = cli(*flags, "--json")
    found = json.loads(done.stdout)
    assert (found["unsolvable"], found["one_search"], found["given_away"]) == (
        ["too-big"],
        ["pasted"],
        ["leaky"],
    )
    assert done.returncode == 1
    shown = cli(*flags, "-n", 4)
    assert shown.returncode == 0
    assert "default reward" in shown.stdout
    assert "strict reward" in shown.stdout


@pytest.mark.slow
def test_no_shortcut_pays_on_musique(cli, data):
    rewards = json.loads(cli("audit", "--tasks", data / "musique/dev_200.jsonl", "--json").stdout)["rewards"]
    assert min(rewards["strict"].pop("oracle").values()) >= 0.95
    del rewards["strict"]["heuristic"]
    assert max(mean for means in rewards["strict"].values() for mean in means.values()) <= 0.3
    assert rewards["default"]["hoard"]["medium"] > 1
