"""A person's sheet of questions, and tasks without evidence."""

import csv
import logging
import random
import shutil
import zipfile

import pytest
from hypothesis import given
from hypothesis import strategies as st

import searcharena
from searcharena import Corpus, UsageError
from searcharena.documents.document import Document, Page
from searcharena.files.rows import read_rows
from searcharena.runs.export import export
from searcharena.runs.spreadsheet import as_text
from searcharena.tasks.cells import answers_in, names_in
from searcharena.tasks.text import Text, has_words, locate
from tests.support import read_jsonl
from tests.tasks.test_reading import evidence, load

FILES = {
    "Ops/Fleet Plan 2024.txt": "We lease 12 vans.",
    "Ops/rota.txt": "Ida works nights.",
    "Sales/rota.txt": "Bo works days.",
    "Smith, Jones.txt": "A firm.",
    "fuel.txt": "Diesel costs £1.52 at the café.",
    "mail/re.eml": "From: a@x.example\nSubject: Re: Gate\nDate: Mon, 3 Mar 2025 09:00:00 +0000\n\nIt shuts.",
}
FLEET = "Ops/Fleet Plan 2024.txt"
PAGES = ["Annual report. " * 60, "Sales rose well. " * 60, "Costs fell by 4%. " + "More words. " * 60]


@pytest.fixture(scope="module")
def firm(tmp_path_factory):
    root = tmp_path_factory.mktemp("firm")
    for name, text in FILES.items():
        (root / name).parent.mkdir(exist_ok=True)
        (root / name).write_text(text, encoding="utf-8")
    return root


@pytest.fixture(scope="module")
def report():
    pages = tuple(Page(f"page {n + 1}", len("".join(PAGES[:n]))) for n in range(3))
    return Corpus.open([Document("report.pdf", "".join(PAGES), pages=pages)])


def sheet(folder, *rows, encoding="utf-8", **form):
    with (folder / "q.csv").open("w", encoding=encoding, newline="") as file:
        csv.writer(file, **form).writerows(rows)
    return folder / "q.csv"


def sources(task):
    return [fact.places[0].doc_id for fact in task.facts]


def test_sources_as_people_write_them(tmp_path, firm):
    spellings = {
        r"D:\Work\firm\OPS\fleet plan 2024.TXT": [FLEET],
        "Fleet_Plan": [FLEET],
        "https://x.example/Ops/Fleet%20Plan%202024.txt?web=1": [FLEET],
        "./sales/rota": ["Sales/rota.txt"],
        "smith, jones": ["Smith, Jones.txt"],
        "firm/Ops/rota.txt, firm/fuel.txt": ["Ops/rota.txt", "fuel.txt"],
        "fuel and Ops/rota.txt; Fleet": ["fuel.txt", "Ops/rota.txt", FLEET],
        "fuel.txt / Fleet": ["fuel.txt", FLEET],
        "n/a": [],
    }
    rows = [("Q?", "A", name) for name in [*spellings, "RE.eml"]]
    env = load(sheet(tmp_path, ("Question:", "Expected answer", "Source file(s)"), *rows), corpus=firm)
    assert list(map(sources, env.tasks[:-1])) == list(spellings.values())
    assert env.corpus.document(*sources(env.tasks[-1])).title == "Gate"


def test_every_skipped_row_is_listed_in_the_run_folder(tmp_path, firm, caplog):
    caplog.set_level(logging.INFO)
    rows = [("A", "fuel"), ("A", "rota.txt"), ("", "fuel"), ("A", "HR/rota.txt"), ("A", "fuel.pdf")]
    path = sheet(tmp_path, ("question", "answer", "source", "notes"), *(("Q?", *row) for row in rows))
    searcharena.evaluate(load(path, corpus=firm), "oracle", tmp_path / "run")
    listed = {row["where"][-1]: row for row in read_jsonl(tmp_path / "run/skipped.jsonl")}
    assert {line: row["reason"].split()[-1] for line, row in listed.items()} == {
        "3": "ambiguous",
        "4": "blank",
        "5": "documents",
        "6": "documents",
    }
    assert "Ops/rota.txt, Sales/rota.txt" in listed["3"]["detail"]
    assert "Used: question, answer, source. Ignored: notes." in caplog.text


def test_a_windows_csv_with_a_title_a_bots_answers_and_categories(tmp_path, firm):
    header = ("Question", "Answer", "Correct answer", "Office", "Category")
    rows = [
        ("What does the café charge?", "No idea", "£1.52", *groups) for groups in ["Na", "NA", "Sa", "Sb"]
    ]
    path = sheet(tmp_path, ["Questions"], [], header, *rows, encoding="cp1252", delimiter=";")
    tasks = load(path, corpus=firm).tasks
    assert {(task.question, task.answers) for task in tasks} == {("What does the café charge?", ("£1.52",))}
    assert [task.tags["office"] + task.tags["category"] for task in tasks] == ["Na", "Na", "Sa", "Sb"]


