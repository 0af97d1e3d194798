"""What a folder's index must leave out, and the encodings of its files."""

import gzip
import itertools

import pytest

from searcharena import Corpus, UsageError
from searcharena.documents.answer_keys import LEFT_OUT, check_sheet
from searcharena.documents.document import Document
from searcharena.documents.mail import read_message
from searcharena.documents.pdf import ocr
from searcharena.tasks.columns import ANSWER, QUESTION
from tests.documents.made import pdf, xlsx
from tests.documents.test_files import fingerprint, read, write
from tests.documents.test_mail import message, threaded
from tests.files import books


def test_links_out_of_the_folder_are_left_out_and_named(tmp_path):
    write(tmp_path, {"docs/a.txt": "open", "home/pay.txt": "secret", "home/rows.csv": "text\nsecret"})
    root, home = tmp_path / "docs", tmp_path / "home"
    links = {"pay.txt": "../home/pay.txt", "home": home, "up": "..", "hop.txt": "pay.txt", "b.txt": "a.txt"}
    for name, target in links.items():
        (root / name).symlink_to(target)
    (tmp_path / "shortcut").symlink_to(root)
    for source in (root, tmp_path / "shortcut"):
        corpus = Corpus.open(source)
        assert [hit.doc_id for hit in corpus.grep("open|secret")] == ["a.txt", "b.txt"]
        named = [line.file for line in corpus.account if line.skipped and "out of the folder" in line.reason]
        assert named == ["home/", "hop.txt", "pay.txt", "up/"]
    assert Corpus.open(root / "pay.txt").grep("secret")  # named by itself, it is what the user asked for
    (root / "corpus.csv").symlink_to(home / "rows.csv")
    with pytest.raises(UsageError, match="out of the folder"):
        Corpus.open(root)


def test_question_sheets_of_any_name_and_kind_are_left_out(tmp_path):
    rows = [["Question", "Reference", "Source"], ["Who holds the keys?", "Ottoline", "a.txt"]]
    csv = "\n".join(map(",".join, rows))
    mail = message("Our test", "See the sheet.")
    mail.add_attachment(csv, subtype="csv", filename="round2.csv")
    files = {
        **{f"review.{kind}": writer(rows) for kind, writer in books.WRITERS.items()},
        "review.csv.gz": gzip.compress(f"Round 2;;\n\n{csv.replace(',', ';')}".encode()),
        "faq.csv": csv,
        "faq-test.csv": "Question,Answer\nWho?,Ottoline",
        "plain.tsv": "Q\tA\nWho?\tOttoline",
        "rows.csv": "id,text,question,answer\n1,Keys,Who?,Ottoline",
        "both.xlsx": xlsx(
            {"Rates": {f"A{n}": ["Cap", n] for n in range(1, 40)}, "Test": {"A1": rows[0], "A2": rows[1]}}
        ),
        "test.eml": mail.as_bytes(),
    }
    corpus = Corpus.open(write(tmp_path, {**files, "tickets.csv": "Reference,Problem\nT7,The fan broke"}))
    assert corpus.grep("Ottoline") == []
    assert sorted(line.file for line in corpus.account if "sheet of tasks" in line.reason) == sorted(files)
    assert {hit.doc_id for hit in corpus.grep("Cap . 39|fan broke")} == {"both.xlsx", "tickets.csv"}


def test_every_header_that_loads_as_tasks_is_known():
    pairs = itertools.product(QUESTION, ANSWER)
    assert [pair for pair in pairs if check_sheet("a.csv", [pair, ["Who?", "Ines"]]) != LEFT_OUT] == []


PRICES = "Ware,Cost\r\nTwine,£8\r\n"
WINDOWS = {
    "a.csv": PRICES,
    "b.csv.gz": PRICES,
    "c.csv": "id,text\r\nc,£8\r\n",
    "d.jsonl": '{"id": "d", "text": "£8"}',
    "e.txt": "£8",
    "f.html": "<p>£8",
    "g.eml": "From: a@b\nSubject: s\n\n£8",
}


def test_each_guessed_encoding_is_named_and_can_be_overruled(tmp_path, cli):
    for name, text in WINDOWS.items():
        data = text.encode("cp1252")
        write(tmp_path / "docs", {name: gzip.compress(data) if name.endswith(".gz") else data})
    root = write(
        tmp_path / "docs",
        {"new.txt": "£8 in Genève", "ascii.txt": "plain", "wide.txt": "£8".encode("utf-16")},
    )
    guessed = Corpus.open(root)
    assert [line.file for line in guessed.account] == [*WINDOWS, "wide.txt"]
    assert all(
        "was read as cp" in line.reason and "set encoding" in line.reason for line in guessed.account[:-1]
    )
    assert guessed.document("a.csv").text == guessed.document("b.csv.gz").text

    given = Corpus.open(root, encoding="Windows-1252")
    assert (len(given.grep("£8", k=20)), len(given.grep("Genève")), len(given.account)) == (9, 1, 1)
    assert "£8" in cli("search", root, "Twine", "-a", '{"encoding": "cp1252"}').stdout
    assert "bytes are not utf-8" in cli("index", root, "-a", '{"encoding": "utf8"}').stderr
    refused = cli("index", root, "-a", '{"encoding": "base64"}')
    assert refused.returncode == 2 and "Unknown encoding 'base64'" in refused.stderr


def test_a_cell_that_says_text_does_not_make_a_header(tmp_path):
    fields = "Field,Type\nage,number\nname,text\nborn,date"
    assert read(write(tmp_path, {"a.csv": fields}))["a.csv"].text == fields.replace(",", " | ")


def test_a_collection_without_a_header_is_a_document_a_line(tmp_path):
    found = read(
        write(
            tmp_path,
            {"collection.tsv": '0\t"Go" is a game, or text\n1\tPears keep\n', "queries.tsv": "7\tGo?"},
        )
    )
    assert {name: d.text for name, d in found.items()} == {"0": '"Go" is a game, or text', "1": "Pears keep"}


def test_installing_ocr_has_only_the_scans_read_again(tmp_path, monkeypatch):
    folders = [write(tmp_path / "a", {"a.pdf": pdf("")}), write(tmp_path / "b", {"a.txt": "Words"})]
    prints = []
    for is_installed in (lambda: False, lambda: True):
        monkeypatch.setattr(ocr, "is_installed", is_installed)
        prints.append(list(map(fingerprint, folders)))
    assert [before == after for before, after in zip(*prints, strict=True)] == [False, True]


def test_a_better_reading_of_an_attached_pdf_leaves_the_threads_id():
    made = message("Terms", "Attached.")
    made.add_attachment(pdf("a fixed-\nprice deal"), "application", "pdf", filename="t.pdf")
    assert "fixed-price" in threaded(made)[0].text
    assert read_message(made.as_bytes()).attached_for_id == "Attachment: t.pdf\na fixedprice deal"


def test_documents_in_memory_that_differ_only_in_their_files_share_no_index():
    one, other = (Corpus.open([Document("a", "Words", file=file)]) for file in ("x.txt", "y.txt"))
    assert one.path != other.path
