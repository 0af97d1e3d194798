import json
import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st

from searcharena import Corpus, UsageError
from searcharena.corpus import sources as readers
from searcharena.documents.markup import parse_html, text_of
from tests.documents.made import docx, pdf
from tests.support import ROOT

PATENT = """<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE us-patent-grant SYSTEM "us-patent-grant-v45.dtd" [ ]>
<us-patent-grant><us-bibliographic-data-grant><publication-reference><document-id><country>US</country>
<doc-number>0{0}</doc-number><kind>B2</kind><date>20310107</date></document-id></publication-reference>
<invention-title>Kettle</invention-title></us-bibliographic-data-grant>
<description><p>It holds 10<sup>6</sup> drops of H<sub>2</sub>O.</p><tables><table><tgroup><tbody>
<row><entry>Alloy</entry><entry>Melts at</entry></row><row><entry>A7</entry><entry>412</entry></row>
</tbody></tgroup></table></tables></description></us-patent-grant>
"""


def write(root, files):
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return root


def read(path):
    return {document.id: document for document in readers.source_of(str(path), readers.Fields()).read()}


def fingerprint(path):
    return readers.source_of(str(path), readers.Fields()).fingerprint


def test_a_mixed_folder(tmp_path):
    root = shutil.copytree(ROOT / "examples" / "documents", tmp_path / "docs")
    write(root, {"a b/Report.PDF": pdf("Turbine report"), "rows.csv": "id,text\nr1,A row\n"})
    runs = "<w:t>Bud</w:t><w:t>get</w:t><w:delText>old</w:delText><w:tab/><w:t>cut</w:t>"
    write(root, {"memo.docx": docx(f"<w:p><w:r>{runs}</w:r></w:p>")})
    found = read(root)
    assert len(found) == 7
    assert (found["a b/Report.PDF"].text, found["a b/Report.PDF"].title) == ("Turbine report", "Report")
    assert found["memo.docx"].text == "Budget cut"
    assert found["r1"].text == "A row"
    assert found["handbook.md"].title == "Orchard co-operative handbook"
    assert "Fenwick Pippin | £21.75" in found["prices.html"].text
    assert "Contact" not in found["prices.html"].text


BROKEN = {
    "cut.pdf": b"%PDF-1.4 nothing",
    "scan.pdf": pdf(""),
    "bad.xml": "<a>\n<b></a>",
    "half.jsonl": '{"id": "kept?", "text": "first"}\n{oops\n',
    "package.json": '{"name": "x"}',
    "empty.md": "",
    "noise.txt": bytes(range(256)) * 8,
    "note.eml": "no headers here",
    "memo.docx": "not a zip",
    "photo.png": b"\x89PNG",
}


def test_unreadable_files_are_named_and_the_rest_go_on(tmp_path, cli):
    root = write(tmp_path / "docs", {**BROKEN, "good.txt": "fine words"})
    (root / "gone.txt").symlink_to(root / "nowhere")
    result = cli("index", root)
    assert (result.returncode, result.stdout[:11]) == (0, "1 documents")
    assert [name for name in [*BROKEN, "gone.txt"] if result.stderr.count(name) != 1] == []
    assert "OCR" in result.stderr


@pytest.mark.parametrize("name", BROKEN)
def test_a_broken_file_that_is_named_alone_is_an_error(tmp_path, name):
    with pytest.raises(UsageError, match=name + ".*line 2" * (name in ("bad.xml", "half.jsonl"))):
        Corpus.open(write(tmp_path, BROKEN) / name)


def test_hidden_folders_and_our_own_are_left_out(tmp_path, cli):
    root = write(tmp_path / "docs", {"a.txt": "alpha", ".git/b.txt": "beta", ".DS_Store": "x"})
    before = fingerprint(root)
    Corpus.open(root, out=root / "index")
    assert cli("eval", "--tasks", "builtin:starter", "-n", 1, "--out", root / "run").returncode == 0
    write(root, {"tasks/searcharena-tasks.json": "{}", "tasks/corpus.jsonl": json.dumps({"text": "x"})})
    (root / "loop").symlink_to(root)
    assert (list(read(root)), fingerprint(root)) == (["a.txt"], before)


def test_a_corpus_file_wins_over_the_pages_beside_it_and_says_so(tmp_path):
    write(tmp_path, {"documents.csv": "id,text\nr1,A row\n", "README.md": "About", "plan.txt": "A plan"})
    assert list(read(tmp_path)) == ["r1"]
    write(tmp_path, {"HR/leave.txt": "28 days", "questions.csv": "question,answer\nWhy?,So\n"})
    account = Corpus.open(tmp_path).account
    assert [line.file for line in account] == ["HR/leave.txt", "plan.txt"]
    assert str(account[1]).startswith("Skipped plan.txt: only documents.csv is read")


