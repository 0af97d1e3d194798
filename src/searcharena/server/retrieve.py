"""`/retrieve`: plain search in the shape that Search-R1, verl and SkyRL send and expect."""

import asyncio
import re
import time
import weakref
from collections.abc import Iterator
from concurrent.futures import Executor
from tempfile import SpooledTemporaryFile
from typing import Any, Self

from fastapi import Request, Response
from fastapi.responses import StreamingResponse
from pydantic import AliasChoices, BaseModel, Field, model_validator
from pydantic_core import to_json

from searcharena.core.errors import Mistake
from searcharena.documents.document import Hit
from searcharena.retrieval.corpus import Corpus
from searcharena.retrieval.retriever import MAX_QUERY_CHARS
from searcharena.server.wire import decode, failure, read_body, validate

MAX_QUERIES = 20_000
MAX_HITS = 200_000
MAX_TITLE_CHARS = 300
DEFAULT_TOPK = 3

_TURN_SECONDS = 0.05
_BYTES_IN_MEMORY = 2**20  # a longer reply waits in a temporary file
# In JSON: an escaped backslash, a pair of surrogates, or one alone, as a model's cut-off emoji leaves it.
_ESCAPE = re.compile(rb"\\(?i:\\|ud[89ab]\w\w\\ud[c-f]\w\w|(?P<lone>ud[89a-f]\w\w))")


class RetrieveRequest(BaseModel, coerce_numbers_to_str=True):
    """Other fields are ignored, since forks of these trainers send many."""

    queries: list[str | None] | None = Field(None, max_length=MAX_QUERIES)
    query: str | None = None
    topk: int | None = Field(None, ge=1, le=1000, validation_alias=AliasChoices("topk", "top_k"))
    return_scores: bool = False

    @model_validator(mode="after")
    def _in_bounds(self) -> Self:
        if (self.queries is None) == (self.query is None):
            raise ValueError('Send either "queries", a list of texts, or one "query".')
        if len(self.queries or ()) * (self.topk or DEFAULT_TOPK) > MAX_HITS:
            raise ValueError(f"One request may ask for {MAX_HITS:,} documents at most. Split the batch.")
        return self


async def retrieve(request: Request, corpus: Corpus, threads: Executor) -> Response:
    """Searches in short turns, so that batches share the threads, and one ends when its client has left.

    The reply is complete before any of it is sent, so that a failure still gets its status.
    """
    text = _ESCAPE.sub(_without_lone_surrogate, await read_body(request))
    batch = _Batch(corpus, validate(RetrieveRequest, decode(text.strip() or b"{}")))
    try:
        while not await asyncio.get_running_loop().run_in_executor(threads, batch.take_turn):
            if await request.is_disconnected():
                return Response(status_code=400)
    except Exception as error:
        raise failure(error) from None
    return batch.response()


def _without_lone_surrogate(escape: re.Match[bytes]) -> bytes:
    return b" " if escape["lone"] else escape[0]


class _Batch:
    def __init__(self, corpus: Corpus, request: RetrieveRequest) -> None:
        self._corpus, self._request = corpus, request
        self._queries = enumerate(request.queries if request.queries is not None else [request.query])
        self._reply = SpooledTemporaryFile(_BYTES_IN_MEMORY)  # noqa: SIM115 (it is closed with the batch)
        weakref.finalize(self, self._reply.close)
        self._reply.write(b'{"result":[')

    def take_turn(self) -> bool:
        """Answers some more queries, and says whether that was all."""
        deadline = time.monotonic() + _TURN_SECONDS
        for number, query in self._queries:
            entries = [self._entry(hit) for hit in self._search(query or "")]
            self._reply.write((b"," if number else b"") + to_json(entries))
            if time.monotonic() > deadline:
                return False
        self._reply.write(b"]}")
        return True

    def response(self) -> Response:
        size = self._reply.tell()
        self._reply.seek(0)
        if size <= _BYTES_IN_MEMORY:
            return Response(self._reply.read(), media_type="application/json")
        return StreamingResponse(self._pieces(), 200, {"Content-Length": str(size)}, "application/json")

    def _pieces(self) -> Iterator[bytes]:
        while piece := self._reply.read(_BYTES_IN_MEMORY):
            yield piece

    def _search(self, query: str) -> list[Hit]:
        """Whatever a model writes as a query, it must not cost the rest of the batch."""
        try:
            return self._corpus.search(query[:MAX_QUERY_CHARS], self._request.topk or DEFAULT_TOPK)
        except Mistake:
            return []

    def _entry(self, hit: Hit) -> dict[str, Any]:
        document = {"id": hit.chunk_id, "contents": _contents(self._corpus, hit)}
        return {"document": document, "score": hit.score} if self._request.return_scores else document


def _contents(corpus: Corpus, hit: Hit) -> str:
    """The title on one line, then the text. Search-R1's own corpora have it as their text's first line."""
    title = "" if corpus.title_line(hit) else hit.title
    if not title:
        opening = next(corpus.chunks(hit.doc_id)) if hit.part else hit
        line, newline, _ = opening.text[:MAX_TITLE_CHARS].partition("\n")
        if newline and not hit.part:
            return hit.text
        title = line if newline else ""
    return f"{' '.join(title.split())}\n{hit.text}"
