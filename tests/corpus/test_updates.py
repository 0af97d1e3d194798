"""What happens to an index when its files change."""

import json
import pickle
import shutil
import subprocess
import sys
from contextlib import suppress

import pytest

from searcharena import Corpus, Fault, UsageError
from searcharena.corpus import replacing, stored
from searcharena.corpus.sources import contents, folders
from searcharena.retrieval.lexical.analysis import Analysis
from tests.documents.made import pdf
from tests.documents.test_files import write
from tests.documents.test_mail import MAIL
from tests.retrieval import embeddings
from tests.support import ROOT

KILLED_AT = """
import os, sys
from searcharena import Corpus
from searcharena.corpus import build
step = getattr(build, sys.argv[3])
setattr(build, sys.argv[3], lambda *args: (step(*args), os.kill(os.getpid(), 9)))
Corpus.open(sys.argv[1], out=sys.argv[2])
"""


@pytest.fixture
def docs(tmp_path, monkeypatch):
    monkeypatch.setenv("SEARCHARENA_CACHE", str(tmp_path / "cache"))
    files = {f"{note['id']}.txt": note["text"] for note in embeddings.notes(30)}
    files |= {f"{n}.eml": made.as_bytes() for n, made in enumerate(MAIL)}
    files |= {"part.pdf": pdf("w1 cover", ""), "scan.pdf": pdf(""), "rows.csv": "id,text\n1,w2 row\n"}
    return write(tmp_path / "docs", files)


def everything(corpus):
    hits = [corpus.search(f"w{n} w{n + 1} roof") for n in range(0, 300, 20)]
    return corpus.fingerprint, corpus.account, corpus.document("part.pdf"), hits


@pytest.mark.parametrize("out", [None, "index"])
def test_only_what_changed_is_read_and_embedded_again(docs, tmp_path, out, model_server, monkeypatch):
    server, out = model_server(embeddings.embeds), out and tmp_path / out
    hybrid = embeddings.through(server, retriever="hybrid")
    Corpus.open(docs, out=out, **hybrid)
    items, read = contents._items, []
    monkeypatch.setattr(
        contents, "_items", lambda file, fields: read.append(file.name) or items(file, fields)
    )
    server.requests.clear()

    (docs / "n0.txt").unlink()
    Corpus.open(write(docs, {"n7.txt": "w20 edited"}), out=out)  # the vectors outlast an update without them
    updated = Corpus.open(write(docs, {"new.txt": "w40 added"}), out=out, **hybrid)

    assert read == ["n7.txt", "new.txt"]
    assert [text for text in embeddings.sent(server) if "harbour" not in text] == [
        "n7\nw20 edited",
        "new\nw40 added",
    ]
    assert not list(updated.path.glob("earlier-*"))
    monkeypatch.setenv("SEARCHARENA_CACHE", str(tmp_path / "another"))
    assert everything(updated) == everything(Corpus.open(docs, **hybrid))


@pytest.mark.parametrize("change", ["model", "damage"])
def test_vectors_that_cant_be_trusted_are_not_reused(docs, tmp_path, model_server, change):
    first = Corpus.open(docs, **embeddings.through(model_server(embeddings.embeds)))
    if change == "damage":
        (data,) = first.path.glob("vectors-*/vectors.f32")
        data.write_bytes(data.read_bytes()[::-1])
    dense = embeddings.through(
        model_server(lambda request: embeddings.embeds(request, int(change == "model")))
    )
    updated = Corpus.open(write(docs, {"n7.txt": "edited"}), **dense)
    shutil.rmtree(tmp_path / "cache")
    assert everything(updated) == everything(Corpus.open(docs, **dense))


def test_an_unchanged_file_is_not_even_opened_and_an_edit_is_never_missed(docs, monkeypatch):
    monkeypatch.setattr(folders, "_SETTLED_NS", -(10**9))
    Corpus.open(docs)
    inspect, opened = folders._inspect, []
    monkeypatch.setattr(folders, "_inspect", lambda file: opened.append(file.name) or inspect(file))
    assert Corpus.open(write(docs, {"n7.txt": "edited"})).grep("edited")
    assert opened == ["n7.txt"]


