"""One web, live or closed, seen through the cache if there is one."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from searcharena.common.retries import blaming_the_query
from searcharena.core.errors import QueryRefused
from searcharena.web.cache import Cache
from searcharena.web.client import REFUSED, Failed
from searcharena.web.engines import NO_REGION
from searcharena.web.pages import readable
from searcharena.web.results import Download, Result

Search = Callable[[str, int, str], list[Result]]
Downloader = Callable[[str], Download]


@dataclass(eq=False)
class Browser:
    """Threads may share one."""

    engine: Search | None
    download: Downloader
    cache: Cache | None
    scope: str
    """Keeps the entries of different webs apart in one cache."""
    allow_private: bool = False

    def __post_init__(self) -> None:
        # The later parts of a long page then need no second download.
        self.read = lru_cache(64)(self._read)

    def search(self, query: str, count: int, region: str) -> list[Result]:
        """Raises Fault, which is never recorded."""

        def ask() -> list[dict[str, Any]]:
            engine = self.engine
            assert engine, "only a replay has no engine"
            results = blaming_the_query(
                lambda: engine(query, count, region), lambda neutral: engine(neutral, 1, NO_REGION)
            )
            return [result._asdict() for result in results]

        missing = f"the search {query!r} (max_results={count}, region={region})"
        return [Result(**row) for row in self._recorded(["search", query, count, region], ask, missing)]

    def _read(self, url: str, mode: str, failures: int) -> str:
        """A page's text. Raises Failed.

        A failure is recorded like a page, so that it replays. It is keyed by the `failures` that the episode
        has had at this URL, so a model that tries again gets a new try.
        """

        def download() -> dict[str, Any]:
            try:
                return self.download(url)._asdict()
            except Failed as failure:
                return {"failed": str(failure)}

        found = self._recorded(["page", url, failures], download, f"the page {url}")
        if self.allow_private and found.get("failed") == REFUSED:  # recorded under the stricter rule
            found = self._recorded(["private page", url, failures], download, f"the page {url}")
        if "failed" in found:
            raise Failed(found["failed"])
        page = Download(**found)
        if mode == "raw" or not page.is_html:
            return page.text
        # The text is recorded too, so that another release of trafilatura doesn't change a replay.
        text = self._recorded(["text", url, failures, mode], lambda: readable(page.text, mode == "markdown"))
        return str(text)

    def _recorded(self, key: list[Any], make: Callable[[], Any], missing: str = "") -> Any:
        """`missing` names a value that only the web can give."""
        if not self.cache:
            return make()
        if (value := self.cache.get([self.scope, *key])) is not None:
            return value
        if not self.cache.read_only:
            return self.cache.put([self.scope, *key], make())
        if missing:
            raise QueryRefused(f"Offline, and {self.cache.path.name} has no record of {missing}.")
        return make()
