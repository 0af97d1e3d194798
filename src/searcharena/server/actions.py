"""What a client sends and gets back. This module stays light, since the client imports it."""

from collections.abc import Sequence
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from searcharena.envs.search_rl import tools

MAX_ANSWER_CHARS = 100_000


class Payload(BaseModel):
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True, hide_input_in_errors=True)


# A payload takes what its tool takes, within bounds on size. An unknown field is refused as a likely typo.
class SearchPayload(tools.Search, Payload):
    top_k: int = Field(10, ge=1, le=1_000_000, description="At most 50 chunks are returned")


class ReadPayload(tools.Read, Payload): ...


class PrunePayload(tools.Prune, Payload): ...


class AnswerPayload(tools.Answer, Payload):
    answer: str = Field(max_length=MAX_ANSWER_CHARS)


class SearchAction(Payload):
    """One step. `action_type` names the field that holds its payload."""

    action_type: Literal["search", "read", "prune", "answer"]
    search: SearchPayload | None = None
    read: ReadPayload | None = None
    prune: PrunePayload | None = None
    answer: AnswerPayload | None = None
    metadata: dict[str, Any] | None = None

    @model_validator(mode="after")
    def _has_payload(self) -> Self:
        if getattr(self, kind := self.action_type) is None:
            raise ValueError(f'The payload is missing. Send {{"action_type": "{kind}", "{kind}": {{...}}}}')
        return self

    def as_call(self) -> tuple[str, str]:
        """The tool, and its arguments as JSON."""
        return self.action_type, getattr(self, self.action_type).model_dump_json(exclude_unset=True)

    @classmethod
    def make_search(cls, query: str, top_k: int = 10) -> Self:
        return cls._make("search", query=query, top_k=top_k)

    @classmethod
    def make_read(cls, chunk_ids: Sequence[str]) -> Self:
        return cls._make("read", chunk_ids=chunk_ids)

    @classmethod
    def make_prune(cls, chunk_ids: Sequence[str]) -> Self:
        return cls._make("prune", chunk_ids=chunk_ids)

    @classmethod
    def make_answer(cls, answer: str, supporting_chunk_ids: Sequence[str] | None = None) -> Self:
        return cls._make("answer", answer=answer, supporting_chunk_ids=supporting_chunk_ids)

    @classmethod
    def _make(cls, kind: str, **payload: Any) -> Self:
        return cls.model_validate({"action_type": kind, kind: payload})


class ChunkSummary(BaseModel):
    chunk_id: str
    document_id: str
    title: str
    snippet: str
    score: float
    token_count: int


class Observation(BaseModel):
    """What the agent sees after a reset or a step."""

    question: str
    context_chunks: list[ChunkSummary]
    context_token_count: int
    context_token_budget: int
    budget_usage_percent: float
    budget_warning: str | None
    action_result: dict[str, Any] | None
    action_type: str | None
    step_count: int
    max_steps: int
    queries_issued: list[str]
    chunks_seen_count: int


class SearchObservation(Observation):
    reward: float | None
    """None after a reset, 0 until the end, and then the episode's reward."""
    done: bool
    metadata: dict[str, Any]


class State(BaseModel):
    episode_id: str | None
    step_count: int