@pytest.mark.parametrize(("step", "whole"), [("write_search_files", "old"), ("replace_folder", "new")])
def test_a_kill_leaves_a_whole_index(docs, tmp_path, step, whole):
    out = tmp_path / "index"
    versions = {"old": everything(Corpus.open(docs, out=out))}
    versions["new"] = everything(Corpus.open(write(docs, {"n7.txt": "w20 edited"})))
    assert subprocess.run([sys.executable, "-c", KILLED_AT, docs, out, step]).returncode == -9
    assert everything(Corpus.open(out)) == versions[whole]
    assert everything(Corpus.open(docs, out=out)) == versions["new"] != versions["old"]
    assert not list(tmp_path.glob(".index.*/"))


def test_a_failed_embedding_leaves_the_old_index(docs, tmp_path, model_server):
    def fails_on_the_edit(request):
        return embeddings.refuses(400) if "edited" in str(request) else embeddings.embeds(request)

    options = {"out": tmp_path / "index", **embeddings.through(model_server(fails_on_the_edit))}
    before = everything(Corpus.open(docs, **options))
    with pytest.raises((Fault, UsageError)):
        Corpus.open(write(docs, {"n7.txt": "edited"}), **options)
    assert everything(Corpus.open(options.pop("out"), **options)) == before


def test_a_file_system_that_cant_swap_folders(docs, tmp_path, monkeypatch):
    monkeypatch.setattr(replacing, "_exchange", lambda one, other: False)
    out = Corpus.open(docs, out=tmp_path / "index").path
    assert Corpus.open(write(docs, {"n7.txt": "edited"}), out=out).grep("edited")
    out.rename(replacing._aside(out))  # as a kill between the two renames leaves it
    monkeypatch.setattr(contents, "_items", None)
    assert Corpus.open(docs, out=out).grep("edited")


def test_an_open_corpus_keeps_its_version_and_no_copy_gets_another(docs, tmp_path):
    old = Corpus.open(docs, out=tmp_path / "index")
    text = old.document("n7.txt").text
    Corpus.open(write(docs, {"n7.txt": "edited"}), out=old.path)
    assert old.search(text, 1)[0].text == text
    with pytest.raises(UsageError, match="refreshed while in use"):
        pickle.loads(pickle.dumps(old))


def test_only_its_own_index_is_replaced(docs, tmp_path):
    out = Corpus.open(docs, out=tmp_path / "index").path
    write(out, {"maxscore/postings": "made by a retriever", ".maxscore.lock": ""})
    with pytest.raises(UsageError, match="holds something else"):
        Corpus.open(write(tmp_path / "other", {"a.txt": "other"}), out=out)
    moved = write(docs.rename(tmp_path / "moved"), {"n7.txt": "edited"})
    with pytest.raises(UsageError, match=r"mine\.txt"):
        Corpus.open(moved, out=write(out, {"mine.txt": "notes"}))
    (out / "mine.txt").unlink()
    assert Corpus.open(moved, out=out).grep("edited")


def test_a_released_index_is_refreshed_and_keeps_its_fingerprint(tmp_path):
    old = Corpus.open(shutil.copytree(ROOT / "tests/fixtures/format-1/index", tmp_path / "index"))
    documents = [
        old.document(name) for name in dict.fromkeys(old.hit(n).doc_id for n in range(old.num_chunks))
    ]
    new = Corpus.open(documents, out=old.path)
    assert (old.account, new.account, new.fingerprint) == (None, [], old.fingerprint)


def test_the_account_is_printed_whenever_asked(docs, cli):
    first = cli("index", docs, "--out", "index")
    assert first.stderr.count("Warning: ") == 2 and "part.pdf: 1 of 2 pages has no text (2)" in first.stderr
    assert cli("index", docs, "--out", "index").stderr == cli("index", "index").stderr == first.stderr
    cli("index", write(docs, {f"{n}.png": "x" for n in range(12)}), "--out", "index")
    assert len(json.loads(cli("index", "index", "--json").stdout)["account"]) == 14
    (line,) = cli("search", docs, "w1").stderr.splitlines()
    assert "Skipped 0.png" in line and "And 13 more" in line and "13 files were skipped" in line


