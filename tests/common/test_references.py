import sys

import pytest

from searcharena import UsageError
from searcharena.common.references import resolve


def test_a_file_is_never_mistaken_for_another_module_of_its_name(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    for folder in ("old", "new"):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "namesake.py").write_text(f"age = {folder!r}")
    assert resolve("old/namesake.py:age") == "old"
    with pytest.raises(UsageError, match=r"Another module.*Rename"):
        resolve("new/namesake.py:age")
