"""A search function that asks a service which speaks Search-R1's `/retrieve`."""

from typing import Any
from urllib.parse import urlsplit

import httpx

from searcharena.common.keys import quoted, read_key, without_secrets
from searcharena.common.retries import Transient, retry_after, with_retries
from searcharena.core.errors import UsageError
from searcharena.corpus.chunking import split_chunk_id

TIMEOUT_SECONDS = 60
RETRIES = 2

_BUSY_OR_DOWN = (408, 429, 503)


class Service:
    def __init__(self, url: str, key_var: str | None) -> None:
        try:
            address = httpx.URL(url)
        except httpx.InvalidURL as error:
            raise UsageError(f"retriever is not a valid address: {error}") from None
        self._url = address if address.path.strip("/") else address.copy_with(path="/retrieve")
        self._key = read_key(key_var, "retriever_key_var") if key_var else ""
        self._name = f"The retriever at {without_secrets(url)}"
        self._has_answered = False
        self._client = httpx.Client(
            headers={"Authorization": f"Bearer {self._key}"} if self._key else {},
            timeout=httpx.Timeout(TIMEOUT_SECONDS, connect=10),
            limits=httpx.Limits(max_connections=None),
            trust_env=urlsplit(url).hostname not in ("localhost", "127.0.0.1", "::1"),
        )

    def __call__(self, query: str, k: int) -> list[dict[str, Any]]:
        # Search-R1's own server fails unless it is asked for scores.
        request = {"queries": [query], "topk": k, "return_scores": True}
        response = with_retries(lambda: self._post(request), RETRIES)
        try:
            hits = [_hit(entry) for entry in response.json()["result"][0]]
        except (ValueError, LookupError, TypeError, AttributeError):
            # Some services report a query that they can't run with status 200.
            kind = RuntimeError if self._has_answered else UsageError
            words = quoted(response.text, self._key, address=str(response.url))
            raise kind(f"{self._name} did not answer as Search-R1's /retrieve does: {words}") from None
        self._has_answered = True
        return hits

    def _post(self, request: dict[str, Any]) -> httpx.Response:
        try:
            response = self._client.post(self._url, json=request)
        except (httpx.ReadTimeout, httpx.ReadError, httpx.RemoteProtocolError):
            raise  # a query can be too slow for a service, or crash its handler
        except httpx.HTTPError as error:
            raise Transient(f"{self._name} gave no answer ({type(error).__name__})") from None
        if response.is_success:
            return response
        words = quoted(response.text, self._key, address=str(response.url))
        problem = f"{self._name} answered {response.status_code}: {words}"
        if response.status_code in _BUSY_OR_DOWN:
            raise Transient(problem, retry_after(response.headers))
        if response.status_code in (401, 403, 404, 405) and not self._has_answered:
            raise UsageError(f"Check retriever and retriever_key_var. {problem}")
        raise RuntimeError(problem)  # `External` finds out whether the query or the service is to blame


def _hit(entry: dict[str, Any]) -> dict[str, Any]:
    """`contents` has the title on its first line, in double quotes in Search-R1's corpora."""
    document = entry.get("document", entry)
    title, text = document.get("title"), document.get("text")
    if text is None:
        first_line, has_title, rest = document["contents"].partition("\n")
        title, text = (first_line, rest) if has_title else (title, first_line)
    if title and len(title) > 1 and title[0] == title[-1] == '"':
        title = title[1:-1]
    name = str(document["id"])
    doc_id = chunk[0] if (chunk := split_chunk_id(name)) else name  # `searcharena serve` gives chunk ids
    return {"doc_id": doc_id, "id": name, "title": title, "text": text, "score": entry.get("score")}
