"""Measures searcharena beside bare tantivy, bm25s and embedded Chroma. search.md has the method.

Each result is appended to --out as it comes, and the Markdown tables are printed at the end. Linux only.
"""

import argparse
import json
import multiprocessing
import os
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from importlib.util import find_spec
from pathlib import Path

from scale import corpora, engines, measures, runner, tables

from searcharena.core.config import cache_dir

OF_A_CORPUS = ("build", "open", "search", "threads", "grep", "maxscore")
SECTIONS = ("quality", *OF_A_CORPUS, "runner", "memory")


def flags():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter
    )
    add = parser.add_argument
    add("--sizes", nargs="+", type=int, default=[100_000, 1_000_000], help="in chunks")
    add("--corpora", nargs="+", choices=corpora.CORPORA, default=list(corpora.CORPORA), help="which")
    add("--sections", nargs="*", choices=SECTIONS, default=SECTIONS, help="none prints the tables of --out")
    add("--peers", nargs="*", choices=["bm25s", "Chroma"], default=["bm25s", "Chroma"], help="beside tantivy")
    add("--chroma-up-to", type=int, default=100_000, help="the largest size for Chroma")
    add("--queries", type=int, default=1000, help="how many distinct queries")
    add("--episodes", type=int, default=50_000, help="for the memory section")
    add("--data", type=Path, default=Path(__file__).resolve().parents[2] / "shared/data", help="public sets")
    add("--cache", type=Path, default=cache_dir() / "benchmarks", help="for the corpora and the indexes")
    add("--out", type=Path, default=Path("outputs/benchmarks.jsonl"), help="later lines replace earlier ones")
    args = parser.parse_args()
    on_corpora = set(OF_A_CORPUS).intersection(args.sections)
    if missing := [peer for peer in args.peers if on_corpora and not find_spec(engines.MODULES[peer])]:
        parser.error(f"{missing[0]} is missing: install benchmarks/requirements.txt, or change --peers")
    if ("quality" in args.sections or (on_corpora and "text" in args.corpora)) and not args.data.is_dir():
        parser.error(f"no public sets in {args.data}: pass --data, or leave out the text corpus and quality")
    if args.episodes < 100 or args.episodes % 100:
        parser.error("--episodes must be a multiple of 100")
    return args


def main():
    args = flags()
    args.out.parent.mkdir(parents=True, exist_ok=True)
    args.out.touch()
    os.environ["SEARCHARENA_CACHE"] = str(args.cache)
    os.environ.pop("OPENAI_API_KEY", None)
    began = time.monotonic()

    def measure(corpus, size, work, *arguments):
        """In a new process, so that nothing is left over from the last measurement."""
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            figures = pool.submit(work, *arguments).result()
        line = json.dumps({"corpus": corpus, "size": size, "figures": figures})
        with args.out.open("a") as file:
            print(line, file=file)
        print(f"{time.monotonic() - began:5.0f} s {line}", file=sys.stderr)

    if "quality" in args.sections:
        for retriever in ["bm25", "maxscore"] if "maxscore" in args.sections else ["bm25"]:
            measure(None, None, measures.quality, args.data, retriever)
    if "runner" in args.sections:
        measure(None, None, runner.throughput)
    for name in args.corpora if set(OF_A_CORPUS).intersection(args.sections) else ():
        for size in args.sizes:
            measure_corpus(args, name, size, measure)
    if "memory" in args.sections:
        measure(None, None, runner.memory, args.episodes)
    print(tables.markdown(corpora.read(args.out)))


def measure_corpus(args, name, size, measure):
    corpus, queries = corpora.prepare(name, size, args.queries, args.data, args.cache)
    peers = [peer for peer in args.peers if peer != "Chroma" or size <= args.chroma_up_to]
    folders = {e: args.cache / f"{name}-{size}-{e}" for e in ("searcharena", "tantivy", *peers)}
    if not {"build", "search", "threads"}.intersection(args.sections):
        del folders["tantivy"]
    for engine, folder in folders.items():
        if "build" in args.sections or not folder.exists():
            measure(name, size, measures.build, engine, corpus, folder)
    if "maxscore" in args.sections and not any(folders["searcharena"].glob("*/maxscore")):
        measure(name, size, measures.maxscore_build, folders["searcharena"])
    for section, work, arguments in (
        ("open", measures.opening, (folders["searcharena"], queries)),
        ("search", measures.search, (folders, queries)),
        ("threads", measures.threads, (folders, queries)),
        ("maxscore", measures.maxscore, (folders, queries)),
        ("grep", measures.grep, (folders["searcharena"],)),
    ):
        if section in args.sections:
            measure(name, size, work, *arguments)


if __name__ == "__main__":
    main()
