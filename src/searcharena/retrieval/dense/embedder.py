"""Text to unit vectors, by a local model or an endpoint."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from searcharena.core.errors import Fault
from searcharena.documents.document import Hit

Matrix = NDArray[np.float32]

_PROBE = "In 1987 the harbour board paid $4.2 million for two cranes. Who signed the order, and why?"
# One model stays above 0.999 across devices and precisions.
_SAME_MODEL = 0.99


def passage(hit: Hit) -> str:
    """A chunk as models read it."""
    return f"{hit.title}\n{hit.text}" if hit.title else hit.text


@dataclass(frozen=True)
class Embedder:
    name: str
    encode: Callable[[Sequence[str], bool], Matrix]
    """Takes texts, and whether they are queries."""
    query_prefix: str = ""
    document_prefix: str = ""

    def queries(self, texts: Sequence[str]) -> Matrix:
        return self._unit(self.encode([self.query_prefix + text for text in texts], True))

    def documents(self, texts: Sequence[str]) -> Matrix:
        return self._unit(self.encode([self.document_prefix + text for text in texts], False))

    def probe(self) -> Matrix:
        """The vector of a fixed text. A name can come to mean another model; this tells them apart."""
        vector: Matrix = self.documents([_PROBE])[0]
        return vector

    def _unit(self, vectors: Matrix) -> Matrix:
        lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
        if not np.isfinite(lengths).all():
            raise Fault(f"{self.name} gave vectors that are not finite numbers.")
        unit: Matrix = vectors / np.maximum(lengths, np.float32(1e-12))
        return unit


def same_model(probe: Matrix, other: Matrix) -> bool:
    return probe.shape == other.shape and float(probe @ other) >= _SAME_MODEL
