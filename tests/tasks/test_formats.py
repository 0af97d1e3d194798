"""Model-written rows in the layouts of the field's benchmarks."""

import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import searcharena
from searcharena import Corpus, UsageError
from tests.support import write_jsonl
from tests.tasks.test_reading import evidence, load

Q, FACT, OTHER = "Who built the Kell dam?", "Oda Brun built the Kell dam.", "Snow fell on Arne."
DOCUMENTS = [
    {"id": "k", "title": "Kell dam", "text": f"It is old. {FACT}", "url": "https://w.example/wiki/Kell_dam"},
    *({"id": f"o{n}", "title": "Arne", "text": f"{OTHER} {n}"} for n in range(3)),
]
SQUAD = {"id": "s", "question": Q, "answers": [{"text": "Oda Brun", "answer_start": 11}]}
PARAGRAPH = {"title": "Kell dam", "paragraph_text": FACT}
LAYOUTS = {
    "flashrag hotpot": {
        "question": Q,
        "golden_answers": ["Oda Brun"],
        "metadata": {
            "supporting_facts": {"title": ["Kell dam"], "sent_id": [0]},
            "context": {"title": ["Kell dam"], "sentences": None, "content": [[FACT]]},
        },
    },
    "dpr": {
        "question": Q,
        "answers": ["Oda Brun"],
        "positive_ctxs": [{"title": "Kell dam", "text": FACT, "passage_id": "o1"}],
    },
    "squad file": {
        "data": [{"title": "Kell_dam", "paragraphs": [{"context": f"It is old. {FACT}", "qas": [SQUAD]}]}]
    },
    "squad row": {
        **SQUAD,
        "context": f"It is old. {FACT}",
        "answers": {"text": ["Oda Brun"], "answer_start": [11]},
    },
    "multihop-rag": {
        "query": Q,
        "answer": "Oda Brun",
        "evidence_list": [{"title": "Kell dam", "fact": FACT}],
    },
    "ragas": {"user_input": Q, "reference": "Oda Brun", "reference_contexts": [f"<1-hop>\n\n{FACT}"]},
}
BY_DOCUMENT = {
    "flashrag musique": {
        "question": Q,
        "golden_answers": ["Oda Brun"],
        "metadata": {"question_decomposition": [{"support_paragraph": PARAGRAPH}]},
    },
    "hipporag": {
        "question": Q,
        "answer": ["Oda Brun"],
        "paragraphs": [{"title": "Kell dam", "text": FACT, "is_supporting": True}],
    },
    "frames": {"Prompt": Q, "Answer": "Oda Brun", "wiki_links": "['https://m.example/wiki/Kell_dam#Past']"},
}
VERL = {
    "id": "test_0",
    "data_source": "nq",
    "prompt": [{"role": "user", "content": f"Use tags. Question: {Q}\n"}],
    "reward_model": {"ground_truth": {"target": ["Oda Brun", "Brun"]}},
}


@pytest.fixture(scope="module")
def corpus():
    return Corpus.open(DOCUMENTS)


@pytest.mark.parametrize("name", [*LAYOUTS, *BY_DOCUMENT])
def test_labels_find_their_place_in_another_corpus(name, corpus):
    env = load([{**LAYOUTS, **BY_DOCUMENT}[name]], corpus=corpus)
    (task,) = env.tasks
    assert (task.question, task.answers) == (Q, ("Oda Brun",))
    assert evidence(env, task) == [(True, [("k", FACT) if name in LAYOUTS else ("k",)])]


@pytest.mark.parametrize("name", LAYOUTS)
def test_rows_bring_their_own_documents(name):
    env = load([LAYOUTS[name]])
    ((_, [(_, quote)]),) = evidence(env, env.tasks[0])
    assert quote == FACT


def test_an_open_domain_task_stays_where_its_gold_is_missing(corpus, caplog):
    row = {**BY_DOCUMENT["frames"], "wiki_links": ["https://w.example/wiki/Nowhere"]}
    assert load([row], corpus=corpus).tasks[0].facts == ()
    assert "only the answer is judged: tasks, row 1" in caplog.text
    with pytest.raises(UsageError, match=r"--corpus.*Wikipedia pages"):
        load([row])


