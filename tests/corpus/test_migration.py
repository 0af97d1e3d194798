"""An index of an earlier format is brought up to date. The suite `released` has those with vectors."""

import json
import os
import pickle
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from searcharena import Corpus, UsageError
from searcharena.corpus import migration, stored
from searcharena.corpus.manifest import FORMAT, MANIFEST, read_manifest
from tests.support import ROOT

RELEASED = ROOT / "tests/fixtures/format-1/index"

KILLED_AFTER = """
import os, sys
from searcharena import Corpus
from searcharena.corpus import migration
step = getattr(migration, sys.argv[2])
setattr(migration, sys.argv[2], lambda *args: (step(*args), os.kill(os.getpid(), 9)))
Corpus.open(sys.argv[1])
"""


@pytest.fixture
def old(tmp_path, monkeypatch):
    monkeypatch.setenv("SEARCHARENA_CACHE", str(tmp_path / "cache"))
    return shutil.copytree(RELEASED, tmp_path / "index")


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def everything(corpus):
    queries = ["Crust3", "1.5%", "cafe", "北京", "flour proprietor"]
    return corpus.fingerprint, list(corpus.documents()), list(map(corpus.search, queries)), corpus.grep("Own")


def test_it_becomes_what_a_new_build_is_and_keeps_a_users_files(old):
    (old / "notes.txt").write_text("mine")
    corpus = Corpus.open(old)
    assert corpus.fingerprint == json.loads((RELEASED / MANIFEST).read_text())["fingerprint"]
    assert everything(corpus) == everything(Corpus.open(list(corpus.documents())))
    assert (corpus.path, read_manifest(old)["format"], corpus.has_files) == (old, FORMAT, False)
    assert {path.name for path in old.iterdir()} == {
        MANIFEST,
        "chunks.arrow",
        "documents.npy",
        "format-3",
        "notes.txt",
    }


@pytest.mark.parametrize(("step", "left"), [("write_search_files", 1), ("save_manifest", FORMAT)])
def test_a_kill_leaves_a_whole_index(old, step, left):
    assert subprocess.run([sys.executable, "-c", KILLED_AFTER, old, step]).returncode == -9
    assert read_manifest(old)["format"] == left
    corpus = Corpus.open(old)
    assert everything(corpus) == everything(Corpus.open(list(corpus.documents()), out=old))


def test_a_failed_write_changes_nothing(old, monkeypatch):
    def full(*args):
        raise OSError("No space left on device")

    monkeypatch.setattr(migration, "save_manifest", full)
    with pytest.raises(UsageError, match="unchanged: No space"):
        Corpus.open(old)
    assert contents(old) == contents(RELEASED)


def test_a_damaged_one_is_refused(old):
    (old / "documents.npy").write_bytes(b"damaged")
    with pytest.raises(UsageError, match="is damaged"):
        Corpus.open(old)


@pytest.mark.parametrize("is_writable", [True, False])
def test_of_several_openers_one_migrates(old, monkeypatch, is_writable):
    writes, write = [], migration.write_search_files
    monkeypatch.setattr(migration, "write_search_files", lambda *args: writes.append(1) or write(*args))
    if not is_writable:  # file modes don't hold for root
        monkeypatch.setattr(os, "access", lambda path, mode: path != old)
    with ThreadPoolExecutor(4) as pool:
        opened = list(pool.map(Corpus.open, [old] * 4))
    opened.append(pickle.loads(pickle.dumps(opened[0])))
    assert len(writes) == 1 and list(map(everything, opened)) == [everything(opened[0])] * 5
    assert opened[0].search("Crust3")[0].doc_id == "letter3"
    assert (contents(old) == contents(RELEASED)) != is_writable


def test_one_in_the_cache_is_left_as_its_release_can_open_it(old):
    cached = shutil.copytree(old, stored.indexes_folder() / "of-an-earlier-release")
    assert Corpus.open(cached).search("flour proprietor")
    assert contents(cached) == contents(RELEASED)
