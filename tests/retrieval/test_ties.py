import random

import pytest

from searcharena import Corpus
from searcharena.retrieval.lexical import ties


@pytest.mark.parametrize("seed", range(40))
def test_noise_in_the_last_digit_never_decides(seed):
    rng = random.Random(seed)
    levels = rng.choices([1.0, 2.0, 3.0], [1, 10, 0.05], k=500)
    noisy = [level * (1 + rng.choice([0, 0, 0, 1e-7, -1e-7])) for level in levels]
    scope = rng.choice([None, (range(40, 90), range(200, 480))])

    def search(limit, scope):
        rows = [row for rows in scope or [range(500)] for row in rows]
        return [(row, noisy[row]) for row in sorted(rows, key=lambda row: (-noisy[row], -row))[:limit]]

    everything = sorted((row for row, _ in search(500, scope)), key=lambda row: (-levels[row], row))
    for k in (1, 8, 60, 500):
        assert ties.top(search, k, scope) == [(row, levels[row]) for row in everything[:k]]


def test_a_long_tie_is_not_fetched(monkeypatch):
    corpus = Corpus.open([{"id": n, "text": f"Invoice {n} is overdue"} for n in range(3000)])
    limits, search = [], corpus.retriever._search
    monkeypatch.setattr(corpus.retriever, "_search", lambda *args: limits.append(args[1]) or search(*args))
    assert [hit.doc_id for hit in corpus.search("overdue invoice", 3)] == ["0", "1", "2"]
    assert sum(limits) < 50
