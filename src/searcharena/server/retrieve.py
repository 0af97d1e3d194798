"""`/retrieve`: plain search in the shape that Search-R1, verl and SkyRL send and expect."""

from typing import Annotated, Any, Self

from pydantic import AliasChoices, BaseModel, Field, model_validator

from searcharena.corpus.document import Hit
from searcharena.retrieval.corpus import Corpus
from searcharena.retrieval.retriever import MAX_QUERY_CHARS

MAX_QUERIES = 20_000
MAX_HITS = 200_000
MAX_TITLE_CHARS = 300
DEFAULT_TOPK = 3

Query = Annotated[str, Field(max_length=MAX_QUERY_CHARS)]


class RetrieveRequest(BaseModel):
    """Other fields are ignored, since forks of these trainers send many."""

    queries: list[Query] | None = Field(None, max_length=MAX_QUERIES)
    query: Query | None = None
    topk: int | None = Field(None, ge=1, le=1000, validation_alias=AliasChoices("topk", "top_k"))
    return_scores: bool = False

    @model_validator(mode="after")
    def _in_bounds(self) -> Self:
        if (self.queries is None) == (self.query is None):
            raise ValueError('Send either "queries", a list of texts, or one "query".')
        if len(self.queries or ()) * (self.topk or DEFAULT_TOPK) > MAX_HITS:
            raise ValueError(f"One request may ask for {MAX_HITS:,} documents at most. Split the batch.")
        return self


def retrieve(corpus: Corpus, request: RetrieveRequest) -> dict[str, Any]:
    def entry(hit: Hit) -> dict[str, Any]:
        document = {"id": hit.chunk_id, "contents": _contents(corpus, hit)}
        return {"document": document, "score": hit.score} if request.return_scores else document

    def search(query: str) -> list[Hit]:
        # A model may well write an empty query, and that must not cost the rest of the batch.
        return corpus.search(query, request.topk or DEFAULT_TOPK) if query.strip() else []

    queries = (request.queries or []) if request.query is None else [request.query]
    return {"result": [list(map(entry, search(query))) for query in queries]}


def _contents(corpus: Corpus, hit: Hit) -> str:
    """The title in double quotes, a line end and the text. An older index has the title in its text."""
    title = f'"{hit.title}"' if hit.title else ""
    if not title:
        opening = next(corpus.chunks(hit.doc_id)) if hit.part else hit
        line, newline, _ = opening.text[:MAX_TITLE_CHARS].partition("\n")
        if newline and not hit.part:
            return hit.text
        title = line if newline else ""
    return f"{' '.join(title.split())}\n{hit.text}"