def test_numbered_columns(tmp_path, firm):
    header = ("Q", "Answer 1", "Answer 2", "Source 1", "Source 2")
    (task,) = load(sheet(tmp_path, header, ("Vans?", "12", "a dozen", "fuel", "fleet")), corpus=firm).tasks
    assert (task.answers, sources(task)) == (("12", "a dozen"), ["fuel.txt", FLEET])


def test_an_excel_sheet(tmp_path, firm):
    def cell(value):
        return (
            f"<c t='inlineStr'><is><t>{value}</t></is></c>"
            if isinstance(value, str)
            else f"<c><v>{value}</v></c>"
        )

    rows = [["Our test"], ["Question", "Answer", "Topic"], ["Vans?", 12, "Ops"], ["Share?", 0.1 + 0.2]]
    cells = "".join(f"<row>{''.join(map(cell, row))}</row>" for row in rows)
    schemas = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
    link = "<Relationships><Relationship Id='r1' Type='{}' Target='{}'/></Relationships>"
    parts = {
        "_rels/.rels": link.format(f"{schemas}/officeDocument", "xl/workbook.xml"),
        "xl/_rels/workbook.xml.rels": link.format(f"{schemas}/worksheet", "worksheets/1.xml"),
        "xl/workbook.xml": f"<workbook xmlns:r='{schemas}'>"
        "<sheets><sheet name='S' r:id='r1'/></sheets></workbook>",
        "xl/worksheets/1.xml": f"<worksheet><sheetData>{cells}</sheetData>"
        "<mergeCells><mergeCell ref='C3:C4'/></mergeCells></worksheet>",
    }
    with zipfile.ZipFile(tmp_path / "q.xlsx", "w") as book:
        for name, xml in parts.items():
            book.writestr(name, xml)
    tasks = load(tmp_path / "q.xlsx", corpus=firm).tasks
    assert [(t.answers, t.tags) for t in tasks] == [((a,), {"topic": "Ops"}) for a in ("12", "0.3")]
    (tmp_path / "q.xlsx").write_text("no workbook")
    with pytest.raises(UsageError, match="not a readable spreadsheet"):
        load(tmp_path / "q.xlsx", corpus=firm)


@pytest.mark.parametrize(
    "labels",
    [
        {"source": "report", "page": 3},
        {"source": "report.pdf (p. 3)"},
        {"gold_doc_ids": "report.pdf", "Page no.": "pp. 3-3"},
        {"source": "report", "quote": "costs fell … by 4 %"},
        {"source": "report", "quote": "Not said", "page": "3"},
        {"quote": "Costs fell by 4%"},
        {"page": 3},
    ],
)
def test_a_page_or_a_quote_keeps_the_cover_from_counting(report, labels):
    env = load([{"question": "Costs?", "answer": "4%", **labels}], corpus=report)
    for pattern, recall in [("Annual", 0), ("Costs fell", 1)]:
        episode = env.start(env.tasks[0])
        episode.call("grep_corpus", {"pattern": pattern, "k": 1})
        assert episode.score().metrics["recall"] == recall


def test_pages_and_quotes_that_cannot_be_found_are_named(report, caplog):
    wrong = [{"quote": "Not said"}, {"page": 9}, {"page": "iv"}]
    env = load([{"question": "?", "answer": "4%", "source": "report", **w} for w in wrong], corpus=report)
    assert [evidence(env, task) for task in env.tasks] == [[(True, [("report.pdf",)])]] * 3
    assert "the quote is not in its source, so only the source is required: tasks, row 1" in caplog.text
    assert "In 2 tasks, the page can't be found in its source, so only the source is" in caplog.text


def test_loading_speaks_to_the_sheets_author(tmp_path, firm, caplog):
    caplog.set_level(logging.INFO)
    rows = [
        ("Vans?", "12", "fleet plan", "top", ""),
        ("Why?", "cost", "Ida's note on the 2024 plan for our fleet of vans", "", ""),
        ("What is the rent?", "Not in the documents", "", "", ""),
    ]
    load(sheet(tmp_path, ("Question", "Answer", "Source", "Location in doc", "Extract"), *rows), corpus=firm)
    assert f"(did you mean {FLEET!r}?)" in caplog.text
    assert """pass -a '{"page_column": "Location in doc"}'""" in caplog.text
    assert "quote_column" not in caplog.text and "source_column" not in caplog.text
    assert "no answer in the documents, so saying so earns 1: 'What is the rent?'" in caplog.text


