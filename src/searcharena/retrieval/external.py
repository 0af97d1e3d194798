"""A user's own search function as a retriever: its results are checked, and then turned into chunks."""

import inspect
import itertools
import logging
from collections.abc import AsyncIterable, Callable, Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from typing import Any

from searcharena.common.keys import without_secrets
from searcharena.common.loops import wait_for
from searcharena.core.errors import Fault, Mistake, UsageError
from searcharena.core.text import encodable
from searcharena.corpus.scopes import Scope, membership
from searcharena.corpus.store import Store
from searcharena.documents.document import Hit
from searcharena.retrieval.chunk_choice import ChunkChooser, as_chunks, doc_id_of
from searcharena.retrieval.results import Found, read_result
from searcharena.retrieval.retriever import first_new

SearchFunction = Callable[[str, int], Any]
"""It gives results, plainly or as a coroutine or an async generator."""

MAX_RESULTS_ASKED = 1000

_WIDENING = 12
_SHAPE = (
    "A retriever returns a list of dicts or objects, each with doc_id (or id) and text, or of LangChain's "
    "Documents or LlamaIndex's nodes."
)

log = logging.getLogger(__name__)


class External:
    def __init__(self, function: SearchFunction, name: str, store: Store | None) -> None:
        self._function, self._name, self._store = function, without_secrets(name), store
        self._chooser = ChunkChooser(store) if store else None
        self._probes = itertools.count(1)
        self._warnings: set[str] = set()

    def search(
        self, query: str, k: int, *, exclude: Collection[str] = (), within: Scope | None = None
    ) -> list[Hit]:
        """The function knows no scope. It is asked for more results, and those outside are dropped."""
        most = min(self._store.num_chunks, MAX_RESULTS_ASKED) if self._store else MAX_RESULTS_ASKED
        asked = min(k + len(exclude), most)
        while True:
            results = self._ask(encodable(query), asked)
            chunks = self._chunks(map(self._read, results), query)
            hits = first_new(self._inside(chunks, within) if within else chunks, k, exclude)
            if not within or len(hits) == k or len(results) < asked or asked == most:
                return hits
            asked = min(asked * _WIDENING, most)

    def _inside(self, hits: Iterable[Hit], scope: Scope) -> Iterator[Hit]:
        assert self._store
        rows_of, is_inside = self._store.rows_of, membership(scope)
        return (hit for hit in hits if (rows := rows_of(hit.doc_id)) and is_inside(rows.start))

    def _ask(self, query: str, k: int) -> list[Any]:
        """A query that breaks the retriever is the model's mistake, or a policy could choose to be left out.

        So after a failure, a plain query tells whether the retriever itself is down.
        """
        with suppress(_Failed):
            return self._call(query, k)
        try:
            self._call(f"history {next(self._probes)}", 1)  # new each time, or a cache might answer it
        except _Failed as failure:
            raise Fault(f"The retriever {self._name} failed. {failure}") from failure.__cause__
        with suppress(_Failed):
            return self._call(query, k)
        try:
            results = self._call(query, 1)
        except _Failed as failure:
            self._warn_once(
                "The retriever failed on a query, and the model was told to reword it. %s", failure
            )
            raise Mistake("The search engine could not run that query. Try plainer words.") from None
        return self._most_results(query, results, k)

    def _most_results(self, query: str, results: list[Any], refused: int) -> list[Any]:
        """Some engines refuse a k above their size or their limit. This finds the largest that they take."""
        taken = 1
        while taken + 1 < refused:
            middle = (taken + refused) // 2
            try:
                results, taken = self._call(query, middle), middle
            except _Failed:
                refused = middle
        return results

    def _warn_once(self, message: str, *values: object) -> None:
        if message not in self._warnings:
            self._warnings.add(message)
            log.warning(message, *values)

    def _call(self, query: str, k: int) -> list[Any]:
        try:
            results = self._function(query, k)
            if inspect.isawaitable(results):
                results = wait_for(results, "retrievers")
            if isinstance(results, AsyncIterable):
                results = wait_for(_collect(results), "retrievers")
            if isinstance(results, str | Mapping) or not isinstance(results, Iterable):
                raise UsageError(f"The retriever {self._name} returned a {type(results).__name__}. {_SHAPE}")
            return list(results)
        except (Fault, Mistake, UsageError):
            raise
        except Exception as error:
            raise _Failed(_describe(error)) from error

    def _read(self, result: Any) -> Found:
        try:
            found = result if isinstance(result, Found) else read_result(result)
        except ValueError as error:
            raise UsageError(f"The retriever {self._name} gave {error}.") from None
        if found.text is None or not (found.names or found.has_own_ids):
            has = list(result)[:12] if isinstance(result, Mapping) else f"the type {type(result).__name__}"
            raise UsageError(f"The retriever {self._name} gave a result with {has}. {_SHAPE}")
        return found

    def _chunks(self, results: Iterable[Found], query: str) -> Iterator[Hit]:
        given: set[str] = set()
        for found in results:
            hits = self._chooser.chunks(found, query) if self._chooser else []
            if self._store and not hits:
                self._warn_once(
                    "The retriever gave the document %r, which is not in the corpus, where ids look like %r. "
                    "Such results are shown, but can't be read further or match a quoted label.",
                    *(doc_id_of(found), self._store.hit(0).doc_id),
                )
            for hit in hits or as_chunks(found, query):
                if hit.chunk_id not in given:
                    given.add(hit.chunk_id)
                    yield hit


class _Failed(Exception):
    """A failure that the query may have caused."""


async def _collect(results: AsyncIterable[Any]) -> list[Any]:
    return [result async for result in results]


def _describe(error: Exception) -> str:
    words = " ".join(map(without_secrets, str(error).split()))
    return f"{type(error).__name__}: {words[:300]}"
