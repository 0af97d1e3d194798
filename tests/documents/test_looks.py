"""Struck, hidden and raised text, and merged cells, mean the same in every kind of document."""

import io

import pptx
import pytest

from searcharena.documents.readers import read_file
from tests.documents.made import docx, paragraph, run
from tests.documents.test_mail import message, threaded
from tests.documents.test_office import lines
from tests.files.books import open_document

SEEN = "Pay in 45 days, 10^6 times."


def styled(text, properties):
    return f"<w:r><w:rPr>{properties}</w:rPr><w:t>{text}</w:t></w:r>"


def word(void, raised='<w:vertAlign w:val="superscript"/>'):
    styles = '<w:style w:styleId="Old"><w:rPr><w:strike/></w:rPr></w:style>'
    styles += '<w:style w:styleId="Heir"><w:basedOn w:val="Old"/></w:style>'
    styles += '<w:style w:styleId="Up"><w:rPr><w:vertAlign w:val="superscript"/></w:rPr></w:style>'
    kept = styled("45", '<w:rStyle w:val="Old"/><w:strike w:val="0"/>')
    runs = (
        run("Pay in ") + styled("20", void) + kept + run(" days, 10") + styled("6", raised) + run(" times.")
    )
    return docx(f"<w:p>{runs}</w:p>", styles=styles)


def page(void, raised="<sup>6</sup>", css=""):
    return f"<style>{css}</style><p>Pay in {void}45 days, 10{raised} times.".encode()


def open_text(style):
    span = '<text:span text:style-name="{}">{}</text:span>'.format
    words = f"Pay in {span(style, 20)}45 days, 10{span('raised', 6)} times."
    return open_document(f"<office:text><text:p>{words}</text:p></office:text>")


def rich(void, raised=r"{\super 6}"):
    return rf"{{\rtf1\ansi Pay in {void}45 days, 10{raised} times.}}".encode()


def saved(deck):
    deck.save(file := io.BytesIO())
    return file.getvalue()


def slides():
    deck = pptx.Presentation()
    line = deck.slides.add_slide(deck.slide_layouts[5]).shapes.title.text_frame.paragraphs[0]
    looks = {"20": {"strike": "dblStrike"}, "6": {"baseline": "30000"}}
    for text in ("Pay in ", "20", "45 days, 10", "6", " times."):
        piece = line.add_run()
        piece.text = text
        piece.font._rPr.attrib.update(looks.get(text, {"strike": "noStrike"}))
    return saved(deck)


FILES = {
    "struck.docx": word("<w:strike/>"),
    "twice.docx": word("<w:dstrike/>"),
    "hidden.docx": word("<w:vanish/>"),
    "by-style.docx": word('<w:rStyle w:val="Heir"/>', '<w:rStyle w:val="Up"/>'),
    **{f"{tag}.html": page(f"<{tag}>20</{tag}>") for tag in ("s", "del", "strike")},
    "inline.html": page(
        '<b style="TEXT-DECORATION: underline line-through">20</b>',
        '<span style="position:relative;top:-3pt">6</span>',
    ),
    "class.html": page('<b class="a old">20</b>', css="p{margin:0} i, b.old {text-decoration:line-through}"),
    "attribute.html": page("<b hidden>20</b>"),
    "unseen.html": page('<b id="x">20</b>', css="#x{visibility:hidden}"),
    **{f"{style}.odt": open_text(style) for style in ("struck", "hidden", "heir")},
    "struck.rtf": rich(r"{\b\strike 2\'30}"),
    "toggled.rtf": rich(r"\strike 20\strike0 ", r"{\up6 6}"),
    "hidden.rtf": rich(r"\v 20\plain "),
    "struck.pptx": slides(),
}


@pytest.mark.parametrize("name", FILES)
def test_void_text_is_left_out_and_named(name):
    found = read_file(name, FILES[name])
    assert (found.text, found.notes) == (SEEN, ("text that is struck out or hidden is left out, in 1 place",))


def test_a_message_whose_plain_part_has_the_struck_words_is_read_from_its_html():
    made = message("Terms", "Pay in 2045 days, 106 times.")
    made.add_alternative(page("<s>20</s>").decode(), subtype="html")
    assert threaded(made)[0].text.endswith(SEEN)


