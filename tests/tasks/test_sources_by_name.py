import json

import pytest

import searcharena
from searcharena.files.rows import is_hub


def test_a_folder_named_like_an_owner_does_not_hide_a_hub_id(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "openai").mkdir()
    assert is_hub("openai/graphwalks") and is_hub("openai/set-v1.1")
    with pytest.raises(searcharena.UsageError, match="no file or folder"):
        is_hub("openai/notes.pdf")


def test_a_company_that_was_not_explored_is_passed_over(tmp_path):
    task = {"question": "Who?", "truth": "Ann", "supporting_items": [{"id": "1"}]}
    tasks = [{**task, "items_and_contents": {"1": "Ann"}}]
    (tmp_path / "AAA.json").write_text(
        json.dumps({"ticker": "AAA", "company_name": "A", "available_forms": {}})
    )
    (tmp_path / "BBB.json").write_text(json.dumps({"ticker": "BBB", "tasks": tasks}))
    assert len(searcharena.load(tasks=str(tmp_path)).tasks) == 1