def test_the_fingerprint_follows_content_names_and_version_but_not_place(tmp_path, monkeypatch):
    cases = [{"x/a.txt": "one"}, {"x/a.txt": "one"}, {"x/a.txt": "two"}, {"y/a.txt": "one"}]
    prints = [fingerprint(write(tmp_path / str(n), files)) for n, files in enumerate(cases)]
    monkeypatch.setattr(readers, "VERSION", readers.VERSION + 1)
    assert prints[0] == prints[1]
    assert len({*prints, fingerprint(tmp_path / "0")}) == 4


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_text_as_editors_save_it(tmp_path, encoding):
    text = "---\ntitle: 'Café notes'\n---\nThe café’s rent is £900 — “too high”, says Zoë.\n"
    (document,) = read(write(tmp_path, {"n.md": text.replace("\n", "\r\n").encode(encoding)})).values()
    assert (document.text, document.title) == (text, "Café notes")


def test_valid_utf_8_is_never_taken_for_another_encoding(tmp_path):
    text = "Café minutes\n\nThe café’s rent is £900, says Zoë."
    assert read(write(tmp_path, {"n.txt": text + "\0"}))["n.txt"].text == text


def test_a_page_too_short_for_the_extractor_keeps_its_text(tmp_path):
    assert read(write(tmp_path, {"a.html": "<b>Closed</b> today"}))["a.html"].text == "Closed today"


def test_a_filings_table_keeps_its_columns_and_repeats_its_header():
    header = '<tr><td/><td colspan="3">2031</td><td/><td colspan="3">2030</td></tr>'.replace(
        "<td/>", "<td></td>"
    )
    cells = ["Loss", "$", "(1,200", ")", "", "$", "7", ""], ["Grant", "", "", "", "", "", "35", "%"]
    rows = "".join("<tr>" + "".join(f"<td>{cell}</td>" for cell in row) + "</tr>" for row in cells)
    text = text_of(parse_html(f"<table>{header}{rows * 40}</table>"))
    assert text.splitlines()[:4] == ["[table]", "| 2031 | 2030", "Loss | $(1,200) | $7", "Grant | | 35%"]
    assert text.count("| 2031 | 2030") == 2


@given(
    st.lists(st.lists(st.tuples(st.integers(1, 4), st.integers(1, 3), st.booleans()), max_size=5), max_size=5)
)
def test_no_cell_is_lost_whatever_the_spans(grid):
    rows, wanted = "", []
    for r, row in enumerate(grid):
        cells = [(wide, tall, f"r{r}c{c}" * full) for c, (wide, tall, full) in enumerate(row)]
        rows += "<tr>" + "".join(f"<td colspan={w} rowspan={t}>{text}</td>" for w, t, text in cells) + "</tr>"
        wanted += [text for _, _, text in cells if text]
    found = text_of(parse_html(f"<table>{rows}</table>")).replace("|", " ").split()
    assert list(dict.fromkeys(found)) == wanted  # a tall cell stands in each of its rows


def test_an_edgar_submission_keeps_the_filing_and_exhibits_only(tmp_path):
    parts = {
        "10-Q": "<html><p>Sales rose.</p></html>",
        "EX-10.1": "A lease.",
        "EX-101.SCH": "<x/>",
        "GRAPHIC": "M4",
    }
    body = "".join(f"<DOCUMENT>\n<TYPE>{k}\n<TEXT>\n{v}\n</TEXT>\n</DOCUMENT>\n" for k, v in parts.items())
    head = "<SEC-DOCUMENT>1.txt\nCONFORMED SUBMISSION TYPE:\t10-Q\n\tCOMPANY CONFORMED NAME:\tZed Inc\n"
    (document,) = read(write(tmp_path, {"full-submission.txt": head + body})).values()
    assert (document.title, document.text) == ("Zed Inc 10-Q", "Sales rose.\n\nA lease.")


def test_a_bulk_patent_file_goes_on_past_a_broken_patent(tmp_path, caplog):
    broken = PATENT.format(2).replace("</description>", "")
    found = read(write(tmp_path, {"week.xml": PATENT.format(1) + broken + PATENT.format(3)}))
    assert list(found) == ["week.xml#US1B2", "week.xml#US3B2"]
    assert "It holds 10^6 drops of H2O.\nAlloy | Melts at\nA7 | 412" in found["week.xml#US3B2"].text
    Corpus.open(tmp_path)
    assert "line 9" in caplog.text


def test_xml_reads_no_other_file(tmp_path):
    secret = write(tmp_path, {"secret": "hidden"}) / "secret"
    xml = f'<!DOCTYPE a [<!ENTITY e SYSTEM "{secret.as_uri()}">]><a>shown &e;</a>'
    text = read(write(tmp_path, {"a.xml": xml}) / "a.xml")["a.xml"].text
    assert "shown" in text and "hidden" not in text
