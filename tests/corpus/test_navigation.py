"""`within`, pages and the list of documents."""

import json
import random

import pytest

from searcharena import Corpus, UsageError
from searcharena.documents.document import Document, Page
from searcharena.retrieval.dense import nearest
from searcharena.retrieval.reranking import Reranked
from tests.documents.made import pdf, xlsx
from tests.documents.test_files import write
from tests.documents.test_mail import MAIL
from tests.retrieval import embeddings

FILLER = "The same filler again.\n" * 40
FILES = {
    "filings/ACME_2022_10K.pdf": pdf(
        "Cover", "Contents\nCash flows 3", *(f"{FILLER}{n}" for n in (1, 2)), "Cash flows\n3", ""
    ),
    "filings/BESTBUY_2024Q2_10Q.txt": "Cash flows rose.",
    "filings/old/acme 2021.txt": "Cash flows fell.",
    "filings-2/0001-18-69.md": "# Nimbus Inc\nCash flows held.",
    "Équipe/pay.xlsx": xlsx({"Notes": {"A1": ["Nothing"]}, "Rates": {"A1": ["Cash", "flows"], "A2": [1, 2]}}),
    "tickets.csv": "id,text\nT1,Cash flows are late\nT2,Cash flows are lost\n",
}
ACME, BESTBUY, OLD, NIMBUS, PAY, _ = FILES


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return write(tmp_path_factory.mktemp("folder"), FILES)


@pytest.fixture(scope="module")
def corpus(folder):
    return Corpus.open(folder)


def documents(hits):
    return {hit.doc_id for hit in hits}


@pytest.mark.parametrize(
    ("within", "wanted"),
    [
        *((name, {ACME}) for name in (ACME, f"[{ACME}_chunk_1]", "acme_2022_10k.PDF", "Acme 10-K", "*.pdf")),
        *((name, {ACME, BESTBUY, OLD}) for name in ("filings", "filings/", "./Filings/*", "'filings'")),
        *((name, {OLD}) for name in ("filings\\old", "old", "2021 acme")),
        *((name, {BESTBUY}) for name in ("Best Buy", "best", "bestbuy Q2")),
        ("acme", {ACME, OLD}),
        ("nimbus", {NIMBUS}),
        ("equipe", {PAY}),
        ("tickets.csv", {"T1", "T2"}),
        ("T2", {"T2"}),
        *((name, {ACME, BESTBUY, OLD, NIMBUS, PAY, "T1", "T2"}) for name in ("", " ", ".", "*", "/", None)),
    ],
)
def test_what_within_names(corpus, within, wanted):
    assert documents(corpus.search("cash flows", 50, within=within)) == wanted
    assert documents(corpus.grep("Cash", 50, within=within)) == wanted


@pytest.mark.parametrize("within", ["boeing", "acme 2020", "22", "?", "x" * 5000])
def test_a_name_that_fits_nothing_is_refused(corpus, within):
    with pytest.raises(UsageError, match=r"Paths look like: .*tickets\.csv|limit"):
        corpus.search("cash", within=within)


def test_only_a_folder_or_a_paged_file_has_files_and_its_index_knows(corpus, folder, tmp_path):
    assert Corpus.open(Corpus.open(folder, out=tmp_path / "index").path).has_files
    assert Corpus.open(folder / ACME).has_files
    rows = Corpus.open(folder / "tickets.csv")
    assert not rows.has_files and documents(rows.search("cash", within="T2")) == {"T2"}
    with pytest.raises(UsageError, match="No document has the id"):
        rows.search("cash", within="tickets")
    assert corpus.search("late")[0].file == corpus.document("T1").file == "tickets.csv"


def test_mail_is_found_by_its_folder(tmp_path):
    files = {f"inbox/{n}.eml": message.as_bytes() for n, message in enumerate(MAIL)}
    corpus = Corpus.open(write(tmp_path, {**files, "memo.txt": "From: the board"}))
    assert len(documents(corpus.grep("From", 50, within="inbox"))) == corpus.num_documents - 1


