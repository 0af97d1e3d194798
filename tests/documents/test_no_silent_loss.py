"""Content that a browser or Word would show is in the text, or else in the account."""

import io
import json
import os
import sys
import zipfile

import pytest
import xlsxwriter

from searcharena import Corpus
from searcharena.documents.readers import read_file
from tests.documents.made import docx, paragraph
from tests.documents.test_files import read, write
from tests.documents.test_office import lines
from tests.files import books


@pytest.mark.parametrize(
    ("page", "expected"),
    [
        ("<!doctype html><title>T</title><main><p>Rates</p></main><p>End", ["Rates", "End"]),
        ("<meta charset=utf-8><title>T</title><header>Top</header><section>Body</section>", ["Top", "Body"]),
        ("<head><style>p {}</style><xml><o:Words>9</o:Words></xml></head><p>Body", ["Body"]),
        (
            "<table><thead><th>Grade<th>Cap</thead><tr><td>Staff<td>140</table>",
            ["Grade | Cap", "Staff | 140"],
        ),
        ("<table><td>a<td>b</td><tr><td>c<td>d</tr><td>e<td>f</table>", ["a | b", "c | d", "e | f"]),
        (
            "<button>Yes</button><button>No</button><svg><text>12</text><text>34</text></svg>",
            ["Yes No 12 34"],
        ),
    ],
)
def test_a_page_that_leaves_tags_out(page, expected):
    assert lines(".html", page) == expected


@pytest.mark.parametrize("shape", ["rect", "oval", "polyline", "arc"])
def test_word_keeps_the_text_in_any_shape(shape):
    box = f"<v:textbox><w:txbxContent>{paragraph('Approve')}</w:txbxContent></v:textbox>"
    drawn = f'<v:{shape} xmlns:v="urn:schemas-microsoft-com:vml">{box}</v:{shape}>'
    assert lines(".docx", docx(f"<w:p><w:r><w:pict>{drawn}</w:pict></w:r></w:p>")) == ["Approve"]


def test_a_part_that_word_has_yet_to_merge_is_in_the_account(tmp_path):
    corpus = Corpus.open(write(tmp_path / "docs", {"a.docx": docx(paragraph("Cover") + "<w:altChunk/>")}))
    assert [(line.file, "Open it in Word" in line.reason) for line in corpus.account] == [("a.docx", True)]


def test_a_folder_that_only_looks_like_a_maildir_keeps_its_documents(tmp_path):
    files = {"plan.txt": "Plan", "cur/a.txt": "Now", "new/b.txt": "Next", "dovecot-uidlist": "3 V1"}
    assert list(read(write(tmp_path, files))) == ["plan.txt", "cur/a.txt", "new/b.txt"]


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such names")
def test_names_that_differ_only_in_bytes_that_are_not_utf8(tmp_path):
    names = [os.fsdecode(f"{name}.txt".encode("cp1251")) for name in ("план", "счет", "акт")]
    corpus = Corpus.open(write(tmp_path / "docs", {name: f"Text {n}" for n, name in enumerate(names)}))
    assert sorted(hit.text for hit in corpus.grep("Text")) == ["Text 0", "Text 1", "Text 2"]
    assert corpus.document("\ufffd\ufffd\ufffd.txt")  # the id that the release gave it


def test_the_account_names_what_a_workbook_has_besides_cells():
    with xlsxwriter.Workbook(file := io.BytesIO(), {"in_memory": True}) as book:
        sheet, chart = book.add_worksheet("S"), book.add_chart({"type": "line"})
        sheet.write_column(0, 0, [1, 2])
        sheet.write(2, 0, 3, book.add_format({"num_format": ";;;"}))
        chart.add_series({"values": "=S!$A$1:$A$2"})
        sheet.insert_chart("C1", chart)
        sheet.insert_textbox("C20", "Figures are provisional")
    assert read_file("a.xlsx", file.getvalue()).notes == (
        "text that is struck out or hidden is left out, in 1 place",
        "its charts and text boxes are not read",
    )
    drawn = "<drawing:object/><drawing:text-box><text:p>Note</text:p></drawing:text-box>"
    row = "<table:table-row><table:table-cell><text:p>1</text:p></table:table-cell></table:table-row>"
    assert read_file("a.ods", books.ods_of(drawn + row)).notes == ("its charts and text boxes are not read",)
    with zipfile.ZipFile(file := io.BytesIO(books.xlsb([[1]])), "a") as archive:
        archive.writestr("xl/comments1.bin", b"")
    assert read_file("a.xlsb", file.getvalue()).notes == ("its comments are not read",)


def test_the_account_names_the_fields_of_rows_that_are_not_indexed(tmp_path):
    rows = [
        {"_id": "a", "Text": "Rent", "metadata": {"url": "u"}, "tags": []},
        {"text": "Due", "owner": "Ines"},
    ]
    [line] = Corpus.open(write(tmp_path, {"a.jsonl": "\n".join(map(json.dumps, rows))})).account
    assert line.reason.startswith("these fields are not indexed: 'owner'. ")


def test_a_thread_says_its_notice_once(tmp_path):
    notice = "This message is confidential. If it reached you by mistake, please delete it."
    mail = "From: {0}@a.example\nSubject: Rent\nReferences: <1@a>\n\nYes.\n-- \n{0}\nClerk\n" + notice
    corpus = Corpus.open(write(tmp_path, {f"{name}.eml": mail.format(name) for name in ("ann", "bo")}))
    [hit] = corpus.search("rent")
    assert (hit.text.count(notice), hit.text.count("Clerk")) == (1, 2)