def test_browsecomp_plus_rows():
    page = {"docid": 7, "text": f"---\ntitle: Dams\n---\n{FACT}", "url": "https://a.example/"}
    others = [{"docid": n, "text": f"{OTHER} {n}"} for n in (8, 9)]
    row = {"query_id": 5, "query": Q, "answer": "Brun", "gold_docs": [page], "negative_docs": others[1:]}
    env = load([{**row, "evidence_docs": [others[0], page]}])
    assert (env.tasks[0].id, evidence(env, env.tasks[0])) == ("5", [(False, [("8",)]), (True, [("7",)])])
    assert (env.corpus.num_documents, env.corpus.document("7").title) == (3, "Dams")
    with pytest.raises(UsageError, match="encrypted"):
        load([{**row, "query": "aGVsbG8x" * 9}])


@pytest.mark.parametrize("qrels", ["5 Q0 k 1\n5 Q0 o1 0\n", "query-id\tcorpus-id\tscore\n5\tk\t1\n"])
@pytest.mark.parametrize(
    ("name", "queries"),
    [("q.tsv", f"5\t{Q}\n6\tOther?\n"), ("q.jsonl", json.dumps({"query_id": 5, "query": Q, "answer": "x"}))],
)
def test_queries_with_qrels(tmp_path, corpus, name, queries, qrels):
    (tmp_path / name).write_text(queries)
    (tmp_path / "qrels.txt").write_text(qrels)
    env = load(tmp_path / name, corpus=corpus, qrels=tmp_path / "qrels.txt")
    assert [(task.id, task.question, evidence(env, task)) for task in env.tasks] == [
        ("5", Q, [(False, [("k",)])])
    ]


def test_search_r1_rows_keep_their_sources_apart(tmp_path, corpus):
    pq.write_table(pa.Table.from_pylist([VERL, {**VERL, "data_source": "popqa"}]), tmp_path / "t.parquet")
    env = load(tmp_path / "t.parquet", corpus=corpus)
    assert [(t.id, t.question, t.answers) for t in env.tasks] == [
        (f"{source}/test_0", Q, ("Oda Brun", "Brun")) for source in ("nq", "popqa")
    ]
    assert list(searcharena.evaluate(env, "oracle", tmp_path / "run").summary["by"]) == ["data_source"]


@pytest.mark.parametrize(
    ("text", "tags"),
    [
        (f"{Q}\t['Oda Brun']\n", {}),
        (f"metadata,problem,answer\n\"{{'topic': 'Art', 'urls': []}}\",{Q},Oda Brun\n", {"topic": "Art"}),
        (f"question,answer,contexts,ground_truth\n{Q},A bot's guess,['x'],Oda Brun\n", {}),
    ],
)
def test_dpr_simpleqa_and_early_ragas_files(tmp_path, corpus, text, tags):
    (tmp_path / "t.csv").write_text(text)
    (task,) = load(tmp_path / "t.csv", corpus=corpus).tasks
    assert (task.question, task.answers, task.facts, task.tags) == (Q, ("Oda Brun",), (), tags)


def test_simpleqa_on_the_web(tmp_path):
    (tmp_path / "t.csv").write_text(f"metadata,problem,answer\n{{}},{Q},['Oda' 'Brun']\n")
    (task,) = searcharena.load("bfcl-v4-web-search", tasks=tmp_path / "t.csv", corpus=DOCUMENTS).tasks
    assert (task.question, task.answers) == (Q, ("Oda", "Brun"))


def test_multihop_rag_takes_the_articles_beside_it(tmp_path):
    write_jsonl(tmp_path / "corpus.json", [{"title": "Kell dam", "published_at": "", "body": f"So. {FACT}"}])
    null = {"query": "Who?", "answer": "Insufficient information.", "evidence_list": []}
    env = load(write_jsonl(tmp_path / "MultiHopRAG.json", [LAYOUTS["multihop-rag"], null]))
    assert [[f.places[0].spans for f in task.facts] for task in env.tasks] == [[((4, 32),)], []]