@pytest.mark.parametrize(
    "html",
    [
        "<style>.tab{display:none} .tab.open{display:block}</style><div class=tab>Rates</div>",
        "<style>@media print{.a{display:none}}</style><div class=a>Rates</div>",
        "<div role=tabpanel hidden>Rates</div>",
        "<body style='visibility:hidden'>Rates",
        "<pre><S><C>Rates</pre>",
    ],
)
def test_what_a_click_or_a_script_shows_stays(html):
    assert lines(".html", html) == ["Rates"]


def test_a_hidden_slide_is_marked_and_a_hidden_shape_goes():
    deck = pptx.Presentation()
    slide = deck.slides.add_slide(deck.slide_layouts[1])
    slide.shapes.title.text, slide.placeholders[1].text = "Backup", "Draft"
    slide.placeholders[1].element.find(".//{*}cNvPr").set("hidden", "1")
    slide.element.set("show", "0")
    slide_xml = '<drawing:page drawing:style-name="unshown"><text:p>Backup</text:p></drawing:page>'
    open_slides = open_document(f"<office:presentation>{slide_xml}</office:presentation>")
    assert lines(".pptx", saved(deck)) == lines(".odp", open_slides) == ["(hidden slide)", "Backup"]


def test_a_cell_that_is_merged_downward_counts_in_each_row():
    deck = pptx.Presentation()
    table = deck.slides.add_slide(deck.slide_layouts[6]).shapes.add_table(2, 2, 0, 0, 99, 99).table
    table.cell(0, 0).merge(table.cell(1, 0))
    table.cell(0, 0).text, table.cell(0, 1).text, table.cell(1, 1).text = "North", "Wick", "Thurso"

    def word_row(merge, *texts):
        cells = (
            f"<w:tc><w:tcPr>{merge}</w:tcPr>{paragraph(texts[0])}</w:tc><w:tc>{paragraph(texts[1])}</w:tc>"
        )
        return f"<w:tr>{cells}</w:tr>"

    rows = word_row('<w:vMerge w:val="restart"/>', "North", "Wick") + word_row("<w:vMerge/>", "", "Thurso")
    cell = "<table:table-cell {}><text:p>{}</text:p></table:table-cell>".format
    open_rows = [
        cell('table:number-rows-spanned="2"', "North") + cell("", "Wick"),
        "<table:covered-table-cell/>" + cell("", "Thurso"),
    ]
    open_table = "".join(f"<table:table-row>{cells}</table:table-row>" for cells in open_rows)
    files = {
        ".html": "<table><tr><td rowspan=2>North<td>Wick<tr><td>Thurso</table>",
        ".docx": docx(f"<w:tbl>{rows}</w:tbl>"),
        ".odt": open_document(f"<office:text><table:table>{open_table}</table:table></office:text>"),
        ".pptx": saved(deck),
        ".rtf": r"{\rtf1\trowd\clvmgf\cellx1\cellx2 North\cell Wick\cell\row"
        r"\trowd\clvmrg\cellx1\cellx2\cell Thurso\cell\row}",
    }
    found = {suffix: lines(suffix, content) for suffix, content in files.items()}
    assert found == {suffix: ["North | Wick", "North | Thurso"] for suffix in files}


def test_open_document_lists_have_their_numbers():
    level = '<text:list-level-style-number text:level="{}" style:num-format="{}" {}/>'.format
    levels = level(1, "1", 'style:num-suffix="."') + level(2, "a", 'text:display-levels="2"')
    item = "<text:list-item><text:p>x</text:p>{}</text:list-item>".format
    items = '<text:list text:style-name="L" {}>{}</text:list>'.format
    body = f'<text:list-style style:name="L">{levels}</text:list-style>'
    body += items("", item(f"<text:list>{item('') * 2}</text:list>"))
    body += items('text:continue-numbering="true"', item("")) + items("", item(""))
    found = lines(".odt", open_document(f"<office:text>{body}</office:text>"))
    assert found == ["1. x", "1.a x", "1.b x", "2. x", "1. x"]
