"""What a careful reader would cite is needed or neutral, and a cover is neither."""

import csv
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
PRINTED = [
    f"Front of the Arne review\n{prose('front', 40)}",
    *(f"Arne review Page {n}\n{prose(f'leaf{n}x', 40)}" for n in range(1, 11)),
]
PRINTED[3] += "Our auditors are Harbow Kell LLP, Brenn.\nBids came from Orla Ltd, Vesna and Tarn.\n"
TOOLS = [
    "tool | keeper | last_checked | next_check_due",
    *(f"TL-{n} | J. de Wit | 2030-01-02 | 2031-06-{27 if n % 50 == 0 else 11}" for n in range(100, 220)),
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
            paged("printed.pdf", PRINTED, [f"page {n}" for n in range(1, 12)]),
            paged("talk.pptx", [prose("hello"), prose("thanks")], ["slide 1", "slide 2"]),
            Document("tools.csv", "\n".join(with_repeated_header(TOOLS, TOOLS[:1]))),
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


def typed(folder, row):
    with (folder / "q.csv").open("w", newline="") as file:
        csv.writer(file).writerows([row, row.values()])
    return folder / "q.csv"


@pytest.mark.parametrize(
    ("column", "source", "page", "enough", "too_little"),
    [
        ("Page / tab", "book", "Flax sales tab", ["flax20 "], ["wool1 "]),
        ("Tab", "book", "Wool, Flax sales", ["wool1 ", "flax20 "], ["flax20 "]),
        ("Page or section no.", "report", "p3, clause 8.1", ["row25 "], ["Cover"]),
        ("Pg", "report", "3 (section 1); item 4", ["row25 "], ["Cover"]),
        (
            "Page(s)/slide",
            "report.pdf + talk.pptx",
            "p. 3; slide 2",
            ["row25 ", "thanks20 "],
            ["row25 ", "hello1 "],
        ),
        ("Page", "report; talk", "slide 2 / p. 3", ["row25 ", "thanks20 "], ["Cover", "thanks20 "]),
        ("Page", "blog; book", "Flax sales tab", ["Blog", "flax20 "], ["Blog", "wool1 "]),
        ("Page", "book; report", "3", ["wool1 ", "row25 "], ["wool1 ", "Cover"]),
        ("Page", "report", "section D4", ["row25 "], ["Blog"]),
        ("Page", "printed", "5", ["leaf5x20 "], ["leaf7x20 "]),
        ("Page", "printed", "5", ["leaf4x20 "], ["Front"]),
    ],
)
def test_page_cells_as_people_type_them(corpus, tmp_path, column, source, page, enough, too_little):
    path = typed(tmp_path, {"Question": "Why?", "Answer": "habit", "Source": source, column: page})
    assert earned(corpus, path, *enough) == 1
    assert earned(corpus, path, *too_little) < 0.4


def test_of_a_printed_number_and_the_files_own_the_one_with_the_answer_counts(corpus, tmp_path):
    row = {"question": "Who are our auditors?", "answer": "Harbow Kell", "source": "printed", "page": 3}
    assert [earned(corpus, typed(tmp_path, row), part) for part in ("Our auditors", "leaf2x20 ")] == [1, 0]
    assert earned(corpus, row, "leaf3x20 ") == 0  # a program's rows count as the file does


def test_a_firm_is_right_with_the_town_that_its_source_gives(corpus):
    rows = [
        {"question": f"Who? {name}", "answer": name, "source": "printed"} for name in ("Harbow Kell", "Orla")
    ]
    assert [task.answers[1:] for task in load(rows, corpus=corpus).tasks] == [("Harbow Kell LLP, Brenn",), ()]


@pytest.mark.parametrize(
    ("question", "answer"),
    [("When is TL-150 next due a check?", "27/06/2031"), ("Who keeps TL-150?", "J. de Wit")],
)
def test_only_the_row_that_is_asked_about_earns(corpus, question, answer):
    row = {"question": question, "answer": answer, "source": "tools.csv"}
    assert [earned(corpus, row, part) for part in ("TL-150", "TL-100", "TL-200")] == [1, 0, 0]


def test_a_long_sources_cover_counts_only_for_a_question_about_it(corpus):
    row = {"question": "Does Arne spin its own yarn?", "answer": "No", "source": "printed"}
    assert [earned(corpus, row, *cited) for cited in (["Front"], ["leaf9x20 "], ["Front", "leaf2x9 "])] == [
        0,
        1,
        1,
    ]
    assert earned(corpus, {**row, "question": "Is it the Arne review?"}, "Front") == 1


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
