"""Embeddings from any server that speaks OpenAI's `/embeddings`."""

import json
import logging
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import parse_qsl, urlsplit

import numpy as np
import openai

from searcharena.common.keys import quoted, read_key, without_openais_headers, without_secrets
from searcharena.core.errors import Fault, UsageError
from searcharena.retrieval.dense.embedder import Matrix

TEXTS_PER_REQUEST = 32  # the default limit of Text Embeddings Inference
REQUESTS_AT_ONCE = 8
TIMEOUT_SECONDS = 60
RETRIES = 4
_SHORTEST_CUT = 200

log = logging.getLogger(__name__)


class Endpoint:
    """Until the server has answered once, a refusal is a UsageError. From then on it is a Fault."""

    def __init__(self, model: str, base_url: str, key_var: str | None) -> None:
        address = urlsplit(base_url)
        # OpenAI's key goes to no other server unless it is named.
        is_openai = (address.scheme, address.hostname) == ("https", "api.openai.com")
        key_var = key_var or ("OPENAI_API_KEY" if is_openai else None)
        self._key = read_key(key_var, "embedding_key_var") if key_var else ""
        self._client = openai.OpenAI(
            api_key=self._key or "none",
            base_url=base_url.partition("?")[0].rstrip("/").removesuffix("/embeddings"),
            default_query=dict(parse_qsl(address.query)),
            default_headers={} if is_openai else without_openais_headers(self._key),
            timeout=openai.Timeout(TIMEOUT_SECONDS, connect=min(TIMEOUT_SECONDS, 10)),
            max_retries=RETRIES,
        )
        self._model, self._name = model, f"The embeddings server at {without_secrets(base_url)}"
        self._url = base_url
        self._has_answered = self._has_cut = False

    def __call__(self, texts: Sequence[str], queries: bool) -> Matrix:
        parts = [texts[at : at + TEXTS_PER_REQUEST] for at in range(0, len(texts), TEXTS_PER_REQUEST)]
        if len(parts) == 1:
            return self._embed(texts)
        with ThreadPoolExecutor(REQUESTS_AT_ONCE) as pool:
            return self._joined(list(pool.map(self._embed, parts)))

    def _embed(self, texts: Sequence[str]) -> Matrix:
        try:
            response = self._client.embeddings.with_raw_response.create(
                model=self._model, input=list(texts), encoding_format="float"
            )
        except openai.APIStatusError as error:
            status, words = error.status_code, quoted(error.response.text, self._key, address=self._url)
            # llama.cpp answers 500 where others answer 400.
            too_large = status in (400, 413, 422) or (status == 500 and "too large" in words)
            if too_large and self._has_answered and (len(texts) > 1 or len(texts[0]) > _SHORTEST_CUT):
                return self._in_smaller_parts(texts, words)
            problem = f"{self._name} answered {status}: {words}"
            if self._has_answered or status in (408, 429) or status >= 500:
                raise Fault(problem) from None
            check = "embedding_key_var" if status in (401, 403) else "embedding_model and embedding_base_url"
            raise UsageError(f"Check {check}. {problem}") from None
        except openai.APIConnectionError as error:
            problem = f"{self._name} gave no answer ({type(error.__cause__ or error).__name__})."
            if self._has_answered:
                raise Fault(problem) from None
            raise UsageError(f"{problem} Check embedding_base_url.") from None
        return self._read(response.content, len(texts))

    def _in_smaller_parts(self, texts: Sequence[str], refusal: str) -> Matrix:
        """Local models cut a long text silently. Servers refuse it, and with it the whole batch."""
        if half := len(texts) // 2:
            return self._joined([self._embed(texts[:half]), self._embed(texts[half:])])
        vectors = self._embed([texts[0][: len(texts[0]) * 3 // 4]])
        if not self._has_cut:
            self._has_cut = True
            log.warning("Long texts are cut until %s takes them. The server said: %s", self._model, refusal)
        return vectors

    def _read(self, content: bytes, count: int) -> Matrix:
        try:
            # Some servers answer out of order, and some leave out the index.
            items = sorted(json.loads(content)["data"], key=lambda item: item.get("index") or 0)
            vectors = np.array([item["embedding"] for item in items], np.float32)
            usable = len(items) == count and vectors.ndim == 2 and vectors.size > 0
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            usable = False
        if not usable:
            words = quoted(content.decode(errors="replace"), self._key, address=self._url)
            kind = Fault if self._has_answered else UsageError
            raise kind(f"{self._name} did not give one vector for each text: {words}")
        self._has_answered = True
        return vectors

    def _joined(self, parts: list[Matrix]) -> Matrix:
        if len({part.shape[1] for part in parts}) > 1:
            raise Fault(f"{self._name} gave vectors of different lengths.")
        return np.concatenate(parts)
