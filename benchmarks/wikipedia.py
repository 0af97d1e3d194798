"""Builds and serves a corpus of Wikipedia's shape with the product's own commands. Linux only.

python benchmarks/wikipedia.py 21000000

It needs the maxscore extra, and about 2 GB of disk for each million passages, which it frees at the end
unless you pass --keep.
"""

import argparse
import json
import os
import random
import resource
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from itertools import islice
from pathlib import Path

import httpx
from scale import corpora
from scale.measures import megabytes

from searcharena.core.config import cache_dir
from searcharena.corpus.manifest import SEARCH_FOLDER
from server import cpu_seconds, running

BATCH = 50
SYLLABLES = [consonant + vowel for consonant in "bdfghklmnprstvz" for vowel in "aeiou"]


def write_passages(path, count, data):
    """100 words each, in FlashRAG's layout: four runs of 24 real words, and four invented names.

    The names keep the vocabulary growing, as that of a real corpus does.
    """
    titles, runs = [], []
    for title, text in islice(corpora.text_rows(data), 40_000):
        words = text.split()
        titles.append(title)
        runs += [" ".join(words[at : at + 24]) for at in range(0, len(words) - 23, 24)]
    rng = random.Random(0)

    def name():
        number, letters = int(20_000_000 ** rng.random()), "Ko"
        while number:
            number, digit = divmod(number, len(SYLLABLES))
            letters += SYLLABLES[digit]
        return letters

    with path.open("w", encoding="utf-8") as file:
        for number in range(count):
            text = " ".join([f"{run} {name()}" for run in rng.choices(runs, k=4)])
            print(json.dumps({"id": str(number), "contents": f'"{rng.choice(titles)}"\n{text}'}), file=file)


def gigabytes(folder):
    return sum(path.stat().st_size for path in folder.rglob("*")) / 1e9


def children_cpu():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def build(label, index, *arguments):
    began, cpu, peak = time.monotonic(), children_cpu(), 0.0
    process = subprocess.Popen([sys.executable, "-m", "searcharena", "index", *map(str, arguments)])
    while process.poll() is None:
        with suppress(TypeError, OSError):  # it has just ended
            peak = max(peak, megabytes("RssAnon", process.pid))
        time.sleep(0.1)
    if process.returncode:
        sys.exit("The build failed.")
    print(
        f"{label}: {children_cpu() - cpu:,.0f} s of CPU, {time.monotonic() - began:,.0f} s in all, "
        f"at most {peak:,.0f} MB of own memory; the index now has {gigabytes(index):.2f} GB.",
        flush=True,
    )


def ask(index, retriever, queries):
    """The first fifth of the queries warms the server up. No query repeats."""
    command = [
        "-m",
        "searcharena",
        "serve",
        "--corpus",
        str(index),
        "-a",
        json.dumps({"retriever": retriever}),
    ]
    with running(*command) as (address, pid), httpx.Client(trust_env=False, timeout=None) as client:

        def retrieve(some):
            found = []
            for first in range(0, len(some), BATCH):
                body = {"queries": some[first : first + BATCH], "topk": 3, "return_scores": True}
                found += (
                    client.post(f"http://{address}/retrieve", json=body).raise_for_status().json()["result"]
                )
            return found

        retrieve(queries[: len(queries) // 5])
        began, cpu = time.monotonic(), cpu_seconds(pid)
        results = retrieve(queries[len(queries) // 5 :])
        cpu, took = cpu_seconds(pid) - cpu, time.monotonic() - began
        print(
            f"/retrieve with {retriever}: {1000 * cpu / len(results):.2f} ms of CPU a query, "
            f"{len(results) / cpu:,.0f} queries a CPU-second, {len(results) / took:,.0f} a second, "
            f"in {megabytes('RssAnon', pid):,.0f} MB of own memory.",
            flush=True,
        )
    return [[hit["document"]["id"] for hit in hits] for hits in results]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("passages", type=int)
    parser.add_argument("--queries", type=int, default=1000)
    parser.add_argument("--data", type=Path, default=Path(__file__).resolve().parents[2] / "shared/data")
    parser.add_argument("--scratch", type=Path, default=cache_dir(), help="where the files lie meanwhile")
    parser.add_argument("--keep", type=Path, help="a folder for the index, which a later run only serves")
    args = parser.parse_args()
    if not args.data.is_dir():
        parser.error(f"no public sets in {args.data}: pass --data")
    queries = list(dict.fromkeys(corpora.text_queries(args.data, args.queries)))[: args.queries]
    args.scratch.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=args.scratch) as scratch:
        os.environ["SEARCHARENA_CACHE"] = scratch
        source, index = Path(scratch, "passages.jsonl"), args.keep or Path(scratch, "index")
        if not index.exists():
            write_passages(source, args.passages, args.data)
            size = source.stat().st_size / 1e9
            print(f"{args.passages:,} passages: {size:.2f} GB of JSON Lines.", flush=True)
            build("The index", index, source, "--out", index)
            source.unlink()
        postings, aside = index / SEARCH_FOLDER / "maxscore", index / SEARCH_FOLDER / ".aside"
        if not postings.exists():
            build("maxscore", index, index, "-a", '{"retriever": "maxscore"}')
        fast = ask(index, "maxscore", queries)
        postings.rename(aside)  # or bm25 would search them too
        try:
            default = ask(index, "bm25", queries)
        finally:
            aside.rename(postings)
    same = sum(one == other for one, other in zip(fast, default, strict=True))
    print(f"{same:,} of {len(fast):,} queries get the same three passages from both, in the same order.")


if __name__ == "__main__":
    main()
