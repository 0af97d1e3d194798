import gzip
import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from searcharena import Corpus, UsageError
from searcharena.corpus.chunking import chunk_spans
from tests.support import read_jsonl, write_jsonl

TEXTS = {
    "fish": "Fish days: the market sells fish on Fridays.",
    "sum": "Solve y+(y+25) for x.",
    "url": "See https://example.org/a?b=c for more.",
    "band": "The Who",
    "cafe": "Un CAFÉ à Zürich, près de la Straße de Łódź.",
    "zh": "北京是中国的首都。",
    "ja": "東京タワーは日本にあります。",
    "ko": "서울은 대한민국의 수도이다.",
    "th": "กรุงเทพเป็นเมืองหลวงของไทย",
    "ru": "Москва — столица. Ёлка.",
    "el": "Η Αθήνα είναι πόλη.",
    "hi": "दिल्ली भारत की राजधानी है।",
    "ar": "القَاهِرَة مدينة",
}
ROWS = [
    {"id": "a", "title": "Owls", "text": "They hunt, at night."},
    {"id": "b", "title": "Né", "text": "Mice"},
]


@pytest.fixture(scope="module")
def corpus():
    return Corpus.open([{"id": key, "text": text} for key, text in TEXTS.items()])


@pytest.mark.parametrize(
    ("query", "found"),
    [
        ("fish days:", "fish"),
        ("y+(y+25)", "sum"),
        ("-x", "sum"),
        ("https://example.org/a?b=c", "url"),
        ("the who", "band"),
        ('"fridays \ud83d', "fish"),
        ("NOT selling AND", "fish"),
        *((query, "cafe") for query in ("cafe", "ZURICH", "cafe\u0301", "strasse", "lodz", "ｃａｆｅ")),
        ("首都", "zh"),
        ("タワー", "ja"),
        ("대한민국", "ko"),
        ("เมืองหลวง", "th"),
        ("МОСКВА", "ru"),
        ("елка", "ru"),
        ("ΑΘΗΝΑ", "el"),
        ("राजधानी", "hi"),
        ("القاهرة", "ar"),
    ],
    ids=ascii,
)
def test_any_text_is_searched_as_words(corpus, query, found):
    assert corpus.search(query)[0].doc_id == found


@given(st.text(st.characters(exclude_categories=())))
def test_no_query_raises(corpus, query):
    scores = [hit.score for hit in corpus.search(query, 10**12)]
    assert scores == sorted(scores, reverse=True)


def test_k_and_limits(corpus):
    assert corpus.search("fish", 0) == corpus.grep("fish", 0) == corpus.search('"') == []
    with pytest.raises(UsageError, match="negative"):
        corpus.search("fish", -1)
    with pytest.raises(UsageError, match="limit"):
        corpus.search("fish " * 10_000)


def test_ties_go_to_the_earlier_chunk():
    same = Corpus.open([{"id": str(n), "text": "same words"} for n in range(300)])
    assert [hit.doc_id for hit in same.search("same", 3, exclude={"1_chunk_0"})] == ["0", "2", "3"]


@given(st.text("ab .\n。", max_size=300), st.integers(2, 60), st.data())
def test_chunks_cover_the_text_and_keep_words_whole(text, size, data):
    spans = list(chunk_spans(text, size, overlap := data.draw(st.integers(0, size - 1))))
    assert spans[0][0] == 0
    assert not text[spans[-1][1] :].strip()
    assert all(end - start <= size for start, end in spans)
    for (start, end), (next_start, next_end) in zip(spans, spans[1:], strict=False):  # noqa: RUF007
        assert start < next_start <= end < next_end
        assert end - next_start <= overlap
        if all(len(word) < size for word in text.split()):
            assert text[end - 1] in " \n。"


