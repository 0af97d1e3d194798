import datetime
import gzip
import io
import json

import pptx
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pptx.chart.data import CategoryChartData

from searcharena import Corpus
from searcharena.documents import word
from searcharena.documents.readers import SUFFIXES, read_file
from searcharena.files import packed
from tests.documents.made import docx, paragraph, pdf, run, xlsx, zipped
from tests.documents.test_files import read, write
from tests.documents.test_mail import message, threaded


def lines(suffix, content):
    return read_file(f"a{suffix}", content if isinstance(content, bytes) else content.encode()).text.split(
        "\n"
    )


def test_word_keeps_notes_margins_and_raised_text():
    raised = '<w:r><w:rPr><w:vertAlign w:val="superscript"/></w:rPr><w:t>{}</w:t></w:r>'.format
    math = "<f><num><r><t>a+b</t></r></num><den><r><t>2</t></r></den></f>"
    body = [
        run("10") + raised("-3") + run(" m") + raised("2") + run(" by the 4") + raised("th"),
        run("XK") + "<w:r><w:noBreakHyphen/></w:r>" + run("7") + '<w:r><w:footnoteReference w:id="5"/></w:r>',
        f"<w:del>{run('30')}</w:del><w:ins>{run('60')}</w:ins><w:fldSimple>{run(' days')}</w:fldSimple>",
        f'<oMath xmlns="http://schemas.openxmlformats.org/officeDocument/2006/math">{math}</oMath>',
        run("End") + '<w:r><w:br w:type="page"/></w:r>' + run("Annex"),
    ]
    file = docx(
        "".join(f"<w:p>{runs}</w:p>" for runs in body),
        header=paragraph("Draft 9"),
        footer=paragraph("Ref 22"),
        footnotes=f'<w:footnote w:id="5">{paragraph("Not in winter.")}</w:footnote>',
    )
    assert lines(".docx", file) == [
        *("Draft 9", "10^-3 m^2 by the 4th", "XK-7[1]", "60 days", "(a+b)/2", "End Annex"),
        *("Ref 22", "[1] Not in winter."),
    ]


def test_word_numbers_clauses_as_word_shows_them():
    formats = [("upperRoman", "Article %1"), ("decimal", "%1.%2"), ("lowerLetter", "(%3)"), ("bullet", "o")]
    levels = "".join(
        f'<w:lvl w:ilvl="{n}"><w:start w:val="1"/><w:numFmt w:val="{kind}"/><w:lvlText w:val="{text}"/>'
        f"{'<w:isLgl/>' * (n == 1)}</w:lvl>"
        for n, (kind, text) in enumerate(formats)
    )
    restart = '<w:lvlOverride w:ilvl="0"><w:startOverride w:val="9"/></w:lvlOverride>'
    numbering = f'<w:abstractNum w:abstractNumId="4">{levels}</w:abstractNum>' + "".join(
        f'<w:num w:numId="{n}"><w:abstractNumId w:val="4"/>{more}</w:num>'
        for n, more in ((1, ""), (2, restart))
    )
    item = '<w:numPr><w:ilvl w:val="{}"/><w:numId w:val="{}"/></w:numPr>'.format
    styles = f'<w:style w:styleId="Base"><w:pPr>{item(0, 1)}</w:pPr></w:style>'
    styles += '<w:style w:styleId="Top"><w:basedOn w:val="Base"/></w:style>'
    top = '<w:pStyle w:val="Top"/>'
    places = [
        top,
        item(1, 1),
        item(2, 1),
        item(2, 1),
        item(3, 1),
        top,
        item(1, 1),
        item(2, 1),
        top + item(0, 0),
    ]
    body = "".join(paragraph("x", place) for place in [*places, item(0, 2), item(0, 2)])
    labels = [line[:-1].strip() for line in lines(".docx", docx(body, numbering=numbering, styles=styles))]
    assert labels == [
        "Article I",
        "1.1",
        "(a)",
        "(b)",
        "",
        "Article II",
        "2.1",
        "(a)",
        "",
        "Article IX",
        "Article X",
    ]