def test_the_cache_is_listed_bounded_and_cleared(docs, tmp_path, cli):
    for version in range(5):
        latest = Corpus.open(write(docs, {"n7.txt": f"version {version}"}))
    other = Corpus.open(ROOT / "examples/documents")
    Corpus.open(docs)
    listed = [entry for entry in json.loads(cli("cache", "--json").stdout) if entry["documents"]]
    assert [entry["source"] for entry in listed].count(str(docs)) == stored.VERSIONS_KEPT
    assert listed[0]["path"] == str(latest.path) and listed[0]["size"] > 1000
    assert str(latest.path.name) in cli("cache").stdout

    assert cli("cache", "nothing", "--clear").returncode == 2
    assert cli("cache", "docs", "--clear").returncode == 0
    assert [path for path, _ in stored.cached_indexes()] == [other.path]
    write(tmp_path / "cache", {"mine/notes.txt": "not ours"})
    with stored.lock_of(other.path):
        assert "another process" in cli("cache", "--clear").stderr
    cli("cache", "--clear")
    assert json.loads(cli("cache", "--json").stdout) == [] and (tmp_path / "cache/mine/notes.txt").exists()


def test_a_cache_in_a_folder_of_the_users_clears_only_its_own(docs, tmp_path, cli):
    theirs = ["benchmarks/run.py", "modules/agent.py", "indexes/faiss/a.bin", "indexes/.git/HEAD"]
    cache = write(tmp_path / "cache", dict.fromkeys(theirs, "not ours"))
    cached, named = Corpus.open(docs).path, Corpus.open(docs, out=cache / "indexes/mine").path
    assert cli("cache", "--clear").returncode == 0
    assert [name for name in theirs if not (cache / name).exists()] == []
    assert named.exists() and not cached.exists() and not (cache / "checked").exists()


@pytest.mark.parametrize("name", ["index/vectors-notes.txt", "index/maxscore.csv", ".index.old/notes.txt"])
def test_a_refresh_keeps_a_users_file_whose_name_is_like_ours(tmp_path, name):
    docs = write(tmp_path / "docs", {"a.txt": "first"})
    out = Corpus.open(docs, out=tmp_path / "index").path
    write(tmp_path, {name: "not ours", "docs/a.txt": "second"})
    with suppress(UsageError):
        Corpus.open(docs, out=out)
    assert (tmp_path / name).exists()


def test_a_cached_index_is_found_by_its_fingerprint(docs):
    released = shutil.copytree(ROOT / "tests/fixtures/format-1/index", stored.indexes_folder() / ("a" * 24))
    current = Corpus.open(docs)
    assert stored.index_with_fingerprint(current.fingerprint) == current.path
    migrated = Corpus(stored.index_with_fingerprint("72b7ddf92b8b2529f35243f8"))
    assert migrated.search("Crust3")
    assert stored.index_with_fingerprint("0" * 24) is None
    (released / "chunks.arrow").write_bytes(b"damaged")
    assert stored.index_with_fingerprint("72b7ddf92b8b2529f35243f8") == migrated.path
    (migrated.path / "documents.npy").unlink()
    assert stored.index_with_fingerprint("72b7ddf92b8b2529f35243f8") is None


@pytest.mark.parametrize("is_damaged", [False, True])
def test_only_changed_chunks_are_analyzed_unless_the_kept_terms_are_damaged(docs, monkeypatch, is_damaged):
    first, analyzed, terms_of = Corpus.open(docs), [], Analysis.terms_of
    if is_damaged:
        kept = first.path / "format-3/terms.arrow"
        kept.write_bytes(kept.read_bytes().replace(b"w1", b"w2"))
    monkeypatch.setattr(
        Analysis, "terms_of", lambda self, texts: analyzed.extend(texts) or terms_of(self, texts)
    )
    updated = Corpus.open(write(docs, {"n7.txt": "w20 edited"}))
    assert len(analyzed) == (updated.num_chunks if is_damaged else 1)
    assert updated.search("editing")[0].doc_id == "n7.txt"


def test_a_refresh_passes_over_a_manifest_that_a_kill_left_half_written(tmp_path):
    docs = write(tmp_path / "docs", {"a.txt": "first"})
    out = Corpus.open(docs, out=tmp_path / "index").path
    write(tmp_path, {"index/.searcharena-index.json.1a2b3c4d.new": "{", "docs/a.txt": "second"})
    assert Corpus.open(docs, out=out).search("second")
