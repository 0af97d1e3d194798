"""The best rows for weighted terms, by MaxScore (Turtle and Flood, 1995), compiled by numba.

In each segment the terms are taken in falling order of the most that they can add to a score. Once all the
terms that remain can't lift a new row into the best `k`, they are only looked up for the rows met so far, and
rows that can no longer get there are dropped. The result is that of scoring every row.

Scores are whole numbers, so a sum doesn't depend on the order of adding, and equal rows tie exactly.
"""

import heapq
from typing import Any

import numpy as np
from numpy.typing import NDArray

from searcharena.core.errors import require
from searcharena.retrieval.lexical.maxscore.postings import SEGMENT_ROWS

Array = NDArray[Any]

LAST_ROW = (1 << 32) - 1
_STEPS_A_LOOKUP = 16  # a binary search costs as much as walking this many postings

compiled = require("numba", "maxscore").njit(nogil=True, cache=True)


@compiled
def best_rows(
    wanted: Array,
    factors: Array,
    k: int,
    end_row: int,
    first_rows: Array,
    term_ends: Array,
    hashes: Array,
    posting_ends: Array,
    peaks: Array,
    rows: Array,
    codes: Array,
    weights: Array,
) -> Array:
    """The best `k` rows before `end_row` in any order, each as `score << 32 | LAST_ROW - row`.

    `wanted` has the terms' hashes.
    """
    best = [np.int64(0)]  # a heap; its first entry gives way once there are `k` others
    scores = np.zeros(SEGMENT_ROWS, np.int32)
    met = np.empty(SEGMENT_ROWS + 1, np.uint16)
    places, bounds = np.zeros(len(wanted), np.int64), np.zeros(len(wanted), np.int64)
    for segment in range(np.searchsorted(first_rows, end_row)):
        first, last = term_ends[segment], term_ends[segment + 1]
        for term in range(len(wanted)):
            at = first + np.searchsorted(hashes[first:last], wanted[term])
            is_here = at < last and hashes[at] == wanted[term]
            places[term], bounds[term] = at, _points(factors[term], peaks[at]) if is_here else 0

        threshold = best[0] >> 32
        remaining, count = bounds.sum(), 0
        for term in np.argsort(-bounds):
            if remaining == 0:
                break
            span = slice(posting_ends[places[term]], posting_ends[places[term] + 1])
            if remaining > threshold:
                count = _add_to_all(scores, met, count, rows[span], codes[span], weights, factors[term])
            else:
                count = _keep_above(scores, met, count, threshold - remaining)
                if count == 0:
                    break
                _add_to_met(scores, met[:count], rows[span], codes[span], weights, factors[term])
            remaining -= bounds[term]

        for row in met[:count]:
            entry = np.int64(scores[row]) << 32 | LAST_ROW - (first_rows[segment] + row)
            scores[row] = 0
            if entry > best[0] and first_rows[segment] + row < end_row:
                heapq.heappush(best, entry)
                if len(best) > k:
                    heapq.heappop(best)
    return np.array([entry for entry in best if entry])


@compiled
def _points(factor: Any, weight: Any) -> Any:
    """Never 0, which stands for a row that has not been met."""
    return np.int32(factor * weight) + np.int32(1)


@compiled
def _add_to_all(
    scores: Array, met: Array, count: int, rows: Array, codes: Array, weights: Array, factor: Any
) -> int:
    for at in range(len(rows)):
        row = rows[at]
        score = scores[row]
        met[np.uint32(count)] = row  # numba checks a signed index for counting from the end
        count += score == 0  # with no branch, which the processor could not predict
        scores[row] = score + _points(factor, weights[codes[at]])
    return count


@compiled
def _keep_above(scores: Array, met: Array, count: int, least: int) -> int:
    kept = 0
    for at in range(count):
        row = met[at]
        stays = scores[row] > least
        met[np.uint32(kept)] = row
        kept += stays
        scores[row] *= stays
    return kept


@compiled
def _add_to_met(scores: Array, met: Array, rows: Array, codes: Array, weights: Array, factor: Any) -> None:
    if len(met) * _STEPS_A_LOOKUP > len(rows):
        for at in range(len(rows)):
            row = rows[at]
            if scores[row]:
                scores[row] += _points(factor, weights[codes[at]])
        return
    for row in met:
        at, left = 0, len(rows)
        while left > 1:
            half = left >> 1
            at += half * (rows[np.uint32(at + half)] <= row)
            left -= half
        if rows[at] == row:
            scores[row] += _points(factor, weights[codes[at]])
