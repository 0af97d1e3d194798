import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

import searcharena
from searcharena import UsageError
from searcharena.core.task import Task
from searcharena.grading.answers import answer_f1, matches
from searcharena.tasks.text import has_words, locate
from tests.support import write_jsonl

CORPUS = [
    {"id": "1", "title": "Paris, Texas", "text": "A film by Wenders."},
    {"id": "2", "title": "Wenders", "text": "Born in Düsseldorf."},
    *({"id": f"x{n}", "title": "Other", "text": f"Filler {n}"} for n in range(4)),
]
HOTPOT = {
    "id": "h",
    "question": "Where was the director born?",
    "answer": "Düsseldorf",
    "context": {
        "title": ["Film", "Wenders"],
        "sentences": [["A film.", " By Wenders."], ["Born in Düsseldorf."]],
    },
    "supporting_facts": {"title": ["Film", "Wenders"], "sent_id": [1, 9]},
}


def load(tasks, **arguments):
    return searcharena.load("context-1", tasks=tasks, max_examples=-1, **arguments)


def evidence(env, task):
    """For each fact: whether it bears the answer, and its places as a document id and quoted texts."""
    return [
        (
            fact.bears_answer,
            [(p.doc_id, *(env.corpus.document(p.doc_id).text[a:b] for a, b in p.spans)) for p in fact.places],
        )
        for fact in task.facts
    ]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("t.jsonl", '{"question": "Where?", "answer": "Düsseldorf", "gold_doc_ids": [1, 2]}'),
        ("t.json", '[{"Question": "Where?", "answers": ["Düsseldorf"], "document_ids": ["1", "2", "2"]}]'),
        (
            "t.json",
            '{"tasks": [{"question": "Where?", "gold_answer": "Düsseldorf", '
            '"gold_chunk_ids": ["1_chunk_0", "2_chunk_7"]}]}',
        ),
        ("t.csv", "question,answer,gold_doc_ids\nWhere?,Düsseldorf,1;2\n"),
        ("t.csv", 'question,answer,gold_doc_ids\nWhere?,Düsseldorf,"1, 2"\n'),
        ("t.csv", "question,answer,gold_doc_ids\nWhere?,Düsseldorf,\"['1', '2']\"\n"),
        (
            "t.csv",
            "\ufeffMy tasks\n\nQuestion;Answer;Gold Titles\nWhere?;Düsseldorf;Paris, Texas | Wenders\n;;\n",
        ),
    ],
)
def test_plain_rows_in_every_form(tmp_path, name, content):
    (tmp_path / name).write_text(content, encoding="utf-8")
    env = load(tmp_path / name, corpus=write_jsonl(tmp_path / "docs.jsonl", CORPUS))
    (task,) = env.tasks
    assert (task.question, task.answers, task.difficulty) == ("Where?", ("Düsseldorf",), "medium")
    assert evidence(env, task) == [(False, [("1",)]), (True, [("2",)])]
    assert Task.from_json(json.loads(json.dumps(task.to_json()))) == task


def test_a_data_set_in_the_hubs_layout(tmp_path):
    for folder, rows in [("tasks", [HOTPOT]), ("corpus", CORPUS)]:
        (tmp_path / folder / "data").mkdir(parents=True)
        pq.write_table(
            pa.Table.from_pylist(rows), tmp_path / folder / "data/validation-00000-of-00001.parquet"
        )
    env = load(tmp_path / "tasks", task_dataset_split="validation")
    assert evidence(env, env.tasks[0]) == [(False, [("Film", "By Wenders.")]), (True, [("Wenders",)])]
    assert searcharena.Corpus.open(tmp_path / "corpus", split="validation").num_documents == 6
    with pytest.raises(UsageError, match="split 'train'"):
        load(tmp_path / "tasks")


def test_yes_and_no_need_every_fact(tmp_path):
    row = {**HOTPOT, "answer": "no", "context": [["Film", ["No film."]]], "supporting_facts": [["Film", 0]]}
    assert not load(write_jsonl(tmp_path / "t.jsonl", [row])).tasks[0].facts[0].bears_answer


def test_paragraphs_that_share_a_title_stay_apart(tmp_path):
    paragraphs = [{"title": "Nigeria", "paragraph_text": t, "is_supporting": t == "b"} for t in "abc"]
    env = load(
        write_jsonl(tmp_path / "t.jsonl", [{"question": "?", "answer": "b", "paragraphs": paragraphs}])
    )
    assert env.corpus.document(env.tasks[0].facts[0].places[0].doc_id).text == "b"


def test_chroma_rows_are_skipped_and_cleaned_as_their_pipeline_means(tmp_path, caplog):
    good = {
        "clues": "A clue.",
        "question": "Who?",
        "truth": "Ada",
        "supporting_items": [
            {"url": "u", "item_quotes": ["Ada's  plan"], "contains_truth": True},
            {"id": "v", "item_quotes": ["never said"]},
        ],
        "items_and_contents": {
            "u": "[Page truncated from 9000 tokens]\nIt was Ada’s\nplan.",
            "v": "Ada",
            "w": "w",
        },
    }
    rows = [good, {**good, "passed_verification": False}, {**good, "truth": None}]
    (tmp_path / "a.json").write_text(json.dumps({"tasks": rows}))
    (tmp_path / "errors.json").write_text("broken")
    env = searcharena.load("context-1", generated_tasks_dir=tmp_path, tasks="builtin:starter")
    assert [task.question for task in env.tasks] == ["A clue.\n\nWho?"]
    assert evidence(env, env.tasks[0]) == [(True, [("u", "Ada’s\nplan")]), (False, [("v",)])]
    assert env.corpus.document("u").text.startswith("It was")
    assert "1 task (failed verification)" in caplog.text
    assert "name 2 of the 3 documents as sources" in caplog.text


