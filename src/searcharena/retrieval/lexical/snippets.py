"""The part of a chunk that a search result shows."""

import re
from bisect import bisect_right
from collections.abc import Sequence
from functools import lru_cache

from searcharena.common.sentences import sentence_ends
from searcharena.core.task import Span
from searcharena.documents.document import Hit
from searcharena.retrieval.lexical.words import STOP_WORDS, terms

_MAX_QUERY_WORDS = 32
_WORD = re.compile(r"[\u3041-\u30ff\u3400-\u9fff]{1,2}|[^\W\u3041-\u30ff\u3400-\u9fff]+")


def query_stems(query: str) -> list[str]:
    """The start that each of a query's words shares with its other forms: "compan" for "companies"."""
    words = list(dict.fromkeys(_WORD.findall(query.lower())))
    words = [word for word in words if word not in STOP_WORDS] or words
    return list(dict.fromkeys(map(_shared_start, words[:_MAX_QUERY_WORDS])))


@lru_cache(4096)
def _shared_start(word: str) -> str:
    stem = "".join(terms(word)[:1])
    while not word.startswith(stem):
        stem = stem[:-1]
    return stem if len(stem) > 2 else word


def snippet_start(hit: Hit, stems: Sequence[str], length: int) -> int:
    """Where a snippet begins that is centred on the sentence with the most of the query's words."""
    text = hit.text
    if len(text) <= length:
        return 0
    lowered, weights = _lowered(text), _weights(hit, stems)
    if not weights:
        return 0
    start, end = _heaviest_sentence(text, weights)
    if end - start > length:
        found = [at for stem in weights if (at := lowered.find(stem, start, end)) >= 0] or [start]
        half = length // 2

        def weight_around(at: int) -> float:
            window = lowered[max(at - half, 0) : at + half]
            return sum([weight for stem, weight in weights.items() if stem in window])

        middle = max(found, key=weight_around)
        start, end = middle, middle + min(half // 2, end - middle)
    begin = max(min(start - (length - (end - start)) // 2, len(text) - length), 0)
    space = text.find(" ", begin - 1, start) if begin else -1
    return space + 1 if space >= 0 else begin


def best_sentence(hit: Hit, stems: Sequence[str]) -> Span:
    """The sentence with the most of the query's words."""
    return _heaviest_sentence(hit.text, _weights(hit, stems))


def _lowered(text: str) -> str:
    return text.replace("İ", "I").lower()  # İ alone would grow longer


def _weights(hit: Hit, stems: Sequence[str]) -> dict[str, float]:
    """A word that is everywhere in the chunk, or in its title, says little about where to look."""
    lowered, title = _lowered(hit.text), hit.title.lower()
    return {stem: (0.5 if stem in title else 1) / n**0.5 for stem in stems if (n := lowered.count(stem))}


def _heaviest_sentence(text: str, weights: dict[str, float]) -> Span:
    """The first of the sentences whose stems weigh most."""
    ends, lowered = sentence_ends(text), _lowered(text)
    sums = [0.0] * len(ends)
    for stem, weight in weights.items():
        at = lowered.find(stem)
        while 0 <= at < len(text):
            sentence = bisect_right(ends, at)
            sums[sentence] += weight
            at = lowered.find(stem, ends[sentence])
    best = sums.index(max(sums))
    return ends[best - 1] if best else 0, ends[best]
