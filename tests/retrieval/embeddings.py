"""A scripted embeddings endpoint. Its vectors are bags of words, in which a few synonyms are one word."""

import json
import random
import re
import zlib
from functools import cache

import numpy as np

from tests.support import Raw

DIMENSIONS = 48
SYNONYMS = {"automobile": "car", "physician": "doctor"}


@cache
def _word(word, seed):
    return np.random.default_rng([zlib.crc32(word.encode()), seed]).normal(size=DIMENSIONS)


def vector(text, seed=0):
    words = re.findall(r"\w+", text.lower())
    return sum((_word(SYNONYMS.get(word, word), seed) for word in words), np.zeros(DIMENSIONS))


def embeds(request, seed=0):
    """A script for `model_server`. It answers out of order, as the API allows."""
    data = [
        {"index": n, "embedding": vector(t, seed).round(5).tolist()} for n, t in enumerate(request["input"])
    ]
    return Raw(200, json.dumps({"data": data[::-1]}))


def refuses(status, words=""):
    return Raw(status, json.dumps({"error": {"message": words}}), {"retry-after-ms": "1"})


def through(server, **more):
    """The arguments for dense search by a scripted server."""
    return {"retriever": "dense", "embedding_model": "bag", "embedding_base_url": server.url, **more}


def sent(server):
    return [text for request in server.requests for text in request["input"]]


def notes(count, seed=0):
    draw = random.Random(seed)
    return [
        {"id": f"n{n}", "text": " ".join(f"w{draw.randrange(300)}" for _ in range(8))} for n in range(count)
    ]


def nearest(rows, query, k=10):
    """The ids that dense search must give, worked out without it."""
    matrix, wanted = np.array([vector(row["text"]) for row in rows]), vector(query)
    cosines = matrix @ wanted / np.linalg.norm(matrix, axis=1) / np.linalg.norm(wanted)
    return [rows[n]["id"] for n in np.argsort(-cosines.round(4), kind="stable")[:k]]


def ids(hits):
    return [hit.doc_id for hit in hits]
