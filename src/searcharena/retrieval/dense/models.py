"""Models that run in this process, through sentence-transformers, which picks a GPU where there is one."""

import threading
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from searcharena.core.errors import Fault, UsageError, require
from searcharena.retrieval.dense.embedder import Matrix


class _Model:
    def __init__(self, kind: str, name: str, argument: str) -> None:
        load = getattr(require("sentence_transformers", "dense"), kind)
        folder = Path(name).expanduser()
        try:
            self._model = load(str(folder) if folder.is_dir() else name)
        except Exception as error:  # the hub, the file system and three libraries each have their own
            cause = str(error).strip().partition("\n")[0]
            raise UsageError(f"Can't load the {argument} {name!r}, a hub id or a folder: {cause}") from None
        self.name = name
        # A CPU gains nothing from large batches, and pays for their padding.
        self._batch_size = 8 if self._model.device.type == "cpu" else 128
        self._lock = threading.Lock()  # a tokenizer can't be shared between threads

    def _run(self, method: str, inputs: Sequence[Any], **options: Any) -> Matrix:
        run = getattr(self._model, method)
        try:
            with self._lock:
                output = run(list(inputs), batch_size=self._batch_size, show_progress_bar=False, **options)
        except RuntimeError as error:  # as when the GPU is out of memory
            raise Fault(f"{self.name} failed: {error}") from error
        return np.asarray(output, np.float32)


class LocalEncoder(_Model):
    def __init__(self, name: str) -> None:
        super().__init__("SentenceTransformer", name, "embedding_model")

    def __call__(self, texts: Sequence[str], queries: bool) -> Matrix:
        return self._run("encode_query" if queries else "encode_document", texts)


class Reranker(_Model):
    def __init__(self, name: str) -> None:
        super().__init__("CrossEncoder", name, "reranker")
        # sentence-transformers would give an embedding model a random head, and its scores would be noise.
        kinds = self._model.config.architectures or ()
        trained = len(self._model) > 1 or any(kind.endswith("ForSequenceClassification") for kind in kinds)
        if not trained or self._model.num_labels != 1:
            raise UsageError(
                f"The reranker {name!r} is not a cross-encoder that gives one score, such as "
                "cross-encoder/ms-marco-MiniLM-L6-v2."
            )

    def __call__(self, pairs: Sequence[tuple[str, str]]) -> list[float]:
        """Logits for (query, passage) pairs. A sigmoid would press the best of them into ties."""
        scores = self._run("predict", pairs, activation_fn=lambda logits: logits)
        return [float(score) for score in scores]
