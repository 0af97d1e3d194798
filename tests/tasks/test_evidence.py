"""What a careful reader would cite is needed or neutral, and a cover is neither."""

import logging

import pytest

import searcharena
from searcharena import Corpus
from searcharena.documents.document import Document, Page
from searcharena.documents.long_tables import with_repeated_header
from tests.support import write_jsonl
from tests.tasks.test_reading import load


def prose(word, sentences=24):
    return "".join(f"Item {word}{n} was looked at and found in order.\n" for n in range(sentences))


TABLE = f"Balance\nCash held 2,468 1,357\n{prose('row', 50)}Debts owed 8,642 7,531\nEnd of balance"
STAFF = "The firm employs 4,120 people in its mills."
PAGES = [
    f"Cover of the Kell report\n{prose('cover')}",
    f"{prose('top')}{STAFF}\n{prose('foot', 40)}",
    TABLE + "\n",
    f"{prose('review')}Review: cash held rose to 2,468 from 1,357.\n{prose('later')}",
    f"{prose('notes')}Notes: the mill opened on 5 October 1970.\nIt employs 4,120 people.\n{prose('last')}",
]
ASKED = {"question": "How many people does the Kell firm employ?", "answer": "4120"}


def paged(name, pages, labels):
    starts = (len("".join(pages[:n])) for n in range(len(pages)))
    return Document(name, "".join(pages), pages=tuple(map(Page, labels, starts)))


@pytest.fixture(scope="module")
def corpus():
    long_table = with_repeated_header(
        ["Mill | Looms", *(f"Mill{n} | {n}" for n in range(200))], ["Mill | Looms"]
    )
    return Corpus.open(
        [
            paged("report.pdf", PAGES, [f"page {n}" for n in range(1, 6)]),
            paged("book.xlsx", [prose("wool"), prose("flax")], ["sheet Wool", "sheet Flax sales"]),
            Document("press.txt", f"Press note.\n{STAFF}"),
            Document("blog.txt", "Blog: some 4,120 people work for Kell."),
            Document("lotto.txt", "Lotto: ticket 4,120 won."),
            Document("memo.txt", "Memo: pears keep."),
            Document("old/memo copy.txt", "Memo: pears keep."),
            Document("looms.md", "\n".join(long_table)),
        ]
    )


def earned(corpus, row, *patterns, **arguments):
    """The strict reward for the label itself, citing the first chunk that has each pattern."""
    env = load(row if not isinstance(row, dict) else [row], corpus=corpus, reward="strict", **arguments)
    episode = env.start(env.tasks[0])
    ids = [name for p in patterns for name in episode.call("grep_corpus", {"pattern": p, "k": 1}).chunk_ids]
    assert len(ids) == len(patterns)
    episode.call("submit_answer", {"answer": "".join(env.tasks[0].answers[:1]), "supporting_doc_ids": ids})
    return round(episode.score().reward, 2)


@pytest.mark.parametrize("labels", [{"page": 2}, {"quote": PAGES[1]}, {"quote": STAFF}, {}])
def test_the_part_that_states_the_answer_is_the_evidence(corpus, labels):
    row = {**ASKED, "source": "report", **labels}
    assert earned(corpus, row, "firm employs") == earned(corpus, row, "firm employs", "foot30 ") == 1
    assert earned(corpus, row, "foot30 ") == earned(corpus, row, "Cover") == 0
    assert earned(corpus, row, "It employs") == earned(corpus, row, "Press note") == 1
    assert (earned(corpus, row, "firm employs", "Blog"), earned(corpus, row, "Blog")) == (1, 0)
    assert earned(corpus, row, "firm employs", "Lotto") == 0.67


def test_a_table_is_established_by_the_rows_with_the_inputs(corpus):
    def row(working):
        evidence = [{"doc_name": "report", "evidence_text": TABLE, "evidence_page_num": 2}]
        asked = {"question": "Did the cash held grow?", "answer": "Yes, by 82%", "justification": working}
        return {"financebench_id": "f", "evidence": evidence, **asked}

    cash, ratio = row("2468/1357-1"), row("2,468/8,642 and 1,357/7,531")
    assert [earned(corpus, cash, part) for part in ("Cash held", "Review", "Debts", "Cover")] == [1, 1, 0, 0]
    assert earned(corpus, cash, "Cash held", "Debts", "Review") == 1
    assert (earned(corpus, ratio, "Debts"), earned(corpus, ratio, "Cash held", "Debts")) == (0, 1)
    assert earned(corpus, {**ratio, "question": "Did the debts grow?"}, "Review") == 0
    assert earned(corpus, row("See form 8642."), "row25 ") == 1
    assert [earned(corpus, row(None), part) for part in ("Debts", "row25 ", "Cover")] == [1, 1, 0]


