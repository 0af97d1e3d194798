"""Every kind of workbook reads as it is shown, as a document and as a question sheet."""

import datetime
import io
import zipfile

import pytest
import xlsxwriter
import xlwt
from hypothesis import given
from hypothesis import strategies as st

import searcharena
from searcharena import Corpus, UsageError
from searcharena.documents.readers import read_file
from searcharena.files.workbooks.number_formats import as_shown
from tests.documents.made import zipped
from tests.documents.test_files import write
from tests.files import books
from tests.files.books import WRITERS, Cell

APRIL_9 = 45756
SHOWN = [
    (0.15, "0%", "15%"),
    (0.0725, "0.00%", "7.25%"),
    (0.125, "0%", "13%"),
    (-0.07, "0.0%;[Red]-0.0%", "-7.0%"),
    (0.5, "0\\ %", "50 %"),
    (15, '0"%"', "15%"),
    (1200.5, "[$€-407]#,##0.00", "€1,200.50"),
    (-1200.5, '"$"#,##0.00', "-$1,200.50"),
    (-5, '_("$"* #,##0.00_);_("$"* \\(#,##0.00\\);_("$"* "-"??_);_(@_)', "$(5.00)"),
    (0, '#,##0;(#,##0);"nil"', "nil"),
    (2134, "00000", "02134"),
    (5551234567, "[<=9999999]###-####;(###) ###-####", "(555) 123-4567"),
    (177_866_000_000, '#,##0.0,,"M"', "177,866.0M"),
    (0.000123, "0.00E+00", "1.23E-04"),
    (2.75, "# ?/?", "2 3/4"),
    (0.1 + 0.2, "General", "0.3"),
    (0.00001, "General", "0.00001"),
    (APRIL_9, "mmm-yy", "Apr-25"),
    (APRIL_9, "dddd d mmmm yyyy", "Wednesday 9 April 2025"),
    (APRIL_9 + 0.6, "dd/mm/yy hh:mm", "2025-04-09 14:24"),
    (0.4375, "h:mm AM/PM", "10:30 AM"),
    (1.5, "[h]:mm", "36:00"),
]


def tasks(path):
    return searcharena.load(tasks=path, corpus=[{"id": "rates", "text": "All rates."}], max_examples=-1).tasks


def lines(data):
    return read_file("a.xlsx", data).text.split("\n")[1:]


def edited(data, member, old, new):
    with zipfile.ZipFile(io.BytesIO(data)) as book:
        members = {name: book.read(name) for name in book.namelist()}
    assert old in members[member]
    return zipped(members | {member: members[member].replace(old, new)})


@pytest.mark.parametrize("kind", WRITERS)
def test_cells_read_as_shown_in_a_question_sheet_and_in_a_document(kind, tmp_path):
    rows = [[None, f"Rate {n}?", Cell(*cell), "rates"] for n, cell in enumerate(SHOWN)]
    write(tmp_path, {f"q.{kind}": WRITERS[kind]([[], [None, "Question", "Answer", "Source"], *rows])})
    assert [task.answers[0] for task in tasks(tmp_path / f"q.{kind}")] == [shown for *_, shown in SHOWN]
    assert lines(WRITERS[kind](rows)) == [f"Rate {n}? | {cell[2]} | rates" for n, cell in enumerate(SHOWN)]


@pytest.mark.parametrize("kind", WRITERS)
def test_merged_struck_raised_and_hidden_cells(kind):
    rows = [
        [Cell("North", height=3), [("30", "struck"), ("60 days", "")], 7],
        [None, [("10", ""), ("6", "raised")], 8],
        [None, Cell("Closed", look="struck"), 9],
        ["South", "Open"],
    ]
    found = read_file(f"a.{kind}", WRITERS[kind](rows, hidden_row=3, hidden_column=2))
    assert found.text.split("\n")[1:] == [
        "North | 60 days | (hidden) 7",
        "North | 10^6 | (hidden) 8",
        "North | | (hidden) 9",
        "(hidden row) South | Open",
    ]
    assert found.notes == ("text that is struck out or hidden is left out, in 2 places",)


def test_formulas_without_a_stored_value_are_named(tmp_path, caplog):
    zeros = books.xlsx([["Question", "Answer"], ["Sum?", "=1+1"], ["Cap?", 3]])
    blank = edited(edited(zeros, "xl/workbook.xml", b"fullCalcOnLoad", b"x"), SHEET, b"<v>0</v>", b"<v/>")
    open_cells = '<table:table-cell office:string-value="a"/><table:table-cell table:formula="of:=1+1"/>'
    files = [zeros, blank, books.xls([["a"], [None, xlwt.Formula("1+1")]])]
    for data in [*files, books.ods_of(f"<table:table-row/><table:table-row>{open_cells}</table:table-row>")]:
        found = read_file("faq.xlsx", data)
        assert "1 formula has no stored value, from S!B2 on" in found.notes[-1] and "0" not in found.text
    assert [task.question for task in tasks(write(tmp_path, {"q.xlsx": zeros}) / "q.xlsx")] == ["Cap?"]
    assert "q.xlsx: 1 formula has no stored value" in caplog.text

    computed = read_file(
        "a.xlsx", edited(books.xlsx([["=1+1", "=1-1"]]), SHEET, b"1+1</f><v>0", b"1+1</f><v>2")
    )
    assert (computed.text, computed.notes) == ("S\n2 | 0", ())