@pytest.mark.parametrize("name", ["context-1", "search-rl"])
def test_without_evidence_a_right_answer_earns_one(name, report, tmp_path):
    bare = {"question": "Costs?", "answer": "4%"}
    env = searcharena.load(name, tasks=[bare], corpus=report)
    for answer, reward in [("4 percent", 1), ("5%", 0)]:
        episode = env.start(env.tasks[0])
        episode.act({"content": answer})
        assert episode.score().reward == reward
        assert not {"recall", "f_beta", "trajectory_recall", "strict_reward"} & set(episode.score().metrics)
    assert env.reward_range == (0, 1)
    with pytest.raises(UsageError, match=r"no evidence labels.*outcome"):
        searcharena.load(name, tasks=[bare], corpus=report, reward="strict")
    with pytest.raises(UsageError, match=r"right answer.*has none"):
        searcharena.load(name, tasks=[{"question": "?", "source": "report"}], corpus=report, reward="outcome")

    rows = [{**bare, "gold_doc_ids": ids} for ids in (["report.pdf"], [])]
    assert len(searcharena.load(name, tasks=rows, corpus=report).tasks) == 1
    env = searcharena.load(name, tasks=rows, corpus=report, reward="outcome")
    metrics = searcharena.evaluate(env, "oracle", tmp_path / "run").summary["metrics"]
    assert (metrics["reward"]["mean"], metrics["recall"]["mean"]) == (1, 1)
    assert export(tmp_path / "run", tmp_path / "run.trec").rows == 1


def test_a_run_as_a_spreadsheet(report, tmp_path):
    rows = [
        {"question": "=1+1", "answer": "007", "category": "é"},
        {"question": "?", "answer": "a", "page": 3},
    ]
    rows[1]["source"] = "report"
    answer = '@SUM(A1), "so"\n=2'
    run = searcharena.evaluate(load(rows, corpus=report), lambda episode: answer, tmp_path / "run")
    export(run.folder, tmp_path / "run.csv")
    with (tmp_path / "run.csv").open(encoding="utf-8-sig", newline="") as file:
        bare, labelled = csv.DictReader(file)
    assert (bare["question"], bare["accepted_answers"], bare["answer"]) == ("'=1+1", "'007", f"'{answer}")
    assert (bare["category"], bare["recall"], labelled["recall"]) == ("é", "", "0.0")
    assert [as_text(text)[0] for text in ("1/2", "9 April", "1E5", " -x", "28", "May", "Mars")] == [
        *"''''2MM"
    ]


@pytest.mark.parametrize(
    ("cell", "items"),
    [
        ("['a' \"b's\"\n 'c']", ["a", "b's", "c"]),
        ("array(['a', 'b'], dtype=object)", ["a", "b"]),
        ("a | b", ["a", "b"]),
        ("|x|", ["|x|"]),
        ("[sic]", ["[sic]"]),
    ],
)
def test_answers_in_a_cell(cell, items):
    assert answers_in(cell, bars=True) == items


@given(st.lists(st.text("ab'\" ,\\", min_size=1).map(str.strip).filter(bool), min_size=1))
def test_a_list_reads_the_same_with_or_without_commas(items):
    assert names_in(str(items)) == names_in(f"[{' '.join(map(repr, items))}]") == items


@pytest.mark.parametrize(
    ("lines", "texts"),
    [
        ('1\t"So, he said\n2\tIt is 5"\n3\t"Go" is a game\n', ['"So, he said', 'It is 5"', '"Go" is a game']),
        ('1\t"Two\nlines"\n2\t"A ""b"" c"\n', ["Two\nlines", 'A "b" c']),
    ],
)
def test_quotes_in_tab_separated_files(tmp_path, lines, texts):
    (tmp_path / "d.tsv").write_text(f"id\ttext\n{lines}")
    assert [row.get("text") for row in read_rows(tmp_path / "d.tsv", ["id", "text"])] == texts


def test_a_long_text_gives_the_same_places_once_it_is_indexed():
    draw = random.Random(0)
    words = [f"w{draw.randrange(9000)}" for _ in range(14_000)]
    whole = "".join(word + draw.choice([" ", " ", "\n "]) for word in words)
    text = Text(whole)
    for start in range(0, 14_000, 350):
        for quote in (" ".join(words[start : start + 4]), " ".join(draw.sample(words, 3))):
            assert text.locate(quote[1:]) == locate(whole, quote[1:])
            assert text.has_words(quote) == has_words(" ".join(words[start : start + 4]), quote)


def test_an_outlook_file_stands_for_its_thread(data, tmp_path):
    shutil.copy(data / "office/test_outlook_msg.msg", tmp_path / "note.msg")
    env = searcharena.load(tasks=[{"question": "Q?", "answer": "A", "source": "note.msg"}], corpus=tmp_path)
    (thread,) = env.corpus.documents()
    assert [place.doc_id for place in env.tasks[0].facts[0].places] == [thread.id]


def test_a_tasks_excluded_documents_are_never_shown():
    corpus = [
        {"id": name, "text": f"The kiln of {name} is fired daily."} for name in ("gold", "copy", "other")
    ]
    row = {"question": "When is the kiln fired?", "gold_doc_ids": ["gold"], "excluded_ids": ["copy"]}
    env = searcharena.load(tasks=[row], corpus=corpus)
    for tool, arguments in [("search_corpus", {"query": "kiln"}), ("grep_corpus", {"pattern": "kiln"})]:
        step = env.start(env.tasks[0]).call(tool, arguments)
        assert {passage.doc_id for passage in step.passages} == {"gold", "other"}