def test_a_workbook_is_a_table_a_sheet(tmp_path):
    rows = {f"B{n}": [f"Item{n}", n, 0.1 + 0.2, datetime.date(2031, 3, 9), True] for n in range(4, 90)}
    sheets = {"Stock": {"B1": ["Count of March"], "B3": ["Part", "Qty", "Kg", "Due", "Sold"], **rows}}
    corpus = Corpus.open(
        write(tmp_path, {"a.xlsx": xlsx({**sheets, "Spare": {}, "Late": {"A1": ["Tardy"]}})})
    )
    (hit,) = corpus.search("Item60", 1)
    assert (
        "Item60 | 60 | 0.3 | 2031-03-09 | TRUE\n" in hit.text and "Part | Qty | Kg | Due | Sold" in hit.text
    )
    assert hit.page == "sheet Stock"
    assert [page.label for page in corpus.document("a.xlsx").pages] == [
        "sheet Stock",
        "sheet Spare",
        "sheet Late",
    ]
    assert list(map(str, corpus.account)) == ["a.xlsx: 1 of 3 sheets has no text (Spare)."]


def test_slides_keep_groups_tables_charts_and_notes():
    deck, box = pptx.Presentation(), (0, 0, 99, 99)
    first, _, third = (deck.slides.add_slide(deck.slide_layouts[5]) for _ in range(3))
    first.shapes.title.text, first.notes_slide.notes_text_frame.text = "Plan", "Go slowly"
    first.shapes.add_group_shape().shapes.add_textbox(*box).text = "Inner"
    for column, cell in enumerate(third.shapes.add_table(1, 2, *box).table.rows[0].cells):
        cell.text = f"c{column}"
    figures = CategoryChartData()
    figures.categories = ["North", "South"]
    figures.add_series("Sales", [12, 7.5])
    third.shapes.add_chart(pptx.enum.chart.XL_CHART_TYPE.PIE, *box, figures)
    deck.save(file := io.BytesIO())
    found = read_file("a.pptx", file.getvalue())
    assert found.text == "Plan\nInner\nNotes: Go slowly\n\n\n\nc0 | c1\n| Sales\nNorth | 12\nSouth | 7.5"
    assert (found.title, list(found.notes)) == ("Plan", ["1 of 3 slides has no text (2)."])


def test_open_document_text_and_slides():
    note = "<note><note-citation>4</note-citation><note-body><p>Net.</p></note-body></note>"
    row = "<table-row><table-cell><p>a</p></table-cell><table-cell><p>b</p></table-cell></table-row>"
    text = "<tracked-changes><p>gone</p></tracked-changes>"
    text += f"<h>Fees</h><p>Pay<s/>5{note} now</p><table>{row}</table>"
    styles = "<s xmlns='o'><master-page><header><p>Draft</p></header></master-page></s>"
    content = "<d xmlns='o'><body>{}</body></d>".format
    file = zipped({"content.xml": content(f"<text>{text}</text>"), "styles.xml": styles})
    assert lines(".odt", file) == ["Draft", "Fees", "Pay 5[4] now", "a | b", "[4] Net."]
    slides = "<presentation><page><p>One</p></page><page><p>Two</p></page></presentation>"
    assert read_file("a.odp", zipped({"content.xml": content(slides)})).pages == (
        ("slide 1", 0),
        ("slide 2", 5),
    )


def book(**more):
    items = '<item id="a" href="a%20b.xhtml"/><item id="z" href="../z.xhtml"/>'
    spine = '<spine><itemref idref="z"/><itemref idref="a"/></spine>'
    chapter = "<html><head><title/></head><body><p>{}</p></body></html>".format
    members = {
        "META-INF/container.xml": '<c><rootfile full-path="b/c.opf"/></c>',
        "b/c.opf": f"<package><manifest>{items}</manifest>{spine}</package>",
        "b/a b.xhtml": chapter("Last"),
        "z.xhtml": chapter("First"),
    }
    return zipped(members | {f"META-INF/{name}.xml": xml for name, xml in more.items()})


