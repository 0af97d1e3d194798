"""The arguments that choose a retriever. Every environment loads this file, so it imports nothing heavy."""

import re
from typing import Annotated, Any, Self

from pydantic import Field, field_validator, model_validator

from searcharena.common.keys import without_secrets
from searcharena.common.references import OrFunction, is_reference
from searcharena.core.config import Config
from searcharena.core.errors import unknown

RETRIEVERS = ("bm25", "maxscore", "dense", "hybrid")

_ADDRESS = re.compile(r"https?://[^/\s]+\S*")


def is_address(text: str) -> bool:
    return bool(_ADDRESS.fullmatch(text))


class RetrieverConfig(Config):
    retriever: Annotated[str, OrFunction] = Field(
        "bm25",
        description="`bm25`, `maxscore` (a faster engine for the same hits), `dense` or `hybrid`; or"
        " your own, as a function, `module:name` or the URL of a `/retrieve` service.",
    )
    retriever_key_var: str | None = Field(
        None, description="The environment variable that holds the bearer token of a `/retrieve` service."
    )
    embedding_model: str = Field(
        "sentence-transformers/all-MiniLM-L6-v2",
        min_length=1,
        description="A hub id or a folder. With an endpoint, the model's name there.",
    )
    embedding_base_url: str | None = Field(
        None, description="An OpenAI-compatible endpoint, in place of a local embedding model."
    )
    embedding_key_var: str | None = Field(
        None,
        description="The environment variable that holds the endpoint's key. For api.openai.com it is "
        "`OPENAI_API_KEY`.",
    )
    embedding_query_prefix: str = Field("", description="Put before each query. E5 models want `query: `.")
    embedding_document_prefix: str = Field(
        "", description="Put before each chunk. E5 models want `passage: `."
    )
    reranker: str | None = Field(
        None,
        min_length=1,
        description="A cross-encoder that reorders the hits: a hub id or a folder. It runs locally.",
    )
    rerank_candidates: int = Field(
        50,
        ge=1,
        le=1000,
        description="How many chunks the reranker reads for a search, or `k` if that is more.",
    )
    chroma: str | None = Field(
        None, min_length=1, description="Keep the vectors in Chroma: a folder, a server's URL, or `cloud`."
    )
    chroma_key_var: str | None = Field(
        None,
        description="The environment variable that holds Chroma's key. For `cloud` it is `CHROMA_API_KEY`.",
    )
    collection_name: str | None = Field(
        None,
        description="The Chroma collection, of the vectors or of context-1-data-gen. By itself it "
        "switches nothing on.",
    )

    @property
    def has_own_retriever(self) -> bool:
        """Whether the retriever is the user's function or service, which needs no corpus."""
        return self.retriever not in RETRIEVERS

    def retrieval(self) -> dict[str, Any]:
        """These arguments alone, less those at their defaults. Plain BM25 has none."""
        fields = RetrieverConfig.model_fields
        given = {name: getattr(self, name) for name in fields if getattr(self, name) != fields[name].default}
        return {name: value for name, value in given.items() if name != "collection_name" or self.chroma}

    @field_validator("retriever")
    @classmethod
    def _known_retriever(cls, value: str) -> str:
        if is_reference(value) or is_address(value):
            return value
        if (name := value.strip().lower()) not in RETRIEVERS:
            own = "Your own is module:function, or an address such as http://localhost:8000/retrieve."
            raise ValueError(f"{unknown('retriever', without_secrets(value), RETRIEVERS)} {own}")
        return name

    @field_validator("embedding_base_url")
    @classmethod
    def _an_address(cls, value: str | None) -> str | None:
        if value is not None and not _ADDRESS.fullmatch(value):
            raise ValueError("must look like http://localhost:8000/v1")
        return value

    @field_validator("chroma")
    @classmethod
    def _a_store(cls, value: str | None) -> str | None:
        if value is None or _ADDRESS.fullmatch(value):
            return value
        # A mistyped address must not become a folder.
        if re.search(r"://|^[\w.-]+:\d+/?$", value):
            raise ValueError('must be a folder, "cloud", or an address like http://localhost:8000')
        return "cloud" if value.strip().lower() == "cloud" else value

    @field_validator("embedding_key_var", "chroma_key_var", "retriever_key_var")
    @classmethod
    def _a_variable(cls, value: str | None) -> str | None:
        if value is not None and not re.fullmatch(r"[A-Za-z_]\w*", value):
            raise ValueError("takes the name of the environment variable that holds the key, not the key")
        return value

    @model_validator(mode="after")
    def _none_is_ignored(self) -> Self:
        given = self.retrieval()
        dense = [name for name in given if name.startswith(("embedding_", "chroma"))]
        if dense and self.retriever not in ("dense", "hybrid"):
            raise ValueError(f'{dense[0]} needs retriever="hybrid" or "dense".')
        if self.retriever_key_var and not is_address(self.retriever):
            raise ValueError("retriever_key_var needs retriever to be an address.")
        for name, needed in (("embedding_key_var", "embedding_base_url"), ("rerank_candidates", "reranker")):
            if name in given and needed not in given:
                raise ValueError(f"{name} needs {needed}.")
        if self.chroma_key_var and not (self.chroma == "cloud" or _ADDRESS.fullmatch(self.chroma or "")):
            raise ValueError('chroma_key_var needs chroma to be an address or "cloud".')
        return self