@pytest.mark.parametrize("retriever", ["bm25", "dense", "graphs", "hybrid", "reranked", "own"])
@pytest.mark.parametrize("every", [2, 50])
def test_within_gives_the_best_of_the_scope_under_every_retriever(
    model_server, monkeypatch, retriever, every
):
    """A scope of every second file has 150 ranges, and one of every fiftieth has six."""
    notes = embeddings.notes(300)
    rows = [
        Document(f"{note['id']}-{every}", note["text"], file=f"{n} {'out' if n % every else 'in'}.txt")
        for n, note in enumerate(notes)
    ]
    if retriever == "graphs":
        monkeypatch.setattr(nearest, "EXACT_UP_TO", 10)
    arguments = {}
    if retriever in ("dense", "graphs", "hybrid"):
        kind = "hybrid" if retriever == "hybrid" else "dense"
        arguments = embeddings.through(model_server(embeddings.embeds), retriever=kind)
    elif retriever == "own":
        plain = Corpus.open(rows)
        arguments = {"retriever": lambda query, k: [hit._asdict() for hit in plain.search(query, k)]}
    corpus = Corpus.open(rows, **arguments)
    if retriever == "reranked":
        corpus.retriever = Reranked(corpus.retriever, lambda pairs: [len(text) for _, text in pairs], 300)
    inside = {row.id for row in rows[::every]}
    for seed in range(3):
        query = " ".join(f"w{n}" for n in random.Random(seed).sample(range(300), 60))
        found = embeddings.ids(corpus.search(query, 3, within="in"))
        assert len(found) == 3 and set(found) <= inside
        if retriever != "hybrid":  # its ranks are those within the scope
            assert found == [name for name in embeddings.ids(corpus.search(query, 300)) if name in inside][:3]


def test_a_page_is_read_with_the_fewest_chunks(corpus):
    page = corpus.page("acme 10-K", 4)
    assert (page.label, page.text.strip()) == ("page 4", f"{FILLER}2")
    assert page.chunks == list(corpus.chunks(ACME))[-len(page.chunks) :] and len(page.chunks) <= 2
    assert corpus.page(ACME, "p. 4") == corpus.page(ACME, "Page 4") == page
    assert corpus.page(PAY, "rates") == corpus.page(PAY, 2) and "flows" in corpus.page(PAY, 2).text
    assert corpus.page(ACME, 6)[2:] == ([], "There is no text on page 6.")


def test_a_page_says_where_its_number_is_printed(corpus):
    assert corpus.page(ACME, 3).note.endswith(
        "with 1 printed on it. The page with 3 printed on it is page 5."
    )
    assert corpus.page(ACME, 5).note == ""
    figures = Document("a", "Total\n2\nNothing\nMore", pages=(Page("page 1", 0), Page("page 2", 8)))
    assert Corpus.open([figures]).page("a", 2).note == ""


@pytest.mark.parametrize(
    ("name", "page", "message"),
    [
        (ACME, 0, "from 1 to 6"),
        (ACME, 7, "from 1 to 6"),
        (ACME, -1, "from 1 to 6"),
        (PAY, "Costs", "sheet Notes, sheet Rates"),
        (OLD, 1, "has no pages"),
        ("acme", 1, "several documents.*acme 2021"),
    ],
)
def test_a_page_that_isnt_there(corpus, name, page, message):
    with pytest.raises(UsageError, match=message):
        corpus.page(name, page)


def test_the_list_of_documents(corpus):
    lines = list(map(str, corpus.list_documents()))
    assert len(lines) == 6 and lines[0] == "tickets.csv (a file of 2 documents)"
    assert f"[{ACME}] ACME_2022_10K (6 pages)" in lines
    assert list(map(str, corpus.list_documents("tickets"))) == ["[T1] (tickets.csv)", "[T2] (tickets.csv)"]
    assert [entry.name for entry in corpus.list_documents("T2")] == ["T2"]
    assert [entry.name for entry in corpus.list_documents("acme")] == [ACME, OLD]


def test_the_command(folder, cli):
    assert "[T1_chunk_0] (tickets.csv)" in cli("search", folder, "late", "--within", "tickets").stdout
    assert len(json.loads(cli("search", folder, "--list", "--within", "filings", "--json").stdout)) == 3
    page = cli("search", folder, "--within", "10-K", "--page", 3)
    assert page.stdout.endswith("again.\n1\n") and "is page 5" in page.stderr
    first = cli("search", folder, "Cash", "--grep", "-k", 1, "--within", "tickets")
    assert "T1" in first.stdout and "More chunks match. Add --start 1 to go on." in first.stderr
    second = cli("search", folder, "Cash", "--grep", "-k", 1, "--within", "tickets", "--start", 1)
    assert "T2" in second.stdout and "--start" not in second.stderr
    for wrong in ([], ["x", "--list"], ["--page", 1], ["x", "--start", 1], ["x", "--within", "nowhere"]):
        assert cli("search", folder, *wrong).returncode == 2
