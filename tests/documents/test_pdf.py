import re

import pytest

from searcharena import Corpus
from searcharena.documents.pdf import ocr
from searcharena.documents.readers import read_file
from tests.documents.made import drawn_pdf, pdf, pdf_stream
from tests.documents.test_files import read, write

PICTURE = "q 612 0 0 792 0 0 cm BI /W 1 /H 1 /BPC 8 /CS /G /F /AHx ID 80> EI Q "
UNMAPPED = (
    "/F2<</Type/Font/Subtype/Type0/BaseFont/Odd/Encoding/Identity-H/DescendantFonts[<</Type/Font"
    "/Subtype/CIDFontType2/BaseFont/Odd/DW 500/CIDToGIDMap/Identity"
    "/CIDSystemInfo<</Registry(Adobe)/Ordering(Identity)/Supplement 0>>>>]>>"
)


@pytest.fixture(autouse=True)
def no_ocr(monkeypatch):
    monkeypatch.setattr(ocr, "is_installed", lambda: False)


def text(shown, place="1 0 0 1 72 720"):
    return f"BT /F1 10 Tf 14 TL {place} Tm {shown} ET "


def found(*streams, **parts):
    return read_file("a.pdf", drawn_pdf(*streams, **parts))


def raised(words):
    return f"/F1 6 Tf 4 Ts ({words}) Tj /F1 10 Tf 0 Ts"


def codes(words, shift=0):
    return "<" + "".join(f"{ord(letter) + shift:04x}" for letter in words) + ">"


@pytest.mark.parametrize("place", ["1 0 0 1 72 720", "2 0 0 2 20 500", "0 1 -1 0 300 72"])
def test_raised_figures_are_marked(place):
    shown = f"(It holds 10) Tj {raised('-12')} ( tons, for $3,100) Tj {raised('2')} (, by the 4) Tj"
    shown += f" {raised('th')} (.) Tj"
    assert found(text(shown, place)).text == "It holds 10^-12 tons, for $3,100^2, by the 4th."


def test_text_that_comes_back_up_is_not_raised():
    shown = "(H) Tj /F1 6 Tf -2 Ts (2) Tj /F1 10 Tf 0 Ts (O) Tj T* (2 more) Tj"
    assert "^" not in found(text(shown)).text


@pytest.mark.parametrize(
    ("lines", "wanted"),
    [
        ("part XQ-\n118 takes 5-\n7 days", "part XQ-118 takes 5-7 days"),
        ("a well-\nknown, non-\nUK, cost-\nplus deal", "a well-known, non-UK, cost-plus deal"),
        ("the inter-\nnational agree-\nment", "the international agreement"),
        ("a data-\nbase, as any database", "a database, as any database"),
        ("to re-\nsign, as we re-sign", "to re-sign, as we re-sign"),
        ("pre-\nand post-war", "pre- and post-war"),
        ("a har-\nbour, a harbour, a wel-\ncome", "a harbour, a harbour, a welcome"),
    ],
)
def test_a_hyphen_at_a_lines_end_stays_if_it_is_the_words_own(lines, wanted):
    assert read_file("a.pdf", pdf(lines)).text == wanted


def test_struck_words_go_and_underlined_or_ruled_ones_stay():
    words = text("(Pay 3060 now) Tj T* (Underlined) Tj T* (On a grid) Tj")
    lines = "0.5 w 92 723 m 103 723 l S 72 704.5 48 0.5 re f 10 695 m 600 695 l S"
    assert found(words + lines)[::4] == (
        "Pay 60 now\nUnderlined\nOn a grid",
        ("text that is struck out or hidden is left out, in 1 place",),
    )
    stroke = "/Annots[<</Subtype/StrikeOut/Rect[92 718 103 729]/QuadPoints[92 729 103 729 92 718 103 718]>>]"
    assert found(text("(Pay 3060 now) Tj"), page=stroke).text == "Pay 60 now"


def test_text_without_ink_goes_unless_it_lies_on_something():
    shown = text("(Seen) Tj 1 g ( white) Tj 0 g 3 Tr ( unseen words) Tj")
    assert found(shown).text == "Seen"
    assert (
        found("0 g 60 700 300 40 re f " + shown).text
        == found(PICTURE + shown).text
        == "Seen white unseen words"
    )


def test_comments_and_filled_fields_are_read():
    field = "<</Type/Annot/Subtype/Widget/FT/Tx/T(tenant)/V(Ines Voss)/Rect[72 600 200 620]>>"
    page = "/Annots[100 0 R<</Subtype/Text/Contents(Check the date)/Rect[9 9 20 20]>>]"
    form = found(text("(Lease) Tj"), page=page, catalog="/AcroForm<</Fields[100 0 R]>>", more=[field])
    assert form.text == "Lease\ntenant: Ines Voss\nComment: Check the date"


