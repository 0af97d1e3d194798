"""Pages that are only pictures, as a scanner makes them: askew, blurred, grainy and packed as JPEG."""

import io
import socket

import numpy as np
import pypdfium2
import pytest
import skimage.data
from PIL import Image, ImageFilter

from searcharena import Corpus
from tests.documents.made import drawn_pdf, pdf

LETTER = """Harbour Office, 12 March 2031

The lighthouse keeper inspected the foghorn on Tuesday.
Its compressor needs a new gasket, part number KV-4471."""
TABLE = [("Item", "Quantity", "Price"), ("Gasket", "3", "18.40"), ("Lantern", "12", "265.00")]


@pytest.fixture(autouse=True)
def no_network(monkeypatch):
    def refuse(*_):
        raise AssertionError("OCR must download nothing")

    monkeypatch.setattr(socket.socket, "connect", refuse)


def scanned(printed, degrees=1.5):
    picture = pypdfium2.PdfDocument(printed)[0].render(scale=200 / 72).to_pil().convert("L")
    picture = picture.rotate(degrees, Image.Resampling.BICUBIC, fillcolor=255)
    ink = np.asarray(picture.filter(ImageFilter.GaussianBlur(0.8)))
    grainy = 30 + 0.8 * ink + np.random.default_rng(0).normal(0, 9, ink.shape)
    Image.fromarray(grainy.clip(0, 255).astype("uint8")).save(file := io.BytesIO(), "PDF", resolution=200)
    return file.getvalue()


def bound(*files):
    whole = pypdfium2.PdfDocument.new()
    for data in files:
        whole.import_pages(pypdfium2.PdfDocument(data))
    whole.save(file := io.BytesIO())
    return file.getvalue()


def test_a_scanned_page_is_found_by_its_words(tmp_path, cli):
    scan = scanned(pdf(LETTER))
    assert not pypdfium2.PdfDocument(scan)[0].get_textpage().get_text_range()
    (tmp_path / "docs").mkdir()
    (tmp_path / "docs/post.pdf").write_bytes(bound(pdf("Letters received"), scan, pdf("")))
    (tmp_path / "docs/roof.txt").write_text("The roofers come on Friday.")

    corpus = Corpus.open(tmp_path / "docs")
    (hit,) = corpus.search("foghorn gasket", 5)
    assert (hit.doc_id, hit.page) == ("post.pdf", "pages 1-2")
    assert hit.text.split() == ["Letters", "received", "(read", "by", "OCR)", *LETTER.split()]
    said = cli("index", "docs").stderr
    assert "page 2 is read by OCR" in said and "no text (3)" in said and "pip install" not in said


def test_a_tables_rows_stay_lines_though_the_page_is_askew(tmp_path):
    cells = (
        f"BT /F1 12 Tf {72 + 190 * column} {700 - 18 * row} Td ({cell}) Tj ET"
        for row, texts in enumerate(TABLE)
        for column, cell in enumerate(texts)
    )
    heading = "BT /F1 12 Tf 72 740 Td (Spare parts that were ordered for the lighthouse this spring) Tj ET "
    (tmp_path / "order.pdf").write_bytes(scanned(drawn_pdf(heading + " ".join(cells)), degrees=-2))
    text = Corpus.open(tmp_path / "order.pdf").document("order.pdf").text
    assert text.split("\n")[2:] == [" ".join(row) for row in TABLE]


def test_a_page_whose_font_has_no_unicode_map_is_read_from_its_picture(tmp_path):
    # Each code is a glyph's number, which in many fonts is 29 below its letter.
    words = "Keys are held by the caretaker"
    codes = "".join(f"{ord(letter) - 29:04x}" for letter in words)
    font = (
        "/F2<</Type/Font/Subtype/Type0/BaseFont/Odd/Encoding/Identity-H/DescendantFonts[<</Type/Font"
        "/Subtype/CIDFontType2/BaseFont/Odd/DW 600/CIDToGIDMap/Identity"
        "/CIDSystemInfo<</Registry(Adobe)/Ordering(Identity)/Supplement 0>>>>]>>"
    )
    page = pypdfium2.PdfDocument(scanned(pdf(words), degrees=0))
    layer = pypdfium2.PdfDocument(drawn_pdf(f"BT /F2 12 Tf 3 Tr 72 720 Td <{codes}> Tj ET", fonts=font))
    first = page[0]
    first.insert_obj(layer.page_as_xobject(0, page).as_pageobject())
    first.gen_content()
    page.save(tmp_path / "notice.pdf")
    assert "WKH" in pypdfium2.PdfDocument(tmp_path / "notice.pdf")[0].get_textpage().get_text_range()
    assert Corpus.open(tmp_path / "notice.pdf").document("notice.pdf").text == f"(read by OCR)\n{words}"


def test_a_real_page_with_uneven_light_is_found_by_its_words(tmp_path):
    Image.fromarray(skimage.data.page()).save(tmp_path / "book.pdf", resolution=72)
    (tmp_path / "letter.txt").write_text(LETTER)
    (hit,) = Corpus.open(tmp_path).search("determine markers coins background")
    assert (hit.doc_id, hit.page) == ("book.pdf", "page 1") and "Region-based segmentation" in hit.text
