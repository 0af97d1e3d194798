"""A search function that asks a service which speaks Search-R1's `/retrieve`, or BrowseComp-Plus's."""

import re
from typing import Any
from urllib.parse import urlsplit

import httpx

from searcharena.common.keys import quoted, read_key, without_secrets
from searcharena.common.retries import Transient, retry_after, with_retries
from searcharena.core.errors import UsageError
from searcharena.corpus.chunking import split_chunk_id
from searcharena.retrieval.results import Found, read_result

TIMEOUT_SECONDS = 60
RETRIES = 2

_BUSY_OR_DOWN = (408, 429, 503)
_LEAST_RERANKED = 10
_TITLE_IN_BRACKETS = re.compile(r'\(Title: (".*?"|[^)]*)\) ')
"""Search-R1's reranker may leave a passage in this form."""
_CUT_TITLE = re.compile(r'"("[^\n"]*\([^\n"]*)"\n([^\n"]*")\) ')
"""It takes a title's own closing bracket for the title's end: `""Varn (town"\\n") The town…`."""


class Service:
    def __init__(self, url: str, key_var: str | None) -> None:
        try:
            address = httpx.URL(url)
        except httpx.InvalidURL as error:
            raise UsageError(f"retriever is not a valid address: {error}") from None
        self._url = address if address.path.strip("/") else address.copy_with(path="/retrieve")
        self._key = read_key(key_var, "retriever_key_var") if key_var else ""
        self._name = f"The retriever at {without_secrets(url)}"
        self._has_answered = self._takes_one_query = False
        self._client = httpx.Client(
            headers={"Authorization": f"Bearer {self._key}"} if self._key else {},
            timeout=httpx.Timeout(TIMEOUT_SECONDS, connect=10),
            limits=httpx.Limits(max_connections=None),
            trust_env=urlsplit(url).hostname not in ("localhost", "127.0.0.1", "::1"),
        )

    def __call__(self, query: str, k: int) -> list[Found]:
        response = with_retries(lambda: self._post(query, k), RETRIES)
        try:
            entries = response.json()["result"]
            hits = list(map(_hit, entries[0] if entries and isinstance(entries[0], list) else entries))
        except (ValueError, LookupError, TypeError, AttributeError):
            # Some services report a query that they can't run with status 200.
            kind = RuntimeError if self._has_answered else UsageError
            words = quoted(response.text, self._key, address=str(response.url))
            raise kind(f"{self._name} did not answer as Search-R1's /retrieve does: {words}") from None
        self._has_answered = True
        return hits

    def _post(self, query: str, k: int) -> httpx.Response:
        request = {
            **({"query": query} if self._takes_one_query else {"queries": [query]}),
            "topk": k,
            "return_scores": True,  # Search-R1's own server fails without this
            "topk_rerank": k,  # its reranking server has these two in place of topk
            "topk_retrieval": max(k, _LEAST_RERANKED),
        }
        try:
            response = self._client.post(self._url, json=request)
        except (httpx.ReadTimeout, httpx.ReadError, httpx.RemoteProtocolError):
            raise  # a query can be too slow for a service, or crash its handler
        except httpx.HTTPError as error:
            raise Transient(f"{self._name} gave no answer ({type(error).__name__})") from None
        if response.is_success:
            return response
        if "queries" in request and _misses_a_query(response):
            self._takes_one_query = True
            return self._post(query, k)
        words = quoted(response.text, self._key, address=str(response.url))
        problem = f"{self._name} answered {response.status_code}: {words}"
        if response.status_code in _BUSY_OR_DOWN:
            raise Transient(problem, retry_after(response.headers))
        if response.status_code in (401, 403, 404, 405) and not self._has_answered:
            raise UsageError(f"Check retriever and retriever_key_var. {problem}")
        raise RuntimeError(problem)  # `External` finds out whether the query or the service is to blame


def _misses_a_query(response: httpx.Response) -> bool:
    """Whether a FastAPI server, such as BrowseComp-Plus's, refused a request that had no `query`."""
    try:
        return any(problem["loc"] == ["body", "query"] for problem in response.json()["detail"])
    except (ValueError, LookupError, TypeError):
        return False


def _hit(entry: dict[str, Any] | str) -> Found:
    """Some servers give no id, and some give a document as one string."""
    entry = {"document": entry} if isinstance(entry, str) else entry
    document = entry.get("document", entry)
    document = {"contents": document} if isinstance(document, str) else document
    title, text = document.get("title"), document.get("text")
    if text is None:
        title, text = _title_and_text(document["contents"], title)
    while title and len(title) > 1 and title[0] == title[-1] == '"':  # the reranker adds a second pair
        title = title[1:-1]
    fields = {"title": title, "text": text, "score": entry.get("score")}
    ids = (holder.get(key) for holder in (document, entry) for key in ("id", "docid"))
    if (name := next((str(value) for value in ids if value is not None), None)) is None:
        return read_result(fields)._replace(has_own_ids=True)
    doc_id = chunk[0] if (chunk := split_chunk_id(name)) else name  # `searcharena serve` gives chunk ids
    return read_result({**fields, "doc_id": doc_id, "id": name})


def _title_and_text(contents: str, title: str | None) -> tuple[str | None, str]:
    """`contents` has the title on its first line, in double quotes in Search-R1's corpora."""
    if heading := _TITLE_IN_BRACKETS.match(contents):
        return heading[1], contents[heading.end() :]
    if heading := _CUT_TITLE.match(contents):
        return f"{heading[1]}){heading[2]}", contents[heading.end() :]
    first_line, has_title, rest = contents.partition("\n")
    return (first_line, rest) if has_title else (title, first_line)