def test_glyphs_with_no_unicode_map_are_named_and_not_indexed_as_words():
    gibberish = text(f"/F2 10 Tf {codes('The boiler room is checked every second week', -29)} Tj")
    one_sign = text("(Sales are up by ) Tj /F2 10 Tf <0041> Tj /F1 10 Tf (5) Tj")
    result = found(text("(Cover) Tj"), gibberish, one_sign, fonts=UNMAPPED)
    assert result.text.split() == ["Cover", "Sales", "are", "up", "by", "\ufffd5"]
    assert re.match(r"page 2 is unreadable.* no Unicode map.*\[ocr\]", result.notes[1])
    assert result.notes[2].startswith("page 3 is missing some characters")


def test_unmapped_glyphs_are_kept_where_their_codes_are_letters():
    words = "Older papers use fonts whose codes are the letters themselves"
    assert found(text(f"/F2 10 Tf {codes(words)} Tj"), fonts=UNMAPPED)[::4] == (words, ())


def test_an_unmapped_minus_sign_is_known_by_its_shape():
    font = "/F2<</Type/Font/Subtype/Type3/FontBBox[0 0 600 700]/FontMatrix[.001 0 0 .001 0 0]/FirstChar 1"
    font += "/LastChar 1/Widths[600]/Encoding<</Differences[1/g1]>>/CharProcs<</g1 100 0 R>>>>"
    bar = pdf_stream("600 0 50 230 550 290 d1 50 230 500 60 re f")
    shown = text("(Margin ) Tj /F2 10 Tf <01> Tj /F1 10 Tf (4.2) Tj")
    assert found(shown, fonts=font, more=[bar])[::4] == ("Margin -4.2", ())


def test_a_scan_with_a_stamp_on_it_is_named():
    (note,) = found(text("(Cover) Tj"), PICTURE + text("(ACME-000012) Tj")).notes
    assert re.match(r'page 2 is mostly a picture.*pip install "\.\[ocr\]"', note)


def test_each_chunk_of_a_statement_has_its_header(tmp_path):
    def rows(name):
        return "\n".join(f"{name} of the kind number {n} $ 1,{n:03} ({n}.5)" for n in range(48))

    head = "Sales rose in every part of the country during the year.\nCash Flows\n(in millions) 2031 2030\n"
    pages = [f"{head}Operating\n{rows('Inflow')}", rows("Outflow"), f"Leases\nUnits Rent\n{rows('Lease')}"]
    corpus = Corpus.open(write(tmp_path, {"a.pdf": pdf(*pages)}))
    for chunk in corpus.chunks("a.pdf"):
        words = " ".join(chunk.text.split())
        assert "flow of" not in words or "Cash Flows (in millions) 2031 2030" in words
        assert "Lease of" not in words or "Leases Units Rent" in words
    assert set(re.findall(r"\[table header\] (.*)", corpus.document("a.pdf").text)) == {
        "Cash Flows (in millions) 2031 2030",
        "Leases Units Rent",
    }


def test_a_filing_is_never_titled_by_its_accession_number(tmp_path):
    number = "0001234567-31-000089"
    cover = "SECURITIES AND EXCHANGE COMMISSION\nWashington, D.C. 20549\nFORM 10-K\nZED INC\n"
    cover += "(Exact name of registrant as specified in its charter)"

    def titled(data):
        return data.replace(b"trailer<<", f"trailer<</Info<</Title({number})>>".encode())

    files = {
        "zed.pdf": titled(pdf(cover)),
        "ZED_2031_8K.pdf": titled(pdf("Results")),
        f"{number}.txt": cover.replace("ZED INC\n", "ZED INC\n -------\n"),
        f"{number}.html": f"<title>{number}</title><p>{number}<p>Zed's results",
    }
    assert {name: document.title for name, document in read(write(tmp_path, files)).items()} == dict(
        zip(files, ["ZED INC 10-K", "ZED_2031_8K", "ZED INC 10-K", "Zed's results"], strict=True)
    )


@pytest.mark.slow
def test_public_filings(data):
    corpus = Corpus.open(data / "financebench" / "pdfs")
    assert {line.file for line in corpus.account} == {"BOEING_2022_10K.pdf"}  # its one blank page
    titles = [corpus.document(path.name).title for path in sorted((data / "financebench/pdfs").iterdir())]
    assert [title.split()[:2] for title in titles] == [
        ["AMCOR", "PLC"],
        ["BEST", "BUY"],
        ["THE", "BOEING"],
        ["Ulta", "Beauty"],
    ]
    assert not re.search("fixedprice|longterm|VC25B", corpus.document("BOEING_2022_10K.pdf").text)
    rows = [
        c for c in corpus.chunks("BOEING_2022_10K.pdf") if "Total liabilities and equity $137,100" in c.text
    ]
    assert rows and all("December 31, 2022 2021" in chunk.text for chunk in rows)
