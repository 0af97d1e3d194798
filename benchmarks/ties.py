"""The CPU time of a query on which many templated rows tie, over that of an ordinary query.

python benchmarks/ties.py TEXT_CORPUS [--rows 25000 100000]

TEXT_CORPUS is a file such as text-100000.jsonl from the cache of run.py. The tickets are added to it.
"""

import argparse
import itertools
import json
import random
import tempfile
import time
from pathlib import Path

from searcharena import Corpus

TEMPLATE = (
    "Ticket {} was opened by customer C{}. The invoice payment is overdue, and a reminder for {} was sent."
)
TEXT_ROWS = 90_000  # with the tickets, too few for `bm25` to choose maxscore
WORDS = "ticket opened customer invoice payment overdue reminder sent".split()


def read(path):
    with path.open(encoding="utf-8") as file:
        return list(map(json.loads, file))


def tickets(count):
    rng = random.Random(0)
    for n in range(count):
        yield {"id": f"t{n}", "text": TEMPLATE.format(n, rng.randrange(10**6), rng.randrange(100, 1000))}


def mean_seconds(corpus, queries):
    began = time.process_time()
    for query in queries:
        corpus.search(query, 8)
    return (time.process_time() - began) / len(queries)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--rows", type=int, nargs="+", default=[25_000, 100_000])
    parser.add_argument("--data", type=Path, default=Path(__file__).resolve().parents[2] / "shared/data")
    parser.add_argument("-a", dest="arguments", type=json.loads, default={})
    args = parser.parse_args()
    questions = [row["question"] for row in read(args.data / "hotpotqa-pooled/questions.jsonl")]
    # All differ, so that none is answered from the cache.
    tied = [" ".join(words) for count in (2, 4, 6) for words in itertools.combinations(WORDS, count)]
    for rows in args.rows:
        with tempfile.TemporaryDirectory() as scratch:
            documents = [*read(args.corpus)[:TEXT_ROWS], *tickets(rows)]
            corpus = Corpus.open(documents, out=Path(scratch, "index"), **args.arguments)
            mean_seconds(corpus, [*questions[:100], " ".join(WORDS)])
            ordinary, tie = mean_seconds(corpus, questions[100:]), mean_seconds(corpus, tied)
            first = [hit.doc_id for hit in corpus.search("invoice payment overdue reminder", 3)]
        times = f"{1000 * tie:.2f} ms, and an ordinary query {1000 * ordinary:.2f} ms"
        print(f"{rows:,} tied rows: {times} ({tie / ordinary:.1f} times). The first hits: {first}")


if __name__ == "__main__":
    main()
