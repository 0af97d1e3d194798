"""The arguments of `search-rl`'s four tools. The client imports this module, so it stays light."""

from pydantic import Field

from searcharena.core.tools import Arguments, Ids
from searcharena.envs.shared.submissions import Submission
from searcharena.retrieval.retriever import MAX_QUERY_CHARS

MAX_IDS = 1000


class Search(Arguments):
    """Find the chunks that best match some plain words. You get snippets, which cost nothing."""

    query: str = Field(max_length=MAX_QUERY_CHARS)
    top_k: int = Field(10, ge=1, description="How many chunks")


class Read(Arguments):
    """Bring whole chunks, from earlier search results, into your context."""

    chunk_ids: Ids = Field(max_length=MAX_IDS)


class Prune(Arguments):
    """Remove chunks from your context, to make room."""

    chunk_ids: Ids = Field(max_length=MAX_IDS)


class Answer(Submission):
    """Finish with a short answer and the ids of the chunks in your context that support it."""

    citations_key = "supporting_chunk_ids"

    answer: str
    supporting_chunk_ids: Ids = Field([], max_length=MAX_IDS)