def test_beir_as_the_hub_has_it_and_a_query_is_no_hit_for_itself(tmp_path):
    documents = [{"_id": "q", "text": Q}, {"_id": "k", "text": FACT}]
    parts = {"set": {"corpus": documents, "queries": documents[:1]}}
    parts["set-qrels"] = {"default": [{"query-id": "q", "corpus-id": "k", "score": 1}]}
    for name, configs in parts.items():
        (tmp_path / name).mkdir()
        card = "---\nconfigs:\n"
        for config, rows in configs.items():
            split = "test" if config == "default" else config
            write_jsonl(tmp_path / name / f"{config}.jsonl", rows)
            card += f"- config_name: {config}\n  data_files:\n  - split: {split}\n    path: {config}.jsonl\n"
        (tmp_path / name / "README.md").write_text(card + "---\n")
    env = load(tmp_path / "set", task_dataset_split="test")
    for tool, arguments in [("search_corpus", {"query": Q}), ("grep_corpus", {"pattern": "Kell", "k": 1})]:
        assert [p.doc_id for p in env.start(env.tasks[0]).call(tool, arguments).passages] == ["k"]


def test_any_other_layout_by_naming_its_columns(corpus):
    rows = [{"Frage": Q, "gold": {"text": "Brun"}, "Datei": "k", "Art": "Bau"}]
    with pytest.raises(UsageError, match=r"row 1: not a task.*'Frage'.*question_column, answer_column"):
        load(rows, corpus=corpus)
    named = {"question_column": "Frage", "answer_column": "gold.text", "group_columns": "Art"}
    (task,) = load(rows, corpus=corpus, source_column="Datei", **named).tasks
    assert (task.answers, task.facts[0].places[0].doc_id, task.tags) == (("Brun",), "k", {"art": "Bau"})
    with pytest.raises(UsageError, match="source_column is 'Quelle'"):
        load(rows, corpus=corpus, source_column="Quelle", **named)


@pytest.mark.parametrize(
    ("contents", "title"),
    [
        ('"Kell dam"\nIt is old.', "Kell dam"),
        ("Kell\nIt is old.\nVery.", "Kell"),
        ("It is old.", ""),
        ("The dam at Kell is very old.\nYes.", ""),
    ],
)
def test_flashrag_passages_have_their_title_on_the_first_line(contents, title):
    corpus = Corpus.open([{"id": "0", "contents": contents}])
    document = corpus.document("0")
    assert (document.title, document.text) == (title, contents)
    # Stored runs and vectors know the corpus as one without titles.
    assert corpus.fingerprint == Corpus.open([{"id": "0", "text": contents}]).fingerprint


@pytest.mark.slow
def test_financebench_by_quote_or_page(data):
    folder = data / "financebench"
    rows = map(json.loads, (folder / "financebench_open_source.jsonl").read_text().splitlines())
    rows = [row for row in rows if row["doc_name"].startswith("ULTA")]
    rows[0]["evidence"][0]["evidence_text"] = "Words that the filing lacks."
    env = load(rows, corpus=folder / "pdfs" / f"{rows[0]['doc_name']}.pdf")
    for row, task in zip(rows, env.tasks, strict=True):
        (fact,), page = task.facts, row["evidence"][0]["evidence_page_num"]
        pages = env.corpus.document(fact.places[0].doc_id).pages
        assert all(pages[page].start <= a < b <= pages[page + 1].start for a, b in fact.places[0].spans)
        assert all(place.spans and place.spans[0][0] >= pages[1].start for place in fact.places)


def test_llamaindex_gaia_and_crag_files(tmp_path, corpus):
    example = {"query": Q, "reference_contexts": [FACT], "reference_answer": "Oda Brun", "query_by": {}}
    env = load(write_jsonl(tmp_path / "rag_dataset.json", [{"examples": [example]}]), corpus=corpus)
    assert (env.tasks[0].answers, evidence(env, env.tasks[0])) == (("Oda Brun",), [(True, [("k", FACT)])])

    gaia = {"task_id": "g", "Question": Q, "Level": 2, "Final answer": "Oda Brun", "file_name": "k"}
    (task,) = load([gaia], corpus=corpus).tasks
    assert (task.answers, task.facts, task.tags["level"]) == (("Oda Brun",), (), "2")

    page = {"page_name": "Dams", "page_url": "https://a.example/", "page_result": f"<p>{FACT}</p>"}
    env = load([{"query": Q, "answer": "Oda Brun", "alt_ans": ["Brun"], "search_results": [page]}])
    assert (env.tasks[0].answers, env.corpus.document(page["page_url"]).text) == (("Oda Brun", "Brun"), FACT)
