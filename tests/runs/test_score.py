"""`score`, on a folder of documents and a sheet of questions."""

import csv
import json

import pytest
import xlwt

from searcharena.runs.folder import Run
from tests.documents import made
from tests.support import Raw, read_jsonl, says, write_jsonl

CAP = "The hotel cap in Varn is 180 crowns a night."
FILLER = " ".join(f"Clause {n} is about the {word} room." for n, word in enumerate(["blue", "red"] * 60))
LEAVE = "Staff have 27 days of leave a year."
HOTEL, DAYS, FERRY = (
    "What is the hotel cap in Varn?",
    "How many days of leave do staff have?",
    "When is the ferry?",
)
SHEET = [
    ["id", "question", "answer", "source", "page"],
    ["1", HOTEL, "180 crowns", "travel.md", ""],
    ["2", DAYS, "27", "leave.txt", ""],
    ["3", FERRY, "07:15", "ferries.pdf", "2"],
]


def write_csv(path, lines, **options):
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, **options).writerows(lines)


@pytest.fixture
def score(cli, tmp_path):
    (tmp_path / "docs/hr").mkdir(parents=True)
    (tmp_path / "docs/hr/travel.md").write_text(f"{FILLER}\n\n{CAP}\n\nTaxis need a receipt, always.")
    (tmp_path / "docs/hr/leave.txt").write_text(LEAVE)
    (tmp_path / "docs/menu.txt").write_text("The canteen serves soup on Mondays.")
    (tmp_path / "docs/ferries.pdf").write_bytes(made.pdf("Winter timetable", "The ferry leaves at 07:15."))
    write_csv(tmp_path / "sheet.csv", SHEET)

    def run(rows, *flags, out="run", corpus=("--corpus", "docs")):
        name = rows if isinstance(rows, str) else write_jsonl(tmp_path / "answers.jsonl", rows).name
        result = cli("score", name, "--tasks", "sheet.csv", *corpus, "--out", out, *flags)
        if result.returncode == 0:
            result.run = Run(out)
            result.records = list(result.run.records())
            result.rewards = [r["reward"] and round(r["reward"], 2) for r in result.records]
        return result

    return run


def test_evidence_earns_what_a_reader_would_give_it(score):
    hotel, ferry = {"question": HOTEL, "answer": "180 crowns"}, {"id": 3, "answer": "07:15"}
    document = {"page_content": CAP.upper(), "metadata": {"source": "/srv/docs/hr/travel.md"}}
    cases = [
        (hotel | {"sources": ["travel.md"]}, 1),
        (hotel | {"sources": [r"C:\docs\HR\Travel.md", "hr/travel.md"]}, 1),
        (hotel | {"sources": "travel.md, menu.txt"}, 0.67),
        (hotel | {"sources": "travel.md or menu.txt"}, 0.67),
        (hotel | {"sources": ["travel.md", "invented.md"]}, 0.67),
        (hotel | {"sources": ["travel.md"], "answer": "200 crowns"}, 0.4),
        (hotel | {"sources": []}, 0),
        (hotel | {"contexts": [CAP.replace(" ", "\n")]}, 1),
        (hotel | {"contexts": [document, LEAVE]}, 0.67),
        (hotel | {"sources": [[document, 0.3]]}, 1),
        (hotel | {"contexts": f"{LEAVE}\n\n---\n\n{CAP}"}, 0.67),
        (hotel | {"contexts": [CAP, "Nothing like this is written anywhere."]}, 0.67),
        (hotel | {"contexts": [FILLER[:300]]}, 0),
        (hotel | {"contexts": [CAP.replace("180", "900")]}, 0),
        (hotel | {"contexts": [CAP, LEAVE], "sources": ["travel.md"]}, 1),
        (ferry | {"sources": ["ferries.pdf"]}, 1),
        (ferry | {"sources": ["ferries.pdf, p. 2"]}, 1),
        (ferry | {"sources": [{"source": "ferries.pdf", "page": 2}]}, 1),
        (ferry | {"sources": [{"source": "ferries.pdf", "page": 1, "page_label": "ii"}]}, 1),
        (ferry | {"sources": ["ferries.pdf"], "page": 1}, 0),
        (ferry | {"sources": ["ferries.pdf p. 9"]}, 0),
    ]
    result = score([row for row, _ in cases], "-a", '{"task_ids": ["1", "3"]}')
    assert result.rewards == [reward for _, reward in cases]
    assert [note["reason"] for note in read_jsonl(result.run.folder / "unmatched.jsonl")] == [
        "the source matches no document",
        *["the context is in no document"] * 2,
        "there is no such page",
    ]


