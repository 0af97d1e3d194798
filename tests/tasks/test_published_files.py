"""Model-written stand-ins for files as their benchmarks publish them."""

import gzip
import io
import json
import tarfile
from collections import Counter

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import searcharena
from searcharena import UsageError
from tests.support import write_jsonl

PASSAGES = [{"id": str(n), "contents": f'"Kell {n}"\nOda Brün built dam number {n}.'} for n in range(3)]
QUESTION = {"id": "0", "question": "Who built the dam?", "golden_answers": ["Oda Brün"]}


def tar_of(*names, form=tarfile.GNU_FORMAT):
    rows, packed = (
        "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in PASSAGES).encode(),
        io.BytesIO(),
    )
    with tarfile.open(fileobj=packed, mode="w", format=form) as archive:
        for name in names:
            member = tarfile.TarInfo(name)
            member.size = len(rows)
            archive.addfile(member, io.BytesIO(rows))
    return packed.getvalue()


@pytest.mark.parametrize("form", [tarfile.GNU_FORMAT, tarfile.PAX_FORMAT])
@pytest.mark.parametrize(("name", "pack"), [("wiki-18.jsonl.gz", gzip.compress), ("wiki-18.jsonl", bytes)])
def test_search_r1s_wikipedia_is_a_tar_archive_whatever_its_name(name, pack, form, tmp_path):
    (tmp_path / name).write_bytes(pack(tar_of("data/dumps/wiki_dump.jsonl", form=form)))
    corpus = searcharena.load(tasks=[QUESTION], corpus=str(tmp_path / name)).corpus
    assert {hit.title for hit in corpus.search("Brün", 5)} == {"Kell 0", "Kell 1", "Kell 2"}


@pytest.mark.parametrize(
    ("content", "cause"),
    [(tar_of("a.jsonl", "b.jsonl"), "Unpack it first"), (tar_of("a")[:600], "end of data")],
)
def test_an_archive_that_would_lose_rows_is_refused(content, cause, tmp_path):
    (tmp_path / "wiki.jsonl").write_bytes(content)
    with pytest.raises(UsageError, match=cause):
        searcharena.load(tasks=[QUESTION], corpus=str(tmp_path / "wiki.jsonl"))


@pytest.mark.parametrize("name", ["search-r1", "context-1"])
def test_a_few_tasks_of_search_r1s_test_file_spread_over_its_sets(name, tmp_path):
    sizes = {"nq": 30, "hotpotqa": 8, "bamboogle": 2}
    rows = [
        {
            "id": f"test_{n}",
            "data_source": source,
            "prompt": [{"role": "user", "content": f"Question: Who built {source} dam {n}?"}],
            "reward_model": {"ground_truth": {"target": ["Oda Brün"]}},
        }
        for source, size in sizes.items()
        for n in range(size)
    ]
    pq.write_table(pa.Table.from_pylist(rows), file := tmp_path / "test.parquet")

    def sets(limit):
        tasks = searcharena.load(name, tasks=str(file), corpus=PASSAGES, max_examples=limit).tasks
        return Counter(task.tags["data_source"] for task in tasks)

    assert sets(6) == {"nq": 2, "hotpotqa": 2, "bamboogle": 2}
    assert sets(10) == {"nq": 4, "hotpotqa": 4, "bamboogle": 2}
    assert sets(-1) == sizes


def hub_folder(folder, splits_by_config, rows):
    write_jsonl(folder / "rows.jsonl", rows)
    configs = [
        {"config_name": config, "data_files": [{"split": split, "path": "rows.jsonl"} for split in splits]}
        for config, splits in splits_by_config.items()
    ]
    (folder / "README.md").write_text(f"---\nconfigs: {json.dumps(configs)}\n---\n")
    return str(folder)


@pytest.mark.slow
def test_flashrags_missing_config_and_split_name_the_argument_and_its_choices(tmp_path):
    given = {"tasks": hub_folder(tmp_path, {"nq": ["test"], "musique": ["train", "dev"]}, [QUESTION])}
    given["corpus"] = PASSAGES
    for config in (None, "musiq"):
        with pytest.raises(UsageError, match=r"Set task_dataset_config to one of \['nq', 'musique'\]"):
            searcharena.load(**given, task_dataset_config=config)
    with pytest.raises(UsageError, match=r"Set task_dataset_split to one of \['train', 'dev'\]"):
        searcharena.load(**given, task_dataset_config="musique", task_dataset_split="test")
    assert len(searcharena.load(**given, task_dataset_config="musique", task_dataset_split="dev").tasks) == 1


@pytest.mark.slow
def test_bfcls_missing_split_names_those_that_exist(tmp_path):
    tasks = hub_folder(tmp_path, {"default": ["train"]}, [{"prompt": "Which city?", "answer": "Oslo"}])
    with pytest.raises(UsageError, match=r"no split 'validation'. Set hf_split to one of \['train'\]"):
        searcharena.load("bfcl-v4-web-search", tasks=tasks, searxng_url="http://127.0.0.1:1")


@pytest.mark.slow
@pytest.mark.parametrize("on_the_hub", [False, True])
def test_browsecomp_pluss_pages_have_their_titles_in_front_matter(on_the_hub, tmp_path):
    texts = [
        "---\ndate: 2020-01-02\ntitle: The Kell dam\n---\nIt is old.",
        "---\ndate: 2020\n---\ntitle: It is old",
    ]
    rows = [{"docid": str(n), "text": text, "url": f"https://w.example/{n}"} for n, text in enumerate(texts)]
    folder = hub_folder(tmp_path, {"default": ["train"]}, rows)
    corpus = searcharena.load(
        tasks=[QUESTION], corpus=folder if on_the_hub else f"{folder}/rows.jsonl"
    ).corpus
    assert {hit.doc_id: hit.title for hit in corpus.search("old", 2)} == {"0": "The Kell dam", "1": ""}


def test_browsecomp_pluss_queries_are_said_to_have_no_answers(tmp_path, caplog):
    (tmp_path / "queries.tsv").write_text("7\tWho built the dam?\n")
    (tmp_path / "qrel_evidence.txt").write_text("7 Q0 1 1\n")
    files = {"tasks": str(tmp_path / "queries.tsv"), "qrels": str(tmp_path / "qrel_evidence.txt")}
    (task,) = searcharena.load(**files, corpus=PASSAGES).tasks
    assert (task.answers, len(task.facts)) == ((), 1)
    assert "NO ANSWERS" in caplog.text
