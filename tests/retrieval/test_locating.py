import random
import re

import pytest

from searcharena import Corpus
from searcharena.retrieval.locating import Locator

_draw = random.Random(0)
_WORDS = ["".join(_draw.choices("abcdefghilmnoprstu", k=_draw.randint(2, 9))) for _ in range(400)]
SENTENCES = [" ".join(_draw.choices(_WORDS, k=12)).capitalize() + "." for _ in range(120)]
LONG = " ".join(SENTENCES)
CAP = "The office allows a hotel in Zürich at 180 francs a night, if it is booked first."
TABLE = "Staff\nname | age | town\nBob | 31 | Varn\nAlice | 44 | Oslo"
DOCUMENTS = {
    "long.txt": LONG,
    "hr/travel.md": f"# Travel\n\n{CAP}\n\nTrains are second class, and taxis need a receipt.",
    "old/travel.md": f"# Travel\n\n{CAP.replace('180', '150')}\n\nTaxis are never paid for.",
    "staff.csv": TABLE,
    "a/notice.txt": "All visitors sign in at the desk.",
    "b/sign.txt": "All visitors sign in at the desk.",
}


@pytest.fixture(scope="module")
def locator():
    return Locator(Corpus.open([{"id": name, "text": text} for name, text in DOCUMENTS.items()]))


def text_at(located):
    return located and DOCUMENTS[located.doc_id][located.start : located.end].strip()


@pytest.mark.parametrize(
    "text",
    [
        CAP,
        CAP.upper().replace(" ", "\n"),
        CAP.replace("ffi", "ﬃ").replace("ü", "u\u0308").replace("booked", "boo-\nked"),
        CAP.replace("ü", "&uuml;").replace("hotel", '<a href="/hotels-and-guest-houses">hotel</a>'),
        CAP.replace("hotel", "[hotel](https://intranet.example/hotels)"),
        f"file_path: /srv/docs/hr/travel.md\n\n{CAP}",
        CAP.replace("a night,", "a night, Confidential draft"),
    ],
)
def test_what_another_loader_made_of_a_passage_is_found_with_its_own_span(locator, text):
    located = locator.anywhere(text)
    assert located.doc_id == "hr/travel.md"
    assert text_at(located).removeprefix("# Travel\n\n") == CAP


def test_a_row_that_a_csv_loader_wrote_is_its_line_of_the_table(locator):
    assert text_at(locator.anywhere("name: Alice\nage: 44\ntown: Oslo")) == "Alice | 44 | Oslo"


@pytest.mark.parametrize(
    "text", [CAP.replace("180", "999"), "The office allows dogs on Fridays and in the garden.", "?!", "東京"]
)
def test_text_that_the_corpus_lacks_is_not_found(locator, text):
    assert locator.anywhere(text) is None
    assert locator.in_document(text, "hr/travel.md") is None


def test_a_path_chooses_among_documents_with_the_same_text(locator):
    assert locator.anywhere(DOCUMENTS["b/sign.txt"], ["Sign.txt"]).doc_id == "b/sign.txt"
    assert locator.document_named(["4f1c", r"C:\docs\old\travel.md"]) == "old/travel.md"
    assert locator.document_named(["travel.md"]) is None


@pytest.mark.parametrize("seed", range(25))
def test_a_mangled_passage_gets_its_own_sentences_and_no_others(locator, seed):
    draw = random.Random(seed)
    first, count = draw.randint(0, 110), draw.randint(3, 10)
    own = SENTENCES[first : first + count]
    pieces = [*own[:1], *draw.sample(own[1:], len(own) - 1)]
    pieces.insert(draw.randrange(count), "ACME INC. Annual report, continued")
    text = re.sub(" ", lambda _: draw.choice([" ", " ", "\n", "  "]), " ".join(pieces))
    for located in (locator.anywhere(text), locator.in_document(text, "long.txt")):
        assert " ".join(own)[:-1] in text_at(located)
        assert len(text_at(located)) < len(" ".join(own)) + 20