def test_chunks_prefer_the_end_of_a_sentence_and_give_the_document_back():
    text = " ".join(f"This is sentence {n}." for n in range(50))
    long = Corpus.open([{"id": "d", "text": text}], chunk_size_chars=100, chunk_overlap_chars=30)
    assert all(hit.text.startswith("This") and hit.text.strip().endswith(".") for hit in long.chunks("d"))
    assert long.document("d").text == text


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("c.json", json.dumps(ROWS, indent=2).encode("utf-8-sig")),
        ("c.json", json.dumps({"documents": ROWS}).encode("utf-16")),
        ("c.json", "\r\n\r\n".join(map(json.dumps, ROWS)).encode()),
        ("c.jsonl.gz", gzip.compress("\n".join(map(json.dumps, ROWS)).encode())),
        ("c.JSONL", json.dumps(ROWS).replace('"id"', '"docid"').replace('"text"', '"contents"').encode()),
        ("c.csv", 'id,title,text\na,Owls,"They hunt, at night."\nb,Né,Mice\n'.encode()),
        (
            "c.csv",
            "Export;;\r\n\r\nID;Title; Text\r\na;Owls;They hunt, at night.\r\n;;\r\nb;Né;Mice".encode(
                "utf-8-sig"
            ),
        ),
        ("c.tsv", "_id\ttitle\ttext\na\tOwls\tThey hunt, at night.\nb\tNé\tMice\n".encode("utf-16")),
        ("c.parquet", None),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_every_form_of_a_file_gives_the_same_corpus(tmp_path, name, content):
    if content:
        (tmp_path / name).write_bytes(content)
    else:
        pq.write_table(pa.Table.from_pylist(ROWS), tmp_path / name)
    opened = Corpus.open(tmp_path / name)
    assert opened.fingerprint == Corpus.open(ROWS).fingerprint
    assert opened.search("owl")[0].text == "They hunt, at night."


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("c.jsonl", b'{"id": 1, "text": "x"}\n\n{"id": 2, "te', r"c.jsonl, line 3: not valid JSON"),
        ("c.json", b'[\n{"id": 1, "text": "x"},\n7\n]', r"c.json, line 3: expected a JSON object"),
        ("c.jsonl", b'{"id": 1, "body": "x"}', "line 1: no 'text'.*corpus_text_field"),
        ("c.jsonl", b'{"id": 1, "text": "x"}\n{"id": 1, "text": "y"}', "line 2: the id '1' is taken"),
        ("c.jsonl", b'{"id": 1, "text": " "}', "no documents with text"),
        ("c.csv", b"id,text\n1,one\n2,two, three\n", "line 3: more cells"),
        ("c.csv", b'id,text\n1,"one\n2,two\n', "line 2"),
        ("c.parquet", b"not parquet", "not a readable Parquet"),
    ],
)
def test_a_broken_file_names_its_place(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(UsageError, match=message):
        Corpus.open(tmp_path / name)


def test_blank_documents_and_exact_repeats_are_left_out(caplog):
    opened = Corpus.open([*ROWS, *ROWS, {"id": "c", "text": " \n"}, {"id": "d", "text": None}])
    assert opened.num_documents == 2
    assert "Left out 2 documents" in caplog.text


def test_the_index_is_cached_by_content_and_settings(tmp_path):
    file = write_jsonl(tmp_path / "c.jsonl", ROWS)
    first = Corpus.open(file)
    assert Corpus.open(file).path == first.path != Corpus.open(file, chunk_size_chars=900).path
    file.write_text(file.read_text().replace("Mice", "Rats"))
    assert Corpus.open(file).search("rats")[0].doc_id == "b"
    assert Corpus.open(first.path).search("mice")[0].doc_id == "b"


@pytest.mark.slow
def test_ndcg_on_scifact(data):
    import pytrec_eval

    labels = {}
    for query, document, score in map(
        str.split, (data / "scifact/qrels/test.tsv").read_text().splitlines()[1:]
    ):
        labels.setdefault(query, {})[document] = int(score)
    scifact = Corpus.open(data / "scifact")
    ranked = {
        query["_id"]: {hit.doc_id: hit.score for hit in reversed(scifact.search(query["text"], 30))}
        for query in read_jsonl(data / "scifact/queries.jsonl")
        if query["_id"] in labels
    }
    scores = pytrec_eval.RelevanceEvaluator(labels, {"ndcg_cut.10"}).evaluate(ranked)
    assert sum(score["ndcg_cut_10"] for score in scores.values()) / 300 >= 0.675
