import shutil
import sys
from pathlib import Path

import pytest


@pytest.fixture
def own_folder(tmp_path, monkeypatch):
    """A user's current folder, with capitals.py in it. What is imported from it is forgotten afterwards."""
    shutil.copy(Path(__file__).with_name("capitals.py"), tmp_path)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    yield tmp_path
    for path in tmp_path.glob("*.py"):
        sys.modules.pop(path.stem, None)