def test_a_hidden_sheet_a_comment_an_error_and_the_macs_calendar():
    with xlsxwriter.Workbook(
        file := io.BytesIO(), {"date_1904": True, "default_date_format": "d mmm yyyy"}
    ) as book:
        book.add_worksheet("Open").write_formula("A1", "=1/0", value="#DIV/0!")
        sheet = book.add_worksheet("Old")
        sheet.write("B2", datetime.date(2031, 3, 9))
        sheet.write_comment("B2", "Ask Ines")
        sheet.hide()
    assert lines(file.getvalue()) == [
        "#DIV/0!",
        "",
        "Old (hidden sheet)",
        "9 Mar 2031",
        "Comment on B2: Ask Ines",
    ]

    old = xlwt.Workbook()
    old.dates_1904 = True
    old.add_sheet("S").write(0, 0, datetime.date(2031, 3, 9), xlwt.easyxf("", "d mmm yyyy"))
    old.save(file := io.BytesIO())
    assert lines(file.getvalue()) == ["9 Mar 2031"]


def test_an_ods_date_in_figures_and_a_value_that_has_no_text():
    cells = '<table:table-cell office:date-value="2031-03-09"><text:p>03/09/31</text:p></table:table-cell>'
    cells += '<table:table-cell office:value-type="percentage" office:value="0.07"/>'
    assert lines(books.ods_of(f"<table:table-row>{cells}</table:table-row>")) == ["2031-03-09 | 7%"]


def test_odd_styles_do_not_cost_the_formats():
    data = edited(books.xlsx([[Cell(0.15, "0%")]]), "xl/styles.xml", b'"gray125"', b'"no such fill"')
    assert lines(data) == ["15%"]


SHEET = "xl/worksheets/sheet1.xml"


def repeated(rows, columns, text):
    cell = (
        f'<table:table-cell table:number-columns-repeated="{columns}">{text and f"<text:p>{text}</text:p>"}'
    )
    return f'<table:table-row table:number-rows-repeated="{rows}">{cell}</table:table-cell></table:table-row>'


def huge_files():
    far = [["Question", "Answer"], *[[]] * 60_000, [*[None] * 250, "x"]]
    last = '<table:table-cell table:number-columns-repeated="9000"/><table:table-cell><text:p>x</text:p>'
    one_text = [["word " * 6000] * 10] * 100
    merged = [[Cell("word " * 6000, height=1000), 1], *[[None, 1]] * 999]
    return {
        **{f"far.{kind}": WRITERS[kind](far) for kind in ("xlsx", "xls", "xlsb")},
        "far.ods": books.ods_of(
            f"{repeated(10**6, 1, '')}<table:table-row>{last}</table:table-cell></table:table-row>"
        ),
        "rows.ods": books.ods_of(repeated(10**12, 1, "x")),
        "columns.ods": books.ods_of(repeated(1, 10**12, "x")),
        "both.ods": books.ods_of(repeated(3000, 100, "word " * 200)),
        **{f"shared.{kind}": WRITERS[kind](one_text) for kind in ("xlsx", "xls")},
        **{f"merged.{kind}": WRITERS[kind](merged) for kind in ("xlsx", "ods")},
        "packed.xlsx": edited(
            books.xlsx([[1]]), SHEET, b"<sheetData>", b"<sheetData>" + b"<row/>" * 2_000_000
        ),
    }


def test_a_small_file_that_would_fill_the_memory_is_skipped_or_refused(tmp_path):
    files = huge_files()
    corpus = Corpus.open(write(tmp_path, {**files, "good.txt": "fine"}))
    assert sorted(line.file for line in corpus.account if line.skipped) == sorted(files)
    assert all(any(words in line.reason for words in ("cells", "times its size")) for line in corpus.account)
    for name in ("far.xlsx", "far.ods", "both.ods"):
        with pytest.raises(UsageError, match=f"{name} is not a readable spreadsheet: its (sheet S|cells)"):
            tasks(tmp_path / name)


@pytest.mark.parametrize("kind", WRITERS)
def test_a_column_of_text_gives_a_document_a_row_as_in_a_csv_file(kind, tmp_path):
    rows = [["Tickets"], ["ID", "Body", "Cost"], [7, "Fan broke", Cell(3, "0.00", "3.00")], [8, "Door", 4]]
    write(
        tmp_path,
        {f"book/t.{kind}": WRITERS[kind](rows), "csv/t.csv": "ID,Body,Cost\n7,Fan broke,3\n8,Door,4"},
    )
    for source in (tmp_path / "book", tmp_path / f"book/t.{kind}", tmp_path / "csv"):
        corpus = Corpus.open(source, text_field="body")
        assert (corpus.num_documents, corpus.document("7").text) == (2, "Fan broke")
    with pytest.raises(UsageError, match=r"no header line.*notes.*'Body'"):
        Corpus.open(tmp_path / f"book/t.{kind}", text_field="notes")


def test_a_workbooks_other_sheets_stay_tables(tmp_path):
    sheets = {"Index": ["Contents", "Rates"], "Notes": ["Text", "Oil the fan"], "Rates": ["Cap", 140]}
    with xlsxwriter.Workbook(tmp_path / "a.xlsx") as book:
        for name, column in sheets.items():
            book.add_worksheet(name).write_column("A1", column)
    corpus = Corpus.open(tmp_path)
    assert corpus.document("a-1").text == "Oil the fan"
    assert corpus.document("a.xlsx").text == "Index\nContents\nRates\n\nRates\nCap\n140"


@given(st.integers(-(10**12), 10**12), st.integers(0, 3))
def test_grouped_figures_are_pythons(whole, decimals):
    number_format = "#,##0" + ("." + "0" * decimals) * bool(decimals)
    assert as_shown(whole / 10**decimals, number_format) == f"{whole / 10**decimals:,.{decimals}f}"


@given(st.floats() | st.text(max_size=3), st.text('0#?.,%/@;E+-"\\_*[]<=$ymdhs ', max_size=12))
def test_no_format_stops_a_cell_from_being_read(value, number_format):
    assert isinstance(as_shown(value, number_format), str)
