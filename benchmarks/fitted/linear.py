from collections.abc import Collection, Hashable, Iterable, Sequence
from random import Random

import numpy as np

Example = tuple[tuple[str, ...], frozenset[Hashable]]
"""Features, and the labels that hold."""


class Classifier:
    """Logistic regression on sparse features, for each label apart."""

    def __init__(self, examples: Collection[Example], epochs: int, rate: float = 0.1) -> None:
        self._rows: dict[str, int] = {}
        self._labels: dict[Hashable, int] = {}
        for features, labels in examples:
            for feature in features:
                self._rows.setdefault(feature, len(self._rows))
            for label in labels:
                self._labels.setdefault(label, len(self._labels))
        self._weights = np.zeros((len(self._rows), len(self._labels)), np.float32)
        encoded = [(self._known(features), [self._labels[y] for y in ys]) for features, ys in examples]
        rng = Random(0)
        for _ in range(epochs):
            rng.shuffle(encoded)
            for rows, holding in encoded:
                weights = self._weights[rows]
                error = 0.5 + 0.5 * np.tanh(weights.sum(axis=0) / 2)
                error[holding] -= 1
                self._weights[rows] = weights - rate * error

    def logits(self, features: Iterable[str]) -> dict[Hashable, float]:
        return dict(zip(self._labels, self._weights[self._known(features)].sum(axis=0).tolist(), strict=True))

    def _known(self, features: Iterable[str]) -> np.ndarray:
        return np.array([self._rows[f] for f in dict.fromkeys(features) if f in self._rows], np.intp)


def ngrams(words: Sequence[str], longest: int, prefix: str = "") -> list[str]:
    sizes = range(1, longest + 1)
    return [prefix + " ".join(words[at : at + n]) for n in sizes for at in range(len(words) - n + 1)]