def test_a_book_rich_text_and_a_notebook():
    assert lines(".epub", book()) == ["First", "", "Last"]
    rtf = r"{\rtf1\ansi{\header Draft\par}Tr\'e8s 10{\super 6}\par {a\par}\cell b\cell\row{\footnote Net.}}"
    assert lines(".rtf", rtf) == ["Draft", "Très 10^6", "a | b", "Net."]
    outputs = [{"text": ["\x1b[1m42\n"]}, {"data": {"image/png": "AAAA", "text/plain": "<Figure>"}}]
    cells = [
        {"source": ["# Sums\n", "![](data:image/png;base64,AAAA)"]},
        {"source": "f()", "outputs": outputs},
    ]
    assert lines(".ipynb", json.dumps({"cells": cells})) == [
        "# Sums",
        "![]()",
        "",
        "f()",
        "",
        "42",
        "",
        "<Figure>",
    ]


@pytest.mark.parametrize(
    ("html", "wanted"),
    [
        ("<nav><a>Home</a></nav><h2>Oslo</h2><aside>Icy</aside><footer>2031</footer>", "Oslo/Icy/2031"),
        ("<nav><a>Home</a><p>The end tag is missing.", "Home/The end tag is missing."),
        ("<details><summary>Why?</summary>So</details><figcaption>A map</figcaption>", "Why?/So/A map"),
        ("<table><caption>Caps</caption>stray<tr><td>a<td>b</table>", "Caps/stray/a | b"),
        ("<table><tr><td>Mac<td>(27)<td>%<td>—<td>%</table>", "Mac | (27)% | —%"),
        ("<ol start=4 type=i><li><p>Pay<li>Go</ol>", "iv. Pay/v. Go"),
        ("<p>In</p></body></html><p>After", "In/After"),
        ("<p>Seen<script>x</script><b style='display: none'>y</b><img alt=Map>", "Seen [Map]"),
        ("<math><msup><mi>x</mi><mn>2</mn></msup><annotation>tex</annotation></math>", "x^2"),
        (
            "<p>Il est très tôt, et le café est fermé.".encode("cp1252"),
            "Il est très tôt, et le café est fermé.",
        ),
    ],
)
def test_a_web_page_keeps_what_a_browser_shows(html, wanted):
    assert "/".join(lines(".html", html)) == wanted


@given(
    st.lists(st.lists(st.text("abé,; ", max_size=4), min_size=3, max_size=3), max_size=5),
    st.sampled_from(",;\t|"),
)
def test_any_csv_file_is_a_table(rows, separator):
    rows = [["Name", "Team", "Pay"], *([f"<{cell}>" for cell in row] for row in rows)]
    text = "Staff list\r\n\r\n" + "".join(separator.join(f'"{c}"' for c in row) + "\r\n" for row in rows)
    assert lines(".csv", text) == ["Staff list", *(" ".join(" | ".join(row).split()) for row in rows)]


def test_tables_in_a_folder_keep_every_column_and_share_no_id(tmp_path):
    files = {
        "a.csv": "id,text,owner\n1,Kettle,Ines\n",
        "b.csv": "ID;Text;Fix\n1;Fan;Oiled it\n2;;Binned it\n",
        "c.tsv": "id\tsalary\n1\t900\n",
        "ragged.csv": "id,text\n7,one, two\n",
        "d.jsonl": '{"id": "c.tsv", "text": "Named as a file is", "label": "unseen"}',
    }
    assert {name: found.text for name, found in read(write(tmp_path, files)).items()} == {
        "1": "Kettle\nowner: Ines",
        "b.csv#1": "Fan\nFix: Oiled it",
        "2": "Fix: Binned it",
        "c.tsv": "id | salary\n1 | 900",
        "d.jsonl#c.tsv": "Named as a file is",
        "ragged.csv": "id | text\n7 | one | two",
    }


