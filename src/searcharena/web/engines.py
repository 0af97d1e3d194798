"""The live search backends. A search that fails is retried, and then a fault: never an empty result."""

import base64
import json
import re
import threading
import time
from abc import ABC, abstractmethod
from typing import Any

from searcharena.common.retries import Transient, retry_after, with_retries
from searcharena.core.errors import Fault, require
from searcharena.core.text import encodable
from searcharena.web.client import MAX_CONNECTIONS, Client, Failed, status_line, web_url
from searcharena.web.results import Result

RETRIES = 3
MAX_PAUSE = 10.0
MAX_FIELD_CHARS = 1000
NO_REGION = "wt-wt"
SURE_QUERY = "weather forecast"
"""A query that surely has hits, which tells a miss from a block."""


class RateLimit:
    """Spaces out the requests of all threads. None is no limit."""

    def __init__(self, per_second: float | None) -> None:
        self._gap, self._next, self._lock = 1 / per_second if per_second else 0.0, 0.0, threading.Lock()

    def wait(self) -> None:
        with self._lock:
            time.sleep(max(self._next - time.monotonic(), 0))
            self._next = time.monotonic() + self._gap


class Engine(ABC):
    name: str

    def search(self, query: str, count: int, region: str) -> list[Result]:
        def request() -> list[Result]:
            try:
                return self._try(query, count, region)
            except Failed as failure:
                raise Transient(f"{self.name} failed. {failure}") from None

        return with_retries(request, RETRIES)[:count]

    @abstractmethod
    def _try(self, query: str, count: int, region: str) -> list[Result]: ...


class Ddgs(Engine):
    """ddgs raises one error for a block and for a miss. A query that surely has hits tells them apart."""

    name = "The ddgs search"
    # ddgs asks these two directly, so they go on answering when every search engine has blocked us.
    _ENCYCLOPEDIA = re.compile(r"https?://([\w-]+\.)*(wikipedia\.org|grokipedia\.com)/")

    def __init__(self, timeout: float, limit: RateLimit) -> None:
        self._ddgs, self._timeout, self._limit = require("ddgs", "web"), timeout, limit
        self._slots = threading.Semaphore(MAX_CONNECTIONS // 4)  # a search asks several engines at once

    def _try(self, query: str, count: int, region: str) -> list[Result]:
        region = "us-en" if region == NO_REGION else region
        # Fewer than three results could all come from the encyclopedias.
        count = max(count, 3)
        if self._from_engines(results := self._ask(query, count, region)):
            return results
        if not self._from_engines(self._ask(SURE_QUERY, 10, "us-en")):
            raise Failed("It is blocked or unreachable: even a query that surely has hits gets none.")
        return self._ask(query, count, region)  # the block may have lifted just now

    def _from_engines(self, results: list[Result]) -> bool:
        return any(not self._ENCYCLOPEDIA.match(result.href) for result in results)

    def _ask(self, query: str, count: int, region: str) -> list[Result]:
        from ddgs.exceptions import DDGSException, TimeoutException

        with self._slots:
            self._limit.wait()
            try:
                rows = self._ddgs.DDGS(timeout=self._timeout).text(query, region=region, max_results=count)
            except TimeoutException:
                raise Failed(f"Timed out after {self._timeout:g} s.") from None
            except DDGSException:
                return []
        return _results(rows, "href", "body")


class Searxng(Engine):
    name = "SearXNG"
    # A word that starts so picks an engine, a language or a time-out, or redirects to another site.
    _COMMAND = re.compile(r"(?<!\S)[!:<]+")

    def __init__(self, url: str, timeout: float, limit: RateLimit) -> None:
        base = web_url(url)
        self._url = base.copy_with(path=base.path.rstrip("/").removesuffix("/search") + "/search")
        login = base64.b64encode(f"{base.username}:{base.password}".encode()).decode()
        self._credentials = {"Authorization": f"Basic {login}"} if base.username else {}
        # The user names this server, not the model, and it is usually a local one.
        self._client, self._limit = Client(timeout, allow_private=True), limit

    def _try(self, query: str, count: int, region: str) -> list[Result]:
        if not (words := self._COMMAND.sub("", query).strip()):
            return []
        results, silent = self._ask(words, region)
        # A suspended engine is listed in every reply for days, while the others go on answering.
        if not results and silent and not self._ask(SURE_QUERY, NO_REGION)[0]:
            raise Failed(f"Its engines did not answer: {str(silent)[:200]}")
        return results

    def _ask(self, words: str, region: str) -> tuple[list[Result], Any]:
        """The results, and the engines that gave none because they failed."""
        params = {"q": words, "format": "json"}
        if region != NO_REGION:
            country, _, language = region.partition("-")
            params["language"] = f"{language}-{'GB' if country == 'uk' else country.upper()}"
        self._limit.wait()
        reply = self._client.get(self._url.copy_merge_params(params), self._credentials)
        if reply.status == 403:
            raise Fault("SearXNG answered 403: JSON is off. Add json to search.formats in its settings.yml.")
        if reply.status != 200:
            pause = min(retry_after(reply.headers), MAX_PAUSE)
            raise Transient(f"{self.name} failed. {status_line(reply.status)}", pause)
        try:
            answer = json.loads(reply.body)
            results = _results(answer["results"], "url", "content")
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            raise Failed("Its answer is not SearXNG's JSON. Check searxng_url.") from None
        return results, answer.get("unresponsive_engines")


def _results(rows: list[dict[str, Any]], href: str, body: str) -> list[Result]:
    def line(value: Any) -> str:
        return " ".join(encodable(str(value or "")).split())[:MAX_FIELD_CHARS]

    return [
        Result(line(row.get("title")), encodable(str(row[href])), line(row.get(body)))
        for row in rows
        if row.get(href)
    ]