def test_what_matches_nothing_is_listed_and_a_missing_task_is_unanswered(score, tmp_path):
    rows = [{"question": HOTEL.upper()[:-1], "id": 2, "answer": "180 crowns", "sources": ["travel.md"]}] * 2
    path = write_jsonl(tmp_path / "rows.jsonl", [*rows, {"question": "Who?", "answer": "Me"}])
    path.write_text(path.read_text() + '{"question": "cut o')
    result = score("rows.jsonl")
    assert [(r["task_id"], r["rollout"], r["reward"]) for r in result.records] == [
        (task, rollout, float(task == "1")) for task in "123" for rollout in (0, 1)
    ]
    summary = result.run.summary
    assert summary["finished"] and summary["metrics"]["pass@2"]["mean"] == pytest.approx(1 / 3)
    listed = [note["where"] for note in read_jsonl(tmp_path / "run/unmatched.jsonl")]
    assert listed == ["rows.jsonl, line 4", "rows.jsonl, line 3", "2", "3"]
    assert "line 3: 'Who?'" in result.stderr


@pytest.mark.parametrize("corpus", [("--corpus", "docs"), ()])
def test_answers_alone_are_paid_their_outcome(score, cli, corpus):
    result = score([{"id": "1", "answer": "180 crowns"}, {"id": 2.0, "answer": 27}], corpus=corpus)
    assert result.rewards == [1, 1, 0] and result.run.summary["config"]["reward"] == "outcome"
    assert set(result.run.summary["metrics"]) == {
        "reward",
        "exact_match",
        "answer_f1",
        "squad_em",
        "squad_f1",
    }
    assert not result.run.summary["diagnosis"]
    assert "no row has sources" in cli("rescore", "run", "-a", '{"reward": "strict"}', "--out", "b").stderr


def test_contexts_alone_are_paid_for_their_evidence(score):
    result = score([{"id": "1", "contexts": [CAP]}])
    assert result.rewards == [1, 0, 0] and "exact_match" not in result.run.summary["metrics"]
    assert [record["solved"] for record in result.records] == [True, False, False]


def test_a_sheet_of_answers_reads_as_json_does(score, tmp_path):
    lines = [
        ["Results of Tuesday"],
        ["Question", "Answer", "Source 1", "Source 2", "Contexts"],
        [HOTEL, "180 crowns", "travel.md", "menu.txt", ""],
        [],
        [DAYS, "27", "n/a", "", str([LEAVE])],
    ]
    write_csv(tmp_path / "answers.csv", lines, delimiter=";")
    assert score("answers.csv").rewards == [0.67, 1, 0]


def test_a_workbook_of_answers_is_read(score, tmp_path):
    book = xlwt.Workbook()
    sheet = book.add_sheet("Answers")
    for row, cells in enumerate([["ID", "Response", "Sources", "Page"], [3, "07:15", "ferries.pdf", 2]]):
        for column, cell in enumerate(cells):
            sheet.write(row, column, cell)
    book.save(tmp_path / "answers.xls")
    assert score("answers.xls").rewards == [0, 0, 1]


