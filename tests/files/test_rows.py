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


def test_past_the_sample_a_wrong_byte_is_an_error_that_encoding_mends(tmp_path, monkeypatch):
    monkeypatch.setattr(decoding, "SAMPLE_BYTES", 8)
    content = "id\n1\n2\n3\n4\n£8\n".encode("cp1252")
    with pytest.raises(UsageError, match="set encoding"):
        rows(tmp_path / "a.csv", content)
    assert rows(tmp_path / "a.csv", content, encoding="cp1252")[-1] == {"id": "£8"}


def test_excels_line_that_names_the_separator_and_columns_that_share_a_name(tmp_path):
    assert rows(tmp_path / "a.csv", b"sep=:\r\nid:note:note\r\n1:a, b:c\r\n") == [
        {"id": "1", "note": "a, b | c"}
    ]
