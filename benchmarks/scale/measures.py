"""The measurements of a corpus. Each runs in a process of its own, and returns figures by name."""

import importlib
import math
import random
import re
import shutil
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from statistics import median

from scale import engines
from scale.corpora import read

ROUNDS = 5


def megabytes(field, pid="self"):
    return int(re.search(rf"{field}:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) * 1024 / 1e6


def seconds(work, *arguments):
    start = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - start


def cache_off():
    from searcharena.corpus import cache

    cache.MAX_K = 0


def build(engine, corpus, folder):
    importlib.import_module(engines.MODULES[engine])
    shutil.rmtree(folder, ignore_errors=True)
    took = seconds(engines.BUILD[engine], corpus, folder)
    size = sum(path.stat().st_size for path in folder.rglob("*")) / 1e6
    return {f"build {engine}": took, f"peak {engine}": megabytes("VmHWM"), f"disk {engine}": size}


def opening(folder, queries):
    """A further process: its time to open the index, and the memory that it shares with no other."""
    start = time.perf_counter()
    from searcharena import Corpus

    imported = time.perf_counter()
    Corpus.open(folder)
    figures = {"import": 1000 * (imported - start), "open": 1000 * (time.perf_counter() - imported)}
    env = engines.open_env(folder)
    for number, query in enumerate(queries):
        episode = env.start(env.tasks[0])
        episode.call("search_corpus", {"query": query})
        if number % 50 == 0:
            episode.call("grep_corpus", {"pattern": max(re.findall(r"\w+", query), key=len)})
    return {**figures, "own memory": megabytes("RssAnon")}


def _step(env):
    def step(query):
        result = env.start(env.tasks[0]).call("search_corpus", {"query": query})
        assert not result.error, result.text

    return step


def _each(search, queries):
    for query in queries:
        search(query)


def search(folders, queries):
    """Mean milliseconds a query. The engines take turns, a fifth of the queries at a time."""
    cache_off()
    env = engines.open_env(folders["searcharena"])
    searches = {"step": _step(env), **{name: engines.OPEN[name](folder) for name, folder in folders.items()}}
    for one in searches.values():
        _each(one, queries)  # maps the pages in, and lets numba compile
    took = dict.fromkeys([*searches, "fourth"], 0.0)
    for share in (queries[n::ROUNDS] for n in range(ROUNDS)):
        for name, one in searches.items():
            took[name] += seconds(_each, one, share)
        begun = env.start(env.tasks[0])
        for query in share[:3]:
            begun.call("search_corpus", {"query": query})
        for query in share:
            episode = replace(begun, steps=list(begun.steps))
            took["fourth"] += seconds(episode.call, "search_corpus", {"query": query})
    return {f"search {name}": 1000 * total / len(queries) for name, total in took.items()}


def threads(folders, queries):
    """Searches a second on two threads, over those on one: the median of several rounds."""
    cache_off()
    searches = {name: engines.OPEN[name](folders[name]) for name in ("searcharena", "tantivy")}
    searches["step"] = _step(engines.open_env(folders["searcharena"]))
    gains = {name: [] for name in searches}
    with ThreadPoolExecutor(2) as pool:

        def on(count, one, share):
            waiting = iter(share)
            list(pool.map(_each, [one] * count, [waiting] * count))

        for one in searches.values():
            on(2, one, queries)
        for share in (queries[n::ROUNDS] for n in range(ROUNDS)):
            for name, one in searches.items():
                gains[name].append(seconds(on, 1, one, share) / seconds(on, 2, one, share))
    return {f"threads {name}": median(values) for name, values in gains.items()}


def grep(folder, count=11):
    """Milliseconds to find every match, beside RE2 over the whole text, which must find the same chunks."""
    import pyarrow.compute as pc

    from searcharena import Corpus

    cache_off()
    corpus = Corpus.open(folder)
    words, phrases = zip(*_rare(corpus, count), strict=True)
    kinds = {
        "word": words,
        "phrase": phrases,
        "any case": [f"(?i){word.lower()}" for word in words[:3]],
        "no literal": [r"\b[A-Z]{9}-\d{7}\b"],
    }

    def scan(pattern):
        columns = corpus._file.column("text")
        found = ((first, pc.match_substring_regex(texts, pattern)) for first, texts in columns)
        return [first + at for first, mask in found for at in pc.indices_nonzero(mask).to_pylist()]

    scan(words[0])
    corpus.grep("warming up", 1)
    figures, gains = {}, []
    for kind, patterns in kinds.items():
        ours, full = [], []
        for pattern in patterns:
            start = time.perf_counter()
            rows = scan(pattern)
            middle = time.perf_counter()
            hits = corpus.grep(pattern, corpus.num_chunks)
            ours.append(time.perf_counter() - middle)
            full.append(middle - start)
            assert [hit.doc_id for hit in hits] == [f"d{row}" for row in rows], pattern
        figures |= {f"grep {kind}": 1000 * median(ours), f"scan {kind}": 1000 * median(full)}
        gains += [b / a for a, b in zip(ours, full, strict=True) if kind in ("word", "phrase")]
    return {**figures, "grep worst": min(gains)}


def _rare(corpus, count):
    """Words of five letters or more in at most one chunk in 2,000, each with a phrase that it begins."""
    from searcharena.corpus.words import terms

    rng, found = random.Random(0), {}
    for _ in range(100_000):
        text = corpus.hit(rng.randrange(corpus.num_chunks)).text
        if phrases := re.findall(r"(?a)\b(([A-Za-z]{5,}) \w+ \w+)", text):
            phrase, word = rng.choice(phrases)
            if corpus.retriever._searcher.doc_freq("text", terms(word)[0]) <= max(
                corpus.num_chunks / 2000, 2
            ):
                found[word] = phrase
            if len(found) == count:
                break
    return found.items()


def quality(data):
    """nDCG@10 and recall@5 of one search, by document, on the public sets."""
    from searcharena import Corpus

    def ranked(name, questions):
        corpus = Corpus.open(data / name / "corpus.jsonl")
        for question, gold in questions:
            yield list(dict.fromkeys(hit.doc_id for hit in corpus.search(question, 50))), gold

    judged = {}
    for line in (data / "scifact" / "qrels" / "test.tsv").read_text().splitlines()[1:]:
        judged.setdefault(line.split()[0], set()).add(line.split()[1])
    claims = [
        (q["text"], judged[q["_id"]]) for q in read(data / "scifact/queries.jsonl") if q["_id"] in judged
    ]
    gain = [1 / math.log2(rank + 2) for rank in range(10)]
    scores = {
        "scifact": [
            sum(g for g, doc in zip(gain, found, strict=False) if doc in gold) / sum(gain[: len(gold)])
            for found, gold in ranked("scifact", claims)
        ]
    }
    for name, key in (("hotpotqa-pooled", "gold_titles"), ("musique-pooled", "gold_doc_ids")):
        questions = [(q["question"], set(q[key])) for q in read(data / name / "questions.jsonl")]
        scores[name] = [
            len(gold.intersection(found[:5])) / len(gold) for found, gold in ranked(name, questions)
        ]
    return {name: sum(values) / len(values) for name, values in scores.items()}