def test_the_labels_in_a_copy_of_the_sheet_earn_nothing(score, tmp_path):
    write_csv(tmp_path / "copy.csv", [[*SHEET[0], "Response"], [*SHEET[1], "9 crowns"], [*SHEET[2], ""]])
    refused = score("copy.csv")
    assert refused.returncode == 2 and "--sources-column" in refused.stderr
    assert score("copy.csv", "--sources-column", "").rewards == [0, 0, 0]


@pytest.mark.parametrize(
    ("rows", "flags", "words"),
    [
        ([], (), "no row of answers"),
        ([{"answer": "27"}], (), "`question` or `id`"),
        ([{"id": 1, "said": "27"}], (), "--answer-column"),
        ([{"id": 1, "answer": "27"}], ("--answer-column", "said"), "has only"),
        ([{"id": 9, "answer": "27"}], (), "No row"),
        ([{"id": 1, "answer": {"a": 1}}], (), "expected text"),
        ("missing.jsonl", (), "no file"),
    ],
)
def test_a_file_that_cant_be_scored_is_refused_with_its_cause(score, tmp_path, rows, flags, words):
    result = score(rows, *flags)
    assert result.returncode == 2 and words in result.stderr and not (tmp_path / "run").exists()


def test_the_run_is_an_ordinary_one(score, cli, tmp_path):
    run = score([{"id": 1, "answer": "180 crowns", "sources": ["travel.md", "menu.txt"]}]).run
    assert run.summary["made_elsewhere"]["file"] == "answers.jsonl"
    assert {"turns", "mistakes", "f_beta", "trajectory_recall"}.isdisjoint(run.summary["metrics"])
    assert cli("rescore", "run", "--out", "same").returncode == cli("view", "same").returncode == 0
    assert list(Run("same").records()) == list(run.records())
    cli("rescore", "run", "-a", '{"reward": "outcome"}', "--out", "outcome")
    assert next(Run("outcome").records())["reward"] == 1
    cli("eval", "--tasks", "sheet.csv", "--corpus", "docs", "--agent", "oracle", "--out", "played")
    assert "3 tasks in common" in cli("compare", "run", "played").stdout
    assert cli("export", "run", "--out", "run.csv").returncode == 0
    assert "hr/travel.md | menu.txt" in (tmp_path / "run.csv").read_text(encoding="utf-8")
    assert "no turns" in cli("export", "run", "--out", "samples.jsonl").stderr


def test_a_judge_that_failed_is_asked_again_on_resume(score, model_server, monkeypatch):
    monkeypatch.setattr("searcharena.common.retries.FIRST_PAUSE_SECONDS", 0)
    replies = [Raw(503)]
    judge = ("--judge", "j", "--judge-url", model_server(lambda request: replies[-1]).url)
    rows = [{"id": 1, "answer": "180 crowns"}, {"id": 2, "answer": "five weeks and a bit"}]
    assert "1 faults" in score(rows, *judge).stdout
    replies.append(says(json.dumps({"reason": "The same.", "verdict": "correct"})))
    assert "not scored from these" in score(rows[:1], *judge, "--resume").stderr
    assert sorted(score(rows, *judge, "--resume").rewards) == [0, 1, 1]


def test_neither_repeating_good_rows_nor_citing_nothing_raises_the_mean(score):
    good = {"question": DAYS, "answer": "27", "sources": ["leave.txt"]}
    bad = [{"question": question, "answer": "banana", "sources": []} for question in (HOTEL, FERRY)]
    assert score([good] * 9 + bad).run.summary["metrics"]["reward"]["mean"] == pytest.approx(1 / 3)
    assert score([{**good, "sources": []}, *bad], out="uncited").rewards == [0, 0, 0]


def test_a_repeated_tasks_flag_scores_a_mix(score, tmp_path):
    write_csv(tmp_path / "more.csv", [SHEET[0], ["9", "What is served on Mondays?", "soup", "menu.txt", ""]])
    done = score([{"id": "9", "answer": "soup"}, {"id": "2", "answer": "27"}], "--tasks", "more.csv")
    assert {r["task_id"] for r in done.records if r["reward"]} == {"sheet/2", "more/9"}
