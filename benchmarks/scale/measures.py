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
from unittest import mock

from scale import engines
from scale.corpora import read

ROUNDS = 5


def megabytes(field, pid="self"):
    return int(re.search(rf"{field}:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) * 1024 / 1e6


def seconds(work, *arguments):
    start = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - start


def cpu_seconds(work, *arguments):
    start = time.process_time()
    work(*arguments)
    return time.process_time() - start


def cache_off():
    from searcharena.common import query_cache as cache

    cache.MAX_K = 0


def build(engine, corpus, folder):
    importlib.import_module(engines.MODULES[engine])
    shutil.rmtree(folder, ignore_errors=True)
    took = cpu_seconds(engines.BUILD[engine], corpus, folder)
    size = sum(path.stat().st_size for path in folder.rglob("*")) / 1e6
    return {f"build {engine}": took, f"peak {engine}": megabytes("VmHWM"), f"disk {engine}": size}


def opening(folder, queries):
    """A further process: its time to open the index, and the memory that it shares with no other."""
    start = time.process_time()
    from searcharena import Corpus

    imported = time.process_time()
    Corpus.open(folder)
    figures = {"import": 1000 * (imported - start), "open": 1000 * (time.process_time() - imported)}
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


def _forget_words(retriever):
    """After the pass that warms up, or every word of every query would be known already."""
    retriever.chunks_with.cache_clear()
    retriever._weights.__self__._word.cache_clear()
    if hasattr(retriever, "_term"):
        retriever._term.cache_clear()


def _each(search, queries):
    for query in queries:
        search(query)


def search(folders, queries):
    """Mean CPU milliseconds a query. The engines take turns, a fifth of the queries at a time."""
    cache_off()
    env = engines.open_env(folders["searcharena"])
    searches = {"step": _step(env), **{name: engines.OPEN[name](folder) for name, folder in folders.items()}}
    for one in searches.values():
        _each(one, queries)  # maps the pages in, and lets numba compile
    _forget_words(env.corpus.retriever)
    took = dict.fromkeys([*searches, "fourth"], 0.0)
    for share in (queries[n::ROUNDS] for n in range(ROUNDS)):
        for name, one in searches.items():
            took[name] += cpu_seconds(_each, one, share)
        begun = env.start(env.tasks[0])
        for query in share[:3]:
            begun.call("search_corpus", {"query": query})
        for query in share:
            episode = replace(begun, steps=list(begun.steps))
            took["fourth"] += cpu_seconds(episode.call, "search_corpus", {"query": query})
    return {f"search {name}": 1000 * total / len(queries) for name, total in took.items()}


def maxscore_build(folder):
    from searcharena import Corpus

    took = cpu_seconds(lambda: Corpus.open(folder, retriever="maxscore"))
    size = sum(path.stat().st_size for path in folder.glob("*/maxscore/*")) / 1e6
    return {"build maxscore": took, "peak maxscore": megabytes("VmHWM"), "disk maxscore": size}


def maxscore(folders, queries):
    """Mean CPU milliseconds a step, and the share of queries that both engines answer alike."""
    from searcharena.retrieval.lexical import maxscore as extra

    cache_off()
    folder = folders["searcharena"]
    envs = {"maxscore": engines.open_env(folder, "maxscore"), "default": engines.open_env(folder)}
    with mock.patch.object(extra, "is_installed", lambda: False):
        envs["without numba"] = engines.open_env(folder)
        envs["without numba"].prepare()
    searches = {name: _step(env) for name, env in envs.items()}
    if "bm25s" in folders:
        searches["bm25s"] = engines.open_bm25s(folders["bm25s"])
    same = 0
    for query in queries:  # this also maps the pages in, and lets numba compile
        hits = [[hit.chunk_id for hit in env.corpus.search(query, engines.K)] for env in envs.values()]
        same += hits[0] == hits[1] == hits[2]
        if "bm25s" in searches:
            searches["bm25s"](query)
    for env in envs.values():
        _forget_words(env.corpus.retriever)
    took = dict.fromkeys(searches, 0.0)
    for share in (queries[n::ROUNDS] for n in range(ROUNDS)):
        for name, one in searches.items():
            took[name] += cpu_seconds(_each, one, share)
    times = {f"cpu {name}": 1000 * took[name] / len(queries) for name in took}
    return {**times, "same hits": same / len(queries)}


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
    """Milliseconds to find every match, beside RE2 over all texts and titles, which must agree."""
    import pyarrow.compute as pc

    from searcharena import Corpus
    from searcharena.corpus.grep.patterns import OTHER_SPACES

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
        columns = [*corpus._file.column("text"), *corpus._file.column("title")]
        found = (
            (first, pc.match_substring_regex(texts, pattern.replace(" ", f"[ {OTHER_SPACES}]")))
            for first, texts in columns
        )
        return sorted({first + at for first, mask in found for at in pc.indices_nonzero(mask).to_pylist()})

    scan(words[0])
    corpus.grep("warming up", 1)
    figures, gains = {}, []
    for kind, patterns in kinds.items():
        ours, full = [], []
        for pattern in patterns:
            start = time.process_time()
            rows = scan(pattern)
            middle = time.process_time()
            hits = corpus.grep(pattern, corpus.num_chunks)
            ours.append(time.process_time() - middle)
            full.append(middle - start)
            assert [hit.doc_id for hit in hits] == [f"d{row}" for row in rows], pattern
        figures |= {f"grep {kind}": 1000 * median(ours), f"scan {kind}": 1000 * median(full)}
        gains += [b / a for a, b in zip(ours, full, strict=True) if kind in ("word", "phrase")]
    return {**figures, "grep worst": min(gains)}


def _rare(corpus, count):
    """Words of five letters or more in at most one chunk in 2,000, each with a phrase that it begins."""
    from searcharena.retrieval.lexical.words import terms

    rng, found = random.Random(0), {}
    for _ in range(100_000):
        text = corpus.hit(rng.randrange(corpus.num_chunks)).text
        if phrases := re.findall(r"(?a)\b(([A-Za-z]{5,}) \w+ \w+)", text):
            phrase, word = rng.choice(phrases)
            if corpus.retriever.chunks_with(terms(word)[0]) <= max(corpus.num_chunks / 2000, 2):
                found[word] = phrase
            if len(found) == count:
                break
    return found.items()


def quality(data, retriever="bm25"):
    """nDCG@10 and recall@5 of one search, by document, on the public sets."""
    from searcharena import Corpus

    def ranked(name, questions):
        corpus = Corpus.open(data / name / "corpus.jsonl", retriever=retriever)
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
    suffix = "" if retriever == "bm25" else f" {retriever}"
    return {name + suffix: sum(values) / len(values) for name, values in scores.items()}