def test_a_quote_may_run_over_a_repeated_header(corpus):
    quote = "\n".join(f"Mill{n} | {n}" for n in range(40, 120))
    row = {"question": "Which is oldest?", "answer": "Mill100", "source": "looms", "quote": quote}
    assert (earned(corpus, row, "Mill100 "), earned(corpus, row, "Mill199")) == (1, 0)


@pytest.mark.parametrize(
    ("labels", "enough", "too_little"),
    [
        ({"source": "blog or lotto"}, ["Blog", "Lotto"], ["Memo"]),
        ({"source": "blog.txt, lotto.txt or memo.txt"}, ["Blog", "Lotto", "Memo"], ["Cover"]),
        ({"source": "report p. 1 or 3"}, ["Cover", "row25 "], ["foot20 "]),
        ({"source": "report", "page": "1 or p. 3"}, ["Cover", "row25 "], ["foot20 "]),
        ({"source": "report p. 3 or blog"}, ["Blog", "row25 "], ["Cover"]),
        ({"source": "report", "evidence_pages": "[1, 3]"}, [], ["Cover", "row25 "]),
        ({"source": "report", "page": "2, 5", **ASKED}, ["firm employs", "It employs"], ["Cover"]),
        ({"source": "book.xlsx", "page": "flax sales"}, ["flax20 "], ["wool1 "]),
        ({"source": "book.xlsx, sheet Wool"}, ["wool1 "], ["flax20 "]),
    ],
)
def test_alternatives_in_a_sheet(corpus, labels, enough, too_little):
    row = {"question": "Why?", "answer": "habit", **labels}
    assert [earned(corpus, row, pattern) for pattern in enough] == [1] * len(enough)
    assert all(earned(corpus, row, pattern) < 0.4 for pattern in too_little)


@pytest.mark.parametrize("column", ["gold_doc_ids", "expected_doc_ids", "gold_ids", "source"])
def test_a_copy_under_another_id_counts(corpus, column):
    assert (
        earned(corpus, {"question": "What keeps?", "answer": "pears", column: "old/memo copy.txt"}, "Memo")
        == 1
    )


def test_a_row_may_name_neutral_sources(corpus):
    row = {
        "question": "What keeps?",
        "answer": "pears",
        "source": "memo.txt",
        "Neutral sources": "report p. 1",
    }
    assert [earned(corpus, row, *cited) for cited in (["Memo", "Cover"], ["Cover"], ["Memo", "row25 "])] == [
        1,
        0,
        0.67,
    ]


def test_the_source_tells_which_day_a_date_is(corpus):
    row = {"question": "When was the mill opened?", "answer": "10/05/70", "source": "report"}
    assert load([row], corpus=corpus).tasks[0].answers == ("10/05/70", "1970-10-05")


def test_spans_are_quotes(corpus):
    spans = [{"content": "Notes: the mill opened", "start_index": 0, "end_index": 22}]
    row = {"question": "When?", "references": str(spans), "corpus_id": "report"}
    assert (earned(corpus, row, "Notes: the"), earned(corpus, row, "Cover")) == (1, 0)


def test_graded_qrels_beside_their_queries(corpus, tmp_path, caplog):
    caplog.set_level(logging.INFO)
    (tmp_path / "queries.dev.tsv").write_text("7\twho works for Kell\n")
    (tmp_path / "qrels.dev.tsv").write_text("7 0 blog.txt 3\n7 0 press.txt 1\n7 0 lotto.txt 0\nbroken\n")
    assert earned(corpus, tmp_path, "Blog") < 0.4 and "the grades 1, 3 are all needed" in caplog.text
    cited = (["Blog"], ["Blog", "Press"], ["Blog", "Lotto"])
    assert [earned(corpus, tmp_path, *ids, min_relevance=2) for ids in cited] == [1, 1, 0.67]
    assert "the grades 3 are needed" in caplog.text and "qrels.dev.tsv, line 4" in caplog.text


def test_a_runs_own_tasks_load_with_their_evidence(corpus, tmp_path):
    rows = [
        {**ASKED, "source": "report", "page": 2},
        {"question": "Who?", "answer": "Ann; Bo", "source": "blog"},
    ]
    env = load(rows, corpus=corpus)
    run = searcharena.evaluate(env, "oracle", tmp_path / "run").folder
    assert load(run / "tasks.jsonl", corpus=corpus).tasks == load(run, corpus=corpus).tasks == env.tasks
    edited = [{"id": d.id, "text": f"A new first line.\n{d.text}"} for d in corpus.documents()]
    again = load(run, corpus=write_jsonl(tmp_path / "edited.jsonl", edited))
    assert [row["reason"] for row in again.skipped] == ["its document has changed since the run"]
