"""Each engine's build and query. A query goes from text to the best K rows."""

import json
import zlib
from itertools import islice

from scale.corpora import read

K = 8
DIMENSIONS = 384


def texts(corpus):
    return (f"{row['title']}\n{row['text']}" for row in read(corpus))


def build_searcharena(corpus, folder):
    from searcharena import Corpus

    Corpus.open(corpus, out=folder)


def open_searcharena(folder):
    from searcharena import Corpus

    corpus = Corpus.open(folder)
    return lambda query: corpus.search(query, K)


def open_env(folder, retriever="bm25"):
    import searcharena

    tasks = folder.with_name("task.jsonl")
    tasks.write_text(json.dumps({"question": "Which?", "answer": "this", "gold_doc_ids": ["d0"]}))
    return searcharena.load(
        "context-1", tasks=tasks, corpus=folder, token_budget_chars=100_000, retriever=retriever
    )


def build_tantivy(corpus, folder):
    import tantivy

    from searcharena.retrieval.lexical.words import analyzer

    schema = tantivy.SchemaBuilder().add_text_field("text", tokenizer_name="words", index_option="freq")
    folder.mkdir()
    index = tantivy.Index(schema.build(), str(folder))
    index.register_tokenizer("words", analyzer())
    writer = index.writer(700_000_000, num_threads=2)
    for text in texts(corpus):
        document = tantivy.Document()
        document.add_text("text", text)
        writer.add_document(document)
    writer.commit()
    writer.wait_merging_threads()


def open_tantivy(folder):
    from tantivy import Index, Occur, Query

    from searcharena.retrieval.lexical.words import analyzer

    index = Index.open(str(folder))
    schema, searcher, analyze = index.schema, index.searcher(), analyzer(True).analyze

    def search(query):
        terms = [(Occur.Should, Query.term_query(schema, "text", term, "freq")) for term in analyze(query)]
        return searcher.search(Query.boolean_query(terms), K, count=False).hits

    return search


def _tokenizer():
    import bm25s
    import Stemmer

    from searcharena.retrieval.lexical.words import STOP_WORDS

    options = {"stopwords": sorted(STOP_WORDS), "stemmer": Stemmer.Stemmer("english"), "show_progress": False}
    return lambda texts, **more: bm25s.tokenize(texts, **options, **more)


def build_bm25s(corpus, folder):
    import bm25s

    index = bm25s.BM25(backend="numba")
    index.index(_tokenizer()(list(texts(corpus))), show_progress=False)
    index.save(folder, show_progress=False)


def open_bm25s(folder):
    import bm25s

    index, tokenize = bm25s.BM25.load(folder, mmap=True, show_progress=False), _tokenizer()
    return lambda query: index.retrieve(tokenize([query], return_ids=False), k=K, show_progress=False)


def _embedder():
    """Stands in for a model, at almost no cost: the mean of a fixed random vector for each long word."""
    import numpy as np

    table = np.random.default_rng(0).standard_normal((1 << 14, DIMENSIONS), np.float32)

    def embed(text):
        vector = table[
            [0, *(zlib.crc32(w) % len(table) for w in text.lower().encode().split() if len(w) > 4)]
        ]
        return vector.sum(0) / np.linalg.norm(vector.sum(0))

    return embed


def _collection(folder):
    import chromadb

    client = chromadb.PersistentClient(folder, chromadb.Settings(anonymized_telemetry=False))
    return client.get_or_create_collection("chunks", embedding_function=None)


def build_chroma(corpus, folder):
    collection, embed, rows = _collection(folder), _embedder(), enumerate(texts(corpus))
    while batch := list(islice(rows, 5000)):
        collection.add([str(n) for n, _ in batch], [embed(text) for _, text in batch])


def open_chroma(folder):
    collection, embed = _collection(folder), _embedder()
    return lambda query: collection.query([embed(query)], n_results=K, include=["distances"])


BUILD = {
    "searcharena": build_searcharena,
    "tantivy": build_tantivy,
    "bm25s": build_bm25s,
    "Chroma": build_chroma,
}
OPEN = {"searcharena": open_searcharena, "tantivy": open_tantivy, "bm25s": open_bm25s, "Chroma": open_chroma}
MODULES = {
    "searcharena": "searcharena.retrieval.corpus",
    "tantivy": "tantivy",
    "bm25s": "bm25s",
    "Chroma": "chromadb",
}
