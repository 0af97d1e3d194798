import itertools

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from searcharena import Corpus
from searcharena.corpus.chunking import chunk_spans
from searcharena.documents.long_tables import with_repeated_header, without_repeated_headers
from searcharena.documents.pdf.statements import with_statement_headers
from tests.documents.test_files import write
from tests.documents.test_office import lines
from tests.files import books

ROWS = [
    ["Plot", "Spring rent", "Autumn rent"],
    *([f"Plot number {n} by the lane", n, 2 * n] for n in range(90)),
]
BARS = [" | ".join(map(str, row)) for row in ROWS]
FILES = {
    "a.md": "\n".join(
        ["# Rents", "", f"| {BARS[0]} |", "|:--|--:|---|", *(f"| {row} |" for row in BARS[1:])]
    ),
    "bare.md": "\n".join([BARS[0], "--- | --- | ---", *BARS[1:], "", "Rents are due in May."]),
    "a.csv": "\n".join(BARS).replace(" | ", ","),
    "a.html": "<table>" + "".join("<tr><td>" + row.replace(" | ", "<td>") for row in BARS),
    "a.rtf": "{\\rtf1 " + "".join(row.replace(" | ", "\\cell ") + "\\cell\\row " for row in BARS) + "}",
    "a.ods": books.ods(ROWS),
}


@pytest.mark.parametrize("name", FILES)
def test_each_chunk_has_the_header(name, tmp_path):
    chunks = list(Corpus.open(write(tmp_path, {name: FILES[name]})).chunks(name))
    assert len(chunks) > 2 and all(BARS[0] in chunk.text for chunk in chunks)
    assert all(any(row in chunk.text for chunk in chunks) for row in BARS)


def test_a_header_of_two_rows_is_repeated_whole():
    found = lines(".csv", "Site,2030,,2031,\n,Q1,Q2,Q1,Q2\n" + "Harbour office,1,2,3,4\n" * 40)
    assert [line for line in found if "header" in line] == [
        "[table header] Site | 2030 | | 2031",
        "[table header] | Q1 | Q2 | Q1 | Q2",
    ]


def test_a_first_row_of_amounts_is_not_taken_for_a_header():
    assert "[table" not in str(lines(".csv", "".join(f"Harbour office,{n},4.5\n" for n in range(90))))
    assert "[table header] Site | 2031-03-01" in lines(
        ".csv", "Site,2031-03-01\n" + "Harbour office,4\n" * 90
    )


@pytest.mark.parametrize("sentences", range(14, 26, 3))
def test_a_short_statement_is_whole_in_a_chunk_with_the_sentence_before_it(sentences):
    table = "Stores were as follows:\nFiscal 2031 Fiscal 2030\n" + "Stores\nOpened\nStores\nClosed\n" * 4
    table += "".join(f"Outlet of the kind {letter} 20 1 (1) 20\n" for letter in "ABCDEFGH")
    prose = "Sales rose in every part of the country during the year.\n"
    [text] = with_statement_headers([prose * sentences + table + prose * 9])
    assert any(
        table in text[start:end].replace("[table]\n", "") for start, end in chunk_spans(text, 1200, 200)
    )
    chunks = [text[start:end] for start, end in chunk_spans(text, 1200, 200)]
    assert all("Fiscal 2031" in chunk for chunk in chunks if "Outlet" in chunk)


@given(st.integers(0, 200), st.lists(st.integers(8, 30), min_size=4, max_size=90), st.integers(1, 3))
def test_wherever_a_table_starts_no_row_is_in_a_chunk_without_its_header(sentences, widths, height):
    header = [f"Head {n} | of columns" for n in range(height)]
    rows = [f"row{n} | {'x ' * width}" for n, width in enumerate(widths)]
    text = "Some prose. " * sentences + "\n" + "\n".join(with_repeated_header(header + rows, header))
    assume("[table]" in text)
    spans = list(chunk_spans(text, 1200, 200))
    for start, end in spans:
        assert end - start <= 1200
        above, row, _ = text[start:end].partition("row")
        assert not row or header[0] in above
        assert "[" not in text[start:end].rpartition("row")[2]
    assert all(later[0] <= earlier[1] for earlier, later in itertools.pairwise(spans))
    assert (
        without_repeated_headers(text).split()
        == ("Some prose. " * sentences + " ".join(header + rows)).split()
    )
