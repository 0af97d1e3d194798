import gzip

import pytest

from searcharena import UsageError
from searcharena.files import decoding
from searcharena.files.rows import read_rows


def rows(path, content, **options):
    path.write_bytes(content)
    return [row.data for row in read_rows(path, ["id"], **options)]


@pytest.mark.parametrize(
    ("name", "content", "lines"),
    [
        ("a.jsonl", b'{"id": "1"}\n{"id": \n7\n{"id": "2"}\n', ["line 2", "line 3"]),
        ("a.json", b'[{"id": "1"},\nnull,\n{"id": "2"}]', ["line 2"]),
        ("a.csv", b"id\n1\n\n2\n", []),
        ("a.tsv", b"id\n1\n3\t4\n2\n", ["line 3"]),
    ],
)
def test_a_bad_row_can_be_skipped(tmp_path, name, content, lines):
    bad = []
    found = rows(tmp_path / name, content, on_bad_row=lambda where, _: bad.append(where.split(", ")[-1]))
    assert (found, bad) == ([{"id": "1"}, {"id": "2"}], lines)


def test_a_guessed_encoding_is_logged_and_a_given_one_is_not(tmp_path, caplog):
    content = gzip.compress("id;cost\r\n1;£8\r\n".encode("cp1252"))
    assert rows(tmp_path / "a.csv.gz", content, encoding="cp1252") == [{"id": "1", "cost": "£8"}]
    assert not caplog.text
    rows(tmp_path / "a.csv.gz", content)
    assert "a.csv.gz: it is not UTF-8, and was read as cp12" in caplog.text


def test_a_large_file_is_judged_by_its_first_block_that_is_more_than_ascii(tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(decoding, "SAMPLE_BYTES", 8)
    for padding in range(8):
        assert rows(tmp_path / "a.csv", f"id\n{'1' * (20 + padding)}\n€8\n".encode())[-1] == {"id": "€8"}
    assert not caplog.text
    late = b"id\n" + b"1\n" * 20 + "£8\n".encode("cp1252")
    assert rows(tmp_path / "a.csv", late, encoding="cp1252")[-1] == {"id": "£8"}
    with pytest.raises(UsageError, match=r"not utf-8 text all through.*set encoding"):
        rows(tmp_path / "a.csv", "id\né\n".encode() + late)


def test_excels_line_that_names_the_separator_and_columns_that_share_a_name(tmp_path):
    assert rows(tmp_path / "a.csv", b"sep=:\r\nid:note:note\r\n1:a, b:c\r\n") == [
        {"id": "1", "note": "a, b | c"}
    ]


def test_a_table_pasted_from_a_chat_or_padded_with_nuls(tmp_path):
    assert rows(tmp_path / "a.csv", b"```csv\nid,name\n1,Ines\0\n```\n") == [{"id": "1", "name": "Ines"}]