@pytest.mark.slow
def test_chroma_levels_alternatives_and_distractors(data):
    env = load(data / "chroma-tasks/finance.json")
    low, high = env.tasks
    assert len(low.facts[2].places) == 2
    assert [fact.bears_answer for fact in high.facts] == [False] * 5 + [True]
    assert high.question.startswith(low.question.split("\n")[0])
    web = load(data / "chroma-tasks/web.json").corpus
    assert web.document("https://example.org/medals/other")
    assert not web.document("https://example.org/blog/medals")
    (legal,) = load(data / "chroma-tasks/legal.json").tasks
    assert (legal.answers, len(legal.facts)) == ((), 2)
    mail = load(data / "chroma-tasks/email.json", corpus=data / "chroma-tasks/inputs/epstein_only.json")
    assert mail.corpus.num_documents == 5
    assert all(place.spans for fact in mail.tasks[0].facts for place in fact.places)


@pytest.mark.slow
def test_rows_without_gold_are_counted(data, caplog):
    assert len(load(data / "hotpotqa/dev_fullwiki_500.json").tasks) == 149
    assert "skipped 351 tasks (its source is not among the documents)" in caplog.text


@pytest.mark.slow
def test_beir_splits_and_the_limit_on_tasks(data):
    env = searcharena.load("context-1", task_dataset_name=data / "scifact", task_dataset_split="test")
    assert (len(env.tasks), env.corpus.num_documents) == (100, 5183)
    with pytest.raises(UsageError, match="'test', 'train'"):
        load(data / "scifact", task_dataset_split="dev")


GOOD = {"id": "a", "question": "?", "gold_doc_ids": ["1"]}


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([{"name": "x"}], "t.jsonl, line 1: not a task"),
        ([{**GOOD, "gold_doc_ids": ["nowhere"]}], "no usable task: skipped 1 task .its source is not among"),
        ([{"format": 2, "tasks": [GOOD]}], "newer format"),
        ([], "no usable task"),
    ],
)
def test_broken_task_files(tmp_path, rows, message):
    write_jsonl(tmp_path / "corpus.jsonl", CORPUS)
    with pytest.raises(UsageError, match=message):
        load(write_jsonl(tmp_path / "t.jsonl", rows))


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        (json.dumps({"name": "x"}), "it has no question"),
        (json.dumps({**HOTPOT, "context": 5}), "the row is malformed"),
        (json.dumps({"question": ["?"], "gold_doc_ids": [{"a": 1}]}), "the row is malformed"),
        (json.dumps({"question": "?", "answer": {"a": {"b": 1}}}), "the row is malformed"),
        (json.dumps({"tasks": [7]}), "the row is malformed"),
        (json.dumps({**GOOD, "question": "Other?"}), "its id is taken by an earlier task"),
        ('{"question": "cut', "the row is malformed"),
        ("7", "the row is malformed"),
    ],
)
def test_one_bad_row_is_skipped_and_named(tmp_path, line, reason):
    (tmp_path / "t.jsonl").write_text("\n".join([json.dumps(GOOD), line, json.dumps({**GOOD, "id": "b"})]))
    env = load(tmp_path / "t.jsonl", corpus=CORPUS)
    assert [task.id for task in env.tasks] == ["a", "b"]
    assert [(row["reason"], "line 2" in row["where"]) for row in env.skipped] == [(reason, True)]


def test_an_id_comes_from_the_question_and_survives_a_new_row():
    rows = [{"question": f"Who {n}?", "answer": "Wenders"} for n in (1, 2, 2)]
    before = [task.id for task in load(rows, corpus=CORPUS).tasks]
    after = [task.id for task in load([{"question": "New?", "answer": "x"}, *rows], corpus=CORPUS).tasks]
    assert after[1:] == before and len(set(after)) == 4


def test_missing_sources(tmp_path):
    with pytest.raises(UsageError, match="no file or folder"):
        load("data/dev.jsonl")
    with pytest.raises(UsageError, match="--corpus"):
        load(write_jsonl(tmp_path / "t.jsonl", [GOOD]))


def test_comparing_answers():
    assert matches("The  Rhone!", ["Seine", "rhone"])
    assert not matches("", ["A"])
    assert matches("a", ["A"])
    assert answer_f1("red fox", ["fox", "blue whale"]) == pytest.approx(2 / 3)
    assert has_words("Born in 1912, in Ulm.", "ulm")
    assert not has_words("Born in 19120.", "1912")


@given(st.text("ab'’ \n", max_size=30), st.text("ab' ", max_size=6))
def test_a_located_quote_is_the_quote(text, quote):
    plain = text.replace("’", "'")
    spans = locate(text, quote)
    assert all(plain[a:b].split() == quote.split() for a, b in spans)
    assert bool(spans) == (bool(quote.strip("' ")) and " ".join(quote.split()) in " ".join(plain.split()))
