"""The benchmark's corpora and queries. Every row is one chunk, so all engines index the same texts."""

import json
import random
import re
from itertools import islice

from searcharena.corpus.chunking import chunk_spans
from searcharena.worlds.builtin import open_world

WORLD = "builtin:email?documents=1000000&tasks=3000"


def read(path):
    with path.open(encoding="utf-8") as file:
        yield from map(json.loads, file)


def text_rows(data):
    """Real sentences in new company: pairs of them from random passages, to 600-1,200 characters."""
    passages = {}
    for name in ("hotpotqa-pooled", "musique-pooled", "scifact"):
        passages.update((row["text"], row["title"]) for row in read(data / name / "corpus.jsonl"))
    for name in ("hotpotqa/dev_fullwiki_500.json", "2wiki/train_500.json"):
        for row in json.loads((data / name).read_bytes()):
            passages.update((" ".join(map(str.strip, parts)), title) for title, parts in row["context"])
    pool = [
        (title, sentences)
        for text, title in passages.items()
        if (sentences := [s for s in re.split(r"(?<=[a-z0-9)][.!?])\s+", text) if 0 < len(s) < 500])
    ]
    rng = random.Random(0)
    while True:
        title, text, size = "", "", rng.randint(600, 900)
        while len(text) < size:
            source, sentences = rng.choice(pool)
            first = rng.randrange(len(sentences))
            if len(longer := " ".join([text, *sentences[first : first + 2]]).strip()) > 1200:
                break
            title, text = title or source, longer
        yield title, text


def text_queries(data, count):
    names = ("hotpotqa-pooled", "musique-pooled")
    questions = [row["question"] for name in names for row in read(data / name / "questions.jsonl")]
    questions += [row["text"] for row in read(data / "scifact" / "queries.jsonl")]
    return random.Random(0).sample(questions, len(questions))


def world_rows(data):
    for document in open_world(WORLD, "train").documents.read():
        for start, end in chunk_spans(document.text, 1200, 200):
            yield document.title, document.text[start:end]


def world_queries(data, count):
    """Whole questions, and the short queries that look for one fact each."""
    tasks = open_world(WORLD, "train").tasks[: count * 3 // 5]
    return [query for task in tasks for query in (task.question, task.facts[-1].lead)]


CORPORA = {"text": (text_rows, text_queries), "world": (world_rows, world_queries)}


def prepare(name, size, count, data, cache):
    """The corpus file, which is made once, and up to `count` distinct queries."""
    rows, queries = CORPORA[name]
    corpus = cache / f"{name}-{size}.jsonl"
    if not corpus.exists():
        cache.mkdir(parents=True, exist_ok=True)
        with corpus.with_suffix(".part").open("w", encoding="utf-8") as file:
            for n, (title, text) in enumerate(islice(rows(data), size)):
                print(
                    json.dumps({"id": f"d{n}", "title": title, "text": text}, ensure_ascii=False), file=file
                )
        corpus.with_suffix(".part").replace(corpus)
    return corpus, list(dict.fromkeys(queries(data, count)))[:count]
