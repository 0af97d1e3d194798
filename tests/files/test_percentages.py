"""A percentage in a workbook reads as it would in the CSV file that Excel saves from it."""

import zipfile

import pytest
import xlsxwriter

import searcharena
from searcharena import Corpus
from tests.documents.made import zipped

SHOWN = [
    (0.15, 9, "15%"),  # 9 and 10 are Excel's own two formats
    (0.0725, 10, "7.25%"),
    (1, "0%", "100%"),
    (0.125, "0%", "13%"),
    (1 / 3, "0.0%", "33.3%"),
    (-0.07, "0.0%;[Red]-0.0%", "-7.0%"),
    (0.5, "0\\ %", "50%"),
    (0.15, "0.00", "0.15"),
    (15, '0"%"', "15"),
    (15, "0\\%", "15"),
    ("0.15", "0%", "0.15"),
]


def workbook(path, top=0, left=0):
    with xlsxwriter.Workbook(path) as book:
        book.add_worksheet("Empty")
        sheet = book.add_worksheet("Rates")
        sheet.write_row(top, left, ["Question", "Answer", "Source"])
        for number, (value, style, _) in enumerate(SHOWN):
            row = top + 1 + 2 * number
            sheet.write_row(row, left, [f"Rate {number}?", None, "rates"])
            sheet.write(row, left + 1, value, book.add_format({"num_format": style}))
    return path


def answers(path):
    env = searcharena.load(tasks=path, corpus=[{"id": "rates", "text": "All the rates."}], max_examples=-1)
    return [task.answers[0] for task in env.tasks]


@pytest.mark.parametrize("corner", [(0, 0), (3, 2)])
def test_in_a_question_sheet_and_in_a_document(corner, tmp_path, caplog):
    path = workbook(tmp_path / "rates.xlsx", *corner)
    assert answers(path) == [shown for *_, shown in SHOWN]
    assert "save it as CSV" not in caplog.text
    text = Corpus.open(tmp_path).document("rates.xlsx").text
    assert all(f"Rate {number}? | {shown} | rates" in text for number, (*_, shown) in enumerate(SHOWN))


def test_styles_that_cannot_be_read_leave_the_values_and_a_warning(tmp_path, caplog):
    path = workbook(tmp_path / "rates.xlsx")
    with zipfile.ZipFile(path) as book:
        members = {name: book.read(name) for name in book.namelist()}
    members["xl/styles.xml"] = members["xl/styles.xml"].replace(b'"gray125"', b'"no such fill"')
    path.write_bytes(zipped(members))
    assert answers(path)[:2] == ["0.15", "0.0725"]
    assert "save it as CSV" in caplog.text