def test_a_sheet_of_tasks_among_the_documents_is_not_searched(tmp_path):
    sheet = "Question,Answer\nWho?,Ines\n"
    files = {"questions.csv": sheet, "mine.csv": "question,gold_doc_ids\nWho?,a\n", "faq.csv": sheet}
    corpus = Corpus.open(write(tmp_path, files))
    assert [hit.doc_id for hit in corpus.search("who Ines")] == ["faq.csv"]
    assert [line.skipped for line in corpus.account] == [False, True, True]


def test_a_memo_keeps_its_name_and_a_saved_message_joins_its_thread(tmp_path):
    memo = "From: ines@a.example\nTo: All\nSubject: Roof\n\nIt leaks."
    found = read(write(tmp_path, {"memo.txt": memo, "saved.txt": message("Lunch", "Soup?").as_bytes()}))
    assert [name[:16] for name in found] == ["memo.txt", "2031-03-03-lunch"]


def test_an_attached_workbook_is_read_and_leaves_the_threads_id_as_released():
    made = message("Rates", "See the sheet.")
    made.add_attachment(xlsx({"S": {"A1": ["Cap", 140]}}), "application", "octet-stream", filename="r.xlsx")
    (thread,) = threaded(made)
    assert "Cap | 140" in thread.text and thread.id == "2031-03-03-rates-1246ec17"


def test_a_hit_knows_its_pages(tmp_path, cli):
    filler = "\nThe same filler again." * 40
    root = write(tmp_path / "docs", {"a.pdf": pdf("Alpha" + filler, "", "Beta" + filler * 3, "Gamma rays.")})
    corpus = Corpus.open(root)
    assert [hit.page for hit in corpus.chunks("a.pdf")] == ["pages 1-3", "page 3", "page 3", "pages 3-4"]
    assert "[a.pdf_chunk_3] a (pages 3-4)" in cli("search", root, "gamma").stdout
    assert "1. a (page 4) [a.pdf_chunk_3]" in cli("ask", root, "Gamma rays?").stdout


def test_bad_files_are_named_with_the_reason(tmp_path, monkeypatch):
    monkeypatch.setattr(packed, "MAX_GROWTH_BYTES", 2_000_000)
    monkeypatch.setattr(word, "MAX_XML_BYTES", 100_000)
    locked = packed.OLE_MARK + "EncryptedPackage".encode("utf-16-le")
    bomb = zipped({"word/document.xml": " " * 3_000_000})
    reasons = {
        "encrypted": {"a.docx": locked, "a.xlsx": locked, "a.pptx": locked},
        "is encrypted": {
            "a.odt": zipped({"META-INF/manifest.xml": "<encryption-data/>"}),
            "a.epub": book(encryption='<e><CipherReference URI="z.xhtml"/></e>'),
        },
        "is empty": {f"b{suffix}": "" for suffix in [*SUFFIXES, ".msg", ".eml", ".jsonl"]},
        "damaged": {f"c.{kind}": docx("")[:99] for kind in "docx xlsx xls pptx odt epub rtf msg pdf".split()},
        "unpacks to": {
            **{f"d.{kind}": bomb for kind in ("docx", "xlsx", "pptx", "ods", "odt", "epub")},
            "d.jsonl.gz": gzip.compress(b" " * 3_000_000),
            "e.docx": docx(paragraph("x" * 100_000)),
        },
        "reaches XFD1048576": {"f.xlsx": xlsx({"S": {"A1": [1], "XFD1048576": [2]}})},
        "no text": {"g.docx": docx(paragraph("")), "g.xlsx": xlsx({"S": {}}), "g.csv": ",,\n"},
        "Save it as .docx": {"h.doc": packed.OLE_MARK},
    }
    for files in reasons.values():
        write(tmp_path, files)
    corpus = Corpus.open(write(tmp_path, {"good.txt": "fine"}))
    said = {line.file: line.reason for line in corpus.account if line.skipped}
    assert corpus.num_documents == 1
    assert [(n, said[n]) for words, files in reasons.items() for n in files if words not in said[n]] == []
