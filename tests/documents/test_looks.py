"""Struck, hidden and raised text, and merged cells, mean the same in every kind of document."""

import datetime
import io

import pptx
import pytest
from pptx.chart.data import CategoryChartData
from pptx.enum.chart import XL_CHART_TYPE
from pptx.oxml.ns import qn

from searcharena.documents.readers import read_file
from tests.documents.made import docx, paragraph, run
from tests.documents.test_mail import message, threaded
from tests.documents.test_office import lines
from tests.files.books import open_document

SEEN = "Pay in 45 days, 10^6 times."
WHITE = '<w:color w:val="FFFFFF"/>'
COLOURS = r"{\colortbl;\red0\green0\blue0;\red255\green255\blue255;}"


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
    **{f"{style}.odt": open_text(style) for style in ("struck", "hidden", "heir", "white")},
    "white.docx": word(WHITE),
    "white.html": page(
        '<span style="color: #FFF; background: white"><b>20</b></span>', css="th{background:red}"
    ),
    "white-font.html": page('<font color="White">20</font>'),
    "white-class.html": page('<b class="w">20</b>', css=".w{color:#ffffff}"),
    "white.rtf": rich(COLOURS + r"{\cf2 20}\cf1 "),
    "undisplayed.html": page('<b style="display:none">20</b>'),
    "submission.txt": b"<SEC-DOCUMENT>\n<DOCUMENT><TYPE>10-K\n<TEXT><html>%b</TEXT>" % page("<s>20</s>"),
    "struck.rtf": rich(r"{\b\strike 2\'30}"),
    "toggled.rtf": rich(r"\strike 20\strike0 ", r"{\up6 6}"),
    "hidden.rtf": rich(r"\v 20\plain "),
    "struck.pptx": slides(),
}


@pytest.mark.parametrize("name", FILES)
def test_void_text_is_left_out_and_named(name):
    found = read_file(name, FILES[name])
    assert (found.text, found.notes) == (SEEN, ("text that is struck out or hidden is left out, in 1 place",))


SHADE = '<w:shd w:val="clear" w:fill="003366"/>'
WHITE_LINE = f"<w:p>{styled('Rates', WHITE)}</w:p>"
ON_COLOUR = {
    "run.docx": docx(f"<w:p>{styled('Rates', WHITE + SHADE)}</w:p>"),
    "paragraph.docx": docx(f"<w:p><w:pPr>{SHADE}</w:pPr>{styled('Rates', WHITE)}</w:p>"),
    "cell.docx": docx(f"<w:tbl><w:tr><w:tc><w:tcPr>{SHADE}</w:tcPr>{WHITE_LINE}</w:tc></w:tr></w:tbl>"),
    "table-style.docx": docx(
        f'<w:tbl><w:tblPr><w:tblStyle w:val="T"/></w:tblPr><w:tr><w:tc>{WHITE_LINE}</w:tc></w:tr></w:tbl>',
        styles=f'<w:style w:styleId="T"><w:tblStylePr><w:tcPr>{SHADE}</w:tcPr></w:tblStylePr></w:style>',
    ),
    "cover.docx": docx(f'<w:p><w:r><w:drawing><anchor behindDoc="1"/></w:drawing></w:r></w:p>{WHITE_LINE}'),
    "cell.html": b"<table><tr bgcolor=navy><td><font color=white>Rates</font></table>",
    "rule.html": b"<style>div > .top p{background:#036}</style><div class=top><p style='color:#fff'>Rates",
    "linked.html": b"<link rel=stylesheet href=a.css><p style='color:#fff'>Rates",
    "inner.html": b"<div style='color:#fff'><span style='color:#000'>Rates</span></div>",
    "later.html": b"<style>.a{color:white}</style><p class=a style='color:black'>Rates",
    "shaded.rtf": (r"{\rtf1" + COLOURS + r"\cbpat1\cf2 Rates}").encode(),
    "shaded.odt": open_document(
        '<office:text><text:p text:style-name="shaded"><text:span text:style-name="white">Rates</text:span>'
        "</text:p></office:text>"
    ),
    "slide.odp": open_document(
        '<office:presentation><drawing:page><text:p text:style-name="white">Rates</text:p></drawing:page>'
        "</office:presentation>"
    ),
}


@pytest.mark.parametrize("name", ON_COLOUR)
def test_white_text_stays_where_it_may_be_seen(name):
    found = read_file(name, ON_COLOUR[name])
    assert (found.text, found.notes) == ("Rates", ())


def test_a_slides_lists_have_their_numbers():
    deck = pptx.Presentation()
    frame = deck.slides.add_slide(deck.slide_layouts[1]).placeholders[1].text_frame
    figure, letter = {"type": "arabicPeriod", "startAt": "3"}, {"type": "alphaLcParenBoth"}
    for level, scheme in [
        (0, figure),
        (1, letter),
        (1, letter),
        (0, figure),
        (1, letter),
        (0, None),
        (0, figure),
    ]:
        line = frame.add_paragraph()
        line.text, line.level = "x", level
        if scheme:
            line._pPr.append(line._pPr.makeelement(qn("a:buAutoNum"), scheme))
    assert lines(".pptx", saved(deck)) == ["3. x", "(a) x", "(b) x", "4. x", "(a) x", "x", "3. x"]


def test_a_charts_figures_read_as_shown():
    deck, figures = pptx.Presentation(), CategoryChartData(number_format="0%")
    figures.categories = [datetime.date(2031, 3, 9)]
    figures.add_series("Margin", [0.15])
    deck.slides.add_slide(deck.slide_layouts[6]).shapes.add_chart(XL_CHART_TYPE.LINE, 0, 0, 99, 99, figures)
    assert lines(".pptx", saved(deck))[-1] == "2031-03-09 | 15%"


def test_a_heading_that_runs_on_into_its_clause_keeps_its_number():
    level = '<w:lvl w:ilvl="0"><w:start w:val="1"/><w:lvlText w:val="%1."/></w:lvl>'
    numbering = f'<w:abstractNum w:abstractNumId="0">{level}</w:abstractNum>'
    numbering += '<w:num w:numId="1"><w:abstractNumId w:val="0"/></w:num>'
    listed = '<w:numPr><w:numId w:val="1"/></w:numPr>'
    body = paragraph("Term", f"{listed}<w:rPr><w:vanish/><w:specVanish/></w:rPr>") + paragraph("Fees", listed)
    assert lines(".docx", docx(body, numbering=numbering)) == ["1. Term", "2. Fees"]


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
        "<div role=tabpanel style='display:none'>Rates</div>",
        "<body style='display:none'>Rates",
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
