"""Content that a browser or Word would show is in the text, or else in the account."""

import os
import sys

import pytest

from searcharena import Corpus
from tests.documents.made import docx, paragraph
from tests.documents.test_files import read, write
from tests.documents.test_office import lines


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
