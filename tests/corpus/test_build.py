import json
import os
import random
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from searcharena import Corpus, UsageError
from searcharena.corpus import manifest, search_files
from searcharena.documents.document import Document, Source
from searcharena.retrieval.lexical import writer

WORDS = [f"w{n}" for n in range(12)]
DOCUMENTS = [Document(str(n), " ".join(random.Random(n).choices(WORDS, k=6))) for n in range(900)]
FILES = ["*.json", "chunks.arrow", "*.npy", "*/*.bin", "*/bm25/meta.json", "*/bm25/*.idx", "*/bm25/*.fast"]

BUILD = """
import os, resource, sys
from searcharena import Corpus, UsageError
from searcharena.documents.document import Document, Source

def read():
    yield from (Document(str(n), f"fish number {n}") for n in range(5000))
    %s

try:
    Corpus.open(Source("fish", read), out=sys.argv[1])
except UsageError as error:
    sys.exit(str(error))
"""
FISH = Source("fish", lambda: [Document("only", "one fish")])


def build_until(accident, out):
    return subprocess.run([sys.executable, "-c", BUILD % accident, out], capture_output=True, text=True)


def flip(path):
    content, stat = bytearray(path.read_bytes()), path.stat()
    content[len(content) // 2] ^= 1
    path.write_bytes(content)
    os.utime(path, ns=(stat.st_atime_ns, stat.st_mtime_ns))


def cut(path):
    os.truncate(path, path.stat().st_size // 2)


def test_the_layout_of_segments_changes_no_ranking(tmp_path, monkeypatch):
    whole, add = Corpus.open(DOCUMENTS, out=tmp_path / "whole"), writer.Bm25Writer.add
    monkeypatch.setattr(search_files, "_INDEXED_AT_ONCE", 300)
    monkeypatch.setattr(
        writer.Bm25Writer, "add", lambda self, *args: (add(self, *args), self._index.commit())
    )
    dealt = Corpus.open(DOCUMENTS, out=tmp_path / "dealt")
    assert (whole.retriever._searcher.num_segments, dealt.retriever._searcher.num_segments) == (1, 3)
    for n in range(150):
        query = " ".join(random.Random(n).sample(WORDS, 1 + n % 6))
        best = [hit.doc_id for hit in whole.search(query, 40)]
        assert [hit.doc_id for hit in dealt.search(query, 40)] == best
        assert [hit.doc_id for hit in dealt.search(query, 3)] == best[:3]


def test_a_killed_build_leaves_no_index_and_the_next_one_cleans_up(tmp_path):
    assert build_until("os.kill(os.getpid(), 9)", tmp_path / "index").returncode == -9
    assert not (tmp_path / "index").exists() and list(tmp_path.glob(".*/chunks.arrow"))
    assert [hit.doc_id for hit in Corpus.open(FISH, out=tmp_path / "index").grep("fish")] == ["only"]
    assert not list(tmp_path.glob(".*/chunks.arrow"))


def test_a_write_that_fails_is_a_clear_error_and_leaves_nothing(tmp_path):
    done = build_until("resource.setrlimit(resource.RLIMIT_FSIZE, (9000, 9000))", tmp_path / "index")
    assert done.stderr.startswith("Can't write the index in") and "Traceback" not in done.stderr
    assert not [path for path in tmp_path.iterdir() if path.is_dir()]


def test_builds_at_the_same_time_read_the_source_once(tmp_path):
    reads = []
    source = Source("shared", lambda: reads.append(1) or DOCUMENTS)
    with ThreadPoolExecutor(4) as pool:
        hits = list(pool.map(lambda _: Corpus.open(source, out=tmp_path / "index").search("w1"), range(4)))
    assert len(reads) == 1 and hits[0] and hits == hits[:1] * 4


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize("damage", [flip, cut, os.remove])
def test_a_damaged_index_is_refused(tmp_path, name, damage):
    folder = shutil.copytree(Corpus.open(DOCUMENTS).path, tmp_path / "index")
    assert Corpus(folder).search("w1")
    damage(next(folder.glob(name)))
    with pytest.raises(UsageError, match="is damaged"):
        Corpus(folder)


@pytest.mark.parametrize(("name", "damage"), [("chunks.arrow", flip), ("*.json", cut), ("*.json", os.remove)])
def test_a_damaged_index_in_the_cache_is_built_again(name, damage, caplog):
    documents = [Document("a", f"fish {name} {damage.__name__}")]
    damage(next(Corpus.open(documents).path.glob(name)))
    assert [hit.text for hit in Corpus.open(documents).search("fish")] == [documents[0].text]
    assert "Building it again" in caplog.text


def test_a_damaged_index_in_a_named_folder_is_left_alone(tmp_path):
    flip(Corpus.open(FISH, out=tmp_path / "index").path / "chunks.arrow")
    with pytest.raises(UsageError, match=r"chunks\.arrow is missing or has changed"):
        Corpus.open(FISH, out=tmp_path / "index")


def test_an_unchanged_index_is_not_read_through_again(monkeypatch):
    folder = Corpus.open(DOCUMENTS).path
    monkeypatch.setattr(manifest, "_checksum", lambda path: pytest.fail(f"read {path}"))
    assert Corpus.open(folder).num_chunks == 900


def test_an_index_that_may_not_be_written_to_is_searched_and_left_untouched(tmp_path, monkeypatch):
    whole = Corpus.open(DOCUMENTS)
    folder = shutil.copytree(whole.path, tmp_path / "index", ignore=shutil.ignore_patterns(".*"))
    monkeypatch.setattr(os, "access", lambda path, mode: False)  # file modes don't hold for root
    assert Corpus.open(folder).search("w1 w2") == whole.search("w1 w2")
    assert not list(folder.rglob(".*"))


def test_a_newer_format_is_refused(tmp_path):
    (tmp_path / manifest.MANIFEST).write_text(json.dumps({"format": manifest.FORMAT + 1}))
    with pytest.raises(UsageError, match="newer format"):
        Corpus.open(tmp_path)
