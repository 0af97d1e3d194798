import itertools

import pytest
from hypothesis import given
from hypothesis import strategies as st

from searcharena import Corpus
from searcharena.corpus.chunking import chunk_spans
from searcharena.documents.long_tables import with_repeated_header, without_repeated_headers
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
    assert [line for line in found if "[" in line] == [
        "[table header] Site | 2030 | | 2031",
        "[table header] | Q1 | Q2 | Q1 | Q2",
    ]


@given(st.integers(0, 200), st.lists(st.integers(8, 30), min_size=40, max_size=90), st.integers(1, 3))
def test_wherever_a_long_table_starts_no_row_is_in_a_chunk_without_its_header(sentences, widths, height):
    header = [f"Head {n} | of columns" for n in range(height)]
    rows = [f"row{n} | {'x ' * width}" for n, width in enumerate(widths)]
    text = "Some prose. " * sentences + "\n" + "\n".join(with_repeated_header(header + rows, header))
    spans = list(chunk_spans(text, 1200, 200))
    for start, end in spans:
        assert end - start <= 1200
        assert "row" not in text[start:end] or header[-1] in text[start:end]
    assert all(later[0] <= earlier[1] for earlier, later in itertools.pairwise(spans))
    assert (
        without_repeated_headers(text).split()
        == ("Some prose. " * sentences + " ".join(header + rows)).split()
    )
