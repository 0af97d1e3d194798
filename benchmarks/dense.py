"""The quality of each retriever, and how far the graph and Chroma agree with an exact scan.

python benchmarks/dense.py [scifact] [hotpotqa] [reranked] [graph] [chroma] [--data DIR]

Needs the dense extra, and the chroma extra for its part. Vectors stay in the cache.
"""

import argparse
import json
import logging
import math
import os
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from statistics import mean, stdev
from unittest.mock import patch

import httpx

from searcharena import Corpus
from searcharena.retrieval.dense.progress import tracked

RETRIEVERS = ("bm25", "dense", "hybrid")
RERANKER = "cross-encoder/ms-marco-MiniLM-L6-v2"

Queries = list[tuple[str, set[str]]]


def rows(path: Path) -> list[dict]:
    return [json.loads(line) for line in path.read_bytes().splitlines()]


def scifact_queries(data: Path) -> Queries:
    gold: dict[str, set[str]] = {}
    for query, document, _ in map(str.split, (data / "scifact/qrels/test.tsv").read_text().splitlines()[1:]):
        gold.setdefault(query, set()).add(document)
    return [(q["text"], gold[q["_id"]]) for q in rows(data / "scifact/queries.jsonl") if q["_id"] in gold]


def open_scifact(data: Path, **retrieval: str) -> Corpus:
    return Corpus.open(data / "scifact/corpus.jsonl", **retrieval)


def documents(corpus: Corpus, queries: Queries) -> Iterator[tuple[list[str], set[str]]]:
    """For each query, the documents in the order of their best chunks, and the gold ones."""
    with ThreadPoolExecutor(16) as pool:
        found = [pool.submit(corpus.search, query, 50) for query, _ in queries]
        for n in tracked(range(len(queries)), f"Searching for {len(queries)} queries"):
            yield list(dict.fromkeys(hit.doc_id for hit in found[n].result())), queries[n][1]


def ndcg_at_10(ranking: list[str], gold: set[str]) -> float:
    gains = [1 / math.log2(rank + 2) for rank in range(10)]
    return sum(g for g, doc in zip(gains, ranking, strict=False) if doc in gold) / sum(gains[: len(gold)])


def report(what: str, how: str, values: list[float]) -> None:
    margin = 1.96 * stdev(values) / len(values) ** 0.5
    print(f"| {what} | {how} | {mean(values):.4f} ± {margin:.3f} | {len(values)} |", flush=True)


def scifact(data: Path) -> None:
    for retriever in RETRIEVERS:
        found = documents(open_scifact(data, retriever=retriever), scifact_queries(data))
        report("SciFact, nDCG@10", retriever, [ndcg_at_10(*pair) for pair in found])


def hotpotqa(data: Path, retrievers: tuple[str, ...] = RETRIEVERS, reranker: str | None = None) -> None:
    folder = data / "hotpotqa-pooled"
    queries = [(row["question"], set(row["gold_titles"])) for row in rows(folder / "questions.jsonl")]
    for retriever in retrievers:
        corpus = Corpus.open(
            folder / "corpus.jsonl", id_field="title", retriever=retriever, reranker=reranker
        )
        recalls = [len(gold & set(ranking[:5])) / len(gold) for ranking, gold in documents(corpus, queries)]
        report("Pooled HotpotQA, recall@5", retriever + ", reranked" * bool(reranker), recalls)


def reranked(data: Path) -> None:
    hotpotqa(data, ("hybrid",), RERANKER)


def agreement(data: Path, name: str, other: Corpus) -> None:
    exact = open_scifact(data, retriever="dense")
    same = [
        [hit.chunk_id for hit in exact.search(query)] == [hit.chunk_id for hit in other.search(query)]
        for query, _ in scifact_queries(data)
    ]
    report("SciFact, the scan's top ten in the same order", name, list(map(float, same)))


def graph(data: Path) -> None:
    with patch("searcharena.retrieval.dense.nearest.EXACT_UP_TO", 0):
        corpus = open_scifact(data, retriever="dense")
    agreement(data, "usearch", corpus)


@contextmanager
def chroma_server() -> Iterator[str]:
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    url, quiet = f"http://127.0.0.1:{port}", os.environ | {"ANONYMIZED_TELEMETRY": "False"}
    with tempfile.TemporaryDirectory() as folder:
        command = ["chroma", "run", "--path", folder, "--host", "127.0.0.1", "--port", str(port)]
        with subprocess.Popen(command, env=quiet, stdout=subprocess.DEVNULL) as server:
            try:
                httpx.Client(transport=httpx.HTTPTransport(retries=7)).get(f"{url}/api/v2/heartbeat")
                yield url
            finally:
                server.kill()


def chroma(data: Path) -> None:
    with chroma_server() as url:
        agreement(data, "a Chroma server", open_scifact(data, retriever="dense", chroma=url))


if __name__ == "__main__":
    parts = {part.__name__: part for part in (scifact, hotpotqa, graph, chroma, reranked)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("parts", nargs="*", help="all of them, if none is named")
    parser.add_argument("--data", type=Path, default=Path(__file__).resolve().parents[2] / "shared/data")
    args = parser.parse_args()
    if unknown := set(args.parts) - set(parts):
        parser.error(f"no part is called {unknown.pop()}")
    if not (args.data / "scifact").is_dir():
        parser.error(f"{args.data} has no scifact folder; name the data sets' folder with --data")
    logging.basicConfig(format="%(message)s")
    logging.getLogger("searcharena").setLevel(logging.INFO)
    print("| Measure | Retriever | Mean and 95% interval | Queries |\n|---|---|---|---|")
    for name in args.parts or parts:
        began = time.process_time()
        parts[name](args.data)
        logging.getLogger("searcharena").info("%s took %.0f CPU seconds.", name, time.process_time() - began)
